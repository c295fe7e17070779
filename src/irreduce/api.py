"""`reduce()` and its result. The engine is imported on first use, so that `--help` is quick."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from irreduce.core.language import Language
    from irreduce.core.reduction import Reduction

StrPath = str | os.PathLike[str]


class Result:
    """A reduced input. Only `reduce()` makes one."""

    def __init__(self, reduction: Reduction, language: Language) -> None:
        self._reduction, self._language, self._directory = reduction, language, Path.cwd()

    @property
    def files(self) -> dict[str, bytes]:
        """The result's contents by relative path: one entry, unless the input is a folder."""
        return dict(self._reduction.files)

    @property
    def text(self) -> str:
        """The result, or a folder's entry script. Bytes that are not UTF-8 become surrogates."""
        files = self._reduction.files
        data = files.get(self._reduction.program.candidate.entry) or next(iter(files.values()))
        return data.decode(errors="surrogateescape")

    @property
    def message(self) -> str:
        """The failure, as the result shows it."""
        from irreduce.report.summary import message

        return message(self._reduction.failure)

    @property
    def oracle_calls(self) -> int:
        return self._reduction.calls

    @property
    def minimal(self) -> bool:
        """True when no single edit that irreduce tries still works; False at `time_limit`."""
        return self._reduction.is_minimal

    def write(self, path: StrPath) -> None:
        """Save the result, atomically. The input's own path is refused."""
        from irreduce.job.outputs import Destination

        Destination(_path(path), self._reduction.input).write(self._reduction.files)

    def report(self, dir: StrPath) -> None:
        """Write a bug report into a new or empty folder, as `--report` does.

        Its reproduce.sh is run first. How that went is in the report, and goes to the logger.
        """
        import logging

        from irreduce.job import report_folder, reporting

        reduction, folder = self._reduction, _path(dir).absolute()
        report_folder.check(folder, [reduction.input])
        # The command's relative paths mean what they meant to `reduce()`.
        with contextlib.chdir(self._directory if self._directory.is_dir() else os.curdir):
            explanation = reporting.explain(reduction, self._language)
            notes, _ = reporting.report(reduction, self._language, folder, explanation)
        for note in notes:
            logging.getLogger("irreduce").info("%s", note)

    def __repr__(self) -> str:
        return f"<Result of {self._reduction.input.label!r}: {self.message!r}>"


def reduce(
    input: StrPath,
    *,
    oracle: str | None = None,
    regex: bool = False,
    loose: bool = False,
    hang: bool = False,
    run: str | None = None,
    test: StrPath | Callable[[Path], object] | None = None,
    with_paths: StrPath | Iterable[StrPath] = (),
    llvm: StrPath | int | None = None,
    gpu: str | None = None,
    python: StrPath | None = None,
    julia: StrPath | None = None,
    entry: StrPath | None = None,
    reduce_passes: bool = False,
    output: StrPath | None = None,
    anonymize: bool = False,
    jobs: int | None = None,
    timeout: float | None = None,
    time_limit: float | None = None,
    memory_limit: int | str | None = None,
    sandbox: bool = False,
    resume: bool = False,
    scheduler: str | None = None,
    writable: StrPath | Iterable[StrPath] = (),
    unconfined: bool = False,
    test_arg: StrPath | Iterable[StrPath] = (),
    keep_package: str | Iterable[str] = (),
    good: str | Iterable[str] = (),
) -> Result:
    """Reduce a file or a folder to the smallest one with the same failure.

    The keywords are the command's options. `test` may also be a function that takes a candidate's
    path and says whether it still fails; it is called from one thread unless `jobs` is given.
    Nothing is written unless `output` is given. Notes go to the logger named "irreduce".

    Raises `NotReproducedError` if the input does not show the failure, and `UsageError` for a bad
    option or an unreadable input.
    """
    import logging

    from irreduce.core.events import Event, Note
    from irreduce.core.options import Options, memory_size
    from irreduce.core.reduction import Ending
    from irreduce.job import inputs
    from irreduce.job.job import Job
    from irreduce.oracles.predicate import DirectoryKeeping
    from irreduce.report import anonymity

    def log(event: Event) -> None:
        if isinstance(event, Note):
            logging.getLogger("irreduce").info("%s", event.text)

    options = Options(
        oracle=oracle,
        regex=regex,
        loose=loose,
        hang=hang,
        run=run,
        test=DirectoryKeeping(test) if callable(test) else _script(test),
        with_paths=_paths(with_paths),
        llvm=_text(llvm),
        gpu=gpu,
        python=_text(python),
        julia=_text(julia),
        entry=None if entry is None else os.fspath(entry),
        reduce_passes=reduce_passes,
        output=None if output is None else _path(output).absolute(),
        anonymize=anonymize,
        jobs=1 if jobs is None and callable(test) else jobs,
        timeout=timeout,
        time_limit=time_limit,
        memory_limit=memory_size(memory_limit) if isinstance(memory_limit, str) else memory_limit,
        sandbox=sandbox,
        resume=resume,
        scheduler=scheduler,
        writable=tuple(path.absolute() for path in _paths(writable)),
        unconfined=unconfined,
        test_arg=tuple(map(str, _several(test_arg))),
        keep_package=tuple(map(str, _several(keep_package))),
        good=tuple(map(str, _several(good))),
    )
    with inputs.within_memory(), Job(inputs.read(os.path.expanduser(input)), options, log) as job:
        reduction = job.reduce(job.failures()[0], options.output)
    if reduction.ending is Ending.INTERRUPTED:
        raise KeyboardInterrupt
    for sentence in anonymity.remains(reduction, job.language):
        log(Note(sentence))
    return Result(reduction, job.language)


def _path(value: StrPath) -> Path:
    """No shell has expanded `~` for a caller in Python."""
    return Path(os.path.expanduser(value))


def _paths(value: StrPath | Iterable[StrPath]) -> tuple[Path, ...]:
    return tuple(map(_path, _several(value)))


def _several(value: StrPath | Iterable[StrPath]) -> Iterable[StrPath]:
    return [value] if isinstance(value, str | os.PathLike) else value


def _text(value: StrPath | int | None) -> str | None:
    if value is None:
        return None
    return str(value) if isinstance(value, int) else os.path.expanduser(value)


def _script(value: StrPath | None) -> str | None:
    """A file's path, or else a command, which the shell expands itself."""
    if value is None:
        return None
    expanded = os.path.expanduser(value)
    return expanded if os.path.isfile(expanded) else os.fspath(value)
