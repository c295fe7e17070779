"""A .mir file under the user's command: by its structure if that can be, or else as text."""

import shlex
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from irreduce.core.errors import UsageError
from irreduce.core.failure import Failure, Hints
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Probe, Probing
from irreduce.core.program import Edit, Pass, Program
from irreduce.core.task import FEW_RUNS, Task
from irreduce.languages.mir import llc
from irreduce.languages.mir.failures import MirReader, may_be_of_liveness
from irreduce.languages.mir.model.fields import UnreadableError
from irreduce.languages.mir.model.program import MirFile
from irreduce.languages.mir.passes import ANONYMIZE, PASSES, UNDEF
from irreduce.oracles import execution
from irreduce.oracles.command_task import NO_GUARDS, command_task
from irreduce.source import words
from irreduce.source.passes import text
from irreduce.source.spans import Sources

EXAMPLE = "llc -run-pass=PASS -verify-machineinstrs -o /dev/null {}"


def propose(source: Input, context: Context) -> Proposals[None]:
    options = context.options
    if not options.has_command:
        own = llc.suggested(source.text.decode(errors="replace"))
        raise UsageError(
            f"{source.label} is MIR, which fails only under a command: add --run "
            + shlex.quote(own or EXAMPLE)
            + (" (from its RUN line)" if own else "")
        )
    # llc knows MIR by its extension, which standard input lacks.
    name = source.name if source.path.suffix else f"{source.name}.mir"
    data = source.with_text_of(source.name)[source.name]
    as_text = (words.RenamableText if options.anonymize else Sources)({name: data}, name)
    try:
        program = MirFile.read(name, source.text)
    except UnreadableError:
        yield _task(as_text, source, options).noting(
            _as_text(source, "is not MIR as llc prints it")
        )
        return
    program = replace(program, source=data, needs_triple=not llc.names_a_target(options))
    task = _task(program, source, options)
    if options.hang:
        yield task
        return
    failure = (yield from task.first_run(options.timeout)).failure
    if failure and not (yield from _survives_reprinting(task, program, failure, options)):
        yield _task(as_text, source, options).noting(
            _as_text(source, "fails only as it is written")
        )
        return
    if failure and may_be_of_liveness(failure):
        # A pass that loses an `undef` of ours would fail in the same words.
        task = replace(task, passes=[row for row in task.passes if row.name != UNDEF.name])
    yield (yield from _screened(task, source, context))


def _as_text(source: Input, why: str) -> str:
    return f"{source.label} {why}, so it is reduced as text."


def _task(program: Program, source: Input, options: Options) -> Task:
    """It has the passes of both kinds, since a saved run may have reached either."""
    own = (*PASSES, *(ANONYMIZE if options.anonymize else ()))
    plain = (*text.PASSES, *(words.PASSES if options.anonymize else ()))
    passes = [*(_only(MirFile, row) for row in own), *(_only(Sources, row) for row in plain)]
    task = command_task(program, passes, source, options, execution.declared(options, source.data))
    suffix = None if source.path.suffix else ".mir"
    return replace(task, read=MirReader(task.read), suffix=suffix, unguarded=NO_GUARDS)


def _only(kind: type[Program], row: Pass[Any]) -> Pass[Any]:
    def edits(program: Program, hints: Hints) -> Iterable[Edit]:
        return row.edits(program, hints) if isinstance(program, kind) else ()

    return replace(row, name=f"text-{row.name}" if kind is Sources else row.name, edits=edits)


def _survives_reprinting(
    task: Task, program: MirFile, failure: Failure, options: Options
) -> Probing[bool]:
    """After any edit, the comments are gone and the layout is ours."""
    reprinted = replace(task, program=replace(program, source=None))
    runs = yield from reprinted.original_runs(options, FEW_RUNS)
    return any(map(failure.is_like, reprinted.as_reference(runs[-1]).failures))


def _screened(task: Task, source: Input, context: Context) -> Probing[Task]:
    """A script may take any failure of the verifier for its own, so valid MIR is kept valid."""
    options = context.options
    for command in () if llc.is_alone(options) else llc.verifying(options):
        verifier = Options(run=command)
        oracle = command_task(task.program, (), source, verifier, task.execution).oracle
        if (yield Probe(oracle, Call(task.program.candidate, options.timeout))).status == 0:
            break
    else:
        return task

    def is_valid(program: Program) -> bool:
        return context.ask(oracle, Call(program.candidate, options.timeout)).status == 0

    return replace(task, screen=is_valid)
