"""Checks for undefined behaviour, under which any two builds of a program may differ.

A candidate that seems to fail is built and run once more by each guard. What they find goes into
its failure, and the engine accepts no candidate that adds to what its program has already.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace

from irreduce.core.candidate import Candidate
from irreduce.core.failure import Failure
from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Probe, Probing, Recipe, Session
from irreduce.core.program import Program
from irreduce.core.task import Task
from irreduce.failures.masks import signal_name
from irreduce.failures.undefined import findings

BUILT = "irreduce: the guard's build is done"
FINDING = re.compile(r"\nirreduce: a guard finds (.*)")
# Leaks are well defined, and a stack with names takes longer than the rest of the run.
SETTINGS = "export ASAN_OPTIONS=detect_leaks=0:symbolize=0 MSAN_OPTIONS=symbolize=0"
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

    def call(self, candidate: Candidate, timeout: float | None) -> Call:
        probe = f'{{ {self.build or ":"}\n}} && echo "{BUILT}" && {SETTINGS} && {{ {self.run}\n}}'
        return Call(self.prepare(candidate) if self.prepare else candidate, timeout, probe=probe)

    def findings(self, outcome: Outcome) -> list[str]:
        _, is_built, output = outcome.output.partition(BUILT)
        if outcome.is_cut_off:
            found = ["no end"]
        elif not is_built:
            found = ["code that does not build"]
        else:
            found = findings(output) or [*filter(None, [signal_name(outcome.status)])]
        return [f"{finding} ({self.name})" for finding in found]


@dataclass(frozen=True)
class GuardedOracle(Oracle):
    inner: Oracle
    """One that takes a shell command for a probe."""
    guards: tuple[Guard, ...]
    status: int | None
    """Of a call that may show the failure. The others are not worth guarding."""

    def start(self, containment: Containment) -> Session:
        return _Session(self, self.inner.start(containment))

    def recipe(self, candidate: Candidate) -> Recipe:
        return self.inner.recipe(candidate)

    def tools(self) -> tuple[str, ...]:
        return self.inner.tools()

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
        limit = call.timeout and SLOWDOWN * call.timeout + SLACK_SECONDS
        lines = (
            f"\nirreduce: a guard finds {finding}"
            for guard in self.oracle.guards
            for finding in guard.findings(self.inner.run(guard.call(call.candidate, limit)))
        )
        return replace(outcome, output=outcome.output + "".join(lines))

    def close(self) -> None:
        self.inner.close()


def guarded(task: Task, own: Outcome, choices: Iterable[Iterable[Guard]]) -> Probing[Task]:
    """With the first guard of each choice that builds and runs the input here.

    `own` is the input's first run.
    """
    guards = []
    for choice in choices:
        for guard in choice:
            limit = FIRST_SECONDS + SLOWDOWN * own.seconds
            ran = yield Probe(task.oracle, guard.call(task.program.candidate, limit))
            has_verdict = findings(ran.output) or ran.status in (0, *range(2, 126))
            if BUILT in ran.output and not ran.is_cut_off and has_verdict:
                guards.append(guard)
                break
    if not guards:
        return task

    def read(outcome: Outcome, program: Program) -> list[Failure]:
        found = frozenset(FINDING.findall(outcome.output))
        failures = task.read(replace(outcome, output=FINDING.sub("", outcome.output)), program)
        return [replace(failure, undefined=found) for failure in failures]

    oracle = GuardedOracle(task.oracle, tuple(guards), own.status)
    return replace(task, oracle=oracle, read=read, guards=tuple(guard.name for guard in guards))
