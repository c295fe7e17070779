"""The reduction loop: keep every slot busy with the search's trials, and tell it their verdicts."""

import time
from collections import deque
from collections.abc import Callable

from irreduce.core.events import Observer, Progress
from irreduce.core.failure import Failure
from irreduce.core.oracle import Probe
from irreduce.core.program import Program, Stage
from irreduce.core.reduction import Ending, Step
from irreduce.core.task import Task
from irreduce.engine.confirmation import Confirmation, State
from irreduce.engine.deadline import OutOfTime, has_passed, interrupted_at
from irreduce.engine.judge import Judge
from irreduce.engine.runner import Runner
from irreduce.engine.search import Search, Trial
from irreduce.engine.version import Version

# Until a call has started, its thread needs the interpreter more than a forecast does.
HEAD_START_SECONDS = 0.002


class Driver:
    def __init__(
        self, task: Task, failure: Failure, runner: Runner, judge: Judge, observe: Observer
    ) -> None:
        self.steps = [Step("input", runner.calls, task.program.candidate.size)]
        self._task, self._runner, self._judge, self._observe = task, runner, judge, observe
        start = State(task.program, failure)
        self._confirmation = Confirmation(start, task.oracle, judge, observe)
        self._slots, self._confirmed_at = runner.slots(task.oracle), runner.calls
        self._unproven: set[object] = set()
        """Stamps of versions of which a single edit was rejected only as its call was cut off."""
        self._start_from(start)

    @property
    def best(self) -> State:
        return self._confirmation.best

    @property
    def current(self) -> Program:
        """It may not be confirmed yet."""
        return self._now.program

    def run(self, deadline: float | None, gives_up: Callable[[], bool] = lambda: False) -> Ending:
        try:
            while not gives_up():
                with interrupted_at(deadline):
                    self._fill_the_slots()
                if self._search.out:
                    self._learn(deadline)
                elif self._confirm():
                    is_unproven = self._search.base.stamp in self._unproven
                    return Ending.CUT_OFF if is_unproven else Ending.MINIMAL
        except OutOfTime:
            pass
        self._runner.stop()
        self._confirmation.check(self.current, is_hurried=has_passed(deadline))
        return Ending.TIME_LIMIT

    def _fill_the_slots(self) -> None:
        self._judge.warm_up(self.current)
        while trial := self._search.next():
            self._calls.append(self._judge.submit(trial.version.program))
            if self._slots > 1:  # So that it runs while the next is built.
                self._runner.wait(*self._calls[-1], seconds=0)
        if self._slots == 1 and self._calls and not self._task.oracle.shares_our_core:
            for verdict in (None, self._now.failure):
                if self._runner.wait(*self._calls[0], HEAD_START_SECONDS):
                    break
                self._search.forecast(verdict)

    def _learn(self, deadline: float | None) -> None:
        trial, call = self._search.out[0], self._calls.popleft()
        if deadline and not self._runner.wait(*call, deadline - time.monotonic()):
            raise OutOfTime
        failure = self._judge.verdict(program := trial.version.program, call)
        if trial.chunk and len(trial.chunk.edits) == 1 and self._judge.was_cut_off(program):
            self._unproven.add(trial.parent.stamp)
        if state := self._search.learn(failure):
            self._now = state
            self._confirmation.add(state)
        self._report(trial)
        waves = (self._runner.calls - self._confirmed_at) / self._slots
        if self._confirmation.is_due(self.current, waves):
            self._confirm()

    def _report(self, trial: Trial) -> None:
        name, size = trial.chunks[-1].source.name, self.current.candidate.size
        self.steps.append(Step(name, self._runner.calls, size))
        self._observe(Progress(name, size, self._runner.calls))

    def _confirm(self) -> bool:
        """False if that showed that there is more to do."""
        restart = self._confirmation.check(self.current)
        self._confirmed_at = self._runner.calls
        if restart:
            self._start_from(restart)
        return not restart

    def _start_from(self, state: State) -> None:
        task, judge = self._task, self._judge
        passes = [p for p in task.passes if task.oracle.quick or p.stage < Stage.EXHAUSTIVE]
        start = Version(state.program, state.failure.hints, task, self._runner.ask)
        # The slots of a flaky test go to the repeats of one trial.
        self._search = Search(start, passes, 1 if judge.flaky else self._slots, judge.has_rejected)
        self._calls: deque[Probe] = deque()
        """Those of the trials that are out."""
        self._now = state
