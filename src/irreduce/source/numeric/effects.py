"""What an edit would do to the code of a program's comparisons."""

from bisect import bisect_left
from collections.abc import Hashable, Iterable, Iterator, Mapping
from enum import IntEnum

from irreduce.core.program import Edit
from irreduce.failures.measurements import Measurement, Variety
from irreduce.source.numeric.checks import Check
from irreduce.source.numeric.sides import CALLS, Piece, Sides
from irreduce.source.parsed import Cut, Parsed, Reshape
from irreduce.source.spans import Span, Splice
from irreduce.source.syntax import Node

LOOP_WORDS = (b"for", b"while")


class Effect(IntEnum):
    SHARED = 0
    """It leaves each side's own code alone, so it may change the inputs."""
    ASIDE = 1
    """It must leave the values as they are, which shows that what it takes was idle."""
    TRIMS = 2
    """It takes something from the inside of a side's own code."""
    FORBIDDEN = 3


class _Words:
    """Tokens, by their place."""

    def __init__(self, nodes: Iterable[Node]) -> None:
        self._sorted = sorted(set(nodes), key=lambda node: node.span)

    def lost_to(self, edit: Splice) -> list[Node]:
        """Those that the edit removes, and does not put back."""
        kept = [p for change in edit.changes for p in change.pieces if isinstance(p, Span)]
        drops = edit.drops if isinstance(edit, Reshape) else ()
        spans = [*(change.span for change in edit.changes), *(node.span for node in drops)]
        return list(set(self._within(spans)).difference(self._within(kept)))

    def _within(self, spans: Iterable[Span]) -> Iterator[Node]:
        for file, start, end in spans:
            first, last = (
                bisect_left(self._sorted, (file, at), key=lambda node: node.span[:2])
                for at in (start, end)
            )
            yield from self._sorted[first:last]


def _untestable(sides: Sides, measured: Measurement | None) -> set[Piece]:
    """The code whose loss the values would not show."""
    if not measured:
        return sides.needed
    blank = (index for index, side in enumerate(measured.sides) if side.variety is Variety.BLANK)
    return {piece for index in blank for piece in sides.work(index)}


class Effects:
    def __init__(self, program: Parsed, checks: Mapping[Check, Measurement | None]) -> None:
        """With each check, its values in the input, if every run gives the same."""
        self._program = program
        self._units: dict[Hashable, set[Node]] = {}
        self._frozen: set[Hashable] = set()
        self._checks: set[Hashable] = set(checks)
        self._subjects: set[Node] = set()
        self._definitions: set[Node] = set()
        ties, anchors = list[Node](), list[Node]()
        for check, measured in checks.items():
            sides, (sign, compared, tolerances, form) = Sides(program, check), check.comparison
            parts = (sign, *compared, *tolerances, *form)
            self._units[check] = self._tokens(node for part in parts for node in part.walk())
            frozen = _untestable(sides, measured)
            pieces = (sides.own | frozen) - set(map(Piece, parts))
            self._units |= {piece: self._tokens(sides.nodes(piece)) for piece in pieces}
            self._frozen |= frozen
            # A helper's call goes whole, and the run tells whether it was the one that failed.
            self._checks |= {p for p in pieces if measured and p.node not in program.statement_set}
            self._subjects |= sides.subjects()
            self._definitions |= {piece.node for piece in pieces if sides.is_definition(piece)}
            ties += sides.ties()
            anchors += (node for anchor in sides.anchors() for node in anchor.walk())
        self._own = _Words(token for unit in self._units.values() for token in unit)
        self._ties, self._anchors = _Words(ties), _Words(self._tokens(anchors))

    def of(self, edit: Edit) -> Effect:
        if not isinstance(edit, Splice):  # What is not a cut edits a kernel in a string.
            return Effect.ASIDE if isinstance(edit, Cut) else Effect.FORBIDDEN
        only_removes = not any(change.pieces for change in edit.changes)
        if not (lost := set(self._own.lost_to(edit))):
            is_tied = self._anchors.lost_to(edit) or (self._ties.lost_to(edit) and edit.changes)
            return Effect.ASIDE if is_tied else Effect.SHARED
        touched = {key: unit for key, unit in self._units.items() if not lost.isdisjoint(unit)}
        if only_removes and all(unit <= lost for unit in touched.values()):
            takes_a_check = not touched.keys().isdisjoint(self._checks)
            if takes_a_check or self._frozen.isdisjoint(touched):
                return Effect.ASIDE
        if not self._frozen.isdisjoint(touched):
            return Effect.FORBIDDEN
        is_unrolling = any(map(self._is_loop_word, lost))
        is_rewording = (
            is_unrolling or self._inlines_a_variable(edit, lost) or self._bypasses_a_subject(edit)
        )
        if is_rewording and not only_removes:
            return Effect.FORBIDDEN
        return Effect.TRIMS

    def _inlines_a_variable(self, edit: Splice, lost: set[Node]) -> bool:
        """A kernel with values in place of its names is shorter, but harder to check. So are two
        sides that each make their own copy of the input."""
        program, drops = self._program, edit.drops if isinstance(edit, Reshape) else ()
        parameters = {p for function in program.functions for p in function.parameters}
        variables = [drop for drop in drops if drop in parameters or program.assignment(drop)]
        is_copied = len(edit.changes) > 1 and any(any(one.find(*CALLS)) for one in variables)
        is_inside = any(function.holds(word) for word in lost for function in self._definitions)
        return is_copied or (bool(variables) and is_inside)

    def _bypasses_a_subject(self, edit: Splice) -> bool:
        """A function under test stays a function, and is still handed its data."""
        program, drops = self._program, edit.drops if isinstance(edit, Reshape) else ()
        for function in filter(None, map(program.function, self._subjects)):
            given = (a for call in program.invocations(function) for a in call.arguments.values())
            is_data = (any(map(program.names.refers.get, a.walk())) for a in given if a in drops)
            if function.node in drops or any(is_data):
                return True
        return False

    def _is_loop_word(self, token: Node) -> bool:
        return self._program.text(token.span) in LOOP_WORDS

    def _tokens(self, nodes: Iterable[Node]) -> set[Node]:
        """Without comments and docstrings, nor commas, which go with their neighbours."""
        program, tokens, skipped = self._program, set[Node](), set[Node]()
        for node in nodes:
            if node.kind in program.grammar.strings and node.parent:
                is_statement = program.statement_of(node).span == node.span
                skipped.update(node.walk() if is_statement or node.role == "name" else ())
            if not node.children and node.span.start < node.span.end:
                tokens.add(node)
        return {t for t in tokens - skipped if t.kind not in {",", *program.grammar.comments}}
