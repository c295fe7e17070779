"""Passes that change how a program reads, and rarely what it does."""

import re
from collections.abc import Iterable, Iterator
from itertools import count, pairwise

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.source.layout import LINE_WIDTH, indent_at, line_start
from irreduce.source.order import NEUTRAL
from irreduce.source.parsed import Parsed
from irreduce.source.passes.expressions import QUOTED
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node, whole_lines

BLANK_LINES = re.compile(rb"(?m)^(?:[ \t]*\r?\n)+")


def comments(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Remove a comment."""
    for node in program.nodes:
        if node.kind in program.grammar.comments and not program.is_fixed(node):
            data, span = program.data(node), node.span
            span = span._replace(end=span.start + len(program.text(span).rstrip(b"\r\n")))
            lines = whole_lines(data, span)
            if lines == span:
                before = data[line_start(data, span.start) : span.start]
                lines = span._replace(start=span.start - len(before) + len(before.rstrip()))
            yield program.edit("comment", node, [Change(lines)])


def layout(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Close the gaps that other edits left: spare blank lines, and lists that now fit on a line."""
    for file, root in program.trees.items():
        changes = list(spare_lines(program, [file]))
        changes += [c for node in root.find(*program.grammar.lists) for c in _joined(program, node)]
        if changes:
            yield program.splice(("layout", file), Span(file, 1 << 60, 0), changes)


def spare_lines(program: Parsed, files: Iterable[str]) -> Iterator[Change]:
    for file in files:
        for change in _spare_lines(program, file):
            around = program.trees[file].around(change.span.start)
            if not any(node.kind in program.grammar.strings for node in around):
                yield change


def neutral_names(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Give one of the author's names a neutral one, everywhere."""
    spellings: dict[str, list[Node]] = {}
    for node in program.nodes:
        if node.kind in program.grammar.identifiers:
            spellings.setdefault(program.spell(node), []).append(node)
    functions = {program.spell(function.name) for function in program.functions}
    own, numbers = set(program.own_names()), {"f": count(1), "v": count(1)}
    for name, nodes in spellings.items():
        if name not in own or NEUTRAL.fullmatch(name.encode()):
            continue
        prefix = "f" if name in functions else "v"
        new = next(new for n in numbers[prefix] if (new := f"{prefix}{n}") not in spellings)
        # A library may have a field or a keyword of the same name.
        resolved = [n for n in nodes if n in program.names.defines or n in program.names.refers]
        for some in filter(None, (nodes, resolved if resolved != nodes else [])):
            changes = [Change(node.span, (new.encode(),)) for node in some]
            yield program.edit("name", nodes[0], changes, variant=len(some), renames=[(name, new)])


def neutral_strings(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Replace equal strings, which cannot simply be emptied, with one neutral string."""
    equal: dict[bytes, list[Node]] = {}
    for node in program.nodes:
        if node.kind in program.grammar.strings:
            equal.setdefault(program.text(node.span), []).append(node)
    free = (b"v%d" % n for n in count(1) if not any(b"v%d" % n in text for text in equal))
    for text, nodes in equal.items():
        if (quoted := QUOTED.fullmatch(text)) and not NEUTRAL.fullmatch(quoted[3]):
            new = quoted[1] + quoted[2] + next(free) + quoted[2]
            yield program.edit("string", nodes[0], [Change(node.span, (new,)) for node in nodes])


def _spare_lines(program: Parsed, file: str) -> Iterator[Change]:
    data = program.documents[file].data
    for run in BLANK_LINES.finditer(data):
        lines = run[0].splitlines(keepends=True)
        is_outside = run.start() > 0 and data[run.end() : run.end() + 1].strip()
        closes = re.match(rb"[})\]]|end\b", data[run.end() : run.end() + 4])
        is_between = is_outside and not closes
        kept = program.grammar.blank_lines if is_between else _is_function(program, file, run.end())
        if len(lines) > kept:
            yield Change(Span(file, run.start() + len(b"".join(lines[:kept])), run.end()))


def _is_function(program: Parsed, file: str, line: int) -> bool:
    """Whether one begins on the line at this offset, and is not the first of its block."""
    at = line + len(indent_at(program.documents[file].data, line))
    here = (node for node in program.trees[file].around(at) if node.span.start == at)
    return any(
        node.parent and node is not node.parent.parts[0] and program.function(node)
        for node in here
        if node in program.statement_set
    )


def _joined(program: Parsed, node: Node) -> Iterator[Change]:
    data, (file, start, end) = program.data(node), node.span
    text = data[start:end]
    width = start - line_start(data, start) + len(b" ".join(text.split()))
    if b"\n" not in text or width > LINE_WIDTH or any(node.find(*program.grammar.comments)):
        return
    for left, right in pairwise(node.children):
        gap = Span(file, left.span.end, right.span.start)
        if b"\n" in program.text(gap) and not program.text(gap).strip():
            is_edge = left is node.children[0] or right is node.children[-1]
            yield Change(gap, () if is_edge else (b" ",))
