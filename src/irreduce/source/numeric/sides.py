"""Which code belongs to one side of a comparison, and which feeds both.

This goes by names alone, so it can be wrong. What it misses is caught when the run shows that an
edit has changed one side and not the other.
"""

import re
import sys
from collections import Counter, deque
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from irreduce.source.names import Symbol
from irreduce.source.numeric.checks import Check, heading
from irreduce.source.parsed import Parsed
from irreduce.source.syntax import Node

IMPORT = re.compile(rb"(?:import|from|using) ")
ONLY_READS = re.compile(rb"@?(?:print\w*|show|display|info|debug|warn|log\w*\.|assert|test\b)")
SEEDS = re.compile(rb"seed|_rng$|RNG|^Random(?:State)?$|Xoshiro|Mersenne|^key$")
UNINITIALIZED = re.compile(rb"\b(?:empty\w*|undef|similar|device_array\w*)\b")
CALLS = ("call", "dotcall")
FAR = (sys.maxsize, 0)


class Piece(NamedTuple):
    """A statement, a definition or an argument."""

    node: Node
    is_whole: bool = True
    """False for only the heading of a loop or the like."""


class _Reach:
    """The pieces that a value is computed from, and how many steps away each name is."""

    def __init__(self, sides: "Sides", roots: Iterable[Node]) -> None:
        self.pieces: dict[Piece, int] = {}
        self.symbols: dict[Symbol, int] = {}
        self._sides = sides
        self.add(map(Piece, roots), 0)

    def add(self, pieces: Iterable[Piece], depth: int) -> None:
        waiting = deque((piece, depth) for piece in pieces)
        while waiting:
            piece, depth = waiting.popleft()
            if piece not in self.pieces:
                self.pieces[piece] = depth
                for symbol in self._sides.used_in(piece):
                    self.symbols.setdefault(symbol, depth)
                    waiting += ((source, depth + 1) for source in self._sides.sources(symbol))


