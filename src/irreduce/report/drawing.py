"""The geometry of a block graph. The page's template turns it into SVG."""

from collections.abc import Iterator
from itertools import accumulate, pairwise
from statistics import fmean
from typing import NamedTuple

import networkx as nx

from irreduce.core.explanation import Edge, Graph, Node, Role, Statement
from irreduce.report.wording import clipped

CHARACTER, LINE, PADDING = 7.25, 18, 10
WIDEST, MOST_STATEMENTS = 52, 6
COLUMN_GAP, ROW_GAP, LANE, MARGIN = 30, 46, 22, 8

LOOKS = ("cause", "fault", "path", "mismatch", "missing")
Point = tuple[float, float]
Routes = dict[tuple[int, int], list[int]]


class Box(NamedTuple):
    x: float
    y: float
    width: float
    height: float
    node: Node

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height


class Arrow(NamedTuple):
    path: str
    label_at: Point
    edge: Edge


class Drawing(NamedTuple):
    width: float
    height: float
    boxes: list[Box]
    arrows: list[Arrow]


def draw(graph: Graph) -> Drawing:
    nodes = [_abridged(node) for node in graph.nodes]
    sizes = dict(enumerate(map(_size, nodes)))
    rows, routes = _layers(len(nodes), _downward(graph))
    xs = _columns(rows, {vertex: size[0] for vertex, size in sizes.items()})
    depth = {vertex: index for index, row in enumerate(rows) for vertex in row}
    heights = [max(sizes.get(vertex, (0, 0))[1] for vertex in row) for row in rows]
    tops = [MARGIN + sum(heights[:row]) + row * ROW_GAP for row in range(len(rows))]
    boxes = [
        Box(xs[v] - width / 2, tops[depth[v]], width, height, nodes[v])
        for v, (width, height) in sizes.items()
    ]
    right = max(*(box.right for box in boxes), *xs.values())
    arrows = []
    for edge in graph.edges:
        source, target = boxes[edge.source], boxes[edge.target]
        if (edge.source, edge.target) not in routes:
            right += LANE * (source is not target or source.right + LANE > right)
            lane = source.right + LANE if source is target else right
            arrows.append(_around(edge, source, target, lane))
            continue
        bends = routes[edge.source, edge.target]
        start = _port(source, edge, [e for e in graph.edges if e.source == edge.source], xs, routes)
        end = _port(target, edge, [e for e in graph.edges if e.target == edge.target], xs, routes)
        row = depth[edge.source]
        points = [(start, source.bottom), (start, tops[row] + heights[row])]
        for bend in bends:
            row = depth[bend]
            points += [(xs[bend], tops[row]), (xs[bend], tops[row] + heights[row])]
        label_at = (start + 7, source.bottom + 13)
        arrows.append(Arrow(_curve([*points, (end, target.y)]), label_at, edge))
    return Drawing(right + 6 * MARGIN, tops[-1] + heights[-1] + 2 * MARGIN, boxes, arrows)


def _abridged(node: Node) -> Node:
    """A long block keeps its marked statements and its last."""
    kept: list[Statement] = []
    for index, statement in enumerate(node.statements, 1):
        is_last = index == len(node.statements)
        if statement.role or is_last or len(node.statements) <= MOST_STATEMENTS or index < 3:
            kept.append(statement._replace(text=clipped(statement.text, WIDEST)))
        elif kept[-1].text != "…":
            kept.append(Statement("…"))
    return Node(clipped(node.label, WIDEST), tuple(kept))


def _size(node: Node) -> tuple[float, float]:
    heading = node.label + "".join(f"  {role}" for role in node.roles)
    columns = max(len(text) for text in (heading, *(s.text for s in node.statements)))
    return columns * CHARACTER + 2 * PADDING, (len(node.statements) + 1) * LINE + PADDING + 2


def _downward(graph: Graph) -> list[tuple[int, int]]:
    """The edges that close no loop, which are the ones to lay out."""
    flow: nx.DiGraph[int] = nx.DiGraph()
    flow.add_nodes_from(range(len(graph.nodes)))
    flow.add_edges_from((edge.source, edge.target) for edge in graph.edges)
    finished = {node: index for index, node in enumerate(nx.dfs_postorder_nodes(flow))}
    return [(a, b) for a, b in flow.edges if finished[a] > finished[b]]


