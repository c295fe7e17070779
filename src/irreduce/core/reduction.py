"""The record of a finished run, which summaries and reports are made from."""

from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from irreduce.core.candidate import Files, Size
from irreduce.core.failure import Failure, Goal
from irreduce.core.options import Options
from irreduce.core.program import Program
from irreduce.core.task import Input, Task


class Ending(Enum):
    MINIMAL = "no single edit still works"
    TIME_LIMIT = "stopped by --time-limit"
    INTERRUPTED = "interrupted"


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
    seconds: float
    steps: tuple[Step, ...]
    rate: float | None
    """How often the result fails, where the failure is flaky."""

    @property
    def is_minimal(self) -> bool:
        return self.ending is Ending.MINIMAL
