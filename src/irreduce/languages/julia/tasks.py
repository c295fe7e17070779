"""Julia scripts, projects, and Pluto and Jupyter notebooks."""

import os
import re
import shutil
from contextlib import closing
from dataclasses import replace
from pathlib import Path

from irreduce.core.errors import NotReproducedError, UsageError
from irreduce.core.failure import Failure
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Outcome
from irreduce.core.task import Input, Task
from irreduce.languages.context import Context
from irreduce.languages.julia import loader as julia_program
from irreduce.languages.julia import project as julia_project
from irreduce.languages.julia.failures import JuliaReader
from irreduce.languages.julia.loader import Loader, NotebookForCommand
from irreduce.languages.julia.model import pluto
from irreduce.languages.julia.model.program import JuliaProgram
from irreduce.languages.julia.oracles.command import JuliaCommand, nearest_project
from irreduce.languages.julia.oracles.oracle import TRACE, JuliaOracle
from irreduce.languages.julia.oracles.parser import JuliaParser
from irreduce.languages.julia.passes import PASSES
from irreduce.languages.text import tasks as any_text
from irreduce.oracles.command_task import command_task
from irreduce.oracles.workspace import Workspace
from irreduce.source import words
from irreduce.source.passes import ANONYMIZE, text
from irreduce.source.syntax import ERROR

# A worker's first run is slower than a cold one by less than this.
WARM_SLOWDOWN, WARM_SLACK_SECONDS = 5, 20
NOT_INSTALLED = re.compile(r"Package (\w+) (?:not found|\[.*is required but does not seem to be)")


def prepare(source: Input, context: Context) -> Task:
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
        return any_text.prepare(source, context)
    dump = context.cleanup.enter_context(closing(JuliaParser(command.launcher)))
    named = command.script if plain and command.script != "{}" else options.entry or ""
    files, entry, notebook = julia_program.as_scripts(
        source, named if source.is_folder else source.name
    )
    project = julia_project.gather(source, files, command, context)
    slot = source.path if source.is_folder else source.path.parent
    loader = Loader(slot, project, entry, dump, notebook)
    program, read = loader.program(), JuliaReader(options.wanted, slot)
    passes = (*PASSES, *(ANONYMIZE if options.anonymize else ()))
    if _has_a_wanted_syntax_error(source, program, options):
        passes = (*text.PASSES, *(words.PASSES if options.anonymize else ()))
    if not plain:
        if notebook:
            program = NotebookForCommand(project.files, entry, dump, program.surroundings, notebook)
        task = command_task(program, passes, source, options)
        return replace(task, read=read if options.run else task.read, export=julia_program.export)
    is_pluto = isinstance(program, pluto.PlutoProgram) and not (command.project or options.run)
    oracle = JuliaOracle(
        command,
        Workspace.around(source, options, command.shell(), program.candidate.files),
        project.packages,
        (*pluto.environment(files[entry]).items(),) if is_pluto else (),
        is_notebook=notebook is not None,
        is_warm=not options.hang,  # A worker would have to be killed for each candidate that hangs.
    )
    task = Task(
        program=program,
        passes=passes,
        oracle=oracle,
        read=read,
        wanted=options.wanted,
        export=julia_program.export,
    )
    return task if options.hang else _Trial(source, task, oracle, loader, context).settled()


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


class _Trial:
    """Runs the input, to find which program and which oracle show its failure soonest."""

    def __init__(
        self, source: Input, task: Task, oracle: JuliaOracle, loader: Loader, context: Context
    ) -> None:
        self._source, self._task, self._oracle = source, task, oracle
        self._loader, self._context = loader, context

    def settled(self) -> Task:
        cold = self._run_cold(self._loader.program())
        if not self._shown(cold) and "UndefVarError" in cold.output:
            cold = self._try_sorting() or cold
        self._refuse_a_missing_package(cold)
        program, shown = self._loader.program(), self._shown(cold)
        if not shown:
            return replace(self._task, program=program)
        limit = WARM_SLOWDOWN * cold.seconds + WARM_SLACK_SECONDS
        trace = self._context.ask(self._oracle, Call(program.candidate, limit, probe=TRACE))
        self._loader.learn(trace)
        whole = self._loader.with_outside_files()
        expected = self._task.matching(self._task.read(cold, whole))[0]
        is_faithful = self._shows(expected, trace, whole)
        if not is_faithful:
            self._context.note("The program fails differently in a warm Julia: each call is cold.")
        own = (*(p for p in self._oracle.packages if not os.path.isabs(p.main)),)
        self._oracle = replace(self._oracle, packages=own, is_warm=is_faithful)
        program = self._merged(whole, expected) or self._loader.program()
        return replace(self._task, program=program, oracle=self._oracle)

    def _try_sorting(self) -> Outcome | None:
        self._loader.is_paste = True
        outcome = self._run_cold(self._loader.program())
        self._loader.is_paste = bool(self._shown(outcome))
        if not self._loader.is_paste:
            return None
        self._context.note("The statements were sorted, as a notebook would run them.")
        return outcome

    def _merged(self, whole: JuliaProgram, expected: Failure) -> JuliaProgram | None:
        """A result cannot hold files from beyond the input, but it can hold their code."""
        outside = sorted(whole.documents.keys() - self._task.program.candidate.files.keys())
        merged = self._loader.merged(whole) if outside else None
        if merged and self._shows(expected, self._run_cold(merged), merged):
            return merged
        if outside:
            self._context.note(
                f"{outside[0]} and what else {self._source.label} loads cannot be merged into it, "
                "so they stay as they are. To reduce them too, give their folder, with --entry."
            )
        return None

    def _refuse_a_missing_package(self, outcome: Outcome) -> None:
        missing = NOT_INSTALLED.search(outcome.output)
        if missing and outcome.status and not (self._task.wanted and self._shown(outcome)):
            where = self._oracle.command.project or "the default environment"
            raise NotReproducedError(
                f"{self._source.label} needs the package {missing[1]}, which is not installed in "
                f"{'its own environment' if self._oracle.project else where}: install it, "
                "or name another project with --run 'julia --project=DIR {}'"
            )

    def _run_cold(self, program: JuliaProgram) -> Outcome:
        call = Call(program.candidate, self._context.options.timeout, self._oracle.warm)
        return self._context.ask(self._oracle, call)

    def _shown(self, outcome: Outcome) -> list[Failure]:
        return self._task.matching(self._task.read(outcome, self._task.program))

    def _shows(self, failure: Failure, outcome: Outcome, program: JuliaProgram) -> bool:
        return any(f.signature == failure.signature for f in self._task.read(outcome, program))
