"""Python scripts, projects and notebooks."""

import re
from dataclasses import replace
from functools import partial

from irreduce.core.errors import NotReproducedError, UsageError
from irreduce.core.failure import Failure
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Outcome
from irreduce.core.task import Input, Task
from irreduce.languages.context import Context
from irreduce.languages.python import loading as python_program
from irreduce.languages.python import lowering as python_ir
from irreduce.languages.python import setup as python_oracle
from irreduce.languages.python.failures import PythonReader
from irreduce.languages.python.guest.compile_only import MISFIT
from irreduce.languages.python.guest.server import ORIGINAL_LOADED
from irreduce.languages.python.interpreter import PythonCommand
from irreduce.languages.python.model.program import PythonProgram
from irreduce.languages.python.oracle import PythonOracle
from irreduce.languages.python.passes import passes
from irreduce.oracles.command_task import command_task
from irreduce.source.passes import ANONYMIZE

# Tracing slows a program down by less than this.
TRACE_SLOWDOWN, TRACE_SLACK_SECONDS = 20, 10
OBSTACLES = (
    (r"(?:Syntax|Indentation|Tab)Error", "has a syntax error", "fix it, or check --python"),
    ("ModuleNotFoundError", "lacks a module", "install it, or name your Python with --python"),
    ("EOFError", "waits for input", "put the input in the program, or use --run 'CMD {} < FILE'"),
)


def prepare(source: Input, context: Context) -> Task:
    options = context.options
    command = _command(source, options)
    program = python_program.read(source, command, context)
    folder = source.path if source.is_folder else source.path.parent
    read = PythonReader(options.wanted, str(folder), frozenset(program.identities()))
    extra = ANONYMIZE if options.anonymize else ()
    if not command:
        task = command_task(program, [*passes(None), *extra], source, options)
        export = partial(python_program.export, None)
        return replace(task, read=read if options.run else task.read, export=export)
    oracle = python_oracle.choose(source, program, command, context)
    task = Task(program=program, passes=(), oracle=oracle, read=read, wanted=options.wanted)
    first = context.ask(oracle, Call(program.candidate, options.timeout, cold=True))
    if not options.hang:
        _refuse_obstacles(source, task, first)
        oracle = _fastest_faithful(source, task, oracle, first, context)
    limit = TRACE_SLOWDOWN * first.seconds + TRACE_SLACK_SECONDS
    trace_seconds = (options.timeout if options.hang else limit) if oracle.warm else None
    return replace(
        task,
        oracle=oracle,
        # With no server, nothing stops an import from finding the original of a file that has gone.
        passes=[*passes(trace_seconds, oracle.warm or not oracle.roots), *extra],
        export=partial(python_program.export, oracle.target),
        advice="No kernel was run, so only failures to compile can show." if oracle.target else "",
        sequel=partial(python_ir.emitted, source, oracle, limit, context)
        if options.emit_ir
        else None,
    )


def _command(source: Input, options: Options) -> PythonCommand | None:
    """None where the user's check has to be run as it is."""
    if not options.has_command:
        return PythonCommand(options.python or "")
    command = PythonCommand.parse(options.run or "")
    if command and (command.names_candidate or source.is_folder):
        return replace(command, python=options.python or command.python)
    for flag, is_given in (
        ("--gpu", options.gpu),
        ("--python", options.python),
        ("--emit-ir", options.emit_ir),
    ):
        if is_given:
            raise UsageError(
                f"{flag} has no effect on a test or a shell command: "
                "drop it, or use a plain --run 'python ARGUMENTS {}'"
            )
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
            raise NotReproducedError(f"{source.label} {what}{at} ({failures[0].message}): {advice}")


def _fastest_faithful(
    source: Input, task: Task, oracle: PythonOracle, first: Outcome, context: Context
) -> PythonOracle:
    """Give up short cuts until the input fails as it does in a fresh process."""
    program: PythonProgram = task.program  # type: ignore[assignment]
    expected = _signatures(task.matching(task.read(first, program)))[:1]
    limit = context.options.timeout or TRACE_SLOWDOWN * first.seconds + TRACE_SLACK_SECONDS
    for preload in dict.fromkeys([oracle.preload, ()]) if expected else ():
        tried = replace(oracle, preload=preload)
        outcome = context.ask(tried, Call(program.candidate, limit))
        if loaded := re.search(f"{ORIGINAL_LOADED} (.*)", outcome.output):
            raise UsageError(
                f"the program imports {loaded[1]} itself, not the copy that is being reduced: "
                f"remove what puts the absolute path of {source.label} on sys.path"
            )
        if expected[0] in _signatures(task.read(outcome, program)):
            if tried != oracle:
                context.note("The program fails differently once its libraries are loaded early.")
            return tried
    if expected:
        context.note("The program fails differently in a fork: each call starts a fresh Python.")
    return replace(oracle, preload=None) if expected else oracle


def _signatures(failures: list[Failure]) -> list[tuple[str, ...]]:
    return [failure.signature for failure in failures]
