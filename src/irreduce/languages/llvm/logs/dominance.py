"""Keeps the repair of a cut function from inventing the failure.

The new entry block jumps past definitions, so many uses seem to come too early. A violation stays
only if the lines in the log prove it, or the verifier's report names those very lines. Every other
such use becomes `undef`.
"""

from collections.abc import Callable, Sequence
from functools import cache

from irreduce.languages.llvm.logs.cuts import Block
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.syntax import spliced

Verdict = Callable[[Instruction, Instruction, bool, bool], bool]
"""Whether a violation stays, from its definition, its use, and whether it is proven and all in one
piece of the log."""


def placeholder(type_text: str) -> str:
    return "none" if type_text == "token" else "undef"


def heal(blocks: Sequence[Block], entry: Block | None, stays: Verdict) -> None:
    graph = _Graph(blocks, entry)
    homes = {i.name: (b, n, i) for b in blocks for n, i in enumerate(b.instructions) if i.name}
    for block in blocks:
        for index, use in enumerate(block.instructions):
            edges = {edge.value.span: graph.blocks.get(edge.label) for edge in use.incoming}
            changes = []
            for operand in use.operands if not use.symbols.isdisjoint(homes) else ():
                if operand.value not in homes:
                    continue
                home, position, definition = homes[operand.value]
                place = edges.get(operand.span) or block  # A phi's use lies on its edge.
                if place is home and (edges or position < index):
                    continue
                if place is not home and graph.dominates(home.label, place.label):
                    continue
                is_sure = not (home.is_doubtful or place.is_doubtful or block.is_doubtful)
                proven = is_sure and (place is home or graph.must_avoid(home.label, place.label))
                if not stays(definition, use, proven, home.piece == block.piece):
                    changes.append((operand.span, placeholder(operand.type)))
            if changes:
                block.instructions[index] = use.rewritten(spliced(use.text, changes))


class _Graph:
    def __init__(self, blocks: Sequence[Block], entry: Block | None) -> None:
        import networkx

        self.blocks = {block.label: block for block in blocks}
        self._entry, start = entry and entry.label, blocks[0].label
        graph: networkx.DiGraph[str] = networkx.DiGraph()
        graph.add_nodes_from(self.blocks)
        graph.add_edges_from((b.label, label) for b in blocks for label in b.successors)
        self._dominators = {**networkx.immediate_dominators(graph, start), start: ""}
        graph.remove_node(start)
        self._graph = graph
        # A dead block proves nothing, and where some are in sight, more may be in the cut.
        self._has_dead_blocks = any(b.listed == () and b is not entry for b in blocks)
        self.must_avoid = cache(self._must_avoid)

    def dominates(self, definition: str, use: str) -> bool:
        if use not in self._dominators:  # An unreachable block may use anything.
            return True
        while use and use != definition:
            use = self._dominators[use]
        return bool(use)

    def _must_avoid(self, definition: str, use: str) -> bool:
        """Whether the whole function has a path to the use that misses the definition.

        It has if every way to the definition first crosses a block that can turn off to the use; or
        if such a block lies where the definition cannot lead.
        """
        turnoffs = self._ancestors(use, lambda label: label != definition) - {definition}
        if self._entry in turnoffs:
            return True
        before = self._ancestors(definition, lambda label: label not in turnoffs) - turnoffs
        if all(self.blocks[label].listed for label in before):
            return True
        after = self._descendants(definition)
        blocks = (self.blocks[label] for label in after)
        is_known = all(block.listed and block.instructions[-1].line for block in blocks)
        return is_known and not self._has_dead_blocks and not turnoffs <= after

    def _descendants(self, label: str) -> set[str]:
        import networkx

        return {label, *networkx.descendants(self._graph, label)}

    def _ancestors(self, label: str, goes_through: Callable[[str], bool]) -> set[str]:
        found, waiting = {label}, [label]
        for current in waiting:
            fresh = [p for p in self._graph.pred.get(current, ()) if p not in found]
            found.update(fresh)
            waiting += filter(goes_through, fresh)
        return found
