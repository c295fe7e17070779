"""What one command line asks for: one result, one for each failure, or one for each group."""

import json
import os
import time
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from irreduce.core.candidate import Size
from irreduce.core.errors import IrreduceError, NotReproducedError, UsageError
from irreduce.core.explanation import Explanation
from irreduce.core.failure import Failure, distinct
from irreduce.core.finding import Finding
from irreduce.core.input import Input
from irreduce.core.language import SideFile
from irreduce.core.options import Options
from irreduce.core.reduction import Ending, Reduction
from irreduce.diagnosis.answer import Answer, DiagnosedError
from irreduce.job import inputs, lowering, outputs, reporting, side_files
from irreduce.job.job import Job
from irreduce.job.lowering import ReducedIr
from irreduce.job.report_folder import ReportFolder
from irreduce.report import anonymity, refusals
from irreduce.report.progress import Display, printable
from irreduce.report.streams import print_answer
from irreduce.report.summary import as_json, labelled, message, on_the_ir, summary
from irreduce.report.wording import clipped

if TYPE_CHECKING:
    from irreduce.report.contents import Report

MESSAGE_COLUMNS = 100
ONLY_LISTED = (
    "None of them can be reduced as it stands. Drop --list for their causes and next steps."
)


@dataclass
class Group:
    """Inputs with the same signature."""

    failure: Failure
    members: list[tuple[int, str]] = field(default_factory=list)
    """Sizes and names."""
    outcome: str = "not reduced"

    @property
    def title(self) -> str:
        return clipped(message(self.failure), MESSAGE_COLUMNS)


