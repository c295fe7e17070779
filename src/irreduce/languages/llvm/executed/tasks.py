"""Finds out whether the failure needs the module to run, and if so makes the task for that."""

import shlex
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import fields, replace

from irreduce.core.candidate import Candidate
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Outcome, Probe, Probing
from irreduce.core.task import Execution, Task
from irreduce.languages.llvm.executed import guards, instrumenting
from irreduce.languages.llvm.executed.passes import ANONYMIZE, PASSES
from irreduce.languages.llvm.executed.program import ExecutedModule
from irreduce.languages.llvm.executed.trace import Tracer
from irreduce.languages.llvm.model.body import Block
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.oracles import installs, readers
from irreduce.languages.llvm.oracles.installs import Llvm
from irreduce.oracles.guards import guarded

LOCAL = frozenset({"internal", "private", "linkonce", "linkonce_odr", "available_externally"})
# A traced run makes a call for each value.
TRACE_SLOWDOWN, TRACE_SLACK_SECONDS = 20, 5


def if_executed(task: Task, options: Options) -> Probing[Task]:
    """The task as it is, unless its failure goes away once the program stops at its first line."""
    module = task.program
    assert isinstance(module, Module)
    if not (entry_points := _entry_points(module, task.execution)):
        return task
    own = yield from task.first_run(options.timeout)
    if not (own.failure or options.good):
        return task
    if own.failure and not options.good and "@main" in entry_points:
        stopped = yield Probe(task.oracle, Call(_stopped(module), _limit(own.outcome, options)))
        shown = task.read(stopped, module)
        if any(failure.kind == "parse" or own.failure.is_same_bug(failure) for failure in shown):
            return task
    llvms = _llvms(options)
    runner = next(_runners(module, options, llvms), None) if not callable(options.test) else None
    program = ExecutedModule(
        **{field.name: getattr(module, field.name) for field in fields(Module)},
        called_from_outside=entry_points,
        tracer=Tracer(runner, _limit(own.outcome, options)) if runner else None,
    )
    passes = [*PASSES, *[ANONYMIZE] * options.anonymize]
    task = replace(task, program=program, passes=passes, execution=Execution.OUTPUT_MATTERS)
    if callable(options.test) or not own.failure:
        return task
    return (yield from guarded(task, own.outcome, guards.choices(module, llvms, runner)))


def _limit(own: Outcome, options: Options) -> float:
    return max(options.timeout or 0, TRACE_SLOWDOWN * own.seconds + TRACE_SLACK_SECONDS)


def _entry_points(module: Module, execution: Execution) -> frozenset[str]:
    """Without a `main` of its own, a module is run by a harness, which may call what it exports."""
    if any(function.key == "@main" for function in module.functions):
        return frozenset({"@main"})
    headers = (f.header for f in module.functions if execution is Execution.OUTPUT_MATTERS)
    return frozenset(h.name for h in headers if h and LOCAL.isdisjoint(h.before.split()))


def _stopped(module: Module) -> Candidate:
    """All its code is still compiled: nothing tells LLVM that this call does not return."""

    def stop(key: str, block: Block, i: Instruction) -> Iterable[str]:
        body = module.entities[key].body
        is_first = body and i is body.blocks[0].instructions[0]
        return ['call void @"\\01_exit"(i32 0)'] if is_first else []

    return instrumenting.instrumented(
        module, 'declare void @"\\01_exit"(i32)\n', stop, only="@main"
    )


def _llvms(options: Options) -> list[Llvm]:
    """The user's own, and then those that are newer, which mostly read its IR."""
    own = [*dict.fromkeys(readers.of_command(options))]
    oldest = min((llvm.version for llvm in own), default=0)
    newer = sorted(
        (llvm for llvm in installs.installed() if llvm.version > oldest),
        key=lambda llvm: llvm.version,
    )
    return [*own, *(newer if own else reversed(newer))]


def _runners(module: Module, options: Options, llvms: list[Llvm]) -> Iterator[str]:
    """Commands that run the module without the fault. A script's own is not known."""
    yield from options.good[:1]
    for llvm in llvms:
        if shutil.which(lli := llvm.tool("lli")):
            yield f"{shlex.quote(lli)} -O0 {{}}"
        if clang := guards.clang_of(llvm):
            yield f'{guards.build(clang, module)} && "$PROBE.out"'
