"""Passes that leave a loop with less to run over, or take it away."""

from collections.abc import Iterator, Sequence

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.python.model.program import PythonProgram
from irreduce.source import layout
from irreduce.source.spans import Change
from irreduce.source.syntax import Node

SEQUENCES = ("list", "tuple", "set", "expression_list")


def loops(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a loop with its body, for one of the items that it spells out."""
    for statement in program.statements:
        target, items, body = map(statement.child, ("left", "right", "body"))
        if statement.kind != "for_statement" or not (target and items and body):
            continue
        data = program.data(statement)
        indent = layout.indent_at(data, statement.span.start)
        steps = layout.copied(data, layout.covering(program.parts(body)), indent)
        for item in _items(program, items):
            pieces = (target.span, b" = ", item.span, layout.newline(data) + indent, *steps)
            change = Change(statement.span, pieces)
            yield program.edit("loop", statement, [change], variant=program.identity(item))


def comprehensions(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Turn `[f(x) for x in [a]]` into `[f(a)]`."""
    for node in program.nodes:
        is_bracketed = node.kind.endswith("_comprehension")
        if not is_bracketed or [part.kind for part in node.parts[1:]] != ["for_in_clause"]:
            continue
        element, clause = node.parts
        symbol = program.names.defines.get(clause.parts[0])
        for item in _items(program, clause.parts[-1])[:1] if symbol else ():
            changes = [program.substitute(use, item) for use in (symbol.uses if symbol else ())]
            changes.append(Change(clause.span._replace(start=element.span.end)))
            yield program.edit("comprehension", node, changes, variant=program.identity(item))


def zips(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Remove an unused target of a loop over `zip` or `enumerate`, with what feeds it."""
    for loop in (n for n in program.nodes if n.kind in ("for_statement", "for_in_clause")):
        pattern, call = loop.child("left"), loop.child("right")
        if not (pattern and call and pattern.kind.endswith(("pattern", "pattern_list"))):
            continue
        targets, given = pattern.parts, _arguments(program, call, "zip")
        feeds: list[Node | None] = [None, *_arguments(program, call, "enumerate")[:1]]
        feeds = [*given] or feeds
        for target, feed in zip(targets, feeds, strict=True) if len(feeds) == len(targets) else ():
            symbol, rest = program.names.defines.get(target), [f for f in feeds if f is not feed]
            if not symbol or symbol.uses:
                continue
            if feed and len(rest) > 1:
                yield program.edit("zip", target, drops=[target, feed])
            elif len(rest) == 1 and (last := rest[0]):
                kept = targets[feeds.index(last)]
                changes = [Change(pattern.span, (kept.span,)), program.substitute(call, last)]
                yield program.edit("zip", target, changes)


def _items(program: PythonProgram, items: Node) -> Sequence[Node]:
    """A range that begins at 0 is for `hoist`."""
    if items.kind in SEQUENCES:
        return program.parts(items)
    return _arguments(program, items, "range")[:-1][:1]


def _arguments(program: PythonProgram, call: Node, callee: str) -> list[Node]:
    is_wanted = call.kind == "call" and program.spell(call.children[0]) == callee
    return call.children[1].parts if is_wanted and call.children[1].kind == "argument_list" else []
