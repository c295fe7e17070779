"""Replays a package's kernel before the search begins, which spares it the host program."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from irreduce.core.failure import Hints
from irreduce.core.oracle import Call, Probe, Probing
from irreduce.core.task import Reference, Task
from irreduce.languages.python.frameworks.registry import FRAMEWORKS
from irreduce.languages.python.model.program import PythonProgram
from irreduce.languages.python.oracle import GrownOracle, PythonOracle
from irreduce.languages.python.packages import taking
from irreduce.languages.python.packages.loaded import Installed
from irreduce.languages.python.passes import traced


class Replayed:
    def __init__(self, script: PythonProgram, lenders: list[str], reference: Reference) -> None:
        self._script, self._lenders, self._reference = script, lenders, reference

    def instead_of(self, task: Task) -> Task:
        replaying = taking.task_for(self._script, task, self._lenders)
        note = f"Taking the kernel out of {', '.join(self._lenders)}."
        return replace(replaying, reference=self._reference).noting(note)


def replayed(
    task: Task, own: Reference, loaded: Mapping[str, Installed], kept: Collection[str], limit: float
) -> Probing[Replayed | None]:
    program, oracle = task.program, task.oracle
    assert isinstance(program, PythonProgram) and isinstance(oracle, PythonOracle)
    lenders = [one for one in loaded.values() if program.is_third_party(one.name)]
    is_involved = program.third_parties or any(one.has_fault for one in lenders)
    is_watched = any("trace" in one.probes and one.preload[0] in loaded for one in FRAMEWORKS)
    if not (is_involved and is_watched and own.failure) or own.failures[1:]:
        return None
    places = {one.name: taking.places(program, one) for one in lenders if not one.is_among(kept)}
    paths = {name: path for some in places.values() for name, path in some.items()}
    borrowed = tuple((name, str(path)) for name, path in paths.items())
    watching = replace(GrownOracle.like(oracle), borrowed=borrowed)
    found = (yield Probe(watching, Call(program.candidate, limit, probe="launches"))).data
    needed = traced.files_of_launches(found) & paths.keys()
    names = [name for name, some in places.items() if needed & some.keys()]
    credited = taking.crediting(program, (loaded[name] for name in names))
    grown = taking.with_files(credited, {name: paths[name] for name in sorted(needed)})
    grown = traced.knowing(grown, found)
    for edit in traced.launch(grown, Hints()) if names else ():
        script = grown.apply([edit]).parsing(None)
        script.trace = None
        replaying = taking.task_for(script, task, names)
        outcome = yield Probe(oracle, Call(script.candidate, limit, cold=True))
        # To the input's reader the kernel is still a library's, so the signatures can be compared.
        same = [f.text for f in task.read(outcome, program) if own.failure.is_like(f)]
        shown = [f for f in replaying.read(outcome, script) if f.text in same]
        if shown and not script.third_parties.intersection(names):
            return Replayed(script, names, Reference(outcome, shown))
    return None
