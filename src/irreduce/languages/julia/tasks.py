"""The ways to run a Julia program."""

import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

from irreduce.core.errors import NotReproducedError, UsageError
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.options import Options
from irreduce.core.oracle import Probing
from irreduce.core.task import Execution, Reference, Task
from irreduce.languages.julia import guards
from irreduce.languages.julia.failures import JuliaReader
from irreduce.languages.julia.loader import Loader, as_scripts
from irreduce.languages.julia.model import loading
from irreduce.languages.julia.model.program import JuliaProgram
from irreduce.languages.julia.oracles.command import JuliaCommand, nearest_project
from irreduce.languages.julia.oracles.oracle import JuliaOracle
from irreduce.languages.julia.oracles.parser import JuliaParser
from irreduce.languages.julia.passes import PASSES
from irreduce.languages.julia.project import gather
from irreduce.languages.julia.stand_ins import stand_ins
from irreduce.languages.text.language import Text
from irreduce.oracles.command_task import command_task
from irreduce.oracles.interpreted import compared
from irreduce.oracles.workspace import Workspace
from irreduce.source import pluto, words
from irreduce.source.failed_cells import past_failed_cells
from irreduce.source.notebook import AS_SCRIPT
from irreduce.source.passes import ANONYMIZE, text
from irreduce.source.passes.prints import with_prints
from irreduce.source.syntax import ERROR

NOT_INSTALLED = re.compile(r"Package (\w+) (?:not found|\[.*is required but does not seem to be)")


def propose(source: Input, context: Context) -> Proposals[None]:
    options = context.options
    plain = _plain_command(source, options)
    command = plain or _with_project(JuliaCommand(options.julia or "julia"), source, options)
    if not shutil.which(command.julia):
        if plain or options.julia:
            raise UsageError(
                f"{command.julia} was not found: install Julia 1.10 or later, "
                "or name it with --julia PATH"
            )
        context.note("There is no julia to parse with (see --julia), so this goes by lines.")
        yield from Text().prepare(source, context)
        return
    named = command.script if plain and command.script != "{}" else options.entry
    files, entry, notebook = as_scripts(source, source.entry(named))
    if notebook:
        notebook.is_checked_whole = not plain
    is_pluto = not (notebook or command.project or options.run)
    embedded = (*pluto.environment(files.get(entry, b"")).items(),) if is_pluto else ()
    project = gather(source, files, command, embedded, context)
    slot = source.path if source.is_folder else source.path.parent
    loader = Loader(slot, project, entry, JuliaParser(command.launcher), notebook)
    program, read = (yield from loader.program()), JuliaReader(options.wanted, slot)
    passes = (*PASSES, *(ANONYMIZE if options.anonymize else ()))
    if _has_a_wanted_syntax_error(source, program, options) and not options.good:
        passes = (*text.PASSES, *(words.PASSES if options.anonymize else ()))
    if options.good:
        task = command_task(program, with_prints(passes), source, options)
        how_to_run = AS_SCRIPT if notebook and plain else ""
        task = replace(task, export=JuliaProgram.exported, how_to_run=how_to_run)
        choices = guards.choices(program.candidate, options.good[0])
        yield (yield from compared(task, read, choices, guards.UNCHECKED, options))
        return
    if not plain:
        task = command_task(program, passes, source, options)
        yield replace(task, read=read if options.run else task.read, export=JuliaProgram.exported)
        return
    hidden = {name for name, package in project.catalog.items() if not package.is_direct}
    oracle = JuliaOracle(
        command,
        Workspace.around(source, options, command.shell(), program.candidate.files),
        project.packages,
        embedded,
        is_notebook=notebook is not None,
        is_warm=not options.hang,  # A server would have to be killed for each candidate that hangs.
        catalog=project.catalog,
        exposes=frozenset(hidden - loading.imported(program, entry)),
    )
    task = Task(
        program=program,
        passes=passes,
        oracle=oracle,
        execution=Execution.RUNS,
        read=read,
        wanted=options.wanted,
        export=JuliaProgram.exported,
    )
    if context.is_saved_result:
        yield task
    own = yield from task.first_run(options.timeout)
    if notebook and not options.hang:
        task, own = yield from past_failed_cells(
            task, own, notebook, loader.program, options.timeout
        )
    if not own.failure and "UndefVarError" in own.outcome.output:
        task, own = yield from _in_notebook_order(task, own, loader, options)
    if not options.hang:
        _refuse_a_missing_package(source, task, oracle, own)
    if own.failure and not options.hang:
        yield from stand_ins(source, task, own, loader, options)
    else:
        yield task


