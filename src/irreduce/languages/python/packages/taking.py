"""A program that holds a package's files, and what its result owes to each package."""

import posixpath
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from irreduce.core.explanation import Package
from irreduce.core.task import Reader, Task
from irreduce.languages.python.failures import PythonReader
from irreduce.languages.python.model.program import Credit, PythonProgram
from irreduce.languages.python.oracle import GrownOracle, PythonOracle
from irreduce.languages.python.packages.loaded import Installed
from irreduce.source import layout
from irreduce.source.numeric.reader import ComparisonReader


def places(program: PythonProgram, package: Installed) -> dict[str, Path]:
    """Its files, by their names beside the script, where Python looks first."""
    folder = posixpath.dirname(program.entry)
    named = {posixpath.join(folder, name): path for name, path in package.files.items()}
    return {name: path for name, path in named.items() if name not in program.inputs}


def with_files(program: PythonProgram, paths: Mapping[str, Path]) -> PythonProgram:
    """Python gets the script's line ends, since it is to be merged into that."""
    end = layout.newline(program.documents[program.main or program.python_files[0]].data)
    files = {name: path.read_bytes() for name, path in paths.items()}
    files |= {name: re.sub(rb"\r?\n", end, files[name]) for name in files if name.endswith(".py")}
    grown = program.gaining(files)
    grown.trace = None
    return grown


def task_for(program: PythonProgram, task: Task, hiding: Iterable[str]) -> Task:
    """No candidate may fall back on the installed packages that are hidden."""
    assert isinstance(task.oracle, PythonOracle)
    oracle = GrownOracle.like(task.oracle)
    hidden = (*oracle.hidden, *hiding)
    preload = oracle.preload and (
        *(n for n in oracle.preload if n.partition(".")[0] not in hidden),
    )
    return replace(
        task,
        program=program,
        oracle=replace(oracle, hidden=hidden, preload=preload),
        read=_knowing(task.read, program.identities()),
    )


def _knowing(read: Reader, names: Iterable[str]) -> Reader:
    if isinstance(read, ComparisonReader):
        return replace(read, read=_knowing(read.read, names))
    assert isinstance(read, PythonReader)
    return replace(read, own_names=read.own_names.union(names))


def crediting(program: PythonProgram, packages: Iterable[Installed]) -> PythonProgram:
    """A twin that remembers these packages. What it knew of one stays, as the input showed it."""
    twin = program.copied()
    twin.credits = credits = dict(program.credits)
    for one in packages:
        known = credits.get(one.name)
        package = known.package if known else Package(*one.distribution, has_fault=one.has_fault)
        files = frozenset(places(program, one)) | (known.files if known else frozenset())
        credits[one.name] = Credit(package, files)
    return twin


def staying(program: PythonProgram, name: str, why: str) -> PythonProgram:
    twin, (package, files) = program.copied(), program.credits[name]
    twin.credits = {**program.credits, name: Credit(package._replace(stays_because=why), files)}
    return twin


def owed(program: PythonProgram) -> Iterator[Package]:
    """The packages that a result imports, holds lines of, or shows the fault of."""
    lines = program.origin().lines if program.credits else {}
    for name, (package, files) in program.credits.items():
        taken = sum(len(lines[file]) for file in files.intersection(lines))
        why = package.stays_because or "the run ended before its turn"
        if name in program.third_parties or taken or package.has_fault:
            yield package._replace(lines=taken, stays_because=why * (name in program.third_parties))
