"""Makes a task keep its program well defined."""

import shutil
from dataclasses import replace

from irreduce.core.input import Input
from irreduce.core.options import Options
from irreduce.core.oracle import Probing
from irreduce.core.task import Reference, Task
from irreduce.languages.cxx.executed import build, guards, signatures
from irreduce.languages.cxx.executed.passes import passes
from irreduce.languages.cxx.program import CxxProgram
from irreduce.oracles.comparing import ComparingOracle
from irreduce.oracles.guards import SLACK_SECONDS, SLOWDOWN, GuardedOracle, guarded
from irreduce.source.passes import ANONYMIZE

DEVICE = "Nothing checks the device code: run compute-sanitizer on the result."
NO_BUILD = (
    "No compiler here could build and run it with sanitizers. Install clang and libclang-rt-dev; "
    "and give the compile command itself in --good, so that its flags can be read."
)


def well_defined(task: Task, own: Reference, source: Input, options: Options) -> Probing[Task]:
    assert isinstance(task.program, CxxProgram)
    built = build.of_the_check(source, options)
    seconds = max(options.timeout or 0, 2 * (SLOWDOWN * own.outcome.seconds + SLACK_SECONDS))
    can_trace = shutil.which("gcov") and not built.is_cuda
    table = [*passes(built if can_trace else None, seconds), *ANONYMIZE * options.anonymize]
    task = replace(task, passes=table, screen=signatures.screen(task.program))
    if isinstance(task.oracle, ComparingOracle):
        # It would cost a build, and where the good output is steady, only what the guards find
        # could make the bad one vary.
        task = replace(task, oracle=replace(task.oracle, repeats_bad=False))
    bare, choices = task, guards.choices(built)
    task = yield from guarded(bare, own.outcome, choices)
    if not (built.is_cuda or _sees_unwritten_reads(task)):
        task = yield from guarded(bare, own.outcome, guards.without_false_alarms(built, choices))
    return replace(task, unguarded=(DEVICE if built.is_cuda else "") if task.guards else NO_BUILD)


def _sees_unwritten_reads(task: Task) -> bool:
    """An alarm on the input, even a false one, would hide each that an edit adds."""
    known = task.oracle.known if isinstance(task.oracle, GuardedOracle) else ()
    has_it, is_alarmed = (
        any("MemorySan" in text for text in said) for said in (task.guards, known)
    )
    return has_it and not is_alarmed
