"""The reduction loop."""

import time
from collections.abc import Hashable, Sequence
from functools import partial
from typing import Any, NamedTuple

from irreduce.core.events import Checkpoint, Note, Observer, Progress
from irreduce.core.failure import Failure
from irreduce.core.program import Edit, Pass, Program, Stage
from irreduce.core.reduction import Ending, Step
from irreduce.core.task import Task
from irreduce.engine.judge import Referee
from irreduce.engine.runner import Runner
from irreduce.engine.scheduler import Agenda, Chunk

# A chunk this short that fails the screen is sifted for its bad edits, so that the rest still
# cost one call. Sifting a longer one would cost more than the calls it saves.
SIFT_LIMIT = 48
# A warm result is confirmed when it has shrunk to this share of the last confirmed one, or after
# this many rounds: often enough that little is lost, yet a small part of the run.
CONFIRM_SHRINK = 0.3
CONFIRM_ROUNDS = 150


class State(NamedTuple):
    program: Program
    failure: Failure


class Trial(NamedTuple):
    chunk: Chunk
    program: Program


class Win(NamedTuple):
    chunk: Chunk
    state: State


class Bet(NamedTuple):
    """Wins whose union is the current program, though it has not been tested yet."""

    base: State
    wins: list[Win]


class Search:
    """Works in rounds of one call per slot, so the result never depends on which ends first."""

    def __init__(
        self, task: Task, failure: Failure, runner: Runner, referee: Referee, observe: Observer
    ) -> None:
        self.steps = [Step("input", runner.calls, task.program.candidate.size)]
        self.best = self._now = self._confirmed = State(task.program, failure)
        """The smallest state that can be trusted to fail under the real command."""
        self._task, self._runner, self._referee, self._observe = task, runner, referee, observe
        self._slots = runner.slots(task.oracle)
        self._confirmed_at = runner.calls
        self._listings: dict[str, dict[Edit, Edit]] = {}
        self._trail: list[State] = []
        self._bet: Bet | None = None
        self._studied: set[str] = set()
        self._agenda = self._new_agenda()

    def run(self, deadline: float | None) -> Ending:
        while True:
            in_time = deadline is None or time.monotonic() < deadline
            if in_time and self._round():
                if self._confirmation_is_due():
                    self._confirm()
            elif self._confirm() or not in_time:
                return Ending.MINIMAL if in_time else Ending.TIME_LIMIT

    def _round(self) -> bool:
        """Try as many chunks as there are slots. False when none is left."""
        trials: list[Trial] = []
        while (busy := len(trials) + bool(self._bet)) < self._slots:
            if not (chunk := self._agenda.take(busy)):
                break
            program = self._build(chunk.edits) or self._sift(chunk)
            known = program and self._referee.knows(program)
            if program and not (known and not self._referee.judge([program])[0]):
                trials.append(Trial(chunk, program))
                continue
            self._agenda.lost(chunk)
            if not trials:
                return True  # Back to the caller, which watches the clock.
        if not trials and not self._bet:
            return False
        self._play(trials)
        return True

    def _play(self, trials: list[Trial]) -> None:
        """Test the trials, beside the bet that they were built on, and move on to what won."""
        bet, self._bet = self._bet, None
        programs = [trial.program for trial in trials] + [self._now.program] * bool(bet)
        verdicts = self._referee.judge(programs)
        judged = list(zip(trials, verdicts, strict=False))
        wins = [Win(t.chunk, State(t.program, failure)) for t, failure in judged if failure]
        if bet and not any(verdicts):
            for trial in reversed(trials):
                self._agenda.put_back(trial.chunk)
            self._lose(bet)
        else:
            if bet and (failure := verdicts[-1]):
                self._accept(State(self._now.program, failure))
            for trial, failure in reversed(judged):
                (self._agenda.won if failure else self._agenda.lost)(trial.chunk)
            if wins:
                self._take(wins)
        name = (wins or trials or (bet.wins if bet else []))[0].chunk.source.name
        self.steps.append(Step(name, self._runner.calls, self._now.program.candidate.size))
        self._observe(Progress(name, self.steps[-1].size, self._runner.calls))

    def _take(self, wins: list[Win]) -> None:
        """Wins usually work together, so the next round assumes that while it finds out."""
        base, union = self._now, self._union(wins)
        self._accept(wins[0].state)
        if union:
            self._bet = Bet(base, wins)
            self._move_to(State(union, wins[0].state.failure))
        else:
            self._agenda.retry([win.chunk for win in wins[1:]])

    def _lose(self, bet: Bet) -> None:
        """Combine as many of the wins as do work together. The others get another turn."""
        self._move_to(bet.base)
        prefixes = ((count, self._union(bet.wins[:count])) for count in range(2, len(bet.wins)))
        unions = {count: union for count, union in prefixes if union}
        merged, state = 1, bet.wins[0].state
        for count, failure in zip(unions, self._referee.judge([*unions.values()]), strict=True):
            if failure:
                merged, state = count, State(unions[count], failure)
        self._accept(state)
        self._agenda.retry([win.chunk for win in bet.wins[merged:]])

    def _union(self, wins: Sequence[Win]) -> Program | None:
        together: dict[Hashable, Edit] = {}
        for win in wins:
            for edit in win.chunk.edits:
                together.setdefault((win.chunk.source.name, edit.target), edit)
        union = self._build(list(together.values())) if len(wins) > 1 else None
        return union if union and union.is_simpler(wins[0].state.program) else None

    def _build(self, edits: Sequence[Edit]) -> Program | None:
        program = self._now.program.apply(edits)
        if program and program.is_simpler(self._now.program) and self._task.screen(program):
            return program
        return None

    def _sift(self, chunk: Chunk) -> Program | None:
        if self._task.oracle.quick or not 1 < len(chunk.edits) <= SIFT_LIMIT:
            return None
        bad = self._unbuildable(chunk.edits)
        self._agenda.strike(chunk, bad)
        return self._build(chunk.edits) if bad and chunk.edits else None

    def _unbuildable(self, edits: list[Edit]) -> list[Edit]:
        """Of edits that cannot be built together, those that cannot be built alone."""
        if len(edits) == 1:
            return edits
        halves = edits[: len(edits) // 2], edits[len(edits) // 2 :]
        return [bad for half in halves if not self._build(half) for bad in self._unbuildable(half)]

    def _accept(self, state: State) -> None:
        self._move_to(state)
        self._agenda.program_changed()
        if self._referee.wary:
            self._confirmed = state
        elif not self._task.oracle.quick:
            self._trail.append(state)
        if self._referee.wary or not self._task.oracle.warm:
            self._keep(state)

    def _move_to(self, state: State) -> None:
        self._now = state
        self._listings.clear()
        self._studied.clear()

    def _keep(self, state: State) -> None:
        if state.program.candidate.digest != self.best.program.candidate.digest:
            self._observe(Checkpoint(state.program))
        self.best = state

    def _confirmation_is_due(self) -> bool:
        now, then = self._now.program.candidate, self._confirmed.program.candidate
        shrunk = now.size.bytes < CONFIRM_SHRINK * then.size.bytes
        is_long_ago = self._runner.calls - self._confirmed_at > CONFIRM_ROUNDS * self._slots
        return is_long_ago or (shrunk and self._task.oracle.warm)

    def _confirm(self) -> bool:
        """Run the current program again. False if that showed that there is more to do."""
        if self._bet:
            self._play([])
        program, was_flaky = self._now.program, self._referee.flaky
        self._confirmed_at = self._runner.calls
        unchanged = program.candidate.digest == self._confirmed.program.candidate.digest
        if self._task.oracle.quick or (unchanged and program is not self._task.program):
            return True
        failure = self._referee.confirm(program)
        if failure:
            self._confirmed = State(program, failure)
        elif unchanged:
            return True
        else:
            self._observe(
                Note("A result did not fail when run again: backing up, and confirming each step.")
            )
            self._back_up()
        self._trail.clear()
        self._keep(self._confirmed)
        if failure and self._referee.flaky == was_flaky:
            return True
        self._agenda = self._new_agenda()
        return False

    def _back_up(self) -> None:
        """Bisect the steps since the last confirmation for the latest one that holds."""
        trail = self._trail[:-1]
        while trail:
            middle = len(trail) // 2
            if failure := self._referee.confirm(trail[middle].program):
                self._confirmed, trail = State(trail[middle].program, failure), trail[middle + 1 :]
            else:
                trail = trail[:middle]
        self._move_to(self._confirmed)

    def _new_agenda(self) -> Agenda:
        quick = self._task.oracle.quick
        passes = [p for p in self._task.passes if quick or p.stage < Stage.LAVISH]
        return Agenda(passes, self._listing, self._slots)

    def _listing(self, source: Pass[Any], starting: bool) -> dict[Edit, Edit]:
        if starting and source.study and source.name not in self._studied:
            self._studied.add(source.name)
            ask = partial(self._runner.ask, self._task.oracle)
            self._now = self._now._replace(program=source.study(self._now.program, ask))
            self._listings.pop(source.name, None)
        if source.name not in self._listings:
            edits = source.edits(self._now.program, self._now.failure.hints)
            self._listings[source.name] = {edit: edit for edit in edits}
        return self._listings[source.name]
