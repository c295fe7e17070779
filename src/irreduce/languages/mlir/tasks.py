"""Wires a module, or the IR in a log, to the user's command."""

import re
import shlex
import shutil
from dataclasses import replace
from typing import Any

from irreduce.core.candidate import Candidate
from irreduce.core.errors import NotReproducedError, UsageError
from irreduce.core.failure import MEMORY_SIGNALS, Failure
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Probe, Probing
from irreduce.core.program import Pass, Program
from irreduce.core.task import Reference, Task
from irreduce.languages.mlir import probes
from irreduce.languages.mlir.failures import Diagnostics
from irreduce.languages.mlir.model.module import ENCODING
from irreduce.languages.mlir.passes import passes_with
from irreduce.languages.mlir.pipelines import (
    PIPELINE_FLAG,
    Passes,
    PipedModule,
    embedded,
    with_pipeline_passes,
)
from irreduce.languages.mlir.tool import Opt, on_one_thread, opts, usual_tool
from irreduce.oracles import execution
from irreduce.oracles.command_task import NO_GUARDS, command_task
from irreduce.source import pipeline as pipelines
from irreduce.source import words
from irreduce.source.passes import text as text_passes

# No parser gets past this.
NONSENSE = b"\n= =\n"
DUMPED_PIPELINE = re.compile(r"(?ms)^Pass Manager with \d+ passes:\s*(.*?\)$)(?!\n[ )])")


class AnonymousModule(words.RenamableText, PipedModule):
    """For `--anonymize`."""


def read_module(name: str, data: bytes, options: Options) -> PipedModule:
    return (AnonymousModule if options.anonymize else PipedModule)({name: data}, name)


def propose_file(module: PipedModule, source: Input, context: Context) -> Proposals[None]:
    options = context.options
    if options.has_command:
        yield from propose(module, source, context)
        return
    run = usual_command(module)
    if not shutil.which(run.split()[0]):
        raise UsageError(f"say how {source.label} fails, as in --run {shlex.quote(run)}")
    context = replace(context, options=replace(options, run=run))
    task = basic_task(module, source, context.options)
    own = yield from task.first_run(options.timeout)
    if own.failure and not options.oracle and (yield from _stops_early(task, own, options)):
        raise NotReproducedError(
            f"{run.split()[0]} cannot read {source.label} ({own.failure.message}), perhaps as it "
            "is for another tool or version: give yours with --run 'YOUR_TOOL YOUR_PASSES {}'"
        )
    yield from propose(module, source, context)


def usual_command(module: PipedModule, flag: str = "") -> str:
    """`flag` is that of the pass that a dump was printed before. It ran on the dump's root."""
    passes = " --run-reproducer" if embedded(module) else ""
    if flag and not passes:
        roots = [op.name for op in module.outline.top.operations[-1:] if not op.is_module]
        pipeline = f"{roots[0]}({flag})" if roots else flag
        passes = f" --pass-pipeline={shlex.quote(f'builtin.module({pipeline})')}"
    return f"{usual_tool(module.outline.code)}{passes} -o /dev/null {{}}"


def basic_task(module: PipedModule, source: Input, options: Options) -> Task:
    task = command_task(module, (), source, options, execution.declared(options, module.data))
    advice = "Name the passes that fail on it, as in --run 'mlir-opt --canonicalize {}'."
    if embedded(module) and "run-reproducer" not in options.command:
        advice = "It is a crash reproducer, whose pipeline runs only under --run-reproducer."
    elif Passes.find(options.command) or not any(opts(options)) or options.test:
        advice = ""
    return replace(task, read=Diagnostics(task.read), advice=advice, unguarded=NO_GUARDS)


