"""Tells a command that runs Enzyme, and one that could not load it."""

import re
from pathlib import Path

from irreduce.core.errors import UsageError
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Probe, Probing
from irreduce.core.task import Task
from irreduce.oracles.scripts import sources
from irreduce.report.refusals import SHOWN_COLUMNS
from irreduce.report.wording import clipped

# As a pass or by its library's name; a folder that is named after it says nothing.
RUNS_ENZYME = re.compile(
    r"""(?:passes|\s-p)[= ]["']?(?:[^\s"']*[,(])?enzyme\b|\s--?enzyme(?![-\w/.])"""
    r"|Enzyme[-\d]*\.(?:so|dylib|dll)\b|plugin[= ]\S*\$\{?ENZYME\b"
)
NOT_LOADED = re.compile(
    r".*(?:Failed to load passes from|Could not load library|Plugin entry point not found"
    r"|unknown pass name 'enzyme'|Unknown command line argument|[Uu]nable to load plugin).*"
)


def runs_enzyme(options: Options) -> bool:
    found = sources(options.command, Path.cwd(), everywhere=True) if options.command else []
    return any(RUNS_ENZYME.search(source.text) for source in found)


def check_loads(task: Task, timeout: float | None) -> Probing[None]:
    """An opt of another LLVM than the plugin's may load it, and then crash whatever it is given."""
    empty = task.program.candidate.emptied()
    outcome = yield Probe(task.oracle, Call(empty, timeout))
    crashes = (f.message for f in task.read(outcome, task.program) if f.kind == "crash")
    said = next(iter(NOT_LOADED.findall(outcome.output)), None) or next(crashes, None)
    if said:
        raise UsageError(
            f"the command does not get to run Enzyme ({clipped(said.strip(), SHOWN_COLUMNS)}): "
            "check the plugin's path, that ldd finds its libraries, and that it is for this opt"
        )
