"""`--emit-ir`: what a program hands to the compiler below it."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from irreduce.core.failure import Failure, Place
from irreduce.core.oracle import Outcome, Probe
from irreduce.core.reduction import Reduction
from irreduce.core.task import Task


class Above(NamedTuple):
    """The program, before any edit."""

    task: Task
    failure: Failure
    outcome: Outcome

    @property
    def probe_seconds(self) -> float:
        """A capture adds debug info and prints modules, which slows a run down."""
        return 20 * self.outcome.seconds + 60


@dataclass(frozen=True)
class Lowered:
    """Captured IR, and a stock check that may fail on it as the program does."""

    data: bytes
    suffix: str = ".ll"
    run: str | None = None
    """This and the next four are the options of those names."""
    llvm: str | None = None
    gpu: str | None = None
    python: str | None = None
    reduce_passes: bool = False
    oracle: str | None = None
    """Set where the language knows which failure is the program's. Otherwise they are compared."""
    was_rejected: bool = False
    """The program failed as a compiler rejected it, though it may not print that one's words."""
    infix: str = ""
    """What its file's name has before the suffix, where a release has promised that."""
    is_log: bool = False
    """The IR is yet to be found in it."""
    places: Callable[[Reduction], Sequence[Place]] | None = None
    """The source lines that survive in its result, where the explanation has no sites."""


Lowering = Generator[Lowered | Probe, Any, str]
"""Yields the likeliest first. If none is taken, returns why the failure has no IR, if it knows."""
