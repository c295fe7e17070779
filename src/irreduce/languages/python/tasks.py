"""The ways to run a Python program."""

import os
import re
from dataclasses import replace
from functools import partial

from irreduce.core import shell
from irreduce.core.errors import NotReproducedError, UsageError
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.options import Options
from irreduce.core.oracle import Outcome, Probing
from irreduce.core.task import Execution, Reference, Task
from irreduce.languages.python import guards, loading, pretend_gpu, setup
from irreduce.languages.python.failures import PythonReader
from irreduce.languages.python.guest.compile_only.hooks import MISFIT
from irreduce.languages.python.guest.server import ORIGINAL_LOADED
from irreduce.languages.python.interpreter import PYTHON, PythonCommand
from irreduce.languages.python.model.program import PythonProgram
from irreduce.languages.python.oracle import PythonOracle, tools_of, watched_seconds
from irreduce.languages.python.packages.kernels import replayed
from irreduce.languages.python.packages.loaded import loaded_by
from irreduce.languages.python.packages.taking import crediting
from irreduce.languages.python.passes import passes
from irreduce.languages.python.rendering import rendered
from irreduce.oracles.command_task import command_task
from irreduce.oracles.interpreted import compared
from irreduce.source.failed_cells import past_failed_cells
from irreduce.source.notebook import AS_SCRIPT
from irreduce.source.passes import ANONYMIZE
from irreduce.source.passes.prints import with_prints

LOADED_EARLY = "The program fails differently once its libraries are loaded early."
FORKED = "The program fails differently in a fork: each call starts a fresh Python."
NO_KERNEL_RAN = "No kernel was run, so only failures to compile can show."
RENDERED = (
    "The program builds or reads source as it runs. That text is copied into the result, "
    "and so into any report, to be reduced there."
)
OBSTACLES = (
    (r"(?:Syntax|Indentation|Tab)Error", "has a syntax error", "fix it, or check --python"),
    ("ModuleNotFoundError", "lacks a module", "install it, or name your Python with --python"),
    ("EOFError", "waits for input", "put the input in the program, or use --run 'CMD {} < FILE'"),
)


def propose(source: Input, context: Context) -> Proposals[None]:
    options = context.options
    command = _command(source, options)
    program = loading.read(source, command or _compared_command(options), context)
    if options.good and program.notebook and _starts_python(options):
        program.notebook.is_checked_whole = False
    folder = source.path if source.is_folder else source.path.parent
    read = PythonReader(options.wanted, str(folder), frozenset(program.identities()))
    extra = ANONYMIZE if options.anonymize else ()
    if options.good:
        task = command_task(program, with_prints([*passes(None), *extra]), source, options)
        is_script = program.notebook and not program.notebook.is_checked_whole
        task = replace(
            task, export=PythonProgram.exported, how_to_run=AS_SCRIPT if is_script else ""
        )
        choices = guards.choices(program.candidate, options.good[0])
        yield (yield from compared(task, read, choices, guards.UNCHECKED, options))
        return
    if not command:
        task = command_task(program, [*passes(None), *extra], source, options)
        yield replace(task, read=read if options.run else task.read, export=PythonProgram.exported)
        return
    oracle = setup.oracle_for(source, program, command, context)

    def checked_by(oracle: PythonOracle) -> Task:
        return Task(
            program=program,
            passes=(),
            oracle=oracle,
            execution=Execution.RUNS,
            read=read,
            wanted=options.wanted,
            export=partial(loading.export, oracle.target),
            advice=NO_KERNEL_RAN if oracle.target else "",
            how_to_run=AS_SCRIPT if program.notebook and not options.has_command else "",
        )

    task = checked_by(oracle)
    own = yield from task.first_run(options.timeout)
    if pretend_gpu.may_be_missed(oracle, own, options):
        pretending = replace(oracle, target=setup.DEFAULT_TARGET)
        there = yield from checked_by(pretending).first_run(options.timeout)
        if pretend_gpu.was_missed(own, there):
            context.note(setup.PRETENDING)
            oracle, task, own = pretending, checked_by(pretending), there
    if (notebook := program.notebook) and not (options.hang or options.has_command):

        def reload() -> Probing[PythonProgram]:
            yield from ()
            return loading.of_notebook(notebook, program.candidate.files)

        task, own = yield from past_failed_cells(task, own, notebook, reload, options.timeout)
    if not options.hang:
        _refuse_obstacles(source, task, own.outcome)
        if oracle.target:
            task = yield from pretend_gpu.vouched_for(task, oracle, own, source.label)
    yield from _stand_ins(task, own, source, context)


