"""Running one candidate."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import ClassVar, NamedTuple, TypeVar

from irreduce.core.candidate import Candidate, Files

T = TypeVar("T")
OUT_OF_MEMORY = "irreduce: the call exceeded its memory limit and was killed (see --memory-limit)"


@dataclass(frozen=True)
class Call:
    candidate: Candidate
    timeout: float | None = None
    cold: bool = False
    """Run the real command in a fresh process, not a warm server or a stand-in."""
    probe: str = ""
    """Names a run that learns something (a trace, a disassembly) and decides nothing."""
    attempt: int = 0
    """Tells repeated runs of one candidate apart, so that they miss the cache."""

    @property
    def key(self) -> str:
        return f"{self.candidate.digest}/{self.cold:d}/{self.attempt}/{self.probe}"


class Confinement(Enum):
    """What becomes of a write to the user's files, where edited code is executed."""

    DISCARDS = auto()
    DENIES = auto()
    UNAVAILABLE = auto()


class Writes(NamedTuple):
    """What a call did to the user's files."""

    confinement: Confinement | None = None
    """None where it is not called for, or is switched off."""
    is_watched: bool = False
    """Otherwise the rest is unknown."""
    discarded: tuple[str, ...] = ()
    denied: tuple[str, ...] = ()
    hit_input: bool = False


@dataclass(frozen=True)
class Outcome:
    output: str
    """Both streams, interleaved and capped."""
    status: int | None
    """The exit status, minus the signal's number after a signal, or None after a timeout."""
    seconds: float
    data: bytes = b""
    """What a probe or a warm server found out, in a form that its language knows."""
    writes: Writes | None = field(default=None, compare=False)
    """None for a check that runs nothing of the user's, and for a saved outcome."""

    @property
    def is_out_of_memory(self) -> bool:
        return self.output.endswith(f"{OUT_OF_MEMORY}\n")

    @property
    def is_cut_off(self) -> bool:
        """One of our limits ended it, so it says nothing of how the candidate would have ended."""
        return self.status is None or self.is_out_of_memory


@dataclass(frozen=True)
class Containment:
    memory: int | None = None
    """Resident bytes that the processes of one call may hold together."""
    sandbox: bool = False
    writable: tuple[str, ...] = ()
    """Real paths."""
    unconfined: bool = False


@dataclass(frozen=True)
class Recipe:
    """How to see the failure without irreduce."""

    command: str | None
    """A shell command, with `{}` for the result. None where no stock tool makes this check."""
    files: Files = field(default_factory=dict)
    """What the command needs in its working directory."""
    needs: str = ""
    """What else a maintainer must have or know, as a sentence."""
    compared: tuple[str, ...] = ()
    """Under `--good`, the commands whose outputs `command` compares: the bad one, then the good."""


class Session(ABC):
    """A started oracle. It serves one call at a time."""

    confinement: Confinement | None = None

    @abstractmethod
    def run(self, call: Call) -> Outcome:
        """Time spent starting or warming a server counts toward neither timeout nor seconds."""

    @abstractmethod
    def close(self) -> None:
        """End every process and remove every file. May come from another thread during a run."""


class Oracle(ABC):
    """A check that any worker can start. Subclasses are frozen, picklable dataclasses.

    An oracle reports what happened. It never decides what counts as the same bug.
    """

    quick: ClassVar[bool] = False
    """A call costs less than making its candidate, and always gives the same answer."""
    cached: ClassVar[bool] = True
    """False where outcomes are large, and whoever asks keeps them."""

    @property
    def warm(self) -> bool:
        """Calls that are not `cold` take a short cut, so results must be confirmed."""
        return False

    @property
    def shares_our_core(self) -> bool:
        """Nothing is gained by working while a call runs."""
        return self.quick

    @property
    def holds_a_gpu(self) -> bool:
        """Each call may take much of one, so calls run one at a time unless `-j` says otherwise."""
        return False

    @abstractmethod
    def start(self, containment: Containment) -> Session: ...

    @abstractmethod
    def recipe(self, candidate: Candidate) -> Recipe: ...

    def symbolizing(self) -> "Oracle | None":
        """The same check with LLVM's symbolizer left on, if we turn it off to save time."""
        return None

    def forking(self) -> "Oracle | None":
        """The same check with each call forked from a loaded compiler, if that can be done."""
        return None

    def tools(self) -> tuple[str, ...]:
        """The programs and libraries that calls depend on, by name or path."""
        return ()

    def versions(self) -> Mapping[str, str]:
        """Versions of the tools and packages involved, for a bug report."""
        return {}


class Probe(NamedTuple):
    """A call whose outcome a language wants to see."""

    oracle: Oracle
    call: Call


Probing = Generator[Probe, Outcome, T]
"""Work that does no I/O itself. It writes `outcome = yield Probe(oracle, call)`."""


def answered(work: Probing[T], ask: Callable[[Oracle, Call], Outcome]) -> T:
    try:
        probe = next(work)
        while True:
            probe = work.send(ask(*probe))
    except StopIteration as end:
        result: T = end.value
        return result