class Sides:
    def __init__(self, program: Parsed, check: Check) -> None:
        self._program, self._check = program, check
        self._parameters = {
            name: (function, index)
            for function in program.functions
            for index, parameter in enumerate(function.parameters)
            for name in parameter.walk()
        }
        self._functions: dict[str, list[Symbol]] = {}
        for function in program.functions:
            if symbol := program.names.defines.get(function.name):
                self._functions.setdefault(symbol.name, []).append(symbol)
        self._first, self._second = (_Reach(self, [side]) for side in check.comparison.sides)
        self._writers: set[Piece] = set()
        self._unplaced: set[Piece] = set()
        self._add_writers()

    @cached_property
    def own(self) -> set[Piece]:
        """The code of one side alone, with every function that such a function calls."""
        first, second = self._first.pieces, self._second.pieces
        own = (first.keys() ^ second.keys()) | self._writers
        callers = self._tangled() | self._unplaced | set(filter(self.is_definition, own))
        called = _Reach(self, (piece.node for piece in callers)).pieces
        return own | callers | set(filter(self.is_definition, called))

    @cached_property
    def needed(self) -> set[Piece]:
        """All that may bear on the comparison, for when no run can tell."""
        comparison = self._check.comparison
        reach = _Reach(self, (*comparison.sides, *comparison.tolerances))
        while more := [
            piece
            for piece in self._steps(reach.pieces)
            if any(map(reach.symbols.__contains__, self._variables(piece)))
            or any(map(self._is_seeding, piece.node.find(*CALLS)))
        ]:
            reach.add(more, 1)
        around = (outer for piece in reach.pieces for outer in piece.node.ancestors())
        compounds = (n for n in around if n.kind in self._program.grammar.compounds)
        return {*reach.pieces, *(Piece(node, is_whole=False) for node in compounds)}

    def work(self, side: int) -> set[Piece]:
        """The program's functions that compute a side, their calls, and the writes to it."""
        return self._unplaced | {
            piece
            for piece in (self._first, self._second)[side].pieces.keys() & self.own
            if self.is_definition(piece)
            or piece in self._writers
            or any(
                self.is_definition(s) for used in self.used_in(piece) for s in self.sources(used)
            )
        }

    def subjects(self) -> set[Node]:
        """The functions that a side calls first of all."""
        callers = (piece for piece in self.own if not self.is_definition(piece))
        sources = (s for p in callers for symbol in self.used_in(p) for s in self.sources(symbol))
        return {source.node for source in sources if self.is_definition(source)}

    def ties(self) -> Iterator[Node]:
        """Words of the shared code that must agree with a side's, as `n` in `x = rand(n)` does if
        a side divides by `n`."""
        program = self._program
        sizes = {s for piece in self.own for s in self.used_in(piece) if self._is_plain(s)}
        nodes = (node for piece in self.own for node in self.nodes(piece))
        numbers = {program.spell(n) for n in nodes if n.kind in program.grammar.numbers}
        numbers = {text for text in numbers if text.isdigit() and int(text) > 2}
        for piece in {**self._first.pieces, **self._second.pieces}.keys() - self.own:
            for node in self.nodes(piece):
                is_number = node.kind in program.grammar.numbers and program.spell(node) in numbers
                if is_number or program.names.refers.get(node) in sizes:
                    yield node

    def anchors(self) -> Iterator[Node]:
        """What the values would be left to chance without: seeds, and the filling of new memory."""
        program = self._program
        yield from (n for n in program.nodes if n.kind in CALLS and self._is_seeding(n))
        for symbol in self._first.symbols.keys() & self._second.symbols.keys():
            pieces = (piece for piece in self.sources(symbol) if not self.is_definition(piece))
            if any(UNINITIALIZED.search(program.text(piece.node.span)) for piece in pieces):
                yield from symbol.uses

    def nodes(self, piece: Piece) -> Iterator[Node]:
        return piece.node.walk() if piece.is_whole else heading(self._program, piece.node)

    def is_definition(self, piece: Piece) -> bool:
        """Of a function or a type."""
        program, node = self._program, piece.node
        if not piece.is_whole or node not in program.statement_set:
            return False
        has_body = any(node.find(*program.grammar.blocks)) and not program.assignment(node)
        return has_body or bool(program.function(node))

    def used_in(self, piece: Piece) -> Iterator[Symbol]:
        """What it takes from outside itself. A method is known by its name alone."""
        program = self._program
        for node in self.nodes(piece):
            if symbol := program.names.refers.get(node):
                if not all(map(piece.node.holds, symbol.definitions)):
                    yield symbol
            elif node.role == "attribute" and node.parent:
                methods = self._functions.get(program.spell(node), ())
                yield from (method for method in methods if method.scope.parent)

    def sources(self, symbol: Symbol) -> Iterator[Piece]:
        program = self._program
        for name in symbol.definitions:
            statement = program.statement_of(name)
            if IMPORT.match(program.text(statement.span)):
                imported = program.names.refers.get(name)
                if imported and imported.scope is not symbol.scope:
                    yield from self._defining(imported)
            elif name in self._parameters:
                function, index = self._parameters[name]
                calls = program.invocations(function)
                yield from (Piece(c.arguments[index]) for c in calls if index in c.arguments)
                # pytest calls a test with its fixtures, and with what its decorators list.
                for fixture in () if calls else self._functions.get(symbol.name, ()):
                    yield from self._defining(fixture)
                yield from (Piece(c) for c in statement.children if c.kind == "decorator")
            else:
                opens_scope = symbol.scope is statement or statement in symbol.scope.ancestors()
                yield Piece(
                    statement, not (opens_scope or statement.kind in program.grammar.compounds)
                )

    def _defining(self, symbol: Symbol) -> Iterator[Piece]:
        return (Piece(self._program.statement_of(name)) for name in symbol.definitions)

    def _add_writers(self) -> None:
        """`kernel(x, out)` is part of the side whose value `out` is nearest to."""
        reaches = self._first, self._second
        while True:
            nearest = []
            for piece in self._steps({**self._first.pieces, **self._second.pieces}):
                variables = [] if self._program.assignment(piece.node) else self._variables(piece)
                distances = [self._distance(variables, side) for side in (0, 1)]
                if distances[0] != distances[1]:
                    nearest.append((min(distances), piece, distances.index(min(distances))))
                elif distances[0] != FAR:  # It may be either's, or only read both.
                    self._unplaced.add(piece)
            if not nearest:
                return
            (depth, _), piece, side = min(nearest, key=lambda one: one[0])
            self._writers.add(piece)
            reaches[side].add([piece], depth + 1)

    def _distance(self, variables: Iterable[Symbol], side: int) -> tuple[int, int]:
        """Of the nearest that only this side reads. `out` is nearer to `out` than `x` to `f(x)`."""
        own, other = (self._first, self._second)[:: -1 if side else 1]
        names = Counter(own.symbols.values())
        exclusive = (s for s in variables if s in own.symbols and s not in other.symbols)
        depths = (own.symbols[symbol] for symbol in exclusive)
        return min(((depth, names[depth]) for depth in depths), default=FAR)

    def _steps(self, known: Iterable[Piece]) -> Iterator[Piece]:
        """The simple statements, outside these pieces, that may write to what they mention."""
        program, inside = self._program, {piece.node for piece in known if piece.is_whole}
        for statement in self._simple_statements:
            is_outside = inside.isdisjoint((statement, *statement.ancestors()))
            if is_outside and not ONLY_READS.match(program.text(statement.span)):
                yield Piece(statement)

    @cached_property
    def _simple_statements(self) -> list[Node]:
        program, check = self._program, self._check
        return [
            statement
            for statement in program.statements
            if not (statement.holds(check.failing) or statement.holds(check.comparison.sign))
            if not (program.function(statement) or program.statements_in(statement)[1:])
        ]

    def _variables(self, piece: Piece) -> Sequence[Symbol]:
        """Not functions, types or libraries, which a call does not change."""
        sources = {symbol: list(self.sources(symbol)) for symbol in self.used_in(piece)}
        return [
            symbol
            for symbol, pieces in sources.items()
            if pieces and not all(map(self.is_definition, pieces))
        ]

    def _tangled(self) -> set[Piece]:
        """Statements that give both sides, as `out, expected = both(x)` does. Which of their
        functions is whose cannot be told."""
        first, second = self._first, self._second
        names = [
            {s for s, depth in reach.symbols.items() if not depth} for reach in (first, second)
        ]
        has_call = any(any(side.find(*CALLS)) for side in self._check.comparison.sides)
        if has_call and names[0] & names[1]:
            return set()
        shared = {p for p, depth in first.pieces.items() if depth == 1 == second.pieces.get(p)}
        return {*shared, *filter(self.is_definition, self.needed)} if shared else set()

    def _is_plain(self, symbol: Symbol) -> bool:
        """Made without a call, as a size is."""
        pieces = list(self.sources(symbol))
        nodes = (node for piece in pieces for node in self.nodes(piece))
        is_computed = any(map(self.is_definition, pieces)) or any(n.kind in CALLS for n in nodes)
        return bool(pieces) and not is_computed

    def _is_seeding(self, call: Node) -> bool:
        return bool(SEEDS.search(self._program.text(call.parts[0].span).rpartition(b".")[2]))