def _in_notebook_order(
    task: Task, own: Reference, loader: Loader, options: Options
) -> Probing[tuple[Task, Reference]]:
    """Code that was pasted from a notebook may use a name above its definition."""
    loader.is_paste = True
    tried = replace(task, program=(yield from loader.program()))
    ran = yield from tried.first_run(options.timeout)
    loader.is_paste = bool(ran.failure)
    note = "The statements were sorted, as a notebook would run them."
    return (tried.noting(note), ran) if ran.failure else (task, own)


def _plain_command(source: Input, options: Options) -> JuliaCommand | None:
    """None where the user's check has to be run as it is."""
    if options.has_command:
        command = JuliaCommand.read(options.run or "", source.files if source.is_folder else ())
        if command and command.script == "{}" and source.is_folder and not options.entry:
            raise UsageError(f"{source.label} is a folder: name its script with --entry")
    else:
        script = options.entry if source.is_folder and options.entry else "{}"
        command = _with_project(
            JuliaCommand("julia", ("--startup-file=no",), script), source, options
        )
    if not command:
        return None
    julia = os.path.expanduser(options.julia or command.julia)
    return replace(command, julia=os.path.abspath(julia) if os.sep in julia else julia)


def _with_project(command: JuliaCommand, source: Input, options: Options) -> JuliaCommand:
    """Unless the user says otherwise, a script belongs to the nearest project above it."""
    entry = source.path / (options.entry or "_") if source.is_folder else source.path
    project = nearest_project(entry.parent)
    is_pluto = not source.is_folder and pluto.environment(source.data)
    if command.project or is_pluto or not project:
        return command
    cwd = Path.cwd() if command.script == "{}" else source.path
    is_near = project.is_relative_to(cwd)
    flag = f"--project={os.path.relpath(project, cwd) if is_near else project}"
    return replace(command, flags=(*command.flags, flag))


def _has_a_wanted_syntax_error(source: Input, program: JuliaProgram, options: Options) -> bool:
    """A syntax error in the entry file is refused, unless --oracle says that it is the failure."""
    root = program.trees.get(program.entry)
    for error in root.find(ERROR) if root else ():
        if options.wanted and options.wanted.search(f"ParseError: {error.role}"):
            return True
        data = program.data(error)
        place = program.original(program.entry, min(error.span.start, len(data) - 1))
        name = program.entry if source.is_folder or program.notebook else source.label
        raise UsageError(
            f"{name} has a syntax error at line {place.line if place else 1} ({error.role}): "
            "fix it, or name a newer Julia with --julia"
        )
    return False


def _refuse_a_missing_package(
    source: Input, task: Task, oracle: JuliaOracle, own: Reference
) -> None:
    missing = NOT_INSTALLED.search(own.outcome.output)
    if missing and own.outcome.status and not (task.wanted and own.failure):
        where = oracle.command.project or "the default environment"
        is_beside = source.is_folder and oracle.command.script == "{}"
        raise NotReproducedError(
            f"{source.label} needs the package {missing[1]}, which is not installed in "
            f"{'its own environment' if oracle.project else where}: install it, "
            "or name another project with --run 'julia --project=DIR {}'"
            + ". With the script's name for {}, the command runs inside the folder."
            * is_beside
        )
