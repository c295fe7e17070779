"""One input, from its first run to its reduction."""

import time
from collections.abc import Callable, Generator, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from irreduce.core.candidate import Files
from irreduce.core.errors import IrreduceError, UsageError
from irreduce.core.events import Checkpoint, Event, Note, Observer
from irreduce.core.failure import Failure, Goal, Place
from irreduce.core.finding import Finding
from irreduce.core.growth import Best
from irreduce.core.input import Input
from irreduce.core.language import Context, SideFile
from irreduce.core.lowering import Above, Lowered
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Outcome, Probe, answered
from irreduce.core.program import Program
from irreduce.core.reduction import Ending, Reduction
from irreduce.core.task import Task
from irreduce.engine.driver import Driver
from irreduce.engine.judge import Judge
from irreduce.engine.saved import DivergedError
from irreduce.job import inputs, notebooks, stand_ins
from irreduce.job.chooser import choose, first_program
from irreduce.job.growth import Trials
from irreduce.job.outputs import Destination, check_not_needed
from irreduce.job.runners import open_runner
from irreduce.languages.registry import language_of
from irreduce.report import guarding, refusals
from irreduce.report.drift import drift


class Job:
    """Entering prepares the input and runs it; leaving ends every process that was started."""

    def __init__(
        self,
        source: Input,
        options: Options,
        observe: Observer,
        deadline: float | None = None,
        leave: Callable[[SideFile], None] = lambda file: None,
    ) -> None:
        """Jobs that share one `--time-limit` are given its `deadline`."""
        self.source, self.options, self._observe = inputs.paired(source, options), options, observe
        self._counted_seconds, self._counted_calls = time.monotonic(), 0
        self.deadline = deadline or (options.time_limit and time.monotonic() + options.time_limit)
        self._unfinished, self._leave = False, leave

    def __enter__(self) -> Self:
        source, options = self.source, self.options
        with ExitStack() as stack, notebooks.answering_its_outputs(source, options):
            opened = open_runner(source, options, self._observe, lambda: self._unfinished)
            self._runner = stack.enter_context(opened)
            self._context = context = Context(
                options, self._note, self._runner.ask, stack, self._leave, is_late=self._is_late
            )
            self.language = language_of(source, options)
            self.task = task = choose(self.language.prepare(source, context), context)
            self._original = answered(task.original_runs(options), self._runner.ask)
            self._failures = task.read(self._original[-1], task.program)
            refusals.check_command_ran(self._original[-1], options)
            stand_ins.refuse_our_own_failure(task, self._original[-1], source, context)
            if options.good:
                from irreduce.job import comparisons

                comparisons.check(task, self._original, source.label, context)
            for note in task.notes:
                self._note(note)
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *error: Any) -> None:
        self._stack.__exit__(*error)

    def failures(self) -> Sequence[Failure]:
        """The input's failures that the options select. There is at least one."""
        source, options, task, outcome = self.source, self.options, self.task, self._original[-1]
        with notebooks.answering_its_outputs(source, options):
            if matching := task.matching(self._failures):
                notebooks.refuse_another_error(source, options, outcome, matching)
                return matching
            if task.stand_in and task.reference:  # It is the user's own run that shows nothing.
                outcome = task.reference.outcome
            failures = task.read(outcome, task.program)
            raise refusals.not_shown(source, options, task, outcome, failures)

    def rest(self, failures: Sequence[Failure]) -> list[Finding]:
        """The other errors of a paste, of those that the options select."""
        wanted = self.options.wanted
        return [f for f in self.task.rest(failures) if not wanted or wanted.search(f.text)]

    def reduce(
        self,
        failure: Failure,
        path: Path | None,
        back_up: bool = False,
        suspects: Sequence[Place] = (),
    ) -> Reduction:
        """Keep one of the failures. The best result so far is always at `path`, if given.

        With `back_up`, a different file that is already there is kept beside it. `suspects` are
        lines of the program that count as hints, beside those of each message.
        """
        task, options, runner = self.task, self.options, self._runner
        destination = self._destination(path, back_up) if path else None
        goal = Goal.keeping(failure, self._failures, task.wanted, options.loose)
        self._refuse_a_blind_command(goal)
        if failure.undefined:
            self._note(guarding.of_the_input(self.source.label, failure.undefined))
        grown: Best | None = None

        def save(program: Program, grown_failure: str = "") -> None:
            files = task.export(program)
            if self._save_best(files, destination, grown_failure) and destination:
                with suppress(UsageError):  # The disk may have room again by the end.
                    destination.save_progress(files)

        def observe(event: Event) -> None:
            if isinstance(event, Checkpoint) and (destination or not task.oracle.quick):
                save(event.program)
            self._observe(event)

        def search() -> Ending:
            nonlocal grown
            ending = driver.run(self.deadline)
            if ending.is_early or judge.flaky:
                return ending
            for grown in self.language.regrow(
                Best(task, goal, *driver.best), trials, self._context
            ):
                is_new = grown.program.candidate != driver.best.program.candidate
                save(grown.program, grown.failure.message if is_new else "")
                if trials.ending and trials.ending.is_early:
                    break
            return trials.ending or ending

        hinted, first = task.suspecting(suspects, failure)
        judge = Judge(runner, hinted, goal, self._original, options.timeout, observe)
        driver, rate = Driver(task, first, runner, judge, observe), None
        trials = Trials(runner, options, self._observe, self.deadline)
        blamed: tuple[str, ...] = ()
        if runner.journal:
            runner.journal.has_search_begun = True
        if runner.journal and options.resume:
            runner.journal.replay_from(task.export(task.program))
        try:
            try:
                ending = search()
                if runner.journal:
                    runner.journal.insist_on_the_growth()
            except DivergedError as diverged:
                runner.stop()
                task, goal, runs = self._restored(diverged.best, goal)
                if path and task is self.task:  # It may not get as far again.
                    destination = self._destination(path, back_up=True)
                judge = Judge(runner, task, goal, runs, options.timeout, observe)
                driver, grown = Driver(task, goal.failure, runner, judge, observe), None
                trials = Trials(runner, options, self._observe, self.deadline)
                ending = search()
            rate = judge.rate(driver.best.program) if judge.flaky else None
            if options.reduce_passes and not ending.is_early:
                blaming = self.language.blame(Best(task, goal, *driver.best), options)
                blamed = tuple(answered(blaming, runner.ask))
        except KeyboardInterrupt:
            ending = Ending.INTERRUPTED
            driver.stop()
        self._unfinished |= ending.is_early
        best = grown or Best(task, goal, *driver.best)
        files = task.export(best.program)
        self._save_best(files, destination)
        if destination:
            destination.write(files)
            destination.recognize(files)
            if destination.backup:
                self._note(f"The earlier {path} is kept as {destination.backup}.")
        if warning := drift(goal.failure, driver.best.failure):
            self._note(warning)
        since, earlier_calls = self._counted_seconds, self._counted_calls
        self._counted_seconds, self._counted_calls = time.monotonic(), runner.calls
        steps = driver.steps + trials.steps
        return Reduction(
            input=self.source,
            options=options,
            task=replace(task, read=best.task.read),
            goal=goal,
            original_failures=tuple(self._failures),
            program=best.program,
            files=files,
            failure=best.failure,
            ending=ending,
            calls=runner.calls - earlier_calls,
            seconds=self._counted_seconds - since,
            steps=tuple(step._replace(calls=step.calls - earlier_calls) for step in steps),
            rate=rate,
            blamed=blamed,
            has_origin=task is self.task,
        )

    def lowered(self, failure: Failure) -> Generator[Lowered, None, str]:
        """The language's `Lowering`, with its probes answered."""
        steps = self.language.lower(Above(self.task, failure, self._original[-1]))
        answer = None
        while True:
            try:
                step = steps.send(answer)
            except StopIteration as end:
                return str(end.value)
            answer = self._runner.ask(*step) if isinstance(step, Probe) else (yield step)

    def _is_late(self) -> bool:
        return bool(self.deadline and time.monotonic() >= self.deadline)

    def _note(self, text: str) -> None:
        self._observe(Note(text))

    def _restored(self, best: Files, goal: Goal) -> tuple[Task, Goal, list[Outcome]]:
        """A start from the saved result, if that still shows the failure; else from the input."""
        path = self.source.path
        path = path if self.source.is_folder else path.with_name(next(iter(best)))
        saved = replace(self.source, path=path, files=best)
        quiet = replace(
            self._context, note=lambda text: None, leave=lambda file: None, is_saved_result=True
        )
        why = (
            "Time ran out retracing the saved run"
            if self._is_late()
            else "The search differs from the saved one"
        )
        with suppress(IrreduceError):
            program = first_program(self.language.prepare(saved, quiet), quiet)
            task = replace(self.task, program=program, eligible=lambda _: True, reference=None)
            runs = answered(task.original_runs(self.options), self._runner.ask)
            shown = task.read(runs[-1], program)
            # Code that was a package's is the result's own now, so its signature is another.
            grown = self._runner.journal and self._runner.journal.grown_failure
            for failure in task.matching(shown):
                if failure.family != goal.failure.family and failure.message != grown:
                    continue
                self._note(f"{why}: going on from its best result.")
                return task, Goal.keeping(failure, shown, task.wanted, goal.loose), runs
        self._note(
            f"{why}, whose result does not fail under this command alone: starting from the input."
        )
        return self.task, goal, self._original

    def _destination(self, path: Path, back_up: bool) -> Destination:
        check_not_needed(path, "-o", self.options)
        journal = self._runner.journal
        destination = Destination(path, self.source, bool(journal and journal.wrote(path)), back_up)
        if self.options.resume and back_up:
            destination.recognize(self.task.export(self.task.program))
        return destination

    def _save_best(
        self, files: Files, destination: Destination | None, grown_failure: str = ""
    ) -> bool:
        journal = self._runner.journal
        if journal and destination and self.source.is_folder:
            journal.claim(destination.path)
        if destination and self.options.resume:
            destination.recognize(files)  # A replay comes by the result at which the run stopped.
        return not journal or journal.save_best(files, grown_failure)

    def _refuse_a_blind_command(self, goal: Goal) -> None:
        if not (self.options.has_command or self.options.hang):
            return
        task, empty = self.task, self.task.program.candidate.emptied()
        limit = self.options.timeout or 10 * self._original[-1].seconds + 10
        # Twice, since a flaky test may accept anything once.
        calls = (Call(empty, limit, task.oracle.warm, attempt=attempt) for attempt in range(2))
        outcomes = (self._runner.ask(task.oracle, call) for call in calls)
        if all(goal.find(task.read(outcome, task.program)) for outcome in outcomes):
            raise refusals.accepts_anything(self.options, goal.failure)
