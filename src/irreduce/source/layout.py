"""Changes that keep lines, indentation and commas as a person would leave them."""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence

from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node, whole_lines
from irreduce.source.syntax import line_start as line_start

Piece = bytes | Span
LINE_WIDTH = 100
INDENT = re.compile(rb"[ \t]*")
SEPARATOR = re.compile(rb"[ \t]*;[ \t]*")


def indent_at(data: bytes, offset: int) -> bytes:
    """The indentation of the line that holds the offset."""
    start = line_start(data, offset)
    return data[start : _skip_indent(data, start)]


def newline(data: bytes) -> bytes:
    return b"\r\n" if b"\r\n" in data else b"\n"


def covering(nodes: Sequence[Node]) -> Span:
    return Span(nodes[0].span.file, nodes[0].span.start, nodes[-1].span.end)


def without_statement(data: bytes, span: Span) -> Change:
    separator = SEPARATOR.match(data, span.end)
    return Change(whole_lines(data, span._replace(end=separator.end()) if separator else span))


def without_items(items: Sequence[Node], gone: Collection[Node]) -> Iterator[Change]:
    """Remove items of a list, and as many commas."""
    kept = [index for index, item in enumerate(items) if item not in gone]
    last = kept[-1] if kept else -1
    for index, item in enumerate(items[:last] if kept else ()):
        if item in gone:
            yield Change(item.span._replace(end=items[index + 1].span.start))
    if last + 1 < len(items):
        tail = covering(items[last + 1 :])
        siblings = items[-1].parent.children if items[-1].parent else []
        comma = next((n for n in siblings if n.kind == "," and n.span.start >= tail.end), None)
        start = items[last].span.end if kept else tail.start
        yield Change(Span(tail.file, start, comma.span.end if comma else tail.end))


def unwrapped(data: bytes, outer: Span, inner: Span) -> list[Change]:
    """Put statements in the place of the one that holds them.

    Each line loses only the columns that `outer` added, so nested unwrappings add up.
    """
    lines, kept = whole_lines(data, outer), whole_lines(data, inner)
    if data[line_start(data, inner.start) : inner.start].strip() or kept == inner or lines == outer:
        return [Change(outer, (inner,))]
    left, right = len(indent_at(data, outer.start)), len(indent_at(data, inner.start))
    changes = [Change(lines._replace(end=kept.start))]
    for start in _line_starts(data, kept):
        if left < right <= _skip_indent(data, start) - start:
            changes.append(Change(Span(outer.file, start + left, start + right)))
    if kept.end < lines.end:
        changes.append(Change(lines._replace(start=kept.end)))
    return changes


def copied(
    data: bytes, span: Span, indent: bytes | None = None, swaps: Iterable[Change] = ()
) -> list[Piece]:
    """A copy of the span with some parts swapped, for a line that has the given indentation."""
    cuts = [swap for swap in swaps if span.start <= swap.span.start and swap.span.end <= span.end]
    old = indent_at(data, span.start)
    if indent is not None and indent != old:
        cuts += [
            Change(Span(span.file, start, start + len(old)), (indent,))
            for start in list(_line_starts(data, span))[1:]
            if data.startswith(old, start) and data[start] not in b"\r\n"
        ]
    pieces: list[Piece] = []
    at = span.start
    for cut in sorted(cuts, key=lambda cut: cut.span):
        if cut.span.start >= at:
            pieces += [Span(span.file, at, cut.span.start), *cut.pieces]
            at = cut.span.end
    pieces.append(Span(span.file, at, span.end))
    return [piece for piece in pieces if isinstance(piece, bytes) or piece.start < piece.end]


def _line_starts(data: bytes, span: Span) -> Iterator[int]:
    start = span.start
    while start < span.end:
        yield start
        start = data.find(b"\n", start) + 1 or span.end


def _skip_indent(data: bytes, start: int) -> int:
    found = INDENT.match(data, start)
    return found.end() if found else start
