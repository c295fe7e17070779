"""Checks for undefined behaviour, under which any two builds of a program may differ.

A candidate that seems to fail is built and run once more by each guard. What they find goes into
its failure, and the engine accepts no candidate that adds to what its program has already.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from irreduce.core import shell
from irreduce.core.candidate import Candidate
from irreduce.core.failure import Failure
from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Probe, Probing, Recipe, Session
from irreduce.core.program import Program
from irreduce.core.task import CANNOT_START, Task
from irreduce.failures.masks import signal_name
from irreduce.failures.undefined import findings, warnings
from irreduce.failures.wrong_output import runs_of
from irreduce.oracles.comparing import ComparingOracle
from irreduce.oracles.tools import is_compiler

BUILT = "irreduce: the guard's build is done"
FINDING = re.compile(r"\nirreduce: a guard finds (.*)")
COULD_NOT_RUN = re.compile("Sanitizer|FATAL|[Ee]rror|Symbols not found")
# Leaks are well defined, and a stack with names takes longer than the rest of the run.
# The reports go to files, since the user's command may throw standard error away.
SETTINGS = (
    """rm -f "$PROBE".log.*; export MSAN_OPTIONS="symbolize=0:log_path='$PROBE.log'"; """
    'export UBSAN_OPTIONS="$MSAN_OPTIONS" TSAN_OPTIONS="$MSAN_OPTIONS"; '
    'export ASAN_OPTIONS="$MSAN_OPTIONS:detect_leaks=0"; '
    # CUDA maps memory where AddressSanitizer would let nothing be.
    'ASAN_OPTIONS="$ASAN_OPTIONS:protect_shadow_gap=0"'
)
REPORTS = 'status=$?; cat "$PROBE".log.* 2>/dev/null; exit $status'
# Sanitizers slow both the build and the run.
SLOWDOWN, SLACK_SECONDS = 4, 5
FIRST_SECONDS = 120


@dataclass(frozen=True)
class Guard:
    name: str
    """As the user is told: "clang-19's AddressSanitizer"."""
    build: str
    """A shell command, which may be empty. It may write `$PROBE.out`."""
    run: str = '"$PROBE.out"'
    prepare: Callable[[Candidate], Candidate] | None = None
    """A function of a module, so that it can be sent to a cluster."""
    compares: bool = False
    """Under `--good`, it must print what the good command does, if it does so for the input. That
    shows up what is only unspecified, such as the order in which arguments are evaluated."""
    relieves: str = ""
    """This one runs only while that one objects, and so cannot tell a new fault from the old."""

    def is_due(self, found: Iterable[str]) -> bool:
        return not self.relieves or any(self.relieves in finding for finding in found)

    def call(self, candidate: Candidate, timeout: float | None) -> Call:
        run = f'( {self.run}\n) > "$PROBE"' if self.compares else f"( {self.run}\n)"
        build = f'{{ {self.build or ":"}\n}} || exit; echo "{BUILT}"'
        probe = f"{build}; {SETTINGS}; {run}; {REPORTS}"
        return Call(self.prepare(candidate) if self.prepare else candidate, timeout, probe=probe)

    def findings(self, outcome: Outcome, checked: Outcome) -> list[str]:
        """`checked` is the candidate's outcome under the user's check."""
        building, is_built, output = outcome.output.partition(BUILT)
        if outcome.is_cut_off:
            found = ["no end"]
        elif not is_built:
            found = ["code that does not build"]
        else:
            found = findings(output) or [*filter(None, [signal_name(outcome.status)])]
            if self.compares and not found and not _is_alike(outcome, checked):
                found = ["another output than the good one"]
            found += warnings(building)
        return [f"{finding} ({self.name})" for finding in found]


def _is_alike(guarded: Outcome, checked: Outcome) -> bool:
    good = next(iter(runs_of(checked)), None)
    return bool(
        good and (good.output, 0) == (guarded.data.decode(errors="replace"), guarded.status)
    )


@dataclass(frozen=True)
class GuardedOracle(Oracle):
    inner: Oracle
    """One that takes a shell command for a probe."""
    guards: tuple[Guard, ...]
    status: int | None
    """Of a call that may show the failure. The others are not worth guarding."""
    known: frozenset[str] = frozenset()
    """The input's findings. After any other, the remaining guards are spared."""
    seconds: float = field(default=0, compare=False)
    """What the slowest took on the input."""

    def start(self, containment: Containment) -> Session:
        return _Session(self, self.inner.start(containment))

    def recipe(self, candidate: Candidate) -> Recipe:
        return self.inner.recipe(candidate)

    def tools(self) -> tuple[str, ...]:
        started = (c.program for guard in self.guards for c in shell.parse(guard.build).commands)
        return tuple(dict.fromkeys([*self.inner.tools(), *filter(is_compiler, started)]))

    def versions(self) -> Mapping[str, str]:
        return self.inner.versions()


@dataclass
class _Session(Session):
    oracle: GuardedOracle
    inner: Session

    def __post_init__(self) -> None:
        self.confinement = self.inner.confinement

    def run(self, call: Call) -> Outcome:
        outcome = self.inner.run(call)
        if call.probe or outcome.is_cut_off or outcome.status != self.oracle.status:
            return outcome
        limit = (
            call.timeout and max(SLOWDOWN * call.timeout, 2 * self.oracle.seconds) + SLACK_SECONDS
        )
        found: list[str] = []
        for guard in self.oracle.guards:
            if self.oracle.known.issuperset(found) and guard.is_due(found):
                found += guard.findings(self.inner.run(guard.call(call.candidate, limit)), outcome)
        lines = (f"\nirreduce: a guard finds {finding}" for finding in found)
        return replace(outcome, output=outcome.output + "".join(lines))

    def close(self) -> None:
        self.inner.close()


def _has_verdict(ran: Outcome) -> bool:
    """A program may return any status, such as a checksum. But did the guard get to run it?"""
    _, is_built, output = ran.output.partition(BUILT)
    has_ended = not (signal_name(ran.status) or ran.status in CANNOT_START)
    has_run = has_ended and not (ran.status and COULD_NOT_RUN.search(output))
    return bool(is_built and not ran.is_cut_off and (has_run or findings(output)))


def guarded(task: Task, own: Outcome, choices: Iterable[Iterable[Guard]]) -> Probing[Task]:
    """With the first guard of each choice that builds and runs the input here.

    `own` is the input's first run.
    """
    guards: list[Guard] = []
    known: set[str] = set()
    seconds = 0.0
    for choice in choices:
        for guard in (guard for guard in choice if guard.is_due(known)):
            limit = FIRST_SECONDS + SLOWDOWN * own.seconds
            ran = yield Probe(task.oracle, guard.call(task.program.candidate, limit))
            if _has_verdict(ran):
                guards.append(replace(guard, compares=guard.compares and _is_alike(ran, own)))
                known.update(guards[-1].findings(ran, own))
                seconds = max(seconds, ran.seconds)
                break
    if not guards:
        return task

    def read(outcome: Outcome, program: Program) -> list[Failure]:
        found = frozenset(FINDING.findall(outcome.output))
        failures = task.read(replace(outcome, output=FINDING.sub("", outcome.output)), program)
        return [replace(failure, undefined=found) for failure in failures]

    inner = task.oracle
    if isinstance(inner, ComparingOracle) and any(guard.compares for guard in guards):
        inner = replace(inner, repeats_good=False)  # That guard's run is a repeat.
    oracle = GuardedOracle(inner, tuple(guards), own.status, frozenset(known), seconds)
    return replace(task, oracle=oracle, read=read, guards=tuple(guard.name for guard in guards))
