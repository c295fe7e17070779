"""The record of a finished run, which summaries and reports are made from."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from irreduce.core.candidate import Files, Size
from irreduce.core.failure import Failure, Goal, Place
from irreduce.core.input import Input
from irreduce.core.options import Options
from irreduce.core.program import Program
from irreduce.core.task import Task


class Ending(Enum):
    MINIMAL = "no single edit still works"
    CUT_OFF = "no single edit was seen to work, but some were cut off by a call's limits"
    TIME_LIMIT = "stopped by --time-limit"
    INTERRUPTED = "interrupted"

    @property
    def is_early(self) -> bool:
        """There is more to try, so the run can be resumed."""
        return self in (Ending.TIME_LIMIT, Ending.INTERRUPTED)


class Step(NamedTuple):
    """The state after one round of calls."""

    pass_name: str
    calls: int
    size: Size


@dataclass(frozen=True, kw_only=True)
class Reduction:
    input: Input
    options: Options
    task: Task
    goal: Goal
    original_failures: tuple[Failure, ...]
    """All that the input showed."""
    program: Program
    files: Files
    """The result, as exported."""
    failure: Failure
    """As the result shows it; `goal.failure` is as the input did."""
    ending: Ending
    calls: int
    """For this result alone, as `seconds` is. An input's first result includes the set-up."""
    seconds: float
    steps: tuple[Step, ...]
    rate: float | None
    """How often the result fails, where the failure is flaky."""
    has_origin: bool = True
    """False if the search went on from a saved result, whose lines are not the input's."""
    blamed: tuple[str, ...] = ()
    """What `Language.blame` gave."""

    @property
    def is_minimal(self) -> bool:
        return self.ending is Ending.MINIMAL

    @property
    def readable(self) -> Files:
        """The result, or its program's text where the result is binary."""
        return self._as_text(self.files, self.program)

    @property
    def size_before(self) -> Size:
        return self._size(self.input.files, self.task.program)

    @property
    def size_after(self) -> Size:
        return self._size(self.files, self.program)

    def places_in_input(self, failure: Failure) -> tuple[Place, ...]:
        """Of one of the input's failures, those in files that were run just as they were given."""
        given, run = self.input.files, self.task.program.candidate.files
        # Where a wrong value is printed is only a guess.
        places = () if failure.runs and not failure.runs[1].status else failure.hints.places
        return tuple(p for p in places if p.file in given and given[p.file] == run.get(p.file))

    def _size(self, files: Files, program: Program) -> Size:
        return Size(Size.of(files).bytes, Size.of(self._as_text(files, program)).lines)

    def _as_text(self, files: Files, program: Program) -> Files:
        # Text, even in UTF-16, has no run of zeros this long.
        is_binary = any(b"\0\0\0" in data[:64] for data in files.values())
        return program.candidate.files if is_binary and not self.input.is_folder else files
