"""One input, from its first run to its reduction."""

import time
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from types import TracebackType
from typing import Self

from irreduce.core.candidate import Files
from irreduce.core.errors import UsageError
from irreduce.core.events import Checkpoint, Event, Note, Observer
from irreduce.core.failure import Failure, Goal
from irreduce.core.options import Options
from irreduce.core.oracle import Call
from irreduce.core.reduction import Ending, Reduction
from irreduce.core.task import Input
from irreduce.engine.driver import Search
from irreduce.engine.judge import Referee, run_original
from irreduce.failures.command import read_hang
from irreduce.job import writes
from irreduce.job.outputs import Destination, check_not_needed
from irreduce.job.runners import open_runner
from irreduce.languages import registry as kinds
from irreduce.languages.context import Context
from irreduce.report import refusals


class Job:
    """Entering prepares the input and runs it; leaving ends every process that was started."""

    def __init__(
        self, source: Input, options: Options, observe: Observer, deadline: float | None = None
    ) -> None:
        """Jobs that share one `--time-limit` are given its `deadline`."""
        self.source, self.options, self._observe = source, options, observe
        self._counted_seconds, self._counted_calls = time.monotonic(), 0
        self._deadline = deadline or (options.time_limit and time.monotonic() + options.time_limit)
        self._unfinished = False

    def __enter__(self) -> Self:
        source, options = self.source, self.options
        with ExitStack() as stack:
            opened = open_runner(source, options, self._observe, lambda: self._unfinished)
            self._runner, self._journal = stack.enter_context(opened)
            task = kinds.prepare(source, Context(options, self._runner, self._observe, stack))
            self.task = task = replace(task, read=read_hang) if options.hang else task
            self._original = run_original(self._runner, task, options.timeout, options.patient)
            self._failures = task.read(self._original[-1], task.program)
            refusals.check_command_ran(self._original[-1], options)
            shown = task.matching(self._failures)
            writes.refuse_our_own_failure(
                self._original[-1], shown, source.label, options, self._observe
            )
            self._stack = stack.pop_all()
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        trace: TracebackType | None,
    ) -> None:
        self._stack.__exit__(kind, error, trace)

    def failures(self) -> Sequence[Failure]:
        """The input's failures that the options select. There is at least one."""
        if matching := self.task.matching(self._failures):
            return matching
        outcome = self._original[-1]
        raise refusals.not_shown(self.source, self.options, self.task, outcome, self._failures)

    def reduce(self, failure: Failure, path: Path | None, back_up: bool = False) -> Reduction:
        """Keep one of the failures. The best result so far is always at `path`, if given.

        With `back_up`, a different file that is already there is kept beside it.
        """
        task, options, runner = self.task, self.options, self._runner
        destination = self._destination(path, back_up) if path else None
        goal = Goal.keeping(failure, self._failures, task.wanted, options.loose)
        self._refuse_a_blind_command(goal)

        def observe(event: Event) -> None:
            if isinstance(event, Checkpoint) and (destination or not task.oracle.quick):
                files = task.export(event.program)
                if self._save_best(files, destination) and destination:
                    with suppress(UsageError):  # The disk may have room again by the end.
                        destination.save_progress(files)
            self._observe(event)

        referee = Referee(runner, task, goal, self._original, options.timeout, observe)
        search = Search(task, failure, runner, referee, observe)
        rate = None
        try:
            ending = search.run(self._deadline)
            rate = referee.rate(search.best.program) if referee.flaky else None
        except KeyboardInterrupt:
            ending = Ending.INTERRUPTED
            runner.stop()
        self._unfinished |= ending is not Ending.MINIMAL
        files = task.export(search.best.program)
        self._save_best(files, destination)
        if destination:
            destination.write(files)
            destination.recognize(files)
            if destination.backup:
                self._observe(Note(f"The earlier {path} is kept as {destination.backup}."))
        since, earlier_calls = self._counted_seconds, self._counted_calls
        self._counted_seconds, self._counted_calls = time.monotonic(), runner.calls
        return Reduction(
            input=self.source,
            options=options,
            task=task,
            goal=goal,
            original_failures=tuple(self._failures),
            program=search.best.program,
            files=files,
            failure=search.best.failure,
            ending=ending,
            calls=runner.calls - earlier_calls,
            seconds=self._counted_seconds - since,
            steps=tuple(step._replace(calls=step.calls - earlier_calls) for step in search.steps),
            rate=rate,
        )

    def _destination(self, path: Path, back_up: bool) -> Destination:
        check_not_needed(path, "-o", self.options)
        destination = Destination(path, self.source, self._journal.wrote(path), back_up)
        if self.options.resume and back_up:
            destination.recognize(self.task.export(self.task.program))
        return destination

    def _save_best(self, files: Files, destination: Destination | None) -> bool:
        if destination and self.source.is_folder:
            self._journal.claim(destination.path)
        if destination and self.options.resume:
            destination.recognize(files)  # A replay passes the result at which the run stopped.
        return self._runner.save_best(files)

    def _refuse_a_blind_command(self, goal: Goal) -> None:
        if not (self.options.has_command or self.options.hang):
            return
        task, original = self.task, self.task.program.candidate
        empty = replace(original, files=dict.fromkeys(original.files, b""))
        limit = self.options.timeout or 10 * self._original[-1].seconds + 10
        # Twice, since a flaky test may accept anything once.
        calls = (Call(empty, limit, task.oracle.warm, attempt=attempt) for attempt in range(2))
        outcomes = (self._runner.ask(task.oracle, call) for call in calls)
        if all(goal.find(task.read(outcome, task.program)) for outcome in outcomes):
            raise refusals.accepts_anything(self.options, goal.failure)
