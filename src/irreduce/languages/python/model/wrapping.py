"""Breaks the lines that inlining or a replayed launch has made too long."""

from collections.abc import Iterable, Iterator
from itertools import pairwise

from irreduce.source import layout
from irreduce.source.parsed import Parsed
from irreduce.source.spans import Change, Span


def long_calls(program: Parsed, files: Iterable[str]) -> Iterator[Change]:
    """Give each argument of the longest call a line. A line that the user wrote so stays."""
    for file in files:
        root, data, start = program.trees[file], program.documents[file].data, 0
        for line in data.split(b"\n"):
            end = start + len(line)
            is_long = len(line.rstrip()) > layout.LINE_WIDTH
            if is_long and not any(line.strip() in text for text in program.inputs.values()):
                calls = (
                    node
                    for node in root.find("argument_list")
                    if start <= node.span.start and node.span.end <= end and node.parts
                    if all(outer.kind != "string" for outer in node.ancestors())
                )
                if call := max(
                    calls, key=lambda node: node.span.end - node.span.start, default=None
                ):
                    outer = layout.newline(data) + layout.indent_at(data, call.span.start)
                    inner = outer + (b"\t" if outer.endswith(b"\t") else b"    ")
                    for left, right in pairwise(call.children):
                        if left.kind in ("(", ",") or right.kind == ")":
                            gap = Span(file, left.span.end, right.span.start)
                            yield Change(gap, (outer if right.kind == ")" else inner,))
            start = end + 1
