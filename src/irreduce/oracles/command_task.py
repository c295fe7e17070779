"""Wires `--run` or `--test` to a program of any language."""

import os
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from irreduce.core.errors import UsageError
from irreduce.core.input import Input
from irreduce.core.options import Options
from irreduce.core.oracle import Oracle
from irreduce.core.program import Pass, Program
from irreduce.core.task import Execution, Reader, Task
from irreduce.failures.command import CommandReader, ScriptReader
from irreduce.failures.wrong_output import WrongOutputReader
from irreduce.oracles.command import CommandOracle
from irreduce.oracles.comparing import ComparingOracle
from irreduce.oracles.predicate import PredicateOracle
from irreduce.oracles.workspace import Workspace

NO_GUARDS = "irreduce has none for this language, so read the result with that in mind."


def command_task(
    program: Program,
    passes: Sequence[Pass[Any]],
    source: Input,
    options: Options,
    execution: Execution = Execution.RUNS,
) -> Task:
    """Use `dataclasses.replace` to add to the task."""
    if not options.has_command:
        raise UsageError(f"say how {source.label} fails, with --run 'COMMAND {{}}' or --test")
    wanted = options.wanted
    read: Reader = CommandReader(wanted) if options.run else ScriptReader(wanted)
    if options.good:
        read, execution = WrongOutputReader(wanted), Execution.OUTPUT_MATTERS
    return Task(
        program=program,
        passes=passes,
        oracle=_oracle(program, source, options, execution is not Execution.NEVER),
        execution=execution,
        read=read,
        wanted=wanted,
        eligible=lambda failure: bool(options.run) or failure.kind in ("test", "hang"),
    )


def _oracle(program: Program, source: Input, options: Options, executes: bool) -> Oracle:
    command = options.command
    workspace = Workspace.around(
        source, options, options.commands, program.candidate.files, executes
    )
    if options.good:
        return ComparingOracle(command, workspace, good=options.good)
    if callable(options.test):
        return PredicateOracle(options.test, workspace)
    # As FileCheck's patterns, in llvm-reduce's own tests.
    named = (argument.rpartition("=")[2] for argument in options.test_arg)
    if not source.is_folder and os.path.realpath(source.path) in map(os.path.realpath, named):
        workspace = replace(workspace, original=source.data)
    return CommandOracle(command, workspace, is_test=options.test is not None)
