"""Finds out whether a failure needs the module to run."""

from collections.abc import Iterable

from irreduce.core.candidate import Candidate
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Outcome, Probe, Probing
from irreduce.core.task import FEW_RUNS, Execution, Task
from irreduce.languages.llvm.model.body import Block
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.module import Module

LOCAL = frozenset({"internal", "private", "linkonce", "linkonce_odr", "available_externally"})
SLOWDOWN, SLACK_SECONDS = 8, 5


def if_executed(task: Task, options: Options) -> Probing[Task]:
    """The task as it is, unless its failure goes away once the program stops at its first line."""
    module = task.program
    assert isinstance(module, Module)
    if not (entry_points := _entry_points(module, task.execution)):
        return task
    own = (yield from task.original_runs(options, 1 if options.hang or options.good else FEW_RUNS))[
        -1
    ]
    if not (options.good or (yield from _needs_a_run(task, module, own, options))):
        return task
    from irreduce.languages.llvm.executed.tasks import executed

    return (yield from executed(task, module, entry_points, own, options))


def _needs_a_run(task: Task, module: Module, own: Outcome, options: Options) -> Probing[bool]:
    failure = task.as_reference(own).failure
    if not (own.status is None if options.hang else failure):
        return False
    if "@main" not in module.entities:
        return True
    limit = options.timeout or SLOWDOWN * own.seconds + SLACK_SECONDS
    stopped = yield Probe(task.oracle, Call(_stopped(module), limit))
    if options.hang or not failure:
        return stopped.status is not None
    shown = task.read(stopped, module)
    return not any(other.kind == "parse" or failure.is_same_bug(other) for other in shown)


def _entry_points(module: Module, execution: Execution) -> frozenset[str]:
    """Without a `main` of its own, a module is run by a harness, which may call what it exports."""
    if any(function.key == "@main" for function in module.functions):
        return frozenset({"@main"})
    headers = (f.header for f in module.functions if execution is Execution.OUTPUT_MATTERS)
    return frozenset(h.name for h in headers if h and LOCAL.isdisjoint(h.before.split()))


def _stopped(module: Module) -> Candidate:
    """All its code is still compiled: nothing tells LLVM that this call does not return."""
    from irreduce.languages.llvm.executed import instrumenting

    def stop(key: str, block: Block, i: Instruction) -> Iterable[str]:
        body = module.entities[key].body
        is_first = body and i.id == body.blocks[0].instructions[0].id
        return ['call void @"\\01_exit"(i32 0)'] if is_first else []

    return instrumenting.instrumented(
        module, 'declare void @"\\01_exit"(i32)\n', stop, only="@main"
    )
