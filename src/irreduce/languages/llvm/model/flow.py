"""Reshaping a function's control flow, with its terminators and phis kept in step.

Each edge remembers the original edge whose phi entry it inherits. A phi that was already wrong
stays wrong in the same way, because that may be the failure.
"""

from collections import Counter, deque
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from typing import NamedTuple

from irreduce.languages.llvm.model.body import Block, Body
from irreduce.languages.llvm.model.edits import Chain, Cut
from irreduce.languages.llvm.model.instruction import PADS, Instruction
from irreduce.languages.llvm.model.syntax import HOLE, Span, spliced, zero

FLEXIBLE = ("br", "switch", "indirectbr")
LISTING = ("indirectbr", "callbr", "catchswitch")


class Edge(NamedTuple):
    target: str
    source: str
    """The original predecessor of `target` that this edge stands for."""
    nth: int
    """Which of that block's edges to `target`."""


class Flow:
    def __init__(self, body: Body, new_id: Callable[[], int]) -> None:
        self._body, self._new_id = body, new_id
        self._blocks = {block.label: block for block in body.blocks}
        self._before = {label: _edges_of(block) for label, block in self._blocks.items()}
        self._edges: dict[str, list[Edge | None]] = {k: [*v] for k, v in self._before.items()}
        self._plain: set[str] = set()
        # What was unreachable to begin with may hold the failure, so it stays until it is edited.
        reached = self._reachable([body.blocks[0].label])
        self._entries = [body.blocks[0].label, *(k for k in self._blocks if k not in reached)]

    def cut(self, cuts: Iterable[Cut]) -> None:
        labels = {block.id: block.label for block in self._body.blocks}
        for cut in cuts:
            if label := labels.get(cut.block):
                edges = self._edges[label]
                edges[:] = [None if i in cut.edges else edge for i, edge in enumerate(edges)]
                self._plain.update([label] if cut.plain else [])

    def chain(self, edit: Chain) -> None:
        """The first successor now leads on to the second, and not back."""
        label = next((block.label for block in self._body.blocks if block.id == edit.block), "")
        edges = [edge for edge in self._edges.get(label, ()) if edge]
        if len(edges) == 2:
            first, second = edges[edit.first], edges[1 - edit.first]
            self._edges[label], self._edges[first.target] = [first], [second]
            self._plain.update([label, first.target])
            onward = self._edges[second.target]
            onward[:] = [edge if edge and edge.target != first.target else None for edge in onward]

    def bypass(self, ids: Collection[int]) -> None:
        """Contract the graph onto the other blocks, which all stay reachable.

        Every new path stands for an old one, so whatever dominated a use still does.
        """
        kept = {label for label, block in self._blocks.items() if block.id not in ids}
        kept.add(self._entries[0])
        self._entries = [label for label in self._entries if label in kept]
        onward = self._routes(kept)
        waiting = [label for label in self._blocks if label in kept]
        for label in waiting:
            edges, last = self._edges[label], self._blocks[label].terminator
            for i, edge in enumerate(edges):
                if not edge or edge.target in kept or edge.target not in self._blocks:
                    continue
                edges[i] = None if self._is_pad(edge.target) else onward.get(edge.target)
                can_go = last and (last.opcode in FLEXIBLE or (last.opcode, i) == ("invoke", 1))
                is_invoke = last and last.opcode == "invoke"
                if not (can_go or is_invoke) and (to := edges[i]) and to.target == label:
                    edges[i] = None
                if not edges[i] and not can_go:
                    edges[i] = edge
                    kept.add(edge.target)
                    waiting.append(edge.target)

    def _routes(self, kept: set[str]) -> dict[str, Edge]:
        """For each block that goes, the edge into a kept one that it leads to.

        Blocks where a spanning tree forks toward kept ones, or unwinds to one, are added to `kept`.
        """
        tree = self._spanning_tree(self._entries)
        onward: dict[str, Edge] = {}
        for label, parent in reversed(tree.items()):
            if label in onward and self._is_pad(label):
                kept.add(label)
            route = parent and (parent[1] if label in kept else onward.get(label))
            if parent and route:
                if parent[0] in onward or self._is_pad(label):
                    kept.add(parent[0])
                onward[parent[0]] = route
        incoming = _incoming(self._edges, self._blocks)
        waiting = [label for label in self._blocks if label in kept or label in onward]
        for label in waiting:  # The others lead to the nearest kept block.
            for source, edge in incoming.get(label, ()) if not self._is_pad(label) else ():
                if source not in kept and source not in onward:
                    onward[source] = edge if label in kept else onward[label]
                    waiting.append(source)
        return onward

    def blocks(self) -> tuple[Block, ...]:
        """The blocks that are still reached, with their terminators and phis mended."""
        alive = self._reachable(self._entries)
        old, new = _incoming(self._before, self._blocks), _incoming(self._edges, alive)
        result = []
        for label, block in self._blocks.items():
            if label not in alive:
                continue
            instructions = [*block.instructions]
            if self._edges[label] != self._before[label] or label in self._plain:
                instructions[-1:] = self._terminator(block)
            for i, instruction in enumerate(instructions):
                if instruction.opcode == "phi":
                    stale = any(e.label not in alive for e in instruction.incoming)
                    if stale or old.get(label) != new.get(label):
                        edges = old.get(label, []), new.get(label, [])
                        instructions[i] = self._phi(instruction, *edges, alive)
            result.append(block.holding(tuple(i for i in instructions if i.text)))
        return tuple(result)

    def _terminator(self, block: Block) -> list[Instruction]:
        last, edges = block.instructions[-1], self._edges[block.label]
        left = [edge for edge in edges if edge]
        labels = [operand for operand in last.operands if operand.type == "label"]
        is_plain = block.label in self._plain or len(labels) != len(edges)
        keeps_shape = all(edges) or (len(left) > 1 and last.opcode != "invoke")
        keeps_shape |= last.opcode == "cleanupret" or (bool(left) and last.opcode in LISTING)
        if not is_plain and keeps_shape:
            if last.opcode == "switch" and not edges[0]:  # The last case becomes the default.
                at = max(i for i, edge in enumerate(edges) if edge)
                edges = [edges[at], *edges[1:at], None, *edges[at + 1 :]]
            changes = []
            for i, (operand, edge) in enumerate(zip(labels, edges, strict=True)):
                if edge:
                    changes.append((operand.span, edge.target))
                elif last.text.endswith("unwind ", 0, operand.start):
                    changes.append((Span(operand.start, operand.span.end), "to caller"))
                elif last.opcode == "switch":
                    changes.append((Span(last.operands[2 * i].start, operand.span.end), ""))
                else:
                    changes.append((Span(operand.start, operand.span.end), HOLE))
            return [last.rewritten(spliced(last.text, changes))]
        text = f"br label {left[0].target}" if left else plain_return(self._body)
        if last.opcode != "invoke" or is_plain:
            return [Instruction(last.id, last.line, None, text)]
        call = "call" + last.text[len("invoke") : labels[0].start].removesuffix(" to ")
        call += last.text[labels[-1].span.end :]
        return [last.rewritten(call), Instruction(self._new_id(), last.line, None, text)]

    def _phi(
        self,
        phi: Instruction,
        old: list[tuple[str, Edge]],
        new: list[tuple[str, Edge]],
        alive: Collection[str],
    ) -> Instruction:
        """With no text, if it has lost its last entry."""
        if not phi.incoming:
            return phi
        heirs: dict[tuple[str, int], list[str]] = {(e.source, e.nth): [] for _, e in old}
        for label, edge in new:
            heirs[edge.source, edge.nth].append(label)
        entries: list[tuple[str, str]] = []
        values: dict[str, tuple[str, str]] = {}
        seen: Counter[str] = Counter()
        for value, label, _ in phi.incoming:
            if (label, seen[label]) in heirs:
                for heir in heirs[label, seen[label]]:
                    # Two edges from one block must agree, unless they never did.
                    source, first = values.setdefault(heir, (label, value.value))
                    entries.append((value.value if source == label else first, heir))
            elif label in alive or label not in self._blocks:
                entries.append((value.value, label))
            else:  # A stray entry whose block is gone names another that is no predecessor.
                predecessors = {source for source, _ in new}
                strangers = (k for k in self._blocks if k in alive and k not in predecessors)
                entries += [(value.value, stranger) for stranger in [*strangers][:1]]
            seen[label] += 1
        return with_entries(phi, entries) if entries else phi.rewritten("")

    def _is_pad(self, label: str) -> bool:
        opcodes = (i.opcode for i in self._blocks[label].instructions if i.opcode != "phi")
        return next(opcodes, "") in PADS

    def _spanning_tree(self, entries: list[str]) -> dict[str, tuple[str, Edge] | None]:
        """Breadth first: each block that is reached, with the block and the edge that got there."""
        tree: dict[str, tuple[str, Edge] | None] = dict.fromkeys(entries)
        waiting = deque(entries)
        while waiting:
            label = waiting.popleft()
            for edge in self._edges[label]:
                if edge and edge.target not in tree and edge.target in self._blocks:
                    tree[edge.target] = label, edge
                    waiting.append(edge.target)
        return tree

    def _reachable(self, entries: list[str]) -> Collection[str]:
        return self._spanning_tree(entries).keys()


