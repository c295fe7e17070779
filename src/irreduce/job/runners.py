"""Sets up where calls run and where their outcomes are kept."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from irreduce.core.candidate import Files
from irreduce.core.errors import UsageError
from irreduce.core.events import Observer
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Containment, Oracle, Outcome
from irreduce.core.task import Input
from irreduce.engine.runner import Runner
from irreduce.engine.workers import LocalSite, Site, usable_cores
from irreduce.job.input_guard import InputGuard
from irreduce.job.writes import announce

if TYPE_CHECKING:
    from irreduce.engine.saved.journal import SavedJournal


@contextmanager
def open_runner(
    source: Input, options: Options, observe: Observer, unfinished: Callable[[], bool]
) -> Iterator[tuple[Runner, "LazyJournal"]]:
    """`unfinished()` tells, at the end, whether a reduction stopped early without an error."""
    containment = containment_for(source, options)
    local = LocalSite(options.jobs or usable_cores(), containment)
    remote = None if options.scheduler is None else _cluster(options, containment, observe)
    journal = LazyJournal(source, options, (remote or local).slots, observe)
    error: BaseException | None = None
    guard, is_first = InputGuard(source, observe), True

    def after_calls(calls: Sequence[Call], outcomes: Sequence[Outcome]) -> None:
        nonlocal is_first
        if is_first and outcomes and outcomes[0].writes:
            announce(outcomes[0].writes, source, options, observe)
        is_first = False
        guard.check(calls, outcomes)

    try:
        # An impatient run only looks at one input of many, and has nothing worth saving.
        saved = journal if options.patient else None
        with closing(Runner(local, remote, saved, after_calls)) as runner:
            yield runner, journal
    except BaseException as raised:
        error = raised
        raise
    finally:
        if journal.opened:
            interrupted = unfinished() or isinstance(error, KeyboardInterrupt)
            journal.opened.close(interrupted, failed=error is not None)


def containment_for(source: Input, options: Options) -> Containment:
    if callable(options.test) and (options.sandbox or options.memory_limit):
        raise UsageError(
            "`sandbox` and `memory_limit` cannot contain a Python function: give `test` a script"
        )
    writable = options.writable_paths
    for given, path in zip(options.writable, writable, strict=True):
        if path == path.parent:
            raise UsageError(f"--writable {given} leaves nothing to confine: use --unconfined")
        if path == source.real_path or (source.is_folder and path.is_relative_to(source.path)):
            raise UsageError(
                f"--writable {given} is in the input, which is never modified: choose another path"
            )
        if not path.parent.is_dir():
            raise UsageError(f"--writable {given} is in no folder that exists: check the path")
    return Containment(
        options.memory_limit, options.sandbox, tuple(map(str, writable)), options.unconfined
    )


def _cluster(options: Options, containment: Containment, observe: Observer) -> Site:
    if not options.scheduler:
        raise UsageError("--scheduler is empty: give an address such as tcp://HOST:8786")
    if not find_spec("distributed"):
        raise UsageError(
            '--scheduler needs Dask: run pip install ".[cluster]" in your clone of irreduce'
        )
    from irreduce.engine.cluster.client import ClusterSite
    from irreduce.engine.cluster.shipping import TravellingOracle

    return ClusterSite(options.scheduler, options.jobs, containment, TravellingOracle.of, observe)


class LazyJournal:
    """Opens at the first slow call, so that a run against the verifier pays nothing for it."""

    def __init__(self, source: Input, options: Options, slots: int, observe: Observer) -> None:
        self.opened: SavedJournal | None = None
        self._arguments = source, options, slots, observe

    @property
    def slots(self) -> int:
        return self._open().slots

    def recall(self, oracle: Oracle, call: Call) -> Outcome | None:
        return self._open().recall(oracle, call)

    def record(self, oracle: Oracle, call: Call, outcome: Outcome) -> None:
        self._open().record(oracle, call, outcome)

    def save_best(self, files: Files) -> bool:
        return not self.opened or self.opened.save_best(files)

    def claim(self, folder: Path) -> None:
        if self.opened:
            self.opened.claim(folder)

    def wrote(self, folder: Path) -> bool:
        return bool(self.opened and self.opened.wrote(folder))

    def _open(self) -> "SavedJournal":
        if not self.opened:
            from irreduce.engine.saved.journal import SavedJournal

            self.opened = SavedJournal(*self._arguments)
        return self.opened
