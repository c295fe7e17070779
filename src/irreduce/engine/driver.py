"""The reduction loop: keep every slot busy with the search's trials, and tell it their verdicts."""

from collections import deque
from collections.abc import Callable
from contextlib import suppress

from irreduce.core.errors import IrreduceError
from irreduce.core.events import Observer, Progress
from irreduce.core.failure import Failure
from irreduce.core.oracle import Probe
from irreduce.core.program import Program, Stage
from irreduce.core.reduction import Ending, Step
from irreduce.core.task import Task
from irreduce.engine.confirmation import Confirmation, State
from irreduce.engine.deadline import Deadline, OutOfTime
from irreduce.engine.judge import Judge
from irreduce.engine.runner import Runner
from irreduce.engine.saved import DivergedError
from irreduce.engine.search import Search, Trial
from irreduce.engine.version import Version

# Until a call has started, its thread needs the interpreter more than a forecast does.
LAUNCH_SECONDS = 0.002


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
        with Deadline(deadline) as limit, suppress(OutOfTime):
            while not gives_up():
                self._fill_the_slots(limit)
                if self._search.out:
                    self._learn(limit)
                elif self._confirm(self._confirmation.check):
                    is_unproven = self._search.base.stamp in self._unproven
                    return Ending.CUT_OFF if is_unproven else Ending.MINIMAL
        if self._search.out:
            self._runner.stop()
        self._move_to(self._search.advance())
        self._confirmation.check(self.current, is_hurried=limit.left == 0)
        return Ending.TIME_LIMIT

    def stop(self) -> None:
        """After Ctrl-C. A forked check is quick enough to confirm what it has found."""
        self._runner.stop()
        if self._judge.is_forking:
            with suppress(KeyboardInterrupt, IrreduceError, DivergedError):
                self._confirmation.check(self.current, is_hurried=True)
            self._runner.stop()

    def _fill_the_slots(self, limit: Deadline) -> None:
        if limit.left != 0:
            self._judge.warm_up(self.current)
        while trial := self._next(limit):
            self._calls.append(self._judge.submit(trial.version.program))
            if self._slots > 1:  # So that it runs while the next is built.
                self._runner.wait(*self._calls[-1], seconds=0)
        if self._slots == 1 and self._calls and not self._task.oracle.shares_our_core:
            for verdict in (None, self._now.failure):
                if self._runner.wait(*self._calls[0], LAUNCH_SECONDS):
                    break
                with limit.computing():
                    self._search.forecast(verdict)

    def _next(self, limit: Deadline) -> Trial | None:
        with limit.computing():
            return self._search.next()

    def _learn(self, limit: Deadline) -> None:
        trial, call = self._search.out[0], self._calls.popleft()
        if limit.left is not None and not self._runner.wait(*call, limit.left):
            raise OutOfTime
        failure = self._judge.verdict(program := trial.version.program, call)
        if failure and not failure.undefined <= self._now.failure.undefined:
            failure = None
        if trial.chunk and len(trial.chunk.edits) == 1 and self._judge.was_cut_off(program):
            self._unproven.add(trial.parent.stamp)
        self._move_to(self._search.learn(failure))
        self._report(trial)
        waves = (self._runner.calls - self._confirmed_at) / self._slots
        if self._confirmation.is_due(self.current, waves):
            self._confirm(self._confirmation.check_midway)

    def _move_to(self, state: State | None) -> None:
        if state:
            self._arrive_at(state)
            self._confirmation.add(state)

    def _arrive_at(self, state: State) -> None:
        self._now = state
        if self._runner.journal:
            self._runner.journal.pass_by(lambda: self._task.export(state.program))

    def _report(self, trial: Trial) -> None:
        name, size = trial.chunks[-1].source.name, self.current.candidate.size
        self.steps.append(Step(name, self._runner.calls, size))
        self._observe(Progress(name, size, self._runner.calls))

    def _confirm(self, check: Callable[[Program], State | None]) -> bool:
        """False if that showed that there is more to do."""
        restart = check(self.current)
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
        self._arrive_at(state)
