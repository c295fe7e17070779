"""What a language gives the engine: programs, edits and passes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, Generic, Self, TypeVar

from irreduce.core.candidate import Candidate
from irreduce.core.failure import Hints, Place
from irreduce.core.oracle import Call, Outcome, Probing

P = TypeVar("P", bound="Program")
Ask = Callable[[Call], Outcome]
"""Has the engine run a probe."""
SortKey = tuple[Any, ...]


@dataclass(frozen=True)
class Edit:
    """One simplification, as plain data.

    An edit compares equal to its twin listed from a later program, which is how the engine
    remembers that it was rejected. Edits of one pass that share a target are alternatives: they
    are tried in the order listed, and never together.
    """

    target: Hashable
    saves: int = field(default=1, compare=False, kw_only=True)
    """About how many bytes go, where the edits of a pass differ much in that."""


class Stage(IntEnum):
    """A stage begins when the earlier ones have nothing new to try."""

    FIRST = -1
    COARSE = 0
    FINE = 1
    POLISH = 2
    EXHAUSTIVE = 3
    """Too many calls for too little, unless the oracle is quick."""


@dataclass(frozen=True)
class Pass(Generic[P]):
    """Says what could go, and nothing else.

    `edits` is pure and deterministic. It lists first what is likeliest to go (uses before their
    definitions), and keeps related edits adjacent, because the engine bisects the list.
    """

    name: str
    edits: Callable[[P, Hints], Iterable[Edit]]
    stage: Stage = Stage.COARSE
    batch: bool = True
    """False for long shots, which are cheaper to try one at a time."""
    holds_the_bug: bool = False
    """Its edits remove most of the program. All of them would leave nothing to fail, so that is not
    tried; and long chunks go first, because each that works makes the later calls quicker."""
    study: Callable[[P, Ask], P] | None = None
    """Runs probes before the pass begins, and returns the same text knowing more."""


@dataclass(frozen=True)
class Origin:
    """What survives of the input."""

    functions: tuple[str, ...] = ()
    lines: Mapping[str, tuple[int, ...]] = field(default_factory=dict)
    """Line numbers, from 1, by the name of the input's file."""


class Program(ABC):
    """An immutable input in some language. It does no I/O."""

    @property
    @abstractmethod
    def candidate(self) -> Candidate: ...

    @property
    def watched(self) -> Candidate:
        """What the search runs. It may print more than the candidate, which confirms a result."""
        return self.candidate

    @abstractmethod
    def apply(self, edits: Sequence[Edit]) -> "Program | None":
        """Make the edits. None if the result is known to be useless.

        The edits were all listed from this program, though perhaps by different passes.
        """

    def repaired(self, before: Self) -> Probing[Self | None]:
        """Tidy up after `apply`, with the help of any probes. None if it is not worth a call."""
        yield from ()
        return self

    @property
    @abstractmethod
    def sort_key(self) -> SortKey:
        """Lower is simpler. It depends only on the content, and cannot fall for ever.

        An edit is made only if it lowers the key, so a reduction ends though some edits grow the
        text: inlining a callee adds lines, but leaves fewer functions, and those count first.
        """

    @abstractmethod
    def origin(self) -> Origin: ...

    def tracking(self, places: Iterable[Place]) -> Callable[[Self], tuple[Place, ...]]:
        """A function that finds these lines again in a later version, as far as they survive."""
        return lambda later: ()

    def identities(self) -> Mapping[str, str]:
        """The program's own names as they are now, each with its name in the input."""
        return {}