def _layers(count: int, edges: list[tuple[int, int]]) -> tuple[list[list[int]], Routes]:
    """The vertices of each row, and for each edge the extra vertices that it bends at.

    An edge from row 0 to row 3 gets a vertex in rows 1 and 2, which keeps its lane clear of boxes.
    """
    flow: nx.DiGraph[int] = nx.DiGraph(edges)
    flow.add_nodes_from(range(count))
    rows = [sorted(row) for row in nx.topological_generations(flow)]
    depth = {vertex: index for index, row in enumerate(rows) for vertex in row}
    routes: Routes = {}
    above: dict[int, list[int]] = {}
    for source, target in edges:
        bends = routes[source, target] = []
        for row in rows[depth[source] + 1 : depth[target]]:
            row.append(vertex := sum(map(len, rows)))
            bends.append(vertex)
        for upper, lower in pairwise([source, *bends, target]):
            above.setdefault(lower, []).append(upper)
    # Edges cross least if each vertex is below the middle of those that lead to it.
    for upper_row, row in pairwise(rows):
        middles = {vertex: fmean(map(upper_row.index, above[vertex])) for vertex in row}
        row.sort(key=middles.__getitem__)
    return rows, routes


def _columns(rows: list[list[int]], widths: dict[int, float]) -> dict[int, float]:
    """The middle of each vertex, with every row centred."""
    edges = [[0, *accumulate(widths.get(v, 0) + COLUMN_GAP for v in row)] for row in rows]
    widest = max(ends[-1] for ends in edges)
    return {
        vertex: MARGIN + (widest - ends[-1] + ends[i] + ends[i + 1] - COLUMN_GAP) / 2
        for row, ends in zip(rows, edges, strict=True)
        for i, vertex in enumerate(row)
    }


def _port(
    box: Box,
    edge: Edge,
    siblings: list[Edge],
    xs: dict[int, float],
    routes: Routes,
) -> float:
    """Edges share a side of a box, in the order of where they lead."""

    def heading(other: Edge) -> float:
        chain = [other.source, *routes[other.source, other.target], other.target]
        return xs[chain[1]] + xs[chain[-2]]

    order = sorted((e for e in siblings if (e.source, e.target) in routes), key=heading)
    return box.x + box.width * (order.index(edge) + 1) / (len(order) + 1)


def _curve(points: list[Point]) -> str:
    def segments() -> Iterator[str]:
        yield "M{:.0f},{:.0f}".format(*points[0])
        for (x0, y0), (x1, y1) in pairwise(points):
            middle = (y0 + y1) / 2
            yield f"C{x0:.0f},{middle:.0f} {x1:.0f},{middle - 4:.0f} {x1:.0f},{y1:.0f}"

    return " ".join(segments())


def _around(edge: Edge, source: Box, target: Box, lane: float) -> Arrow:
    """A loop's edge goes up the side, and between the rows so that it crosses no box."""
    if source is target:
        low, high = source.bottom - LINE / 1.5, source.y + LINE / 1.5
        path = f"M{source.right:.0f},{low:.0f} H{lane:.0f} V{high:.0f} H{source.right:.0f}"
        return Arrow(path, (lane + 4, (low + high) / 2 + 4), edge)
    start, end = source.right - PADDING, target.right - PADDING
    low, high = source.bottom + MARGIN * 1.5, target.y - ROW_GAP / 3
    path = (
        f"M{start:.0f},{source.bottom:.0f} V{low:.0f} H{lane:.0f} "
        f"V{high:.0f} H{end:.0f} V{target.y:.0f}"
    )
    return Arrow(path, (lane + 4, low), edge)


def legend(graph: Graph) -> list[Role]:
    roles = [*(role for node in graph.nodes for role in node.roles), *(e.role for e in graph.edges)]
    return sorted(set(filter(None, roles)), key=lambda role: (LOOKS.index(role.look), role))
