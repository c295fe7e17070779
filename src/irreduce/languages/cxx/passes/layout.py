"""Lays out what is left of a large file, whose headers each had a style of their own."""

import re
from collections.abc import Iterator
from itertools import pairwise

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.cxx import outline
from irreduce.languages.cxx.program import CxxProgram
from irreduce.source.layout import LINE_WIDTH
from irreduce.source.outline import Part, Role
from irreduce.source.spans import Change, Span

INDENT = b"  "
ENDS_ITS_LINE = re.compile(rb"#|//")


def reflow(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Put each statement on one line, and also a block that has only one. Only blanks change."""
    for file in () if program.keeps_layout else program.trees:
        data = program.documents[file].data
        breaks = dict(_breaks(data, Part(0, len(data), Role.SCOPE, outline.parts(data)), b""))
        changes, column, indent = [], 0, b""
        newline = b"\r\n" if b"\r\n" in data else b"\n"
        for left, right in pairwise(outline.TOKEN.finditer(data)):
            gap, column = data[left.end() : right.start()], column + len(left[0])
            indent = breaks.get(right.start(), indent)
            if right[0][:1] == b"#":
                new = newline
            elif right.start() in breaks or ENDS_ITS_LINE.match(left[0]):
                new = newline + indent
            elif b"\n" in gap and column + _run(data, right.start()) > LINE_WIDTH:
                new = newline + indent + 2 * INDENT
            else:
                is_tight = left[0] in b"([" or right[0] in b")],;" or left[0] + right[0] == b"{}"
                new = b" " if (gap and not is_tight) or left[0] + right[0] == b";}" else b""
            column = len(new) - len(newline) if new.startswith(newline) else column + len(new)
            changes += [Change(Span(file, left.end(), right.start()), (new,))] * (new != gap)
        if changes:
            changes.append(Change(Span(file, 0, len(data) - len(data.lstrip()))))
            yield program.splice(("reflow", file), Span(file, 1 << 60, 0), changes)


def _breaks(data: bytes, part: Part, indent: bytes) -> Iterator[tuple[int, bytes]]:
    """Where a line begins inside the part, and with what indent."""
    if any(inner.filler or (inner.role is Role.FIXED and inner.parts) for inner in part.parts):
        for block in part.parts:
            yield from _breaks(data, block, indent)
        return
    text, is_scope = data[part.start : part.end], part.role is Role.SCOPE
    is_short = len(indent + b" ".join(text.split())) <= LINE_WIDTH
    is_simple = len(part.parts) == 1 and not (is_scope or part.parts[0].parts)
    if is_simple and is_short and not ENDS_ITS_LINE.search(text):
        return
    deeper = indent if is_scope else indent + INDENT
    for inner in part.parts:
        yield inner.start, deeper
        yield from _breaks(data, inner, deeper)
    if part.parts and (closing := outline.past_blanks(data, part.parts[-1].end)) < len(data):
        yield closing, indent


def _run(data: bytes, at: int) -> int:
    """The length of the rest of the line."""
    end = data.find(b"\n", at)
    return (end if end >= 0 else len(data)) - at
