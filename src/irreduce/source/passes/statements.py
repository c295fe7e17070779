"""Passes over whole statements."""

from collections.abc import Iterable, Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.source import layout
from irreduce.source.parsed import Parsed
from irreduce.source.spans import Change
from irreduce.source.syntax import Node

# Following uses no further than this keeps the cost of a long chain of definitions linear.
MOST_DEPENDANTS = 32


def focus(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """In each function that the message points into, keep only that line and what it needs."""
    named = [s for s in map(program.statement_at, hints.places) if s]
    around = {node for statement in named for node in statement.ancestors()}
    for function in (f for f in program.functions if f.node in around or f.node in named):
        inside = [s for s in named if function.body.holds(s)]
        if inside:
            symbols = (s for s in program.names.symbols.values() if s.name in hints.names)
            defining = (program.statement_of(d) for s in symbols for d in s.definitions)
            inside += filter(function.body.holds, defining)
            needed = _needed(program, inside, function.body)
            others = [s for s in program.statements_in(function.body) if s not in needed]
            if others := [s for s in others if not program.is_fixed(s)]:
                yield program.edit("focus", function.node, drops=others)


def unused(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Remove a definition that nothing uses, except other such definitions."""
    return (_removal(program, statement) for statement in dead_statements(program))


def dead_statements(program: Parsed) -> list[Node]:
    return program.names.dead(
        s
        for s in reversed(program.statements)
        if (program.is_inert(s) or program.function(s) or program.assignment(s))
        and not (program.is_fixed(s) or program.is_exported(s))
        and program.names.defined_by(s)
    )


def statements(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Remove a statement. Those that the message points at come last."""
    named = [s for s in map(program.statement_at, hints.places) if s]
    needed = {node for s in named for node in (s, *s.ancestors())}
    found = [s for s in program.statements if not program.is_fixed(s)]
    found.sort(key=lambda s: (s in needed, s.span.file, -s.span.end, s.span.start))
    yield from (_removal(program, statement) for statement in found)


def definitions(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Remove a definition together with the statements that use it."""
    named = set(map(program.statement_at, hints.places))
    for statement in reversed(program.statements):
        gone, known = [statement], {statement}
        for going in gone:
            if going in named or program.is_fixed(going) or len(gone) > MOST_DEPENDANTS:
                break
            users = dict.fromkeys(map(program.statement_of, program.names.uses_outside(going)))
            gone += [user for user in users if user not in known]
            known.update(users)
        else:
            if gone[1:]:
                yield program.edit("definition", statement, drops=gone)


def hoist(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Replace a branch or a loop with one of its bodies, and the loop's variable with 0."""
    grammar = program.grammar
    for statement in program.statements:
        for body in program.bodies(statement) if statement.kind in grammar.compounds else ():
            kept = program.parts(body) if body.kind in grammar.blocks else [body]
            if not kept:
                continue
            changes = layout.unwrapped(
                program.data(statement), statement.span, layout.covering(kept)
            )
            changes += [
                Change(use.span, grammar.constants[:1])
                for symbol in program.names.used_by(body)
                if all(statement.holds(d) and not body.holds(d) for d in symbol.definitions)
                for use in symbol.uses
                if body.holds(use)
            ]
            header = next((c for c in reversed(_before(body)) if not c.named), body)
            yield program.edit("hoist", statement, changes, variant=program.identity(header))


def _before(node: Node) -> list[Node]:
    siblings = node.parent.children if node.parent else [node]
    return siblings[: siblings.index(node)]


def _removal(program: Parsed, statement: Node) -> Edit:
    # A definition deserves a second chance as soon as its last use has gone.
    is_used = program.names.is_used_outside(statement) or program.is_exported(statement)
    return program.edit("statement", statement, drops=[statement], variant=is_used)


def _needed(program: Parsed, statements: Iterable[Node], within: Node) -> set[Node]:
    """The statements, those around them, and the definitions of what all of these use."""
    needed: set[Node] = set()
    waiting = list(statements)
    while waiting:
        statement = waiting.pop()
        if statement in needed or not within.holds(statement):
            continue
        needed.add(statement)
        if statement.parent:
            waiting.append(program.statement_of(statement.parent.parent or statement))
        for use in statement.walk():
            symbol = program.names.refers.get(use)
            if symbol and program.statement_of(use) is statement:
                for definition in map(program.statement_of, symbol.definitions):
                    whole = program.function(definition) and not definition.holds(statement)
                    inner = program.statements_in(definition) if whole else []
                    waiting += [definition, *inner]
    return needed
