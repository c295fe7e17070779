"""Finds the assertions that compare two numeric values."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from irreduce.source.numeric.dialect import Dialect
from irreduce.source.parsed import Parsed
from irreduce.source.spans import COPY
from irreduce.source.syntax import Node

# A file with none of these words holds no check.
SIGN = re.compile("close|approx|[aA]lmost|_equal|_ulp|[.]equal|≈|abs|norm".encode())
COMPARES = re.compile(
    r"(?:assert_)?(?:all|is)?close|isapprox|≈|array_equal|equal|assertAlmostEqual"
    r"|assert_(?:array_|approx_)equal|assert_(?:array_)?almost_equal(?:_nulp)?|assert_array_max_ulp"
)
MAGNITUDE = re.compile(rb"\b(?:f?abs2?|absolute|norm)\b")
SIDE_KEYWORDS = ("actual", "desired", "expected")
REMARK_KEYWORDS = ("err_msg", "msg", "verbose")
# How many variables may lie between an assertion and its comparison, as `error` does in
# `error = abs(a - b); assert error < 1e-6`.
MOST_HOPS = 2


class Comparison(NamedTuple):
    sign: Node
    """Its operator, or the name of its function."""
    sides: tuple[Node, Node]
    tolerances: tuple[Node, ...]
    form: tuple[Node, ...] = ()
    """What else gives it its meaning, such as the division by a norm."""


class Check(NamedTuple):
    label: int
    """The same for as long as the comparison survives."""
    failing: Node
    """What a failure points at."""
    comparison: Comparison


def checks(program: Parsed, dialect: Dialect) -> Iterator[Check]:
    for root in program.trees.values():
        for node in root.walk() if SIGN.search(program.data(root)) else ():
            failing = _failing(program, node, dialect)
            for found in _comparisons(program, node) if failing else ():
                mark = program.mark(found.sign.span.file, found.sign.span.start)
                if failing and isinstance(mark, int) and mark >= 0:
                    yield Check(mark % COPY, failing, found)


def heading(program: Parsed, node: Node) -> Iterator[Node]:
    """The node and all below it, but for the blocks that it holds."""
    waiting = [node]
    while waiting:
        yield (inner := waiting.pop())
        waiting += (c for c in reversed(inner.children) if c.kind not in program.grammar.blocks)


def _failing(program: Parsed, node: Node, dialect: Dialect) -> Node | None:
    if node.kind in dialect.asserting and dialect.assertion.match(program.text(node.span)):
        return node
    if node.kind not in dialect.branching:
        return None
    steps = [s for body in program.bodies(node) for s in program.parts(body)] or node.parts[-1:]
    return next((step for step in steps if dialect.throw.match(program.text(step.span))), None)


def _comparisons(program: Parsed, assertion: Node) -> list[Comparison]:
    nodes = [node for value in _values(program, assertion) for node in heading(program, value)]
    for read in (_by_function, _by_operator, _by_bound):
        if found := [one for node in nodes if (one := read(program, node))]:
            return found
    return []


def _values(program: Parsed, node: Node, hops: int = MOST_HOPS) -> Iterator[Node]:
    """The node, and the values of the variables in it."""
    yield node
    for use in heading(program, node) if hops else ():
        symbol = program.names.refers.get(use)
        statements = map(program.statement_of, symbol.definitions if symbol else ())
        earlier = [s for s in statements if s.span.end <= use.span.start]
        if earlier and (assignment := program.assignment(earlier[-1])):
            yield from _values(program, assignment.value, hops - 1)


def _by_function(program: Parsed, node: Node) -> Comparison | None:
    """`allclose(a, b, rtol=r)` or `a.allclose(b)`"""
    name = _called(node)
    if not name or not COMPARES.fullmatch(program.spell(name)):
        return None
    positional, options = _arguments(program, node)
    callee = node.parts[0]
    if len(positional) == 1 and callee is not name:
        positional.insert(0, callee.parts[0])
    if len(positional) < 2:
        return None
    return Comparison(name, (positional[0], positional[1]), (*positional[2:], *options))


def _by_operator(program: Parsed, node: Node) -> Comparison | None:
    """`@test a ≈ b rtol=r` or `a == approx(b, rel=r)`"""
    operator = _operator(program, node)
    if operator == "≈".encode():
        beside = node.parent.parts if node.parent and node.parent.kind == "macrocall" else []
        options = (n.parts[-1] for n in beside if n.kind in ("keyword", "assignment"))
        return Comparison(node.children[-2], (node.parts[0], node.parts[-1]), (*options,))
    for wrapped in node.parts if operator == b"==" else ():
        if (name := _called(wrapped)) and program.spell(name) == "approx":
            positional, keywords = _arguments(program, wrapped)
            if positional:
                left, right = (positional[0] if part is wrapped else part for part in node.parts)
                return Comparison(name, (left, right), (*positional[1:], *keywords))
    return None


def _by_bound(program: Parsed, node: Node) -> Comparison | None:
    """`abs(a - b).max() < tolerance`, or `distance(a, b) < tolerance` with a function for that."""
    if _operator(program, node) not in (b"<", b"<=", b">", b">=", "≤".encode(), "≥".encode()):
        return None
    for error, bound in (node.parts, node.parts[::-1]):
        values = [] if program.spell(bound).isdigit() else list(_values(program, error))
        for at, value in enumerate(values):
            form = (node, *values[1 : at + 1])
            has_magnitude = any(MAGNITUDE.search(program.text(part.span)) for part in form)
            for inner in heading(program, value):
                if has_magnitude and _operator(program, inner) == b"-":
                    left, right = inner.parts
                    return Comparison(inner.children[-2], (left, right), (bound,), form)
                if (name := _called(inner)) and (distance := _distance(program, name)):
                    positional, _ = _arguments(program, inner)
                    if len(positional) == 2:
                        left, right = positional
                        return Comparison(name, (left, right), (bound,), (*form, distance))
    return None


def _distance(program: Parsed, name: Node) -> Node | None:
    """The program's function of this name, if it takes the magnitude of a difference."""
    symbol = program.names.refers.get(name)
    function = program.function(program.statement_of(symbol.definitions[0])) if symbol else None
    if not function or not MAGNITUDE.search(program.text(function.body.span)):
        return None
    own = [program.spell(next(p.find("identifier"), p)) for p in function.parameters]
    differences = (n for n in function.body.walk() if _operator(program, n) == b"-")
    operands = ({program.spell(word) for word in n.find("identifier")} for n in differences)
    return function.node if len(own) == 2 and any(o.issuperset(own) for o in operands) else None


