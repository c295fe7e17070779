"""Wires `--run` or `--test` to a program of any language."""

import os
import shlex
from collections.abc import Sequence
from typing import Any

from irreduce.core.errors import UsageError
from irreduce.core.options import Options
from irreduce.core.oracle import Oracle
from irreduce.core.program import Pass, Program
from irreduce.core.task import Input, Reader, Task
from irreduce.failures.command import CommandReader, ScriptReader
from irreduce.oracles.command import CommandOracle, PredicateOracle
from irreduce.oracles.workspace import Workspace


def command_task(
    program: Program,
    passes: Sequence[Pass[Any]],
    source: Input,
    options: Options,
    executes: bool = True,
) -> Task:
    """For options that have a command. Use `dataclasses.replace` to add to the task."""
    wanted = options.wanted
    read: Reader = CommandReader(wanted) if options.run else ScriptReader(wanted)
    return Task(
        program=program,
        passes=passes,
        oracle=_oracle(program, source, options, executes),
        read=read,
        wanted=wanted,
        eligible=lambda failure: bool(options.run) or failure.kind in ("test", "hang"),
    )


def shell_command(options: Options) -> str:
    """The text of `--run`, or what runs the `--test` script."""
    if not isinstance(options.test, str):
        return options.run or ""
    script = options.test
    if not os.path.isfile(script):  # A program on PATH, or one with arguments.
        return script if "{}" in script else script + " {}"
    if not os.access(script, os.X_OK):
        raise UsageError(f"--test {script} is not executable: run chmod +x {shlex.quote(script)}")
    return shlex.quote(script if os.sep in script else f"./{script}") + " {}"


def _oracle(program: Program, source: Input, options: Options, executes: bool) -> Oracle:
    command = shell_command(options)
    workspace = Workspace.around(source, options, command, program.candidate.files, executes)
    if callable(options.test):
        return PredicateOracle(options.test, workspace)
    return CommandOracle(command, workspace, is_test=options.test is not None)
