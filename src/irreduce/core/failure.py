"""Failures, and what makes two of them the same bug."""

import re
import signal
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

PINNED = re.compile("«[^»]*»")
"""How a signature holds one of the program's own names."""
FRAME = re.compile(r"(.*)\+(0x[0-9a-f]+)")
"""How it holds a native frame."""
MEMORY_SIGNALS = ("SIGSEGV", "SIGBUS")
# A few machine instructions.
NEARBY_BYTES = 16


class Place(NamedTuple):
    file: str
    line: int
    function: str = ""


@dataclass(frozen=True)
class Hints:
    """What a message points at, in the words of the candidate that produced it.

    Hints only order the search: a wrong one costs a few calls and never the result.
    """

    names: tuple[str, ...] = ()
    """Functions and globals, without a sigil, the likeliest first."""
    quotes: tuple[str, ...] = ()
    """Instructions or metadata nodes that the message reprints."""
    places: tuple[Place, ...] = ()
    """Lines of the candidate, innermost first."""


class Run(NamedTuple):
    """Of one of the commands that `--good` compares."""

    command: str
    output: str
    errors: str
    status: int

    def agrees_with(self, other: "Run") -> bool:
        return (self.output, self.status) == (other.output, other.status)


@dataclass(frozen=True)
class Failure:
    kind: str
    """Who complained: "verifier", "parse", "crash", "python" and so on."""
    message: str
    """One line, as it was printed."""
    text: str
    """The message with its details and without echoes: what `--oracle` is matched against."""
    signature: tuple[str, ...]
    """What must stay equal for this to be the same bug."""
    hints: Hints = Hints()
    complaint: str | None = None
    """Set where careless edits can cause this failure: a candidate may not add a new one."""
    detail: str = ""
    """What tells it, in a list, from others with the same message."""
    printed: "Failure | None" = None
    """Under `--test`, the failure in the script's output. The script alone decides, not this."""
    runs: tuple[Run, Run] | None = None
    """Under `--good`: the good one and the bad one."""
    undefined: frozenset[str] = frozenset()
    """What the task's guards find in the program. A step may add nothing to it."""

    @property
    def family(self) -> tuple[str, ...]:
        """The signature without pinned names, to compare the failures of different inputs."""
        return tuple(PINNED.sub("_", part) for part in self.signature)

    def is_like(self, other: "Failure") -> bool:
        """The same signature, though one program may count more of its names as its own."""
        ours, theirs = (re.sub("[«»]", "", repr(f.signature)) for f in (self, other))
        return ours == theirs or self.is_same_bug(other)

    def is_same_bug(self, other: "Failure") -> bool:
        return self.signature == other.signature or self._is_twin_of(other)

    @property
    def is_memory_fault(self) -> bool:
        is_signalled = any(first in MEMORY_SIGNALS for first in self.signature[:1])
        return is_signalled and any(map(FRAME.fullmatch, self.signature))

    def _is_twin_of(self, other: "Failure") -> bool:
        """By what its memory happens to hold, a dangling pointer gives SIGBUS in one run, and in
        the next SIGSEGV, perhaps an instruction later."""
        if not (self.is_memory_fault and other.is_memory_fault):
            return False
        (ours, at), (theirs, near) = _apart(self.signature), _apart(other.signature)
        is_other_signal = self.signature[0] != other.signature[0]
        return is_other_signal and ours == theirs and abs(at - near) <= NEARBY_BYTES


def _apart(signature: tuple[str, ...]) -> tuple[list[str], int]:
    """A memory fault's signature without its signal, however spelled, or the faulting instruction's
    offset; and that offset."""
    sent = signal.Signals[signature[0]]
    spellings = (sent.name, f"exit status {-sent}", f"exit status {128 + sent}")
    parts = ["" if part in spellings else part for part in signature]
    index, top = next((i, top) for i, part in enumerate(parts) if (top := FRAME.fullmatch(part)))
    parts[index] = top[1]
    return parts, int(top[2], 16)


@dataclass(frozen=True)
class Goal:
    """The one failure that every accepted candidate must show."""

    failure: Failure
    wanted: re.Pattern[str] | None
    complaints: frozenset[str | None]
    loose: bool = False

    @classmethod
    def keeping(
        cls,
        failure: Failure,
        among: Sequence[Failure],
        wanted: re.Pattern[str] | None,
        loose: bool = False,
    ) -> "Goal":
        return cls(failure, wanted, frozenset({None, *(f.complaint for f in among)}), loose)

    def find(self, failures: Sequence[Failure]) -> Failure | None:
        """The goal's failure as a candidate shows it, if it still does."""
        if not self.loose and any(f.complaint not in self.complaints for f in failures):
            return None
        return next(filter(self.is_same, failures), None)

    def is_same(self, failure: Failure) -> bool:
        if self.wanted and not self.wanted.search(failure.text):
            return False
        if self.loose and (self.wanted or failure.signature[:1] == self.failure.signature[:1]):
            return True
        return failure.is_same_bug(self.failure)


def distinct(failures: Sequence[Failure]) -> list[Failure]:
    """The first failure of each signature, in order."""
    first: dict[tuple[str, ...], Failure] = {}
    for failure in failures:
        first.setdefault(failure.signature, failure)
    return list(first.values())