def _operator(program: Parsed, node: Node) -> bytes:
    """Of a node with two operands, without the dot that broadcasts it."""
    parts = node.parts
    if len(parts) != 2 or node.kind not in program.grammar.expressions:
        return b""
    between = program.data(node)[parts[0].span.end : parts[1].span.start]
    return between.strip(b" \t\r\n\\.")


def _called(node: Node) -> Node | None:
    """The last word of the callee."""
    if node.kind not in ("call", "dotcall") or len(node.parts) != 2:
        return None
    callee = node.parts[0]
    return callee.parts[-1] if callee.kind in ("attribute", "field") else callee


def _arguments(program: Parsed, call: Node) -> tuple[list[Node], list[Node]]:
    """The positional ones, and the values of the options that decide the outcome."""
    positional, options, given = [], [], call.parts[-1].parts
    for part in given if call.parts[-1].kind != "generator_expression" else ():
        for argument in part.parts if part.kind == "keywords" else [part]:
            if argument.kind in ("keyword_argument", "keyword"):
                name = program.spell(argument.parts[0])
                if name in SIDE_KEYWORDS:
                    positional.append(argument.parts[-1])
                elif name not in REMARK_KEYWORDS:
                    options.append(argument.parts[-1])
            elif argument.kind in ("dictionary_splat", "..."):
                options.append(argument.parts[-1])
            elif part.kind == "keywords":
                options.append(argument)
            elif argument.kind != "list_splat":
                positional.append(argument)
    return positional, options
