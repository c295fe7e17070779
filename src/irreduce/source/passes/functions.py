"""Passes over functions and their calls."""

from collections.abc import Iterator, Sequence

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.source import layout
from irreduce.source.grammar import Function, Invocation
from irreduce.source.parsed import Parsed
from irreduce.source.spans import Change
from irreduce.source.syntax import Node


def parameters(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Remove an unused parameter, with its arguments."""
    for function in program.functions:
        calls = program.invocations(function)
        for index, parameter in enumerate(function.parameters):
            if not _uses(program, function, parameter) and not program.is_fixed(parameter):
                drops = [parameter, *_arguments(calls, index)]
                yield program.edit("parameter", parameter, drops=drops, variant=bool(calls))


def inline_arguments(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Replace a parameter with the argument that its first call gives."""
    for function in program.functions:
        calls = program.invocations(function)
        for index, parameter in enumerate(function.parameters):
            arguments, uses = _arguments(calls, index), _uses(program, function, parameter)
            if arguments and uses and not program.is_fixed(parameter):
                value = program.argument_value(arguments[0])
                if calls[0].inlinable or not program.names.used_by(value):
                    changes = [program.substitute(use, value) for use in uses]
                    yield program.edit(
                        "argument", parameter, changes, drops=[parameter, *arguments]
                    )


def inline_functions(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Replace the calls of a function with its body."""
    for function in program.functions:
        calls = program.invocations(function)
        if not calls or any(function.node.holds(c.node) or not c.inlinable for c in calls):
            continue
        steps, result = _body(program, function)
        # A second copy of several statements is seldom shorter, and never easier to read.
        if (steps or result) and (len(calls) == 1 or len(steps) <= 1):
            changes = [c for call in calls for c in _inlined(program, function, call)]
            # A body that was too much to inline may have become little enough.
            variant = min(len(steps), 3), len(calls) == 1
            yield program.edit(
                "inline", function.node, changes, drops=[function.node], variant=variant
            )


def _uses(program: Parsed, function: Function, parameter: Node) -> list[Node]:
    defined = (program.names.defines.get(node) for node in parameter.walk())
    return [use for s in defined if s for use in s.uses if function.node.holds(use)]


def _arguments(calls: Sequence[Invocation], index: int) -> list[Node]:
    return [call.arguments[index] for call in calls if index in call.arguments]


def _body(program: Parsed, function: Function) -> tuple[list[Node], Node | None]:
    """The statements to run, and then the value to return."""
    if function.body.kind not in program.grammar.blocks:
        return [], function.body
    steps = program.parts(function.body)
    result = program.returned(steps[-1]) if steps else None
    return steps[:-1] if result else steps, result


def _inlined(program: Parsed, function: Function, call: Invocation) -> Iterator[Change]:
    swaps = [
        program.substitute(use, program.argument_value(argument))
        for index, argument in call.arguments.items()
        for use in _uses(program, function, function.parameters[index])
    ]
    steps, result = _body(program, function)
    source, statement = program.data(function.node), program.statement_of(call.node)
    indent = layout.indent_at(program.data(statement), statement.span.start)
    before = layout.copied(source, layout.covering(steps), indent, swaps) if steps else []
    if not result and program.text(statement.span).rstrip(b"; \t") == program.text(call.node.span):
        yield Change(statement.span, (*before,))
        return
    value: list[layout.Piece] = [program.grammar.constants[0]]
    if result:
        value = layout.copied(source, result.span, None, swaps)
        if program.needs_parentheses(result, call.node):
            value = [b"(", *value, b")"]
    if before:
        before += [layout.newline(source), indent]
    lead = statement.span._replace(end=call.node.span.start)
    whole = statement.span._replace(end=call.node.span.end)
    yield Change(whole, (*before, lead, *value)) if before else Change(call.node.span, (*value,))
