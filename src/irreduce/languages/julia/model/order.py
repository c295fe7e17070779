"""Puts code that was pasted in a notebook's display order into an order that runs."""

from typing import TypeVar

from irreduce.languages.julia.model.program import JuliaProgram
from irreduce.languages.julia.model.tree import undecorated
from irreduce.source import pluto
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node, whole_lines

P = TypeVar("P", bound=JuliaProgram)


def sorted_by_need(program: P) -> P:
    """Imports, then definitions, then the rest; each cell after those whose names it uses."""
    import networkx

    cells = _cells(program)
    providers: dict[str, list[Span]] = {}
    for span, statements in cells.items():
        for symbol in (s for node in statements for s in program.names.defined_by(node)):
            providers.setdefault(symbol.name, []).append(span)
    needs: networkx.DiGraph[Span | str] = networkx.DiGraph()
    needs.add_node("all")
    needs.add_edges_from(("all", span) for span in sorted(cells, key=lambda s: _rank(cells[s])))
    for span, statements in cells.items():
        used = (symbol for node in statements for symbol in program.names.used_by(node))
        names = (symbol.name for symbol in used if not symbol.scope.parent)
        needs.add_edges_from((span, other) for name in names for other in providers.get(name, ()))
    order = [s for s in networkx.dfs_postorder_nodes(needs, "all") if isinstance(s, Span)]
    if order == list(cells):
        return program
    pieces: list[bytes | Span] = []
    for span in order:
        pieces += [span._replace(end=span.start + len(program.text(span).rstrip())), b"\n\n"]
    whole = Span(program.entry, min(cells).start, max(cells).end)
    return program.edited([Change(whole, (*pieces,))])


def _cells(program: JuliaProgram) -> dict[Span, list[Node]]:
    """Without Pluto's markers, each top-level statement is a cell, with the comments above it."""
    file, data = program.entry, program.documents[program.entry].data
    statements = program.trees[file].parts
    spans = [Span(file, cell.start, cell.end) for cell in pluto.cells(data)]
    if not spans:
        ends = [whole_lines(data, statement.span).end for statement in statements]
        spans = [Span(file, start, end) for start, end in zip([0, *ends], ends, strict=False)]
    return {
        span: [s for s in statements if span.start <= s.span.start < span.end] for span in spans
    }


def _rank(statements: list[Node]) -> int:
    if any(node for statement in statements for node in statement.find("using", "import")):
        return 0
    return 1 if any(undecorated(statement).kind == "function" for statement in statements) else 2
