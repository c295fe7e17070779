"""Wires a crash script's command to the source beside it."""

from contextlib import suppress
from dataclasses import replace

from irreduce.core.errors import UsageError
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.options import Options
from irreduce.core.task import Execution, Task
from irreduce.languages.cxx import tasks
from irreduce.languages.cxx.crashes import compiler
from irreduce.languages.cxx.crashes.command import Cc1Command
from irreduce.languages.cxx.crashes.program import FLAGS, SourceWithFlags
from irreduce.oracles.command_task import command_task
from irreduce.source.crash_script import CrashScript

ADVICE = (
    "The script's command does not crash here. Use the very clang that wrote it; or, if the crash "
    "needs the real headers or files, give your own source with --run 'clang YOUR_FLAGS -c {}'."
)


def propose(source: Input, given: Input, context: Context) -> Proposals[None]:
    """`given` is the script. With a command of the user's own, its clang only preprocesses."""
    options, script = context.options, CrashScript.parse(given.data)
    assert script
    if options.gpu:
        raise UsageError(f"--gpu and {given.label} both say how to compile: drop --gpu")
    if options.has_command:
        probe = None
        with suppress(UsageError):
            clang = compiler.find(script, given.label)
            probe = Cc1Command.of(clang.word, script.arguments).preprocessing
        yield from tasks.propose(source, options, probe)
        return
    clang = compiler.find(script, given.label)
    command = Cc1Command.of(clang.word, script.arguments)
    task = _task(source, command, options).noting(clang.note)
    own = yield from task.first_run(options.timeout)
    if not (own.failure or options.hang) and (absent := command.naming_absent_paths()):
        command, names = command.without(absent), ", ".join(" ".join(flag) for flag in absent)
        note = f"Dropped the flags whose files are not here: {names}."
        task = _task(source, command, options).noting(clang.note, note)
        own = yield from task.first_run(options.timeout)
    yield from tasks.variants(task, own, replace(options, run=command.text), command.preprocessing)


def _task(source: Input, command: Cc1Command, options: Options) -> Task:
    # The target is part of the bug, also where it is this machine's. And the language follows from
    # the result's name only if that ends as the source's does.
    is_renamed = options.output and options.output.suffix != source.path.suffix
    kept = ("-triple", "-x") if is_renamed else ("-triple",)
    program = SourceWithFlags(source.with_text_of(source.name), source.name, command, kept)
    runs = Execution.RUNS if command.may_write else Execution.NEVER
    passes = (FLAGS, *tasks.passes(options))
    task = command_task(program, passes, source, replace(options, run=command.text), runs)
    # Another clang, or a missing file, may give a plain error, which is not the user's bug.
    return replace(
        task, eligible=lambda failure: failure.kind == "crash" or bool(task.wanted), advice=ADVICE
    )
