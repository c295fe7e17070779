"""Takes what the failure needs from installed packages, until only the tools are imported.

A kernel that fails to compile is replayed straight from its package's text. Otherwise the modules
that were loaded are copied beside the script, one package at a time, to be reduced and merged.
"""

import posixpath
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from irreduce.core.candidate import Files
from irreduce.core.failure import Hints
from irreduce.core.growth import Best, Growth, Rejected, Trial
from irreduce.core.language import Context
from irreduce.core.oracle import Call, answered
from irreduce.core.reduction import Package
from irreduce.core.task import Task
from irreduce.languages.python.failures import PythonReader
from irreduce.languages.python.frameworks.registry import FRAMEWORKS, TOOLS
from irreduce.languages.python.loaded import Installed, loaded_by
from irreduce.languages.python.model.program import PythonProgram
from irreduce.languages.python.oracle import GrownOracle, PythonOracle
from irreduce.languages.python.passes import traced
from irreduce.source import layout

# Past this, nobody would rather read the code than install the package.
MOST_NEW_LINES = 300
PROBE_SECONDS = 600


def without_packages(best: Best, trial: Trial, context: Context) -> Iterator[Best]:
    # Only a server can watch what a run loads, and keep an installed package from a candidate.
    if not isinstance(best.task.oracle, PythonOracle) or not best.task.oracle.warm:
        return
    if context.options.hang:  # Every probe would have to be waited out.
        return
    seen: dict[str, Installed] = {}
    stays: dict[str, str] = {}
    everything: dict[str, Installed] = {}
    may_replay = True
    while _parts(best)[0].third_parties - stays.keys():
        program, oracle = _parts(best)
        loaded = answered(loaded_by(program.candidate, oracle, PROBE_SECONDS), context.ask)
        imported = [one for one in loaded.values() if one.name in program.third_parties]
        everything |= loaded
        seen |= {one.name: one for one in imported}
        kept = (one.name for one in imported if one.is_among(context.options.keep_package))
        stays |= dict.fromkeys(kept, "--keep-package names it")
        if not (going := [one for one in imported if one.name not in stays]):
            break
        result: Best | Rejected = Rejected("")
        if may_replay and any(one.probes and one.preload[0] in loaded for one in FRAMEWORKS):
            may_replay = False
            lenders = [one for one in loaded.values() if program.is_third_party(one.name)]
            lenders = [one for one in lenders if not one.is_among(context.options.keep_package)]
            for growth in _replays(best, lenders, context):
                if isinstance(result := trial(best, growth), Best):
                    seen |= {one.name: one for one in lenders if _lines(result, one)}
                    break
        if isinstance(result, Rejected):
            result = _copied(best, going[0], trial)
        if isinstance(result, Rejected):
            stays[going[0].name] = result.why
        else:
            best = result
            yield _accounted(best, seen, stays)
    for name in context.options.keep_package:
        if not any(one.is_among([name]) for one in everything.values()) and name not in TOOLS:
            context.note(f"--keep-package {name} names no package that the result loads.")
    if seen:
        yield _accounted(best, seen, stays)


def _replays(best: Best, lenders: list[Installed], context: Context) -> Iterator[Growth]:
    program, oracle = _parts(best)
    paths = {name: path for one in lenders for name, path in _named(program, one).items()}
    watching = replace(oracle, borrowed=tuple((name, str(path)) for name, path in paths.items()))
    found = context.ask(watching, Call(program.candidate, PROBE_SECONDS, probe="launches")).data
    needed = traced.files_of_launches(found)
    grown = program.gaining(_read({name: paths[name] for name in paths if name in needed}, program))
    grown = traced.knowing(grown, found)
    for edit in traced.launch(grown, Hints()):
        script = grown.apply([edit]).parsing(None)
        script.trace = None
        gone = program.third_parties - script.third_parties
        if gone and script.third_parties < program.third_parties:
            note = f"Taking the kernel out of {', '.join(sorted(gone))}."
            yield Growth(_task_for(script, best, (*sorted(gone),)), note, lambda program: True)


def _copied(best: Best, package: Installed, trial: Trial) -> Best | Rejected:
    program = _parts(best)[0]
    files = _read(_named(program, package), program)
    if package.name in _parts(best)[1].hidden:
        return Rejected("it is needed again")
    most_lines = program.candidate.size.lines + MOST_NEW_LINES

    def is_simpler(shrunk: PythonProgram) -> bool:
        is_merged = shrunk.documents.keys() <= program.documents.keys()
        return is_merged and shrunk.candidate.size.lines <= most_lines

    grown = program.gaining(files)
    grown.trace = None
    note = (
        f"Reducing a copy of {package.name} too, so that the result needs less installed. "
        f"The result so far is saved; --keep-package {package.name} skips this."
    )
    result = trial(best, Growth(_task_for(grown, best, (package.name,)), note, is_simpler))  # type: ignore[arg-type]
    if isinstance(result, Rejected) and package.is_compiled and "copy" in result.why:
        return Rejected("it has compiled code")
    return result


def _named(program: PythonProgram, package: Installed) -> dict[str, Path]:
    """Beside the script, where Python looks first."""
    folder = posixpath.dirname(program.entry)
    named = {posixpath.join(folder, name): path for name, path in package.files.items()}
    return {name: path for name, path in named.items() if name not in program.inputs}


def _read(paths: dict[str, Path], program: PythonProgram) -> Files:
    """Python gets the script's line ends, since it is to be merged into that."""
    end = layout.newline(program.documents[program.main or program.python_files[0]].data)
    files = {name: path.read_bytes() for name, path in paths.items()}
    return {n: re.sub(rb"\r?\n", end, d) if n.endswith(".py") else d for n, d in files.items()}


def _is_from(package: Installed, program: PythonProgram, file: str) -> bool:
    return posixpath.relpath(file, posixpath.dirname(program.entry) or ".") in package.files


def _lines(best: Best, package: Installed) -> int:
    program = _parts(best)[0]
    lines = program.origin().lines
    return sum(len(lines[file]) for file in lines if _is_from(package, program, file))


def _accounted(best: Best, seen: dict[str, Installed], stays: dict[str, str]) -> Best:
    imported = _parts(best)[0].third_parties
    packages = (
        Package(
            *one.distribution,
            lines=_lines(best, one),
            has_fault=one.has_fault,
            stays_because=stays.get(name, "") if name in imported else "",
        )
        for name, one in seen.items()
    )
    return best._replace(packages=tuple(packages))


def _parts(best: Best) -> tuple[PythonProgram, GrownOracle]:
    assert isinstance(best.program, PythonProgram) and isinstance(best.task.oracle, PythonOracle)
    return best.program, GrownOracle.like(best.task.oracle)


def _task_for(program: PythonProgram, best: Best, hiding: tuple[str, ...]) -> Task:
    oracle, read = _parts(best)[1], best.task.read
    assert isinstance(read, PythonReader)
    hidden = (*oracle.hidden, *hiding)
    preload = tuple(name for name in oracle.preload or () if name.partition(".")[0] not in hidden)
    return replace(
        best.task,
        program=program,
        oracle=replace(oracle, hidden=hidden, preload=preload),
        read=replace(read, own_names=read.own_names.union(program.identities())),
    )