class Batch:
    def __init__(
        self, options: Options, display: Display, json_path: Path | None, report: Path | None
    ) -> None:
        self._options, self._display = options, display
        self._json_path = json_path
        paths = {"-o": options.output, "--json": json_path, "--report": report}
        self._given = {flag: path for flag, path in paths.items() if path}
        self._deadline = options.time_limit and time.monotonic() + options.time_limit
        self._sources: list[Input] = []
        self._report: ReportFolder | None = None
        self._records: list[dict[str, Any]] = []
        self._is_cut_short = False

    @inputs.within_memory()
    def list_failures(self, names: Sequence[str]) -> None:
        if self._given:
            raise UsageError(f"--list writes no files: drop it, or {' and '.join(self._given)}")
        if len(names) > 1:
            groups, skipped = self._group(names, each_failure=True)
            self._print_table(groups, skipped)
            return
        try:
            with Job(inputs.read(names[0]), self._options, self._display) as job:
                failures = job.failures()
                # A paste's parse error only stands for what the verifier said, which is listed.
                failures = [f for f in failures if f.kind != "parse" or not job.rest([])]
                listed = job.language.listing(failures) or refusals.listing(failures)
                rest = Answer("", job.rest(failures)).listing(first=len(distinct(failures)) + 1)
                self._print("\n".join(filter(None, [listed, rest])))
        except DiagnosedError as error:
            if not error.answer.findings:
                raise
            self._print(error.answer.listing())
            raise NotReproducedError(ONLY_LISTED) from None

    @inputs.within_memory()
    def reduce(self, names: Sequence[str], each_failure: bool) -> None:
        self._sources, given = list(map(inputs.locate, names)), self._given
        for flag, path in given.items():
            outputs.check(path, flag, self._sources)
            outputs.check_not_needed(path, flag, self._options)
        if len({path.resolve() for path in given.values()}) < len(given):
            raise UsageError(f"{' and '.join(given)} name the same path: give each its own")
        if report := given.get("--report"):
            self._report = ReportFolder(report, self._sources, self._options.resume)
        try:
            if len(names) > 1:
                self._reduce_groups(names, each_failure)
            else:
                self._reduce_one(inputs.read(names[0]), each_failure)
            if self._report and not self._is_cut_short:
                self._report.mark_finished()
        finally:
            if self._json_path and self._records:
                several = each_failure or len(names) > 1
                text = json.dumps(self._records if several else self._records[0], indent=2)
                outputs.write_file(self._json_path, f"{text}\n".encode())

    def _reduce_one(self, source: Input, each_failure: bool) -> None:
        """What is said of a side file comes last, where the user looks for the next step."""
        notes: list[str] = []

        def leave(file: SideFile) -> None:
            notes.append(side_files.write(file, source, self._options.output, self._given.values()))

        try:
            self._reduce_job(
                Job(source, self._options, self._display, self._deadline, leave), each_failure
            )
        except IrreduceError as error:
            said = str(error)
            if each_failure and isinstance(error, DiagnosedError):
                said = error.answer.text(most=None)
            error.args = ("\n".join([said, *notes]),)
            raise
        for note in notes:
            self._display.say("\n".join(labelled("Next", note.split("\n"))))

    def _reduce_job(self, job: Job, each_failure: bool) -> None:
        source = job.source
        with job:
            default = outputs.default_path(source, job.task.suffix)
            if not each_failure:
                path = self._options.output or default
                self._check_result(path, source)
                failure = job.failures()[0]
                self._finish(job, failure, path)
                if rest := [finding for finding in job.rest([failure]) if finding.is_known]:
                    self._display.say(Answer("", rest).others(first=2))
                return
            name = default.name if source.is_folder else f"{source.path.stem}.reduced"
            folder, failures = self._folder(default.with_name(name)), distinct(job.failures())
            paths = [folder / f"{n}-{default.name}" for n in range(1, len(failures) + 1)]
            for path in paths:
                self._check_result(path, source)
            for number, (failure, path) in enumerate(zip(failures, paths, strict=True), 1):
                self._finish(job, failure, path, number)
            rest = job.rest(failures)
        self._reduce_the_rest(source, rest, failures, folder / default.name)

    def _reduce_the_rest(
        self, source: Input, rest: Sequence[Finding], done: list[Failure], model: Path
    ) -> None:
        """A paste's other errors: each may be in another of its modules, or else gets an answer."""
        unreduced = [finding for finding in rest if not finding.oracle]
        for finding in (finding for finding in rest if finding.oracle):
            options = replace(self._options, oracle=finding.oracle, regex=True)
            try:
                with Job(source, options, self._display, self._deadline) as job:
                    if not (new := distinct([*done, *job.failures()])[len(done) :]):
                        self._display.say(
                            f"Line {finding.line} has the same bug as a result above."
                        )
                    for failure in new:
                        done.append(failure)
                        path = model.with_name(f"{len(done)}-{model.name}")
                        self._check_result(path, source)
                        self._finish(job, failure, path, len(done))
            except NotReproducedError:
                unreduced.append(finding)
        if unreduced := [finding for finding in rest if finding in unreduced]:
            lead = f"\nFor the rest of {source.label} there is nothing to reduce."
            self._display.say(Answer(source.label, unreduced, lead=lead).text(most=None))

    def _reduce_groups(self, names: Sequence[str], each_failure: bool) -> None:
        if not self._options.output:
            hint = ", or quote the command if some are its words" * self._options.has_command
            raise UsageError(
                f"several inputs give several results: name a folder with -o DIR{hint}"
            )
        folder = self._folder(self._options.output)
        groups, skipped = self._group(names, each_failure)
        try:
            for number, group in enumerate(groups, 1):
                name = min(group.members)[1]
                self._display.say(f"Group {number} of {len(groups)}: {name}")
                try:
                    group.outcome = self._reduce_group(name, group.failure, folder, number)
                except IrreduceError as error:
                    skipped[name] = str(error)
        finally:
            self._print_table(groups, skipped)
        if not self._records:
            raise NotReproducedError("No input could be reduced; the table says why.")

    def _reduce_group(self, name: str, shown: Failure, folder: Path, number: int) -> str:
        with Job(inputs.read(name), self._options, self._display, self._deadline) as job:
            failure = next((f for f in job.failures() if f.family == shown.family), None)
            if not failure:
                raise NotReproducedError("it failed in another way when it was run again")
            path = folder / f"{number}-{outputs.default_path(job.source, job.task.suffix).name}"
            self._check_result(path, job.source)
            reduction = self._finish(job, failure, path, number)
        return f"{path} ({reduction.size_after.lines} lines)"

    def _check_result(self, path: Path, source: Input) -> None:
        """Nothing else that this command reads or writes may be where the result goes."""
        outputs.check(path, "-o", self._sources)
        paths = [path, *(path / name for name in source.files if source.is_folder)]
        for flag, other in self._given.items():
            outputs.check(other, flag, [source])  # A script on standard input names a source too.
            if flag != "-o" and any(outputs.is_same(other, result) for result in paths):
                raise UsageError(f"{flag} {other} is where a result goes: choose another path")

    def _folder(self, default: Path) -> Path:
        folder = self._options.output or default
        if self._json_path and outputs.is_same(self._json_path, folder):
            raise UsageError(f"--json {folder} is where the results go: choose another path")
        if folder.exists() and not folder.is_dir():
            raise UsageError(f"{folder} is a file, but several results need a folder: change -o")
        return folder

    def _group(
        self, names: Sequence[str], each_failure: bool
    ) -> tuple[list[Group], dict[str, str]]:
        groups: dict[tuple[str, ...], Group] = {}
        skipped: dict[str, str] = {}
        # Of a fuzzer's thousand files many do not fail, and waiting on each for a flaky failure
        # would take an hour.
        options = replace(self._options, resume=False, retries_input=False)
        for name in dict.fromkeys(names):
            if groups and self._deadline and time.monotonic() > self._deadline:
                skipped[name], self._is_cut_short = "--time-limit came first", True
                continue
            try:
                with Job(inputs.read(name), options, lambda event: None) as job:
                    size = Size.of(job.source.files).bytes
                    for failure in distinct(job.failures())[: None if each_failure else 1]:
                        group = groups.setdefault(failure.family, Group(failure))
                        group.members.append((size, name))
            except IrreduceError as error:
                skipped[name] = str(error)
        return list(groups.values()), skipped

    def _finish(self, job: Job, failure: Failure, path: Path, number: int = 0) -> Reduction:
        part = Path(str(number or ""))
        found = self._options.emit_ir and self._reduce_the_ir(job, failure, path, part / "ir")
        ir = found if isinstance(found, ReducedIr) else None
        reduction = job.reduce(failure, path, not self._options.output, ir.places if ir else ())
        explanation = reporting.explain(reduction, job.language)
        self._records.append(as_json(reduction, explanation, path))
        if found:
            self._records[-1]["ir"] = ir and ir.facts
        self._present(job, reduction, explanation, path, part, found or "")
        return reduction

    def _reduce_the_ir(self, job: Job, failure: Failure, path: Path, part: Path) -> ReducedIr | str:
        """Or else why there is none."""
        outputs.Destination(path, job.source, self._options.resume)  # It refuses a bad -o.
        with ExitStack() as stack:
            if isinstance(below := lowering.find(job, failure, self._display, stack), str):
                return below
            suffix = below.lowered.suffix
            beside = outputs.ir_path(path, job.source, suffix, below.lowered.infix)
            self._check_result(beside, below.job.source)
            reduction = below.job.reduce(below.failure, beside, back_up=True)
            explanation, places = lowering.explained(below, reduction, job)
            twin = outputs.ir_path(path, job.source, suffix)
            is_taken = any(outputs.is_same(twin, other) for other in self._given.values())
            if not (is_taken or os.path.lexists(twin)):
                outputs.write_file(twin, b"".join(reduction.files.values()))
            report = self._present(below.job, reduction, explanation, beside, part)
        facts = as_json(reduction, explanation, beside)
        facts.pop("passes", None)  # The user has not asked for --reduce-passes.
        facts["pass"] = lowering.guilty(reduction, failure)
        return ReducedIr(facts, places, report)

    def _present(
        self,
        job: Job,
        reduction: Reduction,
        explanation: Explanation,
        path: Path,
        part: Path,
        ir: ReducedIr | str = "",
    ) -> "Report | None":
        """The result is saved by now, so a report that fails costs nothing of it."""
        self._display.say(summary(reduction, explanation, path))
        if ir:
            self._display.say(on_the_ir(ir if isinstance(ir, str) else ir.facts))
        if remains := anonymity.remains(reduction, job.language):
            self._display.say("\n".join(labelled("Names", remains)))
        if reduction.ending is Ending.INTERRUPTED:
            raise KeyboardInterrupt
        self._is_cut_short |= reduction.ending.is_early
        if not self._report:
            return None
        folder, below = self._report.path / part, None if isinstance(ir, str) else ir.as_reported()
        self._report.make_room()
        notes, report = reporting.report(reduction, job.language, folder, explanation, below)
        self._report.mark_unfinished()
        self._display.say("\n".join(labelled("Report", [str(folder), *notes])))
        return report

    def _print_table(self, groups: Sequence[Group], skipped: dict[str, str]) -> None:
        rows = [("Group", "Inputs", "Smallest", "Result", "Failure")] + [
            (str(n), str(len(g.members)), min(g.members)[1], g.outcome, g.title)
            for n, g in enumerate(groups, 1)
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines += [f"Skipped {name}: {why.splitlines()[0]}" for name, why in skipped.items()]
        self._print("\n".join(lines))

    def _print(self, text: str) -> None:
        self._display.close()
        print_answer(printable(text))
