"""Reduces a grown program on trial. The user's result is not touched until it proves simpler."""

import time
from dataclasses import replace

from irreduce.core.events import Checkpoint, Event, Note, Observer
from irreduce.core.failure import Goal
from irreduce.core.growth import Best, Growth, Rejected
from irreduce.core.options import Options
from irreduce.core.oracle import Call
from irreduce.core.reduction import Ending, Step
from irreduce.engine.driver import Driver
from irreduce.engine.judge import Judge
from irreduce.engine.runner import Runner

# A growth that is no simpler after this many calls is given up.
BUDGET_CALLS = 1500
# So is a large one that keeps more than this share of its lines through a stretch of calls.
LARGE_LINES, STALLED_SHARE, STRETCH_CALLS = 5000, 0.95, 300
FIRST_RUN_SECONDS = 600


class Trials:
    def __init__(
        self, runner: Runner, options: Options, observe: Observer, deadline: float | None
    ) -> None:
        self._runner, self._options = runner, options
        self._observe, self._deadline = observe, deadline
        self.steps: list[Step] = []
        self.ending: Ending | None = None
        """That of the last growth that was kept, or of one that was stopped early."""

    def __call__(self, best: Best, growth: Growth) -> Best | Rejected:
        task, runner, timeout = growth.task, self._runner, self._options.timeout
        if self._deadline and time.monotonic() >= self._deadline:
            self.ending = Ending.TIME_LIMIT
        if self.ending and self.ending.is_early:
            return Rejected("the run was stopped first")
        runner.stop()  # The last search's warm servers hold much memory.
        call = Call(task.program.candidate, timeout or FIRST_RUN_SECONDS)
        # The cold run comes last, since it sets the limits of later ones.
        for cold in dict.fromkeys([False, task.oracle.warm]):
            outcome = runner.ask(task.oracle, replace(call, cold=cold))
            # To the old reader the new code is still a library's, so signatures can be compared.
            same = best.goal.find(best.task.read(outcome, best.program))
            shown = task.read(outcome, task.program)
            failure = next((f for f in shown if same and f.text == same.text), None)
            if not failure or outcome.is_cut_off:
                return Rejected("a copy of it does not fail in the same way", fails_otherwise=True)
        assert failure
        self._observe(Note(growth.note))
        goal = Goal.keeping(failure, shown, task.wanted, best.goal.loose)
        judge = Judge(runner, task, goal, [outcome], timeout, self._unless_checkpoint)
        driver = Driver(task, failure, runner, judge, self._unless_checkpoint)
        last_call = runner.calls + BUDGET_CALLS

        def is_hopeless() -> bool:
            now, since = driver.steps[-1].size.lines, runner.calls - STRETCH_CALLS
            then = next((s.size.lines for s in reversed(driver.steps) if s.calls <= since), None)
            is_stalled = then is not None and now > max(LARGE_LINES, STALLED_SHARE * then)
            is_spent = is_stalled or runner.calls > last_call
            return is_spent and not growth.is_simpler(driver.best.program)

        try:
            ending = driver.run(self._deadline, is_hopeless)
        except KeyboardInterrupt:
            ending = Ending.INTERRUPTED
            runner.stop()
        if is_hopeless() and ending is not Ending.INTERRUPTED:
            return Rejected("too much of it was left when its share of calls ran out")
        program, failure = driver.best
        is_kept = growth.is_simpler(program)
        if is_kept or ending.is_early:
            self.ending = ending
        if not is_kept:
            return Rejected(
                "the run was stopped first"
                if ending.is_early
                else "the failure needs too much of it, or its name"
            )
        self.steps += driver.steps[1:]
        return Best(task, goal, program, failure)

    def _unless_checkpoint(self, event: Event) -> None:
        if not isinstance(event, Checkpoint):
            self._observe(event)