def propose(module: PipedModule, source: Input, context: Context, **fields: Any) -> Proposals[None]:
    """`fields` are those of a task that a log has."""
    options = context.options
    task = replace(basic_task(module, source, options), **fields)
    own = yield from task.first_run(options.timeout)
    if serial := _without_threads(module, own, options):
        other = replace(basic_task(module, source, serial), **fields)
        alone = yield from other.first_run(options.timeout)
        if own.failure and alone.failure and _ending(alone.failure) == _ending(own.failure):
            task, own, options = other, alone, serial
    opt = next(opts(options), None)
    # Under a real parser, to remove tokens would only add errors after the one that is kept.
    may_be_text = not (opt and module.outline.is_balanced)
    if opt and (yield Probe(task.oracle, probes.printing(opt, module.candidate))).status != 0:
        opt = None
    passes: list[Pass[Any]] = [*passes_with(opt)]
    if opt:
        task = _staying_valid(task, own, opt, context)
    elif may_be_text and own.failure and (yield from _stops_early(task, own, options)):
        passes += (replace(row, name=f"text-{row.name}") for row in text_passes.PASSES)
    task = replace(task, passes=[*passes, *(words.PASSES if options.anonymize else ())])
    if (found := embedded(module)) and not Passes.find(options.command):
        rows = with_pipeline_passes(task.passes, opt if options.reduce_passes else None)
        yield replace(task, program=module.piped(found[1], None), passes=rows)
    elif options.reduce_passes:
        yield from _with_pipeline(task, module, own, opt, options)
    else:
        yield task


def _without_threads(module: PipedModule, own: Reference, options: Options) -> Options | None:
    """If two functions crash at once, the process may end before either stack is printed. Any
    other crash would then pass for this one."""
    is_crash = own.failure and own.failure.kind == "crash"
    if not (options.run and is_crash and len(module.outline.functions) > 1):
        return None
    run = on_one_thread(options.run)
    return replace(options, run=run) if run != options.run else None


def _ending(failure: Failure) -> str:
    """The fatal error or the signal, which is printed even if the stack is cut short."""
    ending = failure.signature[0]
    return "memory fault" if ending in MEMORY_SIGNALS else ending


def _staying_valid(task: Task, own: Reference, opt: Opt, context: Context) -> Task:
    assert isinstance(task.read, Diagnostics)
    original = task.program.candidate.files

    def is_valid(program: Program) -> bool:
        candidate = program.candidate
        if candidate.files == original:
            return True
        return context.ask(task.oracle, probes.printing(opt, candidate)).status == 0

    kept = frozenset(() if context.options.loose else (f.signature for f in own.failures))
    return replace(task, read=replace(task.read, is_valid=is_valid, kept=kept))


def _stops_early(task: Task, own: Reference, options: Options) -> Probing[bool]:
    """Whether the check fails alike on what does not parse. Then any edit of the text may do."""
    name = task.program.candidate.entry
    broken = Candidate({name: task.program.candidate.files[name] + NONSENSE}, name)
    outcome = yield Probe(task.oracle, Call(broken, options.timeout))
    return any(map(own.failures[0].is_like, task.read(outcome, task.program)))


def _with_pipeline(
    task: Task, module: PipedModule, own: Reference, opt: Opt | None, options: Options
) -> Proposals[None]:
    """First with named pipelines spelled out, as one such flag may be a hundred passes."""
    if not (found := Passes.find(options.command)):
        raise UsageError(
            "--reduce-passes found no --pass-pipeline or pass flags: give them in --run"
        )
    passes, given = found
    rows = with_pipeline_passes(task.passes, opt)

    def printed_by(probe: str) -> Probing[str]:
        call = Call(module.candidate.emptied(), pipelines.PROBE_SECONDS, probe=probe)
        return (yield Probe(task.oracle, call)).data.decode(ENCODING)

    if passes.word:
        text = PIPELINE_FLAG.sub(
            "", (yield from printed_by(f'printf %s {passes.word} >"$PROBE"')), 1
        )
        if not (given := pipelines.parse(text) or ()):
            raise UsageError(f"cannot read the pipeline {text[:80]!r}: check its brackets")
    dumping = [*passes.opt.words, passes.flags(given), '--dump-pass-pipeline {} 2>"$PROBE"']
    dumped = DUMPED_PIPELINE.search((yield from printed_by(" ".join(dumping))))
    spelled_out = dumped and pipelines.parse(dumped[1])
    if (
        own.failure
        and spelled_out
        and len(pipelines.leaves(spelled_out)) > len(pipelines.leaves(given))
    ):
        program = module.piped(spelled_out, passes._replace(word="pipeline"))
        yield replace(task, program=program, passes=rows, reference=own)
    yield replace(task, program=module.piped(given, passes), passes=rows)
