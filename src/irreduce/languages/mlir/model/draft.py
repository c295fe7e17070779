"""The edits of one candidate, made together, so that each repair knows all that goes."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from itertools import count, groupby

from irreduce.languages.mlir.model import lists
from irreduce.languages.mlir.model.lexer import Range, outline, split
from irreduce.languages.mlir.model.lists import Items, Operands
from irreduce.languages.mlir.model.tree import Operation, Tree, Value

Replacement = tuple[Range, tuple[str | Range, ...]]
SEGMENTS = re.compile(r"operand(?:SegmentSizes|_segment_sizes)\s*=\s*array<i32:([\d, ]*)>")


class UnbuildableError(Exception):
    """The candidate could not be made valid."""


class Draft:
    """A value is lost if its definition is cut. `repair.py` then sees to its uses."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.substitutes: dict[Value, Value] = {}
        """What takes a lost value's place, rather than a new argument."""
        self.spellings: dict[Value, str] = {}
        self.kept_alive: set[Operation] = set()
        """These functions return each value that loses its last use."""
        self._replacements: list[Replacement] = []
        self._cuts: list[Range] = []
        self._are_cuts_merged = True
        self._dropped: dict[Items, set[int]] = {}
        self._added: dict[Items, list[str]] = {}
        self._dropped_operands: dict[Operation, set[int]] = {}
        self._dropped_results: dict[Operation, set[Value]] = {}
        self._renamed: dict[tuple[Operation, str], str] = {}
        self._numbers: dict[tuple[Operation | None, str], Iterator[int]] = {}
        self._names: dict[Operation | None, Counter[str]] = {}

    def replace(self, span: Range, *pieces: str | Range) -> None:
        """A range among the pieces is moved there, with the edits inside it."""
        self._replacements.append((span, pieces))

    def cut(self, span: Range, *pieces: str | Range) -> None:
        """As `replace`, and the definitions and uses in the span are gone."""
        self.replace(span, *pieces)
        self._forget(span)

    def remove(self, *operations: Operation) -> None:
        for operation in operations:
            self.cut(operation.lines)

    def drop(self, items: Items | None, index: int) -> None:
        if items and -len(items) <= index < len(items):
            self._dropped.setdefault(items, set()).add(index % len(items))
            self._forget(items.items[index])

    def add(self, items: Items | None, text: str) -> None:
        if items:
            self._added.setdefault(items, []).append(text)

    def drop_operand(self, operation: Operation, operands: Operands | None, index: int) -> None:
        if not operands or not -len(operands.values) <= index < len(operands.values):
            raise UnbuildableError
        self.drop(operands.values, index)
        self.drop(operands.types, index)
        self._dropped_operands.setdefault(operation, set()).add(index % len(operands.values))

    def drop_result(self, value: Value) -> None:
        """Only its name. Its type is in a list."""
        self._dropped_results.setdefault(value.owner, set()).add(value)

    def make_unique(self, value: Value) -> None:
        """Sibling regions use the same names, which clash once a result leaves its own."""
        if self._defined(value.owner.function)[value.name] > 1:
            self._dropped_results.setdefault(value.owner, set())
            stem = "%" if value.name[1].isdigit() else f"{value.name}_"
            name = self.fresh(value.owner.function, stem)
            self._renamed.setdefault((value.owner, value.name), name)

    def fresh(self, function: Operation | None, stem: str) -> str:
        taken = self._defined(function)
        numbers = self._numbers.setdefault((function, stem), count())
        name = next(name for number in numbers if (name := f"{stem}{number}") not in taken)
        taken[name] = 1
        return name

    def is_unique(self, value: Value, function: Operation | None) -> bool:
        return self._defined(function)[value.name] == 1 and value.spelling == value.name

    def is_cut(self, at: int) -> bool:
        if not self._are_cuts_merged:
            self._cuts, self._are_cuts_merged = _merged(self._cuts), True
        index = bisect_right(self._cuts, at, key=lambda cut: cut.start)
        return index > 0 and at < self._cuts[index - 1].end

    def has(self, operation: Operation) -> bool:
        return not self.is_cut(operation.name_span.start)

    def is_lost(self, value: Value) -> bool:
        return self.is_cut(value.at) or value in self._dropped_results.get(value.owner, ())

    def respell_results(self) -> None:
        """`%r:3 =` becomes `%r:2 =`, and `%r#2` becomes `%r#1`."""
        for operation, gone in self._dropped_results.items():
            groups = []
            kept = (value for value in operation.results if value not in gone)
            for old, values in groupby(kept, key=lambda value: value.name):
                name, group = self._renamed.get((operation, old), old), list(values)
                groups.append(f"{name}:{len(group)}" if len(group) > 1 else name)
                for index, value in enumerate(group):
                    self.spellings[value] = f"{name}#{index}" if len(group) > 1 else name
            before_name = Range(operation.span.start, operation.name_span.start)
            self.replace(before_name, f"{', '.join(groups)} = " if groups else "")

    def replacements(self) -> Iterator[Replacement]:
        yield from self._replacements
        for items in {**self._dropped, **self._added}:
            yield items.whole, self._written(items)
        for operation, dropped in self._dropped_operands.items():
            if found := SEGMENTS.search(operation.head):
                yield from _segments(self.tree.code, operation.place(found, 1), dropped)

    def _written(self, items: Items) -> tuple[str | Range, ...]:
        gone = self._dropped.get(items, ())
        kept = [item for index, item in enumerate(items.items) if index not in gone]
        parts: list[str | Range] = [*kept, *self._added.get(items, ())]
        if not parts:
            return (items.empty,)
        before, after = items.before, items.after
        only = parts[0] if isinstance(parts[0], str) else parts[0].of(self.tree.code)
        if "->" in before and len(parts) == 1 and re.fullmatch(lists.ONE_TYPE, outline(only)):
            before, after = " -> ", ""
        pieces = [before, *(piece for part in parts for piece in (part, ", "))][:-1]
        return (*pieces, after)

    def _forget(self, span: Range) -> None:
        self._cuts.append(span)
        self._are_cuts_merged = False

    def _defined(self, function: Operation | None) -> Counter[str]:
        """How often each name is defined."""
        if function not in self._names:
            names = self._names[function] = Counter[str]()
            for operation in function.walk() if function else self.tree.operations:
                arguments = (value for block in operation.blocks for value in block.arguments)
                names.update({value.name for value in operation.results})
                names.update(value.name for value in (*operation.bindings, *arguments))
        return self._names[function]


def _merged(spans: Iterable[Range]) -> list[Range]:
    merged: list[Range] = []
    for span in sorted(spans):
        if merged and span.start <= merged[-1].end:
            merged[-1] = Range(merged[-1].start, max(merged[-1].end, span.end))
        else:
            merged.append(span)
    return merged


def _segments(code: str, sizes: Range, dropped: Collection[int]) -> Iterator[Replacement]:
    """How many operands each of an operation's variadic groups has left."""
    first = 0
    for item in split(code, sizes):
        size = int(item.of(code).split()[0])
        if gone := sum(first <= index < first + size for index in dropped):
            yield item, (str(size - gone),)
        first += size
