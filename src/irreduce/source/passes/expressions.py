"""Passes inside statements."""

import re
from collections.abc import Collection, Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.source.layout import LINE_WIDTH, line_start
from irreduce.source.parsed import Parsed
from irreduce.source.passes.statements import dead_statements
from irreduce.source.spans import Change
from irreduce.source.syntax import Node

NUMBER = re.compile(rb"([-+]?[\d_]*)(\.[\d_]*)?([eE][-+]?\d+)?((?:f0|[a-zA-Z]*))")
# 16 is the least that matrix instructions take.
SMALL_INTEGERS = (1, 2, 16)
QUOTED = re.compile(rb"""(\w*)(["'])(?:\2\2)?(.+?)\2+""", re.DOTALL)


def expressions(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Replace an expression with a constant, or with one of its operands."""
    # What an earlier edit of this pass left unused is about to go whole.
    dead = [s for s in dead_statements(program) if not _defines(program, s, hints.names)]
    spared = {node for statement in dead for node in statement.walk()}
    return _simpler(program, [node for node in program.nodes if node not in spared])


def unused_expressions(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """The same, in the statements that define something unused and yet must stay."""
    return _simpler(program, [node for s in dead_statements(program) for node in s.walk()])


def _defines(program: Parsed, statement: Node, names: Collection[str]) -> bool:
    return any(symbol.name in names for symbol in program.names.defined_by(statement))


def _simpler(program: Parsed, nodes: list[Node]) -> Iterator[Edit]:
    grammar = program.grammar
    for node in sorted(nodes, key=lambda node: -program.statement_of(node).span.start):
        if node.kind in grammar.numbers | grammar.strings or not program.is_value(node):
            continue
        is_statement = program.text(program.statement_of(node).span) == program.text(node.span)
        for constant in () if is_statement else program.constants(node):
            change = Change(node.span, (constant,))
            yield program.edit("expression", node, [change], variant=constant)
        operands = program.operands(node)
        # Where there is a choice, a number is no better than the constant that was just tried.
        for operand in [o for o in operands if o.kind not in grammar.numbers] or operands[:1]:
            change, variant = program.substitute(node, operand), program.identity(operand)
            yield program.edit("expression", node, [change], variant=variant)


def items(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Remove an item of a list. Parameters and their arguments have a pass of their own."""
    paired = {parameter for function in program.functions for parameter in function.parameters}
    for function in program.functions:
        paired.update(a for call in program.invocations(function) for a in call.arguments.values())
    for node in program.nodes:
        for item in reversed(program.parts(node)) if node.kind in program.grammar.lists else ():
            if item not in paired and not program.is_fixed(item):
                is_used = program.names.is_used_outside(item)
                yield program.edit("item", item, drops=[item], variant=is_used)


def inline_variables(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Replace a variable that is assigned once with its value."""
    for statement in program.statements:
        assignment = program.assignment(statement)
        symbol = program.names.defines.get(assignment.name) if assignment else None
        if not assignment or not symbol or len(symbol.definitions) > 1 or not symbol.uses:
            continue
        value, uses = assignment.value, symbol.uses
        fits = all(_width_with(program, use, value) <= LINE_WIDTH for use in uses)
        if fits and not any(map(statement.holds, uses)):
            changes = [program.substitute(use, value) for use in uses]
            yield program.edit(
                "variable", statement, changes, drops=[statement], variant=min(len(uses), 3)
            )


def _width_with(program: Parsed, use: Node, value: Node) -> int:
    """Of the use's line, with the value in its place. Zero if that is no longer than now."""
    data, text = program.data(use), program.text(value.span)
    if value.kind in program.grammar.strings:
        text = text.partition(b"\n")[0]  # Its other lines stay as they are.
    growth, end = len(text) - len(program.text(use.span)), data.find(b"\n", use.span.start)
    line = data[line_start(data, use.span.start) : end if end >= 0 else None]
    return len(line) + growth if growth > 0 else 0


def equal_numbers(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Make all copies of a number small at once, as the sizes of matching shapes must be."""
    equal: dict[bytes, list[Node]] = {}
    for node in program.nodes:
        if node.kind in program.grammar.numbers:
            equal.setdefault(program.text(node.span), []).append(node)
    for text, nodes in equal.items():
        for new in _smaller_numbers(text) if len(nodes) > 1 else ():
            changes = [Change(node.span, (new,)) for node in nodes]
            yield program.edit("numbers", nodes[0], changes, variant=new)


def literals(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Make a number small, or a string empty."""
    for node in program.nodes:
        text, simpler = program.text(node.span), []
        if node.kind in program.grammar.numbers:
            simpler = _smaller_numbers(text)
        elif node.kind in program.grammar.strings and (quoted := QUOTED.fullmatch(text)):
            simpler = [quoted[1] + quoted[2] * 2] * program.may_be_empty(node)
        for new in simpler:
            yield program.edit("literal", node, [Change(node.span, (new,))], variant=new)


def _smaller_numbers(text: bytes) -> list[bytes]:
    number = NUMBER.fullmatch(text)
    if not number or not re.search(rb"\d", number[1] + (number[2] or b"")):
        return [b"1"]
    if number[2] or number[3]:
        return [b"1", b"1.0" + number[4]]
    value = abs(int(number[1].replace(b"_", b"")[:30]))
    return [b"%d%s" % (small, number[4]) for small in SMALL_INTEGERS if small < value]
