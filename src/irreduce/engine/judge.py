"""Decides whether a program still shows the goal's failure."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from irreduce.core.events import Note, Observer
from irreduce.core.failure import Failure, Goal
from irreduce.core.oracle import Call, Oracle, Outcome, Probe
from irreduce.core.program import Program
from irreduce.core.task import Execution, Task
from irreduce.engine import flakiness
from irreduce.engine.runner import Runner
from irreduce.engine.timeouts import Timeouts

# Below this many calls, a high share of unreadable candidates may be chance.
ENOUGH_TO_JUDGE = 40
# A fork server would take little off a slower call, and its own first run would cost as much.
FORKED_SECONDS = 0.25


class Judge:
    def __init__(
        self,
        runner: Runner,
        task: Task,
        goal: Goal,
        original: Sequence[Outcome],
        timeout: float | None,
        observe: Observer,
    ) -> None:
        self.repeats = False
        """The test may accept a program by chance, or has, so each acceptance is run again."""
        self._runner, self._task, self._goal, self._observe = runner, task, goal, observe
        self._timeouts = Timeouts(
            timeout, original[-1].seconds, task.execution is Execution.OUTPUT_MATTERS
        )
        self._hangs = original[-1].status is None
        self._attempts = Counter({task.program.candidate.digest: len(original) - 1})
        self._rate = flakiness.Rate(1, len(original))
        self._seen: Counter[bool] = Counter()
        self._cut_off: set[str] = set()
        self._rejected: set[str] = set()
        self._oracle = task.oracle
        """That of the search's calls. The task's own confirms them."""
        may_fork = task.execution is Execution.NEVER and not (self._hangs or self._rate.flaky)
        self._forking = task.oracle.forking() if may_fork else None
        self._witness: Program | None = None
        """Known to fail. It is kept until the fork server has shown the failure too."""
        # A guard finds what chance comes from, and `--good` repeats its own runs.
        if task.execution is Execution.OUTPUT_MATTERS and not (task.guards or goal.failure.runs):
            self._begin_repeating("The test judges what edited code computes, which may be chance")
        if self._rate.flaky:
            self._measure_input()

    @property
    def flaky(self) -> bool:
        return self._rate.flaky

    @property
    def is_warm(self) -> bool:
        """Verdicts come by a short cut, so results must be confirmed."""
        return self._oracle.warm

    @property
    def is_forking(self) -> bool:
        return self._oracle is not self._task.oracle

    def warm_up(self, program: Program) -> None:
        """Once calls are short, go over to a fork server. The program is one that fails."""
        if not self._forking or self._timeouts.latest > FORKED_SECONDS:
            return
        oracle, self._forking = self._forking, None
        # A script says only "exit 0", which a server that ran nothing might say too.
        empty = Call(program.candidate.emptied(), self._timeouts.limit(cold=True))
        if not (self._goal.failure.kind == "test" and self._shows(oracle, empty, program)):
            self._oracle, self._witness = oracle, program

    def has_rejected(self, program: Program) -> bool:
        is_sure = not (self.flaky or self.was_cut_off(program))
        return is_sure and program.watched.digest in self._rejected

    def was_cut_off(self, program: Program) -> bool:
        return program.candidate.digest in self._cut_off

    def submit(self, program: Program) -> Probe:
        """Start the first run of a program, whose `verdict` is asked for later."""
        first = Probe(self._oracle, Call(program.watched, self._timeouts.limit(cold=False)))
        self._runner.submit(*first)
        return first

    def verdict(self, program: Program, submitted: Probe) -> Failure | None:
        """The failure as the program shows it, or None."""
        oracle, first = self._trusted(program, submitted)
        failure, attempts = None, range(self._rate.tries(flakiness.MISS_A_CANDIDATE))
        slots = self._runner.slots(oracle)
        while attempts and not failure:
            calls = [replace(first, attempt=-attempt) for attempt in attempts[:slots]]
            shown = [self._shown(outcome, program) for outcome in self._runner.run(oracle, calls)]
            failure, attempts = next(filter(None, shown), None), attempts[slots:]
        if failure and self.repeats:
            failure = self._again(program, flakiness.REPEATED_RUNS)
        if not failure:
            self._rejected.add(program.watched.digest)
        return failure

    def confirm(self, program: Program, is_hurried: bool = False) -> Failure | None:
        """Run an accepted program once more, with the real command."""
        if failure := self._again(program, 1 if is_hurried else flakiness.CONFIRMING_RUNS):
            return failure
        if not self.flaky and not self._input_is_steady():
            self._measure_input()
            if failure := self._again(program, flakiness.CONFIRMING_RUNS):
                return failure
        if self.is_forking:  # The fork server's rejections are in doubt too.
            self._oracle, self._witness = self._task.oracle, None
            self._rejected.clear()
        self._begin_repeating("A result did not fail when it was run again")
        return None

    def adds_a_complaint(self, program: Program) -> bool:
        """Whether its next confirmation will show the failure, but beside a new complaint."""
        attempt = self._attempts[program.candidate.digest] + 1
        outcome = self._runner.ask(self._task.oracle, self._fresh_call(program, attempt))
        failures = self._task.read(outcome, program)
        return any(map(self._goal.is_same, failures)) and not self._goal.find(failures)

    def rate(self, program: Program) -> float:
        """How often the program shows the failure, from fresh runs."""
        hits = sum(map(bool, self._fresh(program, flakiness.SAMPLE_RUNS)))
        return hits / flakiness.SAMPLE_RUNS

    def _trusted(self, program: Program, submitted: Probe) -> Probe:
        """That call, or a cold one in its place if it went to a fork server that is not believed.

        The server must show the failure before it may reject anything. Its first candidate mostly
        does, which saves a run of the larger witness.
        """
        oracle = submitted.oracle
        if oracle is self._task.oracle:
            return submitted
        witness, self._witness = self._witness, None
        if witness and not self._shows(*submitted, program):
            call = Call(witness.candidate, self._timeouts.limit(cold=True))
            self._oracle = oracle if self._shows(oracle, call, witness) else self._task.oracle
        return submitted if oracle is self._oracle else self.submit(program)

    def _shows(self, oracle: Oracle, call: Call, program: Program) -> bool:
        outcome = self._runner.ask(oracle, call)
        return not outcome.is_cut_off and bool(self._goal.find(self._task.read(outcome, program)))

    def _begin_repeating(self, why: str) -> None:
        if not self.repeats:
            self.repeats = True
            self._observe(Note(f"{why}: confirming each step from now on, which takes longer."))

    def _again(self, program: Program, times: int) -> Failure | None:
        """The failure, if fresh runs show it that many times."""
        if not self.flaky:
            # With a warm oracle it is the short cut that is in doubt, and cold runs are dear.
            verdicts = self._fresh(program, 1 if self.is_warm else times)
            return verdicts[0] if all(verdicts) else None
        hits = 0
        for runs in range(1, times * self._rate.tries(flakiness.MISS_THE_BEST) + 1):
            failure = self._fresh(program, 1)[0]
            if (hits := hits + bool(failure)) == times:
                self._rate.add(hits, runs)  # A race may grow rarer as the program shrinks.
                return failure
        return None

    def _input_is_steady(self) -> bool:
        runs = 1 if self._task.oracle.warm else flakiness.STEADY_RUNS
        if all(self._fresh(self._task.program, 1)[0] for _ in range(runs)):
            return True
        self._rate.add(0, 1)
        return False

    def _measure_input(self) -> None:
        verdicts = self._fresh(self._task.program, flakiness.SAMPLE_RUNS)
        self._rate.add(sum(map(bool, verdicts)), len(verdicts))
        hits, runs = self._rate.hits, self._rate.runs
        self._observe(Note(f"The failure is flaky ({hits} of {runs} runs): tests are repeated."))

    def _fresh(self, program: Program, runs: int) -> list[Failure | None]:
        first = self._attempts[program.candidate.digest] + 1
        self._attempts[program.candidate.digest] += runs
        calls = [self._fresh_call(program, first + i) for i in range(runs)]
        return [
            self._shown(outcome, program) for outcome in self._runner.run(self._task.oracle, calls)
        ]

    def _fresh_call(self, program: Program, attempt: int) -> Call:
        limit = self._timeouts.limit(cold=True)
        return Call(program.candidate, limit, self._task.oracle.warm, attempt=attempt)

    def _shown(self, outcome: Outcome, program: Program) -> Failure | None:
        failures = self._task.read(outcome, program)
        # A candidate that prints the message and then never ends is not the same bug.
        is_cut_off = outcome.is_cut_off and not (self._hangs and outcome.status is None)
        failure = None if is_cut_off else self._goal.find(failures)
        if failure and outcome.status is not None:
            self._timeouts.accepted(outcome.seconds)
        elif is_cut_off and not self.was_cut_off(program):  # Its outcome may come from the cache.
            self._cut_off.add(program.candidate.digest)
            if outcome.status is None:
                self._timeouts.timed_out()
        if not self._task.oracle.quick and self._goal.failure.kind != "parse":
            self._watch_for_unreadable([f for f in failures if f.kind == "parse"])
        return failure

    def _watch_for_unreadable(self, errors: Sequence[Failure]) -> None:
        self._seen[bool(errors)] += 1
        if errors and self._seen[True] == ENOUGH_TO_JUDGE and self._seen[False] < ENOUGH_TO_JUDGE:
            said = f"Most candidates do not parse, so this will be slow: {errors[0].message}"
            self._observe(Note(f"{said}\n{self._task.if_unparsed}".rstrip()))