def plain_return(body: Body) -> str:
    returned = body.header.return_type
    return "ret void" if returned == "void" else f"ret {returned} {zero(returned)}"


def returns_to_itself(block: Block) -> bool:
    last = block.terminator
    return bool(last and last.opcode == "invoke" and last.successors[:1] == (block.label,))


def with_own_exit(block: Block, exit_: Block) -> Block:
    """For a block whose invoke returns to itself, which is shorter but puzzles the reader."""
    *others, last = block.instructions
    label = next(operand for operand in last.operands if operand.type == "label")
    kept = []
    for i in others:
        entries = [(e.value.value, e.label) for e in i.incoming if e.label != block.label]
        kept.append(with_entries(i, entries) if entries else i)
    return block.holding((*kept, last.rewritten(spliced(last.text, [(label.span, exit_.label)]))))


def with_entries(phi: Instruction, entries: Iterable[tuple[str, str]]) -> Instruction:
    listed = ", ".join(f"[ {value}, {label} ]" for value, label in entries)
    start, end = phi.incoming[0].span.start, phi.incoming[-1].span.end
    return phi.rewritten(phi.text[:start] + listed + phi.text[end:])


def relabelled(block: Block, labels: dict[str, str]) -> Block:
    """With its phis following predecessors that go by other labels now."""
    return block.holding(
        tuple(
            with_entries(i, [(e.value.value, labels.get(e.label, e.label)) for e in i.incoming])
            if i.opcode == "phi" and any(entry.label in labels for entry in i.incoming)
            else i
            for i in block.instructions
        )
    )


