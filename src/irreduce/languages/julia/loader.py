"""From what the user gave to one Julia program, and back."""

import contextlib
import os
import re
from functools import cached_property
from pathlib import Path

from irreduce.core.candidate import Candidate, Files
from irreduce.core.failure import Hints, Place
from irreduce.core.oracle import Outcome
from irreduce.core.task import Input
from irreduce.job.inputs import as_plain_text
from irreduce.languages.julia.model import loading, pluto
from irreduce.languages.julia.model.order import sorted_by_need
from irreduce.languages.julia.model.program import JuliaProgram, Surroundings
from irreduce.languages.julia.model.tree import Dump
from irreduce.languages.julia.oracles.oracle import included
from irreduce.languages.julia.passes.files import merge_includes, merge_packages
from irreduce.languages.julia.project import Project
from irreduce.source.notebook import Notebook
from irreduce.source.spans import Splice

# IJulia hands these cells to a shell, to Pkg or to the help system.
NOT_CODE = re.compile(r"\s*[;\]?%]")


def as_scripts(source: Input, entry: str) -> tuple[Files, str, Notebook | None]:
    """The files, with a Jupyter notebook as the script of its cells, and the entry among them."""
    files = dict(source.files)
    if not entry.lower().endswith(".ipynb"):
        if b"\0" in files.get(entry, b"") or pluto.cells(files.get(entry, b"")):
            files[entry] = as_plain_text(files[entry])
        return files, entry, None
    notebook = Notebook(entry, files.pop(entry), lambda cell: "" if NOT_CODE.match(cell) else cell)
    return {f"{entry}.jl": notebook.script, **files}, f"{entry}.jl", notebook


def export(program: JuliaProgram) -> Files:
    files = {name: document.data for name, document in program.documents.items()}
    if program.notebook:
        del files[program.entry]
        statements = (statement.span for statement in program.trees[program.entry].parts)
        files[program.notebook.name] = program.notebook.rebuilt(program, statements)
    return files


class NotebookForCommand(JuliaProgram):
    """The user's own command expects the notebook, not the script that stands for it."""

    @cached_property
    def candidate(self) -> Candidate:
        return Candidate(export(self), self.entry.removesuffix(".jl"))


class Loader:
    """Makes the program, first from its text alone and then knowing what a run loaded."""

    def __init__(
        self, slot: Path, project: Project, entry: str, dump: Dump, notebook: Notebook | None
    ) -> None:
        self._slot, self._project, self._entry = slot, project, entry
        self._dump, self._notebook = dump, notebook
        self._includes: dict[Place, tuple[str, ...]] = {}
        self.is_paste = False
        """Whether the statements are in a notebook's display order."""

    def learn(self, trace: Outcome) -> None:
        for source, line, path in included(trace):
            place = Place(self._name(source), line)
            self._includes[place] = (*self._includes.get(place, ()), self._name(path))

    def program(self, outside: Files | None = None) -> JuliaProgram:
        files = {**self._project.files, **(outside or {})}
        packages = {p.name: self._name(self._slot / p.main) for p in self._project.packages}
        surroundings = Surroundings(self._project.carried, packages, dict(self._includes))
        data = files.get(self._entry, b"")
        if self._notebook or not pluto.cells(data):
            script = JuliaProgram(files, self._entry, self._dump, surroundings, self._notebook)
            return sorted_by_need(script) if self.is_paste else script
        notebook = pluto.PlutoProgram(files, self._entry, self._dump, surroundings)
        is_saved = data.startswith(pluto.TITLE) and pluto.ORDER.strip() in data
        return notebook if is_saved else sorted_by_need(notebook).completed()

    def with_outside_files(self) -> JuliaProgram:
        """The program with the files that it loads from beyond the input. It cannot be run."""
        outside: dict[str, bytes] = {}
        mains = [p.main for p in self._project.packages if os.path.isabs(p.main)]
        wanted = {self._name(Path(main)) for main in mains}
        while True:
            program = self.program(outside)
            wanted.update(path for _, path in loading.spelled_includes(program))
            for place, names in self._includes.items():
                wanted.update(names if place.file in program.documents else ())
            known = len(outside)
            for name in sorted(wanted - program.documents.keys()):
                with contextlib.suppress(OSError):
                    outside[name] = Path(os.path.normpath(self._slot / name)).read_bytes()
            if len(outside) == known:
                return program

    def merged(self, program: JuliaProgram) -> JuliaProgram | None:
        """With each outside file put where it is loaded. None if that cannot be done."""
        while outside := program.documents.keys() - self._project.files.keys():
            merges = (*merge_includes(program, Hints()), *merge_packages(program, Hints()))
            splices = (merge for merge in merges if isinstance(merge, Splice))
            due = [s for s in splices if _copies_from(s) & outside]
            if not due:
                is_loaded = outside & {*loading.loaded_files(program)}
                return None if is_loaded else program.edited([], outside)
            changes = (change for splice in due for change in splice.changes)
            program = program.edited(changes, (name for s in due for name in s.removes))
        return program

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self._slot)


def _copies_from(splice: Splice) -> set[str]:
    pieces = (piece for change in splice.changes for piece in change.pieces)
    return {*splice.removes, *(piece.file for piece in pieces if not isinstance(piece, bytes))}
