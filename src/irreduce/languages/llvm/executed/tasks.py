"""The task for a module that is run: its passes, the command that traces it, and its guards."""

import shlex
import shutil
from collections.abc import Iterator
from dataclasses import fields, replace
from pathlib import Path

from irreduce.core.options import Options
from irreduce.core.oracle import Outcome, Probing
from irreduce.core.task import Execution, Task
from irreduce.languages.llvm.executed import guards
from irreduce.languages.llvm.executed.passes import ANONYMIZE, PASSES
from irreduce.languages.llvm.executed.program import ExecutedModule
from irreduce.languages.llvm.executed.trace import Tracer
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.oracles import installs, readers
from irreduce.languages.llvm.oracles.installs import Llvm
from irreduce.oracles.execution import CANDIDATE
from irreduce.oracles.guards import guarded
from irreduce.oracles.scripts import sources
from irreduce.oracles.tools import name_of

# A traced run makes a call for each value.
TRACE_SLOWDOWN, TRACE_SLACK_SECONDS = 20, 5
NO_PROBES = "There are none under --hang, or where the test is a Python function."


def executed(
    task: Task, module: Module, entry_points: frozenset[str], own: Outcome, options: Options
) -> Probing[Task]:
    """`own` is the input's run."""
    llvms, arguments = _llvms(options), _arguments(options)
    # A function of the user's takes no probes, and a run that hangs leaves no trace.
    takes_probes = not (callable(options.test) or options.hang)
    runner = next(_runners(module, options, llvms, arguments), None) if takes_probes else None
    limit = TRACE_SLOWDOWN * own.seconds + TRACE_SLACK_SECONDS
    program = ExecutedModule(
        **{field.name: getattr(module, field.name) for field in fields(Module)},
        called_from_outside=entry_points,
        tracer=Tracer(runner, limit) if runner else None,
    )
    passes = [*PASSES, ANONYMIZE] if options.anonymize else PASSES
    task = replace(task, program=program, passes=passes, execution=Execution.OUTPUT_MATTERS)
    if not takes_probes:
        return replace(task, unguarded=NO_PROBES)
    if not task.as_reference(own).failure:
        return task
    return (yield from guarded(task, own, guards.choices(module, llvms, runner, arguments)))


def _arguments(options: Options) -> str:
    """Those that the user's command gives the program, and its input, where they are literal."""
    found = sources(next(iter(options.good), options.command), Path.cwd())
    scripts = {source.path.name for source in found if source.path}
    for command in (command for source in found for command in source.script.commands):
        program = command.program
        if name_of(program) == "lli":
            values = [word.value for word in command.argv]
            at = next(
                (i for i, value in enumerate(values) if i and not value.startswith("-")), None
            )
            if at is not None and (CANDIDATE.match(values[at]) or "." in values[at]):
                return " ".join(command.spelled_out(at + 1))
        elif "/" in program and not (shutil.which(program) or Path(program).name in scripts):
            return " ".join(command.spelled_out())  # A program that the command has just built.
    return ""


def _llvms(options: Options) -> list[Llvm]:
    """The user's own, and then those that are newer, which mostly read its IR."""
    own = [*dict.fromkeys(readers.of_command(options))]
    oldest = min((llvm.version for llvm in own), default=0)
    newer = sorted(
        (llvm for llvm in installs.installed() if llvm.version > oldest),
        key=lambda llvm: llvm.version,
    )
    return [*own, *(newer if own else reversed(newer))]


def _runners(module: Module, options: Options, llvms: list[Llvm], arguments: str) -> Iterator[str]:
    """Commands that run the module without the fault. A script's own is not known."""
    yield from options.good[:1]
    for llvm in llvms:
        if shutil.which(lli := llvm.tool("lli")):
            yield f"{shlex.quote(lli)} -O0 {{}} {arguments}"
        if clang := guards.clang_of(llvm):
            yield f'{guards.build(clang, module)} && "$PROBE.out" {arguments}'
