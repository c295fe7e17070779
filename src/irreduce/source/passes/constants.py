"""Passes that do a program's simplest sums for it."""

import contextlib
import re
from collections.abc import Iterator
from functools import reduce

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.source.parsed import Parsed
from irreduce.source.spans import Change
from irreduce.source.syntax import Node

Value = int | float | bytes
INTEGER = re.compile(rb"-?(?:0|[1-9]\d{,8})")
FLOAT = re.compile(rb"-?\d{1,9}\.\d{,9}")
STRING = re.compile(rb'"([^"$\\\n]*)"')
UPDATE = re.compile(rb"(?:[-+*/%&|^@]|//|\*\*|<<|>>)=")
# Larger integers have different types, or overflow, in one language or another.
LARGEST = 2**31 - 1


def fold(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Replace an operation on literals with its result: `2 * 8` becomes `16`."""
    values: dict[Node, Value] = {}
    for node in reversed(program.nodes):
        if (value := _value(program, node, values)) is not None:
            values[node] = value
    for node, value in reversed(values.items()):
        is_operation = len(node.children) > 2 and node.children[0] in values
        if is_operation and node.kind not in program.grammar.strings:
            text = b'"%s"' % value if isinstance(value, bytes) else repr(value).encode()
            if _literal(text) == value:
                yield program.edit("fold", node, [Change(node.span, (text,))])


def _literal(text: bytes) -> Value | None:
    """Only the spellings that mean the same in every language."""
    if string := STRING.fullmatch(text):
        return string[1]
    return int(text) if INTEGER.fullmatch(text) else float(text) if FLOAT.fullmatch(text) else None


def _value(program: Parsed, node: Node, values: dict[Node, Value]) -> Value | None:
    grammar, children = program.grammar, node.children
    if node.kind in grammar.numbers or node.kind in grammar.strings:
        return _literal(program.text(node.span))
    if node.kind not in grammar.expressions or node.kind in grammar.lists or len(children) < 3:
        return None
    signs = {program.text(child.span) for child in children[1::2]}
    if len(children) == 3 and program.text(children[0].span) == b"(" and not children[0].named:
        return values.get(children[1])
    if len(signs) > 1 or not all(child in values for child in children[::2]):
        return None
    sign, operands = signs.pop(), [values[child] for child in children[::2]]
    if texts := [operand for operand in operands if isinstance(operand, bytes)]:
        return b"".join(texts) if texts == operands and sign == grammar.concatenation else None
    numbers = [operand for operand in operands if not isinstance(operand, bytes)]
    # Languages round a negative quotient differently, and a long shift is slow to work out.
    is_safe = sign in b"+-*" or (min(numbers) >= 0 and (sign in b"//%" or max(numbers[1:]) < 32))
    with contextlib.suppress(ArithmeticError, TypeError, KeyError):
        if is_safe and abs(value := reduce(grammar.operators[sign], numbers)) <= LARGEST:
            return value
    return None


def updates(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Turn `total += x` into `total = x`, so that the first value of `total` can go."""
    for node in program.nodes:
        if node.kind in program.grammar.updates and len(node.parts) > 1:
            data, target, value = program.data(node), node.parts[0], node.parts[-1]
            if sign := UPDATE.search(data, target.span.end, value.span.start):
                span = node.span._replace(start=sign.start(), end=sign.end() - 1)
                yield program.edit("update", node, [Change(span)])