def _compared_command(options: Options) -> PythonCommand | None:
    """It says which file of a folder is run."""
    return PythonCommand.parse(options.command) if options.good else None


def _starts_python(options: Options) -> bool:
    """As `python {}` does, which cannot read a notebook."""
    commands = shell.parse(options.commands).commands
    pythons = (c.argv[1:] for c in commands if PYTHON.fullmatch(os.path.basename(c.program)))
    operands = ([word.value for word in words if word.value[:1] != "-"] for words in pythons)
    return any(words[:1] == ["{}"] for words in operands)


def _stand_ins(task: Task, own: Reference, source: Input, context: Context) -> Proposals[None]:
    """A warm server with the libraries loaded, one without them, and a fresh process each time."""
    options, oracle, program = context.options, task.oracle, task.program
    assert isinstance(oracle, PythonOracle) and isinstance(program, PythonProgram)
    limit, extra = watched_seconds(own.outcome.seconds), ANONYMIZE if options.anonymize else ()
    preloads, kernel, spelled_out = [oracle.preload], None, None
    if own.failure:
        loaded = {}
        if setup.may_load_more(oracle, program) and not options.hang:
            loaded = yield from loaded_by(program.candidate, oracle, limit)
        for name in options.keep_package:
            if not any(package.is_among([name]) for package in loaded.values()):
                context.note(f"--keep-package {name} names no package that the program loads.")
        program = crediting(
            program, (p for p in loaded.values() if p.name in program.third_parties)
        )
        task, preloads = replace(task, program=program), setup.preloads(oracle, program, loaded)
        watched = replace(task, oracle=replace(oracle, preload=tools_of(preloads[0])))
        kernel = yield from replayed(watched, own, loaded, options.keep_package, limit)
        spelled_out = yield from rendered(program, replace(oracle, preload=preloads[0]), limit)
    notes = {(): LOADED_EARLY, None: FORKED, preloads[0]: ""}
    for preload in preloads:
        tried = replace(oracle, preload=preload)
        trace_limit = options.timeout if options.hang else limit
        # With no server, nothing stops an import from finding the original of a file that has gone.
        table = passes(trace_limit if tried.warm else None, tried.warm or not tried.roots)
        stand_in = replace(task, oracle=tried, passes=[*table, *extra], reference=own)
        stand_in = stand_in.noting(notes.get(preload, ""))
        if kernel:
            yield kernel.instead_of(stand_in)
        if spelled_out:
            yield replace(stand_in, program=spelled_out).noting(RENDERED)
        outcome = yield stand_in
        if original := re.search(f"{ORIGINAL_LOADED} (.*)", outcome.output):
            raise UsageError(
                f"the program imports {original[1]} itself, not the copy that is being reduced: "
                f"remove what puts the absolute path of {source.label} on sys.path"
            )


def _command(source: Input, options: Options) -> PythonCommand | None:
    """None where the user's check has to be run as it is."""
    if not options.has_command:
        return PythonCommand(options.python or "")
    command = PythonCommand.parse(options.run or "")
    if command and (command.names_candidate or source.is_folder) and not options.good:
        return replace(command, python=options.python or command.python)
    for flag, is_given in (
        ("--gpu", options.gpu),
        ("--python", options.python),
        ("--emit-ir", options.emit_ir),
    ):
        if is_given:
            instead = "" if options.good else ", or use a plain --run 'python ARGUMENTS {}'"
            raise UsageError(f"{flag} has no effect on a test or a shell command: drop it{instead}")
    return None


def _refuse_obstacles(source: Input, task: Task, outcome: Outcome) -> None:
    """What stops a program short is not the failure to keep, unless --oracle says so."""
    if misfit := re.search(f"(?m)^{MISFIT}.*", outcome.output):
        raise UsageError(misfit[0])
    failures = task.read(outcome, task.program)
    if not failures or (task.wanted and task.matching(failures)):
        return
    for kind, what, advice in OBSTACLES:
        if re.match(kind, failures[0].message):
            at = "".join(f" at {p.file}:{p.line}" for p in failures[0].hints.places[:1])
            if at and isinstance(task.program, PythonProgram) and (book := task.program.notebook):
                at = f" in cell {book.cell_at(failures[0].hints.places[0].line)}"
                advice += ". To get past that cell, name your failure with --oracle"
            raise NotReproducedError(f"{source.label} {what}{at} ({failures[0].message}): {advice}")
