"""Whether the user's command runs its input, as read from the command and its scripts."""

import os
import re
import shutil
from itertools import pairwise
from pathlib import Path

from irreduce.core.options import Options
from irreduce.core.shell import Command, Script
from irreduce.core.task import Execution
from irreduce.oracles.confinement.needs import REMOTE
from irreduce.oracles.scripts import SYSTEM_FOLDERS, sources
from irreduce.oracles.tools import Tool, is_compiler, traits

CANDIDATE = re.compile(r"\{\}|\$\{?1")
JIT = re.compile(r"mcjit|lljit|execution_?engine|llvmcall", re.IGNORECASE)
# Without one of these, there is nothing to start, and no way to reach a file.
IS_RUNNABLE = re.compile(
    rb"@(?:main|f?open|open(?:at|64)|unlink|remove|rename|rmdir|truncate|chmod|system|exec\w+)\("
)
STOPS_BEFORE_LINKING = {"-c", "-S", "-E", "-cc1", "-fsyntax-only", "-emit-llvm", "-cubin", "-ptx"}


def declared(options: Options, ir: bytes | None) -> Execution:
    """In doubt it runs: the cost is only that a write which no script spells out is discarded.

    `ir` is the input, if it is of a kind that is usually only compiled. Programs always run.
    """
    if options.good:
        return Execution.OUTPUT_MATTERS
    found = sources(options.command, Path.cwd(), everywhere=True)
    programs = [program for source in found for program in source.programs]
    commands = [command for source in found for command in source.script.possible()]
    names = (name.lower() for s in found for name in re.findall(r"\w[\w-]*", s.text))
    is_jit = any(JIT.search(s.text) for s in found) or any(Tool.RUNS in traits(n) for n in names)
    unknown = list(filter(_is_unknown, programs))
    if options.test and (is_jit or (unknown and any(map(_links, commands)))):
        return Execution.OUTPUT_MATTERS
    if ir is None or is_jit or any(map(CANDIDATE.match, programs)) or any(map(_may_run, commands)):
        return Execution.RUNS
    has_harness = unknown or any(name.startswith("$") and not traits(name) for name in programs)
    return Execution.RUNS if has_harness and IS_RUNNABLE.search(ir) else Execution.NEVER


def launchers(options: Options) -> list[str]:
    """The programs in the command through which a candidate would leave its confinement."""
    found = sources(options.commands, Path.cwd(), everywhere=True)
    programs = (program for source in found for program in source.programs)
    return sorted(REMOTE.intersection(map(os.path.basename, programs)))


def built_programs(script: Script) -> list[str]:
    """The files that a compiler in it links, and that it then starts by a path."""
    if any(command.program in ("cd", "pushd") for command in script.commands):
        return []  # Their names then mean other files.
    linked = {os.path.normpath(name) for name in map(linked_file, script.commands) if name}
    started = (c.argv[0] for c in script.commands if "/" in c.program)
    names = (word.value for word in started if word.is_literal and "{}" not in word.value)
    return sorted({name for name in names if os.path.normpath(name) in linked})


def linked_file(command: Command) -> str | None:
    """The program that a compiler writes. None for any other command."""
    if not _links(command):
        return None
    values = [word.value for word in command.words]
    named = (value for before, value in pairwise(values) if before == "-o")
    return next(named, next((v[2:] for v in values if re.match(r"-o[\w./]", v)), "a.out"))


def _may_run(command: Command) -> bool:
    tool = traits(command.program)
    if Tool.BUILDS in tool or _links(command):
        return True
    values = [word.value for word in command.words]
    for at, value in enumerate(values, 1):
        operands = [operand for operand in values[at:] if not operand.startswith("-")]
        operands += (word.value for way, word in command.redirections if way == "<")
        # With no operand, an interpreter reads the candidate from standard input.
        reads_it = CANDIDATE.match(operands[0]) if operands else value == command.program
        if Tool.INTERPRETS in traits(value) and reads_it:
            return True
    return False


def _links(command: Command) -> bool:
    """The compiler may come after a launcher, or be in a variable such as $CC."""
    values = [word.value for word in command.words]
    names = (re.sub(r"^\$\{?(CC|CXX|CLANG)\b.*", "cc", value) for value in values)
    has_driver = any(Tool.LINKS in traits(name) for name in names)
    return has_driver and STOPS_BEFORE_LINKING.isdisjoint(values)


def _is_unknown(program: str) -> bool:
    """A program of the user's own whose text we cannot read, or one that the command builds."""
    path = shutil.which(os.path.expanduser(program))
    if not path:
        return "/" in program and not (program.startswith("$") and traits(program))
    if is_compiler(program) or os.path.dirname(path) in SYSTEM_FOLDERS:
        return False
    try:
        with open(path, "rb") as file:
            return file.read(2) != b"#!" and Tool.INTERPRETS not in traits(program)
    except OSError:
        return True
