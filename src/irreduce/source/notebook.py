"""Jupyter notebooks of any kernel: to one script, and back."""

import copy
import json
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from irreduce.core.errors import NotReproducedError, UsageError
from irreduce.source.spans import Sources, Span

JSON_STRING = rb'"(?:[^"\\]|\\.)*"'
JSON_SOURCE = re.compile(
    rb'"source"\s*:\s*(%s|\[(?:\s*%s\s*,?)*\s*\])' % (JSON_STRING, JSON_STRING)
)
KEPT_METADATA = ("kernelspec", "language_info")
AS_SCRIPT = "run the notebook's cells (--report DIR writes them as a script)"


class Notebook:
    """`translate` turns a cell into plain source with as many lines, or into nothing."""

    def __init__(self, name: str, data: bytes, translate: Callable[[str], str] = str) -> None:
        self.name = name
        self.is_checked_whole = False
        """The user's own command expects the notebook, and not the script of its cells."""
        self._notebook = read(name, data)
        self._cells: list[int] = []
        self._file_lines: list[int] = []
        lines: list[str] = []
        placed = _source_lines(data)
        for index, cell in enumerate(self._notebook.cells):
            code = translate(cell.source).rstrip() if cell.cell_type == "code" else ""
            if code:
                own = [*code.split("\n"), ""]
                at = placed[index] if index < len(placed) and placed[index] else [1]
                lines += own
                self._cells += [index] * len(own)
                self._file_lines += [at[min(i, len(at) - 1)] for i in range(len(own))]
        if not lines:
            raise NotReproducedError(f"{name} has no code to run: give the notebook that fails")
        self.script = "\n".join(lines).encode(errors="replace")

    def cell_at(self, line: int) -> int:
        """The number, from 1, of the cell that holds a line of the script."""
        return self._cells[min(line, len(self._cells)) - 1] + 1

    def cut_cell(self, line: int) -> bool:
        """Blank the script from this line to the end of its cell. False if nothing was left."""
        cell = self.cell_at(line) - 1
        rows = enumerate(zip(self.script.split(b"\n"), self._cells, strict=True), 1)
        before = self.script
        self.script = b"\n".join(b"" if at == cell and n >= line else row for n, (row, at) in rows)
        return self.script != before

    def relocated(self, lines: Mapping[str, Sequence[int]]) -> dict[str, tuple[int, ...]]:
        """Lines of the script as lines of the notebook's file. The script is NAME[.ipynb].EXT."""
        result = {name: tuple(numbers) for name, numbers in lines.items()}
        stem = self.name.rpartition(".")[0]
        stems = (stem, self.name)
        for name in [name for name in result if name.rpartition(".")[0] in stems][:1]:
            numbers = {self._file_lines[number - 1] for number in result.pop(name)}
            result[self.name] = tuple(sorted(numbers))
        return result

    def rebuilt(self, program: Sources, statements: Iterable[Span]) -> bytes:
        """A notebook of the program's top-level statements, each in the cell that it came from.

        Outputs, prose and metadata are left out: they describe a program that is gone.
        """
        import nbformat

        data, cuts = program.documents[program.entry].data, [(0, -1)]
        for span in statements:
            place = program.original(span.file, span.start)
            known = place and place.file == program.entry and self._cells[place.line - 1 :]
            start = data.rfind(b"\n", 0, span.start) + 1
            if known and known[0] != cuts[-1][1] and not data[start : span.start].strip():
                cuts.append((start, known[0]))
        starts = [start for start, _ in cuts]
        texts = (data[a:b] for a, b in zip(starts, [*starts[1:], len(data)], strict=True))
        sources = [t.decode(errors="replace").strip("\r\n") for t in texts if t.strip()]
        metadata = self._notebook.get("metadata")
        result = nbformat.v4.new_notebook(  # type: ignore[no-untyped-call]
            cells=[
                nbformat.v4.new_code_cell(source, id=f"cell-{number}")  # type: ignore[no-untyped-call]
                for number, source in enumerate(sources, 1)
            ],
        )
        # Added late and not validated: a flaw in the user's own metadata must not cost the result.
        kept = (key for key in KEPT_METADATA if isinstance(metadata, dict) and key in metadata)
        result.metadata.update({key: copy.deepcopy(metadata[key]) for key in kept})
        return f"{nbformat.v4.writes(result)}\n".encode()  # type: ignore[no-untyped-call]


def read(name: str, data: bytes) -> Any:
    import nbformat

    try:
        # Not `nbformat.reads`: its complaints about details that we drop would only be noise.
        raw = nbformat.reader.reads(json.dumps(json.loads(data)))  # type: ignore[no-untyped-call]
        notebook = nbformat.convert(raw, 4)  # type: ignore[no-untyped-call]
        if all(isinstance(cell.source + cell.cell_type, str) for cell in notebook.cells):
            return notebook
    except Exception as error:  # nbformat trusts the structure, and fails in many ways.
        why = str(error).partition("\n")[0][:100]
        raise UsageError(f"{name} is not a notebook ({why}): save it again from Jupyter") from None


def _source_lines(data: bytes) -> list[list[int]]:
    """For each cell, the lines of the JSON file that hold its lines."""
    cells, line, at = [], 1, 0
    for source in JSON_SOURCE.finditer(data):
        lines = []
        for string in re.compile(JSON_STRING).finditer(data, *source.span(1)):
            line, at = line + data.count(b"\n", at, string.start()), string.start()
            lines.append(line)
        cells.append(lines)
    return cells
