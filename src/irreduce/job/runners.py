"""Sets up where calls run and where their outcomes are kept."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager

from irreduce.core.events import Observer
from irreduce.core.options import Options
from irreduce.core.oracle import Containment
from irreduce.core.task import Input
from irreduce.engine.runner import Runner
from irreduce.engine.workers import LocalSite, usable_cores
from irreduce.oracles.sandbox import bubblewrap


@contextmanager
def open_runner(
    source: Input, options: Options, observe: Observer, unfinished: Callable[[], bool]
) -> Iterator[Runner]:
    """`unfinished()` tells, at the end, whether a reduction stopped early without an error."""
    if options.sandbox:
        bubblewrap()
    containment = Containment(options.memory_limit, options.sandbox)
    with closing(Runner(LocalSite(options.jobs or usable_cores(), containment))) as runner:
        yield runner
