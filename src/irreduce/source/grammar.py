"""What the shared passes need to be told about a language."""

import operator
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from irreduce.source.syntax import Node

Kinds = frozenset[str]
Operators = Mapping[bytes, Callable[[Any, Any], int | float]]
ARITHMETIC: Operators = {
    b"+": operator.add,
    b"-": operator.sub,
    b"*": operator.mul,
    b"/": operator.truediv,
    b"%": operator.mod,
    b"<<": operator.lshift,
    b">>": operator.rshift,
}


@dataclass(frozen=True, kw_only=True)
class Grammar:
    """Sets of node kinds, and a few spellings."""

    blocks: Kinds
    """Their parts are statements. The root is one."""
    compounds: Kinds
    """Statements that one of their own blocks may replace: branches, loops and the like."""
    lists: Kinds
    """Their parts are separated by commas."""
    expressions: Kinds
    """Values, with names and literals."""
    atoms: Kinds
    """Expressions that never need parentheses."""
    identifiers: Kinds
    numbers: Kinds
    strings: Kinds
    comments: Kinds = frozenset({"comment"})
    updates: Kinds = frozenset()
    """Assignments such as `a += b`."""
    operators: Operators = field(default_factory=lambda: ARITHMETIC)
    concatenation: bytes = b""
    """The operator that joins strings."""
    constants: tuple[bytes, ...] = (b"0",)
    """What to try in place of an expression."""
    filler: bytes = b""
    """What a block holds when its last statement has gone."""
    builtins: frozenset[str] = frozenset()
    """Names that are defined even if the input never uses them."""
    blank_lines: int = 1
    """The most to leave between two top-level statements."""


class Function(NamedTuple):
    node: Node
    """The whole statement, with its decorators or template header."""
    name: Node
    parameters: Sequence[Node]
    body: Node
    """A block, or an expression."""


class Invocation(NamedTuple):
    """A call or a launch of one of the program's functions."""

    node: Node
    arguments: Mapping[int, Node]
    """By the index of their parameter. Each is a whole item of its list."""
    inlinable: bool = True


class Assignment(NamedTuple):
    name: Node
    value: Node
