"""Pluto notebooks: scripts whose comments mark the cells, and must go on doing so."""

import contextlib
import re
import tomllib
import uuid
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Self

from irreduce.core.oracle import Probing
from irreduce.languages.julia.model.program import JuliaProgram
from irreduce.source.pluto import ENVIRONMENT, MARKER, Cell, cells, environment
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node

TITLE = b"### A Pluto.jl notebook ###"
STRUCTURE = re.compile(r"### A Pluto|# v\d|# ╔═╡ |# ╠═(?!╡)|# ╟─")
ORDER = "# ╔═╡ Cell order:\n".encode()
PREAMBLE = b"%s\n# v0.20.0\n\nusing Markdown\nusing InteractiveUtils\n\n" % TITLE
# Pluto defines `@bind` for its cells. A script must bring its own.
BIND = b"""macro bind(name, widget)
    :($(esc(name)) = applicable(get, $(esc(widget))) ? get($(esc(widget))) : missing)
end

"""


class PlutoProgram(JuliaProgram):
    @property
    def is_large(self) -> bool:
        """An outline knows nothing of cells."""
        return False

    def parse(self, file: str, data: bytes) -> Node | None:
        root = super().parse(file, data)
        for statement in root.parts if root and file == self.entry else ():
            text = data[statement.span.start : statement.span.end]
            is_preamble = not MARKER.search(data, 0, statement.span.start) and text in PREAMBLE
            if ENVIRONMENT.match(text) or (is_preamble and text.startswith(b"using")):
                statement.kind, statement.children = "verbatim", []
        return root

    def is_fixed(self, node: Node) -> bool:
        is_structure = node.kind == "comment" and STRUCTURE.match(self.spell(node))
        return node.kind == "verbatim" or bool(is_structure) or super().is_fixed(node)

    def repaired(self, before: Self) -> Probing[Self | None]:
        """A cell holds one expression. It goes when that does."""
        program = yield from super().repaired(before)
        if not program or program._crowded > before._crowded:
            return None
        changes = list(program._tidy_cells())
        return (yield from program.edited(changes).probed()) if changes else program

    def inserted(self, before: Node, pieces: Sequence[bytes | Span]) -> list[Change]:
        at = next((c.start for c, statements in self.cells.items() if before in statements), None)
        return self._new_cells(at, [pieces]) if at else super().inserted(before, pieces)

    def appended(self, statements: Sequence[bytes]) -> list[Change]:
        ours = (c.start for c, found in self.cells.items() if found and found[0].kind == "verbatim")
        at = next(ours, self.documents[self.entry].data.index(ORDER.strip()))
        return self._new_cells(at, [[statement] for statement in statements])

    def _new_cells(self, at: int, contents: Sequence[Sequence[bytes | Span]]) -> list[Change]:
        """Each is named after its content, so that a replay names it alike."""
        data = self.documents[self.entry].data
        pieces: list[bytes | Span] = []
        rows = []
        for content in contents:
            text = b"".join(p if isinstance(p, bytes) else self.text(p) for p in content)
            name = uuid.uuid5(uuid.NAMESPACE_OID, text.hex())
            pieces += [f"# ╔═╡ {name}\n".encode(), *content, b"\n\n"]
            rows.append(f"# ╠═{name}\n".encode())
        order = data.index(b"\n", data.index(ORDER.strip())) + 1
        return [
            Change(Span(self.entry, at, at), (*pieces,)),
            Change(Span(self.entry, order, order), (*rows,)),
        ]

    @cached_property
    def cells(self) -> dict[Cell, list[Node]]:
        statements = self.trees[self.entry].parts
        return {
            cell: [s for s in statements if cell.code <= s.span.start < cell.end]
            for cell in cells(self.documents[self.entry].data)
        }

    def completed(self) -> Self:
        """Pasted cells, with the top and the list of cells that Pluto needs to open them."""
        data, end = self.documents[self.entry].data, len(self.documents[self.entry].data)
        changes = [change for cell in self.cells for change in self._with_blank_line(cell)]
        if not data.startswith(TITLE):
            top = PREAMBLE + (BIND if b"@bind" in data and b"macro bind" not in data else b"")
            changes.append(Change(Span(self.entry, 0, 0), (top,)))
        if ORDER.strip() not in data:
            rows = "".join(f"# ╠═{cell.uuid}\n" for cell in self.cells).encode()
            gap = Span(self.entry, len(data.rstrip()), end)
            changes.append(Change(gap, (b"\n\n", ORDER, rows)))
        return self.edited(changes)

    @cached_property
    def _crowded(self) -> int:
        return sum(len(statements) > 1 for statements in self.cells.values())

    def _tidy_cells(self) -> Iterator[Change]:
        data = self.documents[self.entry].data
        is_needed = self._uses_its_environment()
        for cell, statements in self.cells.items():
            if not statements or (statements[0].kind == "verbatim" and not is_needed):
                yield Change(Span(self.entry, cell.start, cell.end))
                for row in re.finditer(f"(?m)^# (?:╠═|╟─){cell.uuid}.*\n?".encode(), data):
                    yield Change(Span(self.entry, *row.span()))
            else:
                yield from self._with_blank_line(cell)

    def _with_blank_line(self, cell: Cell) -> Iterator[Change]:
        """Pluto cuts the last two characters off a cell, which it takes for line ends."""
        text = self.text(Span(self.entry, cell.start, cell.end))
        is_last = cell.end == len(self.documents[self.entry].data)
        if not (is_last or text.endswith((b"\n\n", b"\r\n\r\n"))):
            yield Change(Span(self.entry, cell.end, cell.end), (b"\n",))

    def _uses_its_environment(self) -> bool:
        texts = environment(self.documents[self.entry].data).values()
        with contextlib.suppress(ValueError):
            tables = (tomllib.loads(text.decode()).get("deps", {}) for text in texts)
            packages = {name for table in tables for name in table}
            paths = (node for node in self.nodes if node.kind == "importpath")
            return any(self.spell(path.parts[0]) in packages for path in paths)
        return True
