"""All that the engine needs to reduce one input."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any, NamedTuple

from irreduce.core.candidate import Files
from irreduce.core.failure import Failure, Place
from irreduce.core.finding import Finding
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Oracle, Outcome, Probe, Probing
from irreduce.core.program import Pass, Program

Reader = Callable[[Outcome, Any], list[Failure]]
"""The failures that a program's outcome shows. The first is the default one."""
# Before an input is refused it is run again, for this long or this many times, in case it is flaky.
RETRY_SECONDS, RETRY_RUNS = 3.0, 30
# Before a stand-in is tried in its place. A wrong guess there costs only time.
FEW_RUNS = 8
# The shell's statuses for a command that is not executable or not found.
CANNOT_START = (126, 127)


class Execution(Enum):
    """What the check does with a candidate."""

    NEVER = auto()
    """It only reads or compiles it."""
    RUNS = auto()
    """It runs it, so calls are confined."""
    OUTPUT_MATTERS = auto()
    """It judges what the code computes, where undefined behaviour can look like the bug."""


class Reference(NamedTuple):
    """How the user's own input fared under their own command."""

    outcome: Outcome
    failures: Sequence[Failure]
    """Those that the user may mean."""

    @property
    def failure(self) -> Failure | None:
        return next(iter(self.failures), None)


@dataclass(frozen=True, kw_only=True)
class Task:
    program: Program
    passes: Sequence[Pass[Any]]
    oracle: Oracle
    execution: Execution
    read: Reader
    wanted: re.Pattern[str] | None
    """`Options.wanted`, unless the language knows better."""
    eligible: Callable[[Failure], bool] = lambda failure: True
    """Narrows which failure of the original may be chosen, such as the one a log reports."""
    screen: Callable[[Any], bool] = lambda program: True
    """False for a program that is not worth a call."""
    export: Callable[[Any], Files] = lambda program: program.candidate.files
    """What the user gets for a program."""
    suffix: str | None = None
    """The result's extension, where it is not the input's."""
    advice: str = ""
    """The next step to suggest when the input does not show the failure."""
    if_unparsed: str = ""
    """The next step to suggest when the check cannot parse most candidates."""
    how_to_run: str = ""
    """For a result that the stock command cannot take as it is exported."""
    rest: Callable[[Sequence[Failure]], Sequence[Finding]] = lambda failures: ()
    """For a program that was found in a paste: the paste's errors beside these failures."""
    notes: tuple[str, ...] = ()
    """What the user is told if this task is chosen."""
    reference: Reference | None = None
    """Set on a stand-in, such as a warm server: it is chosen only if it shows that failure."""
    warm_run: Outcome | None = None
    """Of this program in its warm server, if a probe has already made one."""
    stand_in: str = ""
    """For one that no call bypasses, such as rewritten bitcode, how it differs: "when it is ...".
    Only the reference's failures can then be kept."""

    guards: tuple[str, ...] = ()
    """The names of what checks each result for undefined behaviour."""
    unguarded: str = ""
    """What no guard checks, or what to install to get one, as a sentence."""

    def noting(self, *notes: str) -> "Task":
        return replace(self, notes=(*self.notes, *filter(None, notes)))

    def suspecting(self, places: Sequence[Place], failure: Failure) -> tuple["Task", Failure]:
        """A twin whose failures also point at these lines of the program; and that failure so."""
        if not places:
            return self, failure
        found = self.program.tracking(places)

        def hinted(failures: Sequence[Failure], program: Program) -> list[Failure]:
            more = found(program)
            hints = (replace(f.hints, places=(*f.hints.places, *more)) for f in failures)
            return [replace(f, hints=new) for f, new in zip(failures, hints, strict=True)]

        twin = replace(self, read=lambda ran, program: hinted(self.read(ran, program), program))
        return twin, hinted([failure], self.program)[0]

    def first_call(self, timeout: float | None) -> Call:
        return Call(self.program.candidate, timeout, cold=self.oracle.warm)

    def first_run(self, timeout: float | None) -> Probing[Reference]:
        """If this task is then chosen, the run is not repeated."""
        outcome = yield Probe(self.oracle, self.first_call(timeout))
        return self.as_reference(outcome)

    def runs(self, first: Probe, most: int) -> Probing[list[Outcome]]:
        """Repeats a call until it shows a failure that the user may mean, or the retries end."""
        outcomes: list[Outcome] = []
        while True:
            outcome = yield Probe(first.oracle, replace(first.call, attempt=len(outcomes)))
            outcomes.append(outcome)
            if (
                first.oracle.quick
                or len(outcomes) >= most
                or outcome.status in CANNOT_START
                or outcome.is_out_of_memory
                or self.as_reference(outcome).failure
                or sum(ran.seconds for ran in outcomes) > RETRY_SECONDS
            ):
                return outcomes

    def original_runs(self, options: Options, most: int = RETRY_RUNS) -> Probing[list[Outcome]]:
        first = Probe(self.oracle, self.first_call(options.timeout))
        return self.runs(first, most if options.retries_input else 1)

    def is_flaky(self, options: Options) -> Probing[bool]:
        """For a task whose first run did not show the failure: whether one of the next does."""
        outcomes = yield from self.original_runs(options, FEW_RUNS)
        return bool(self.as_reference(outcomes[-1]).failure)

    def as_reference(self, outcome: Outcome) -> Reference:
        return Reference(outcome, self.matching(self.read(outcome, self.program)))

    def matching(self, failures: Sequence[Failure]) -> list[Failure]:
        """Those of the original's failures that the user may mean."""
        wanted = self.wanted
        if self.stand_in and self.reference:
            failures = [f for f in failures if any(map(f.is_like, self.reference.failures))]
        return [f for f in failures if self.eligible(f) and (not wanted or wanted.search(f.text))]
