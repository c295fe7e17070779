"""What one command line asks for: one result, one for each failure, or one for each group."""

import json
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from irreduce.core.candidate import Size
from irreduce.core.errors import IrreduceError, NotReproducedError, UsageError
from irreduce.core.explanation import Explanation
from irreduce.core.failure import Failure, distinct
from irreduce.core.options import Options
from irreduce.core.reduction import Ending, Reduction
from irreduce.core.task import Input
from irreduce.job import inputs, outputs, refusals, report_folder
from irreduce.job.explaining import explain
from irreduce.job.job import Job
from irreduce.report.progress import Display, printable
from irreduce.report.summary import as_json, labelled, summary


@dataclass
class Group:
    """Inputs with the same signature."""

    failure: Failure
    members: list[tuple[int, str]] = field(default_factory=list)
    """Sizes and names."""
    outcome: str = "not reduced"


class Batch:
    def __init__(
        self, options: Options, display: Display, json_path: Path | None, report: Path | None
    ) -> None:
        self._options, self._display = options, display
        self._json_path, self._report = json_path, report
        self._records: list[dict[str, Any]] = []

    def list_failures(self, names: Sequence[str]) -> None:
        if len(names) > 1:
            groups, skipped = self._group(names, each_failure=True)
            self._print_table(groups, skipped)
            return
        with Job(inputs.read(names[0]), self._options, self._display) as job:
            self._print((job.task.listing or refusals.listing)(job.failures()))

    def reduce(self, names: Sequence[str], each_failure: bool) -> None:
        sources = [Input(name, Path(name).resolve(), {}, Path(name).is_dir()) for name in names]
        paths = {"-o": self._options.output, "--json": self._json_path, "--report": self._report}
        given = {flag: path for flag, path in paths.items() if path}
        for flag, path in given.items():
            outputs.check(path, flag, sources)
        if len({path.resolve() for path in given.values()}) < len(given):
            raise UsageError(f"{' and '.join(given)} name the same path: give each its own")
        if self._report:
            report_folder.check(self._report, sources)
        try:
            if len(names) > 1:
                self._reduce_groups(names, each_failure)
            else:
                self._reduce_one(inputs.read(names[0]), each_failure)
        finally:
            if self._json_path and self._records:
                several = each_failure or len(names) > 1
                text = json.dumps(self._records if several else self._records[0], indent=2)
                outputs.write_file(self._json_path, f"{text}\n".encode())

    def _reduce_one(self, source: Input, each_failure: bool) -> None:
        with Job(source, self._options, self._display) as job:
            default = outputs.default_path(source, job.task.suffix)
            if not each_failure:
                self._finish(job, job.failures()[0], self._options.output or default)
                return
            folder = self._folder(default if source.is_folder else default.with_suffix(""))
            for number, failure in enumerate(distinct(job.failures()), 1):
                self._finish(job, failure, folder / f"{number}-{default.name}", number)

    def _reduce_groups(self, names: Sequence[str], each_failure: bool) -> None:
        if not self._options.output:
            raise UsageError("several inputs give several results: name a folder with -o DIR")
        folder = self._folder(self._options.output)
        groups, skipped = self._group(names, each_failure)
        given = [Input(name, Path(name).resolve(), {}) for name in names]
        try:
            for number, group in enumerate(groups, 1):
                name = min(group.members)[1]
                self._display.say(f"Group {number} of {len(groups)}: {name}")
                try:
                    with Job(inputs.read(name), self._options, self._display) as job:
                        same = (f for f in job.failures() if f.family == group.failure.family)
                        default = outputs.default_path(job.source, job.task.suffix)
                        path = folder / f"{number}-{default.name}"
                        outputs.check(path, "-o", given)
                        reduction = self._finish(job, next(same, job.failures()[0]), path, number)
                    group.outcome = f"{path} ({Size.of(reduction.files).lines} lines)"
                except IrreduceError as error:
                    skipped[name] = str(error)
        finally:
            self._print_table(groups, skipped)
        if not self._records:
            raise NotReproducedError("No input could be reduced; the table says why.")

    def _folder(self, default: Path) -> Path:
        folder = self._options.output or default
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
        options = replace(self._options, resume=False, patient=False)
        for name in dict.fromkeys(names):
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
        reduction = job.reduce(failure, path)
        explanation = explain(reduction)
        self._records.append(as_json(reduction, explanation, path))
        report = self._report and (self._report / str(number) if number else self._report)
        self._present(reduction, explanation, path, report)
        if job.task.sequel and (sequel := job.task.sequel(reduction.program, reduction.failure)):
            source, options = sequel
            with Job(source, options, self._display) as second:
                beside = path.with_name(path.stem + source.path.suffix)
                outputs.check(beside, "-o", [job.source])
                emitted = second.reduce(second.failures()[0], beside)
                self._present(emitted, explain(emitted), beside, report and report / "ir")
        return reduction

    def _present(
        self, reduction: Reduction, explanation: Explanation, path: Path, report: Path | None
    ) -> None:
        """The result is saved by now, so a report that fails costs nothing of it."""
        self._display.say(summary(reduction, explanation, path))
        if reduction.ending is Ending.INTERRUPTED:
            raise KeyboardInterrupt
        if report:
            from irreduce.job import reporting

            notes = reporting.write(reduction, explanation, report)
            self._display.say("\n".join(labelled("Report", [str(report), *notes])))

    def _print_table(self, groups: Sequence[Group], skipped: dict[str, str]) -> None:
        rows = [("Group", "Inputs", "Smallest", "Result", "Failure")] + [
            (str(n), str(len(g.members)), min(g.members)[1], g.outcome, g.failure.message[:100])
            for n, g in enumerate(groups, 1)
        ]
        widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
        lines = ["  ".join(map(str.ljust, row, widths)).rstrip() for row in rows]
        lines += [f"Skipped {name}: {why.splitlines()[0]}" for name, why in skipped.items()]
        self._print("\n".join(lines))

    def _print(self, text: str) -> None:
        self._display.close()
        print(printable(text), flush=True)
