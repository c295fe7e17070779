"""From what the user gave to one Julia program, and back."""

import contextlib
import os
import re
from pathlib import Path

from irreduce.core.candidate import Files
from irreduce.core.failure import Hints
from irreduce.core.input import Input, plain_text
from irreduce.core.oracle import Oracle, Probing
from irreduce.languages.julia.model import loading, pluto
from irreduce.languages.julia.model.observed import Trace
from irreduce.languages.julia.model.order import sorted_by_need
from irreduce.languages.julia.model.program import JuliaProgram, Surroundings
from irreduce.languages.julia.passes.files import merge_includes, merge_packages
from irreduce.languages.julia.project import Project
from irreduce.source.notebook import Notebook
from irreduce.source.pluto import cells
from irreduce.source.spans import Splice

# IJulia hands these cells to a shell, to Pkg or to the help system.
NOT_CODE = re.compile(r"\s*[;\]?%]")


def as_scripts(source: Input, entry: str) -> tuple[Files, str, Notebook | None]:
    """The files, with a Jupyter notebook as the script of its cells, and the entry among them."""
    files = source.with_text_of(entry)
    if not entry.lower().endswith(".ipynb"):
        if cells(files.get(entry, b"")):
            files[entry] = plain_text(files[entry])
        return files, entry, None
    notebook = Notebook(entry, files.pop(entry), lambda cell: "" if NOT_CODE.match(cell) else cell)
    return {f"{entry}.jl": notebook.script, **files}, f"{entry}.jl", notebook


class Loader:
    """Makes the program, first from its text alone and then knowing what a run loaded."""

    def __init__(
        self, slot: Path, project: Project, entry: str, parser: Oracle, notebook: Notebook | None
    ) -> None:
        self._slot, self._project, self._entry = slot, project, entry
        self._parser, self._notebook = parser, notebook
        self.trace: Trace | None = None
        self._last: JuliaProgram | None = None
        self.is_paste = False
        """Whether the statements are in a notebook's display order."""

    def program(self, outside: Files | None = None) -> Probing[JuliaProgram]:
        files = {**self._project.files, **(outside or {})}
        if self._notebook:
            files[self._entry] = self._notebook.script
        packages = {p.name: self._name(self._slot / p.main) for p in self._project.packages}
        surroundings = Surroundings(self._project.carried, packages)
        data = files.get(self._entry, b"")
        kind = pluto.PlutoProgram if cells(data) and not self._notebook else JuliaProgram
        program = kind(files, self._entry, self._parser, surroundings, self._notebook)
        if self._last and type(self._last) is kind:
            program.knowing_files_of(self._last)
        self._last = yield from program.probed()
        is_saved = data.startswith(pluto.TITLE) and pluto.ORDER.strip() in data
        if not is_saved if kind is pluto.PlutoProgram else self.is_paste:
            program = yield from sorted_by_need(program).probed()
        if isinstance(program, pluto.PlutoProgram):
            program = yield from program.completed().probed()
        return program.observing(self.trace) if self.trace else program

    def with_outside_files(self) -> Probing[JuliaProgram]:
        """The program with the files that it loads from beyond the input. It cannot be run."""
        outside: dict[str, bytes] = {}
        mains = [p.main for p in self._project.packages if os.path.isabs(p.main)]
        wanted = {self._name(Path(main)) for main in mains}
        while True:
            program = yield from self.program(outside)
            wanted.update(path for _, path in loading.spelled_includes(program))
            for place, names in self.trace.includes.items() if self.trace else ():
                wanted.update(names if place.file in program.documents else ())
            known = len(outside)
            for name in sorted(wanted - program.documents.keys()):
                with contextlib.suppress(OSError):
                    outside[name] = Path(os.path.normpath(self._slot / name)).read_bytes()
            if len(outside) == known:
                return program

    def merged(self, program: JuliaProgram) -> Probing[JuliaProgram | None]:
        """With each outside file put where it is loaded. None if that cannot be done."""
        while outside := program.documents.keys() - self._project.files.keys():
            merges = (*merge_includes(program, Hints()), *merge_packages(program, Hints()))
            splices = (merge for merge in merges if isinstance(merge, Splice))
            due = [s for s in splices if _copies_from(s) & outside]
            if not due:
                is_loaded = outside & {*loading.loaded_files(program)}
                return None if is_loaded else (yield from program.edited([], outside).probed())
            changes = (change for splice in due for change in splice.changes)
            removes = (name for splice in due for name in splice.removes)
            program = yield from program.edited(changes, removes).probed()
        return program

    def _name(self, path: Path) -> str:
        return os.path.relpath(path, self._slot)


def _copies_from(splice: Splice) -> set[str]:
    pieces = (piece for change in splice.changes for piece in change.pieces)
    return {*splice.removes, *(piece.file for piece in pieces if not isinstance(piece, bytes))}
