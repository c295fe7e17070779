import random
from itertools import combinations

from irreduce.core.explanation import Edge, Graph, Node, Statement
from irreduce.report.drawing import draw


def test_any_graph_is_drawn_whole_with_no_boxes_overlapping():
    chance = random.Random(0)
    for _ in range(150):
        count = chance.randint(2, 14)
        nodes = tuple(
            Node(f"%b{i}", (Statement("x" * chance.randint(1, 90)),) * chance.randint(0, 9))
            for i in range(count)
        )
        pairs = [(chance.randrange(count), chance.randrange(count)) for _ in range(2 * count)]
        edges = tuple(Edge(*pair) for pair in dict.fromkeys(pairs[: chance.randint(0, 2 * count)]))
        drawing = draw(Graph("@f", nodes, edges))
        assert drawing == draw(Graph("@f", nodes, edges))
        assert [arrow.edge for arrow in drawing.arrows] == list(edges)
        for box in drawing.boxes:
            assert 0 <= box.x < box.right <= drawing.width
            assert 0 <= box.y < box.bottom <= drawing.height
        for a, b in combinations(drawing.boxes, 2):
            assert a.right < b.x or b.right < a.x or a.bottom < b.y or b.bottom < a.y
