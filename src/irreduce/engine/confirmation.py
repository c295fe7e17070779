"""Which results are known to fail under the real command.

A warm server can show a failure that a fresh process would not, and a flaky test can accept
anything once. So results are run again, at intervals and at the end. If steps 1 to 8 were accepted
and 8 does not hold, bisection finds the last that does, and the search starts over from there.
"""

from typing import NamedTuple

from irreduce.core.events import Checkpoint, Note, Observer
from irreduce.core.failure import Failure
from irreduce.core.oracle import Oracle
from irreduce.core.program import Program
from irreduce.engine.judge import Judge

# A warm result is confirmed when it has shrunk to this share of the last confirmed one, or after
# this many calls in a row: often enough that little is lost, yet a small part of the run.
SHRINK = 0.3
MOST_WAVES = 150
# A fork server's calls are so short that little is lost in fewer than these.
FEWEST_FORKED_WAVES = 100


class State(NamedTuple):
    program: Program
    failure: Failure


class Confirmation:
    def __init__(self, start: State, oracle: Oracle, judge: Judge, observe: Observer) -> None:
        self.best = self._start = self._confirmed = start
        """The smallest state that can be trusted."""
        self._oracle, self._judge, self._observe = oracle, judge, observe
        self._unconfirmed: list[State] = []
        self._checked_bytes = start.program.candidate.size.bytes
        self._fewest_waves = 0 if oracle.warm else FEWEST_FORKED_WAVES

    def add(self, state: State) -> None:
        """Take note of a state that the search has accepted."""
        if self._judge.repeats:
            self._confirmed, self._checked_bytes = state, state.program.candidate.size.bytes
        elif not self._oracle.quick:
            self._unconfirmed.append(state)
        if self._judge.repeats or not self._judge.is_warm:
            self._keep(state)

    def is_due(self, program: Program, waves_since: float) -> bool:
        has_shrunk = (
            self._judge.is_warm and program.candidate.size.bytes < SHRINK * self._checked_bytes
        )
        return waves_since > MOST_WAVES or (has_shrunk and waves_since > self._fewest_waves)

    def check_midway(self, program: Program) -> State | None:
        """As `check`. But a complaint that a warm server missed is no reason to start over yet: the
        failure is still there, and the code that draws the complaint is likely to go."""
        self._checked_bytes = program.candidate.size.bytes
        if self._oracle.warm and self._unconfirmed and self._judge.adds_a_complaint(program):
            return None
        return self.check(program)

    def check(self, program: Program, is_hurried: bool = False) -> State | None:
        """Run the program again. If the search must start over, returns from where."""
        was_flaky = self._judge.flaky
        unchanged = program.candidate.digest == self._confirmed.program.candidate.digest
        if self._oracle.quick or (unchanged and program is not self._start.program):
            return None
        if failure := self._judge.confirm(program, is_hurried):
            self._confirmed = State(program, failure)
        elif unchanged:
            return None
        else:
            self._back_up()
        self._unconfirmed.clear()
        self._keep(self._confirmed)
        self._checked_bytes = self._confirmed.program.candidate.size.bytes
        return None if failure and self._judge.flaky == was_flaky else self._confirmed

    def _back_up(self) -> None:
        self._observe(Note("Now backing up to the last result that does fail."))
        steps = self._unconfirmed[:-1]
        while steps:
            middle = len(steps) // 2
            if failure := self._judge.confirm(steps[middle].program):
                self._confirmed, steps = State(steps[middle].program, failure), steps[middle + 1 :]
            else:
                steps = steps[:middle]

    def _keep(self, state: State) -> None:
        if state.program.candidate.digest != self.best.program.candidate.digest:
            self._observe(Checkpoint(state.program))
        self.best = state
