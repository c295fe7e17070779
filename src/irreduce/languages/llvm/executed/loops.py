"""A function's loops and dominators, and two ways to make a loop end sooner."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import count
from typing import NamedTuple

import networkx

from irreduce.languages.llvm.executed.memory import INTEGER
from irreduce.languages.llvm.model import flow
from irreduce.languages.llvm.model.body import Block, Body, renamed_text
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.lexer import fresh_names
from irreduce.languages.llvm.model.syntax import Operand, spliced


class Loop(NamedTuple):
    header: Block
    blocks: tuple[Block, ...]

    @property
    def labels(self) -> set[str]:
        return {block.label for block in self.blocks}

    @property
    def latches(self) -> list[Block]:
        return [block for block in self.blocks if self.header.label in block.successors]

    @property
    def exiting(self) -> list[Block]:
        labels = self.labels
        return [block for block in self.blocks if not labels.issuperset(block.successors)]

    @property
    def test(self) -> Block | None:
        """The header or the only latch, if its `br` decides whether the loop goes on."""
        ends = [*self.latches[: len(self.latches) == 1], self.header]
        exiting = (block for block in ends if block in self.exiting)
        return next((b for b in exiting if b.instructions[-1].opcode == "br"), None)


class Counter(NamedTuple):
    """Of a loop that compares a phi, or what is next for it, with a constant."""

    loop: Loop
    phi: Instruction
    start: Operand | None
    """Where that is a constant too."""
    comparison: Instruction
    bound: Operand


def counters(body: Body) -> Iterator[Counter]:
    for loop in loops_of(body):
        test, inside = loop.test, loop.labels
        comparison = body.definitions.get(test.instructions[-1].operands[0].value) if test else None
        if not (comparison and comparison.opcode == "icmp" and len(comparison.operands) == 2):
            continue
        value, bound = comparison.operands
        for phi in (i for i in loop.header.instructions if INTEGER.fullmatch(bound.value)):
            if phi.incoming and value.value in (phi.name, *(o.value for o in phi.operands)):
                starts = [entry.value for entry in phi.incoming if entry.label not in inside]
                is_known = len(starts) == 1 and INTEGER.fullmatch(starts[0].value)
                yield Counter(loop, phi, starts[0] if is_known else None, comparison, bound)
                break


def graph_of(body: Body) -> "networkx.DiGraph[str]":
    return networkx.DiGraph({block.label: block.successors for block in body.blocks})


def earlier(
    body: Body, kind_of: Callable[[Instruction], str | None]
) -> Iterator[tuple[Instruction, str]]:
    """Each value with the nearest one of its kind that dominates it."""
    by_label, entry = {block.label: block for block in body.blocks}, body.blocks[0].label
    parents = networkx.immediate_dominators(graph_of(body), entry) if len(by_label) > 1 else {}
    below: dict[str, list[str]] = {}
    for label, parent in parents.items():
        below.setdefault(parent, []).extend([label] * (label != entry and label in by_label))
    waiting: list[tuple[str, dict[str, str]]] = [(entry, {})]
    for label, inherited in waiting:
        known = dict(inherited)
        for i in by_label[label].instructions:
            if i.name and (kind := kind_of(i)):
                yield from [(i, known[kind])] if kind in known else ()
                known[kind] = i.name
        waiting += ((child, known) for child in below.get(label, ()))


def loops_of(body: Body) -> list[Loop]:
    """Each before those inside it. One with several entries is known by the first."""
    found: list[Loop] = []
    waiting = [graph_of(body)] if len(body.blocks) > 1 else []
    for graph in waiting:
        for labels in networkx.strongly_connected_components(graph):
            if len(labels) == 1 and not graph.has_edge(*labels, *labels):
                continue
            blocks = tuple(block for block in body.blocks if block.label in labels)
            entered = (b for b in blocks if not labels.issuperset(body.predecessors[b.label]))
            found.append(loop := Loop(next(entered, blocks[0]), blocks))
            # Without the edges back to its header, what is left of a cycle is an inner loop.
            inside = labels - {loop.header.label}
            edges = {b.label: [way for way in graph[b.label] if way in inside] for b in blocks}
            waiting.append(networkx.DiGraph(edges))
    return found


def counted(body: Body, header: int, trips: int) -> Body:
    """With a counter in place of the loop's own test, which may be all that needs a container."""
    loop = next((loop for loop in loops_of(body) if loop.header.id == header), None)
    if not (loop and (test := loop.test)):
        return body
    fresh, ids, branch = fresh_names(set(body.names)), count(body.next_id), test.instructions[-1]
    index, following, goes_on = fresh("%i"), fresh("%next"), fresh("%more")
    sources = body.predecessors[loop.header.label]
    entries = (f"[ {following if label in loop.labels else 0}, {label} ]" for label in sources)
    predicate = "ult" if branch.successors[0] in loop.labels else "uge"
    phi = Instruction(next(ids), 0, index, f"phi i32 {', '.join(entries)}")
    step = Instruction(next(ids), 0, following, f"add i32 {index}, 1")
    counter = following if test in loop.latches else index
    compare = Instruction(next(ids), 0, goes_on, f"icmp {predicate} i32 {counter}, {trips}")
    branch = branch.rewritten(spliced(branch.text, [(branch.operands[0].span, goes_on)]))

    def changed(block: Block) -> Block:
        instructions = [*block.instructions]
        instructions[:0] = [phi] * (block is loop.header)
        instructions[-1:] = [step, compare, branch] if block is test else instructions[-1:]
        return block.holding(tuple(instructions))

    return replace(body, blocks=tuple(map(changed, body.blocks)), next_id=next(ids))


def once(body: Body, header: int) -> Body:
    """For a loop that is tested at its top: its body is run one time, with no test."""
    loop = next((loop for loop in loops_of(body) if loop.header.id == header), None)
    if not (loop and loop.exiting == [loop.header] and len(loop.latches) == 1):
        return body
    top, latch, inside = loop.header, loop.latches[0], loop.labels
    if latch is top or len(top.successors) != 2 or len(latch.successors) != 1:
        return body
    first, exit_ = sorted(top.successors, key=lambda label: label not in inside)
    phis = [phi for phi in top.instructions if phi.incoming]
    last = {p.name or "": e.value.value for p in phis for e in p.incoming if e.label == latch.label}

    def entered(phi: Instruction) -> Instruction:
        entries = [(e.value.value, e.label) for e in phi.incoming if e.label != latch.label]
        return flow.with_entries(phi, entries) if entries else phi

    def changed(block: Block) -> Block:
        *others, end = block.instructions
        if block is top:
            return block.holding((*map(entered, others), end.rewritten(f"br label {first}")))
        if block is latch:
            return block.holding((*others, end.rewritten(f"br label {exit_}")))
        if block.label in inside:
            return block
        block = flow.relabelled(block, {top.label: latch.label})
        return block.holding(tuple(i.rewritten(renamed_text(i, last)) for i in block.instructions))

    return replace(body, blocks=tuple(map(changed, body.blocks)))
