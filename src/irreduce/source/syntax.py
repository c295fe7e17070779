"""Syntax trees in one shape, whichever parser made them."""

import codecs
import functools
import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import tree_sitter

from irreduce.source.spans import Span

ERROR = "ERROR"


@dataclass(eq=False, slots=True)
class Node:
    kind: str
    span: Span
    role: str | None = None
    """What it is to its parent: "name", "body" and so on."""
    named: bool = True
    """False for punctuation and keywords."""
    parent: "Node | None" = field(default=None, repr=False)
    children: list["Node"] = field(default_factory=list, repr=False)
    _all: Sequence["Node"] = field(default=(), repr=False)
    _first: int = field(default=0, repr=False)
    _end: int = field(default=0, repr=False)

    def settle(self) -> None:
        """Say that the tree will not change any more, so that a walk is a slice of one list."""
        nodes = list(self.walk())
        for index in range(len(nodes) - 1, -1, -1):
            node = nodes[index]
            node._all, node._first = nodes, index
            node._end = node.children[-1]._end if node.children else index + 1

    @property
    def parts(self) -> list["Node"]:
        """The children, without punctuation, keywords and comments."""
        return [child for child in self.children if child.named and child.kind != "comment"]

    def child(self, role: str) -> "Node | None":
        for child in self.children:
            if child.role == role:
                return child
        return None

    def walk(self) -> Iterator["Node"]:
        """This node and all below it, in source order."""
        return iter(self._all[self._first : self._end]) if self._all else self._descend()

    def _descend(self) -> Iterator["Node"]:
        waiting = [self]
        while waiting:
            node = waiting.pop()
            yield node
            waiting += reversed(node.children)

    def find(self, *kinds: str) -> Iterator["Node"]:
        return (node for node in self.walk() if node.kind in kinds)

    def ancestors(self) -> Iterator["Node"]:
        node = self.parent
        while node:
            yield node
            node = node.parent

    def around(self, offset: int) -> Iterator["Node"]:
        """The nodes below this one that hold a byte, outermost first."""
        node = self
        while after := bisect_right(node.children, offset, key=lambda child: child.span.start):
            # An empty node may sit at the start of its neighbour.
            before = node.children[max(after - 2, 0) : after]
            if not (inner := [c for c in before if c.span.start <= offset < c.span.end]):
                return
            yield (node := inner[0])

    def holds(self, other: "Node") -> bool:
        return self.span.file == other.span.file and (
            self.span.start <= other.span.start and other.span.end <= self.span.end
        )


def from_tree_sitter(tree: tree_sitter.Tree, file: str) -> Node:
    """What the parser could not read, or had to assume, becomes a node of kind `ERROR`."""
    cursor, parent = tree.walk(), None
    while True:
        raw = cursor.node
        assert raw is not None
        kind = ERROR if raw.is_missing else raw.type
        span = Span(file, raw.start_byte, raw.end_byte)
        node = Node(kind, span, cursor.field_name, raw.is_named, parent)
        if parent and kind != "line_continuation":  # It is a blank, and no item of a list.
            parent.children.append(node)
        if cursor.goto_first_child():
            parent = node
            continue
        while not cursor.goto_next_sibling():
            if not node.parent:
                return node
            cursor.goto_parent()
            node = node.parent
        parent = node.parent


def line_start(data: bytes, offset: int) -> int:
    """A byte order mark is no part of the first line."""
    first = len(codecs.BOM_UTF8) if data.startswith(codecs.BOM_UTF8) else 0
    return data.rfind(b"\n", 0, offset) + 1 or min(first, offset)


@functools.lru_cache(maxsize=8)
def line_starts(data: bytes) -> list[int]:
    return [0, *(end.end() for end in re.finditer(b"\n", data))]


def whole_lines(data: bytes, span: Span) -> Span:
    """The span with its indentation and line end, if it has its lines to itself."""
    start = line_start(data, span.start)
    end = data.find(b"\n", max(span.start, span.end - 1)) + 1 or len(data)
    if data[start : span.start].strip() or data[span.end : end].strip():
        return span
    return Span(span.file, start, end)
