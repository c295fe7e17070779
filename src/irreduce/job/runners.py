"""Sets up where calls run and where their outcomes are kept."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from importlib.util import find_spec
from typing import TYPE_CHECKING

from irreduce.core.errors import UsageError
from irreduce.core.events import Observer
from irreduce.core.input import Input
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Containment, Outcome
from irreduce.engine.runner import Runner
from irreduce.engine.workers import LocalSite, Site, usable_cores
from irreduce.job.input_guard import InputGuard
from irreduce.job.writes import announce

if TYPE_CHECKING:
    from irreduce.engine.saved.journal import Journal


class _Watch(InputGuard):
    """Also says, after the first call, what becomes of its writes."""

    def __init__(self, source: Input, options: Options, observe: Observer) -> None:
        super().__init__(source, observe)
        self._options, self._is_first = options, True

    def check(self, calls: Sequence[Call], outcomes: Sequence[Outcome]) -> None:
        if self._is_first and outcomes and outcomes[0].writes:
            announce(outcomes[0].writes, self._source, self._options, self._observe)
        self._is_first = False
        super().check(calls, outcomes)


@contextmanager
def open_runner(
    source: Input, options: Options, observe: Observer, unfinished: Callable[[], bool]
) -> Iterator[Runner]:
    """`unfinished()` tells, at the end, whether a reduction stopped early without an error."""
    containment = containment_for(source, options)
    local = LocalSite(options.jobs or usable_cores(), containment)
    remote = None if options.scheduler is None else _cluster(options, containment, observe)
    error: BaseException | None = None

    def open_journal(slots: int) -> "Journal":
        from irreduce.engine.saved.journal import Journal

        return Journal(source, options, slots, observe)

    # A run without retries only looks at one input of many, and has nothing worth saving.
    journal = open_journal if options.retries_input else None
    runner = Runner(
        local, remote, journal, _Watch(source, options, observe), bool(options.jobs or remote)
    )
    try:
        with closing(runner):
            yield runner
    except BaseException as raised:
        error = raised
        raise
    finally:
        if runner.journal:
            interrupted = unfinished() or isinstance(error, KeyboardInterrupt)
            runner.journal.close(interrupted, failed=error is not None)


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
    from irreduce.engine.cluster.shipping import ShippedOracle

    return ClusterSite(options.scheduler, options.jobs, containment, ShippedOracle.of, observe)
