"""One version of the program, with its edits and the candidates that they give."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from irreduce.core.failure import Hints
from irreduce.core.oracle import Call, Oracle, Outcome, answered
from irreduce.core.program import Edit, Pass, Program
from irreduce.core.task import Task

# Sifting builds up to two candidates for each edit, to save calls. It stops paying where the edits,
# or all those copies of the program, come to more than this.
SIFTED_EDITS, SIFTED_BYTES = 48, 1 << 20
# Enough that what a forecast has built is still there when it is wanted.
HELD_CANDIDATES = 3


class Version:
    """Lists and builds each thing once, so that it can be done ahead of time."""

    def __init__(
        self, program: Program, hints: Hints, task: Task, ask: Callable[[Oracle, Call], Outcome]
    ) -> None:
        self.program, self.hints = program, hints
        self.stamp = object()
        """Shared by the versions that differ only in their hints."""
        self._task, self._ask = task, ask
        self._listings: dict[str, dict[Edit, Edit]] = {}
        self._studied: set[str] = set()
        self._built: dict[tuple[int, ...], tuple[Sequence[Edit], Version | None]] = {}

    @property
    def size(self) -> int:
        return self.program.candidate.size.bytes

    def with_hints(self, hints: Hints) -> "Version":
        if hints == self.hints:
            return self
        twin = Version(self.program, hints, self._task, self._ask)
        twin.stamp = self.stamp
        return twin

    def needs_study(self, source: Pass[Any]) -> bool:
        return bool(source.study) and source.name not in self._studied

    def listing(self, source: Pass[Any], is_starting: bool) -> dict[Edit, Edit]:
        if is_starting and source.study and self.needs_study(source):
            self._studied.add(source.name)
            studied = source.study(self.program, partial(self._ask, self._task.oracle))
            if studied is not self.program:
                self.program = studied
                self._listings.clear()
                self._built.clear()
        if source.name not in self._listings:
            edits = source.edits(self.program, self.hints)
            self._listings[source.name] = {edit: edit for edit in edits}
        return self._listings[source.name]

    def edited(self, edits: Sequence[Edit]) -> "Version | None":
        """None unless the result is simpler, and worth a call."""
        # By identity, since equal edits of two passes may differ in what they do.
        if (ids := tuple(map(id, edits))) not in self._built:
            self._built[ids] = edits, self._build(edits)
            held = [key for key, (_, version) in self._built.items() if version]
            for key in held[:-HELD_CANDIDATES]:
                del self._built[key]
        return self._built[ids][1]

    def unbuildable(self, edits: Sequence[Edit]) -> list[Edit]:
        """Of edits that cannot be built together, those that cannot be built alone."""
        most = min(SIFTED_EDITS, SIFTED_BYTES // max(self.size, 1))
        return [] if self._task.oracle.quick or not 1 < len(edits) <= most else self._sifted(edits)

    def _sifted(self, edits: Sequence[Edit]) -> list[Edit]:
        if len(edits) == 1:
            return [*edits]
        halves = edits[: len(edits) // 2], edits[len(edits) // 2 :]
        return [bad for half in halves if not self.edited(half) for bad in self._sifted(half)]

    def _build(self, edits: Sequence[Edit]) -> "Version | None":
        edited = self.program.apply(edits)
        program = edited and answered(edited.repaired(self.program), self._ask)
        if program and program.sort_key < self.program.sort_key and self._task.screen(program):
            return Version(program, self.hints, self._task, self._ask)
        return None


class StudyNeededError(Exception):
    """The listing would have to run the user's program."""


class Unstudied:
    """A version's menu, for as long as that takes no probes."""

    def __init__(self, version: Version) -> None:
        self._version, self.stamp, self.size = version, version.stamp, version.size

    def listing(self, source: Pass[Any], is_starting: bool) -> dict[Edit, Edit]:
        if is_starting and self._version.needs_study(source):
            raise StudyNeededError
        return self._version.listing(source, is_starting)
