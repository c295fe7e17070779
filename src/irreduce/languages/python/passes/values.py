"""Passes that make a function need fewer variables."""

from collections.abc import Iterator
from itertools import pairwise

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.python.model.program import PythonProgram
from irreduce.source import layout
from irreduce.source.names import Symbol
from irreduce.source.spans import Change
from irreduce.source.syntax import Node


def twins(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Of two variables or parameters that are given the same text, keep the first."""
    first: dict[tuple[Node, bytes], Symbol] = {}
    for name, value, drops in _given_once(program):
        symbol = program.names.defines.get(name)
        if symbol and symbol.uses and len(symbol.definitions) == 1:
            twin = first.setdefault((symbol.scope, program.text(value.span)), symbol)
            if twin is not symbol:
                changes = [Change(use.span, (twin.definitions[0].span,)) for use in symbol.uses]
                yield program.edit("twin", name, changes, drops=drops)


def _given_once(program: PythonProgram) -> Iterator[tuple[Node, Node, list[Node]]]:
    for function in program.functions:
        calls = program.invocations(function)
        for index, argument in calls[0].arguments.items() if len(calls) == 1 else ():
            parameter = function.parameters[index]
            name = next(parameter.find("identifier"), parameter)
            yield name, program.argument_value(argument), [parameter, argument]
    for statement in program.statements:
        if assignment := program.assignment(statement):
            yield assignment.name, assignment.value, [statement]


def sink(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Move what uses a loop's result into the loop, so that the result needs no first value."""
    for block in (node for node in program.nodes if node.kind in program.grammar.blocks):
        statements = program.parts(block)
        for loop, user in pairwise(statements):
            body = loop.child("body")
            if loop.kind != "for_statement" or not body:
                continue
            firsts = [
                program.statement_of(symbol.definitions[0])
                for symbol in program.names.used_by(user)
                if any(map(body.holds, symbol.definitions[1:]))
                and not any(map(loop.holds, symbol.uses))
            ]
            if drops := [s for s in firsts if s in statements and program.assignment(s)]:
                data = program.data(loop)
                indent = layout.indent_at(data, body.span.start)
                moved = (layout.newline(data) + indent, *layout.copied(data, user.span, indent))
                span = user.span._replace(start=body.span.end)
                yield program.edit("sink", user, [Change(span, moved)], drops=drops)


def siblings(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Pass a neighbouring argument in place of a variable that has no other reader."""
    for statement in reversed(program.statements):
        assignment = program.assignment(statement)
        symbol = program.names.defines.get(assignment.name) if assignment else None
        if not symbol or len(symbol.definitions) > 1:
            continue
        # `variable.method(...)`, as a statement, only builds the variable up.
        building = {
            use: whole
            for use in symbol.uses
            if use.role == "object"
            and (whole := program.statement_of(use)).span.start == use.span.start
        }
        reads = [use for use in symbol.uses if use not in building]
        given = reads[0].parent if len(reads) == 1 and building else None
        for other in given.parts if given and given.kind == "argument_list" else ():
            if other is not reads[0] and other in program.names.refers:
                change, drops = (
                    Change(reads[0].span, (other.span,)),
                    [statement, *building.values()],
                )
                yield program.edit(
                    "sibling", statement, [change], drops=drops, variant=program.identity(other)
                )