def merged(body: Body, ids: Collection[int], forward: dict[str, str]) -> tuple[Block, ...]:
    """Append blocks to their only predecessors. The values of their phis go into `forward`."""
    blocks = {block.label: block for block in body.blocks}
    absorbed = {b.label for b in body.blocks if b.id in ids and can_merge(body, b, blocks)}
    labels: dict[str, str] = {}
    result = []
    for block in body.blocks:
        if block.label in absorbed:
            continue
        instructions, tail = [*block.instructions], block
        while len(tail.successors) == 1 and tail.successors[0] in absorbed:
            tail = blocks[tail.successors[0]]
            labels[tail.label] = block.label
            phis = [i for i in tail.instructions if i.name and len(i.incoming) == 1]
            forward.update((phi.name or "", phi.incoming[0].value.value) for phi in phis)
            instructions[-1:] = (i for i in tail.instructions if i not in phis)
        result.append(block.holding(tuple(instructions)))
    return tuple(relabelled(block, labels) for block in result)


def can_merge(body: Body, block: Block, blocks: dict[str, Block]) -> bool:
    sources = body.predecessors[block.label]
    if len(sources) != 1 or sources[0] == block.label or block is body.blocks[0]:
        return False
    last = blocks[sources[0]].instructions[-1]
    return last.opcode == "br" and len(last.successors) == 1


def _edges_of(block: Block) -> list[Edge]:
    seen: dict[str, int] = {}
    edges = []
    for target in block.successors:
        seen[target] = seen.get(target, -1) + 1
        edges.append(Edge(target, block.label, seen[target]))
    return edges


def _incoming(
    edges: Mapping[str, Sequence[Edge | None]], labels: Iterable[str]
) -> dict[str, list[tuple[str, Edge]]]:
    found: dict[str, list[tuple[str, Edge]]] = {}
    for label in sorted(labels):
        for edge in filter(None, edges[label]):
            found.setdefault(edge.target, []).append((label, edge))
    return found
