"""Removing and merging blocks and branches, with successors and PHIs repaired.

Each target has its own branches, so none can be made up. A branch to a block that goes is sent on
to the nearest that stays, and a block that loses its branch falls through to the next.
"""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace
from itertools import pairwise

from irreduce.languages.mir.model import physical
from irreduce.languages.mir.model.block import Block
from irreduce.languages.mir.model.dominance import phi_entries, with_entries
from irreduce.languages.mir.model.function import Function
from irreduce.languages.mir.model.instruction import BLOCK, Id, Instruction, Register
from irreduce.languages.mir.model.values import implicit_def

INDIRECT = ("G_BRJT", "G_BRINDIRECT")


def branches(function: Function) -> dict[int, list[Instruction]]:
    """By block. Where successors are left unexplained, the last instruction is an indirect one."""
    pads = {block.number for block in function.blocks if block.is_pad}
    found = {}
    for block, following in function.layout():
        found[block.number] = direct = [i for i in block.instructions if i.targets]
        explained = {following, *(target for i in direct for target in i.targets)}
        last = block.last if block.last and not block.last.targets else None
        if last and (set(block.successors) - explained - pads or last.opcode in INDIRECT):
            direct.append(last)
    return found


def without(function: Function, gone: Collection[int], cut: Collection[Id]) -> Function:
    """Without these blocks and these branches. Every other block stays reachable."""
    graph, straight = _Graph(function, gone, cut), set[int]()
    reachable = _reachable(function)
    while True:
        result = function.holding(graph.blocks(straight))
        lost = reachable - _reachable(result)
        above = [(a, b) for a, b in pairwise(result.blocks) if b.number in lost]
        orphans = [(a, b) for a, b in above if not result.predecessors[b.number]]
        if not (more := {a.number for a, _ in orphans or above[:1]} - straight):
            break
        straight |= more
    # A jump table must name some block, even once no branch reads it.
    entry = function.blocks[0].number
    result = _retargeted(result, {n: graph.onward.get(n, entry) for n in gone})
    return result.holding(_with_phis_mended(block, result, function) for block in result.blocks)


def _reachable(function: Function) -> set[int]:
    successors = {block.number: block.successors for block in function.blocks}
    seen, waiting = set(), [function.blocks[0].number]
    for number in waiting:
        if number not in seen:
            seen.add(number)
            waiting += successors.get(number, ())
    return seen


class _Graph:
    def __init__(self, function: Function, gone: Collection[int], cut: Collection[Id]) -> None:
        self._kept = function.holding(b for b in function.blocks if b.number not in gone)
        self._cut, self._branches = cut, branches(function)
        self._following = {block.number: following for block, following in function.layout()}
        self._pads = {block.number for block in function.blocks if block.is_pad}
        self.onward = {block.number: block.number for block in self._kept.blocks}
        """Where an edge to each block now leads, if anywhere."""
        for number in (waiting := [n for n in self.onward if n not in self._pads]):
            for source in function.predecessors[number]:
                if source not in self.onward:
                    self.onward[source] = self.onward[number]
                    waiting.append(source)

    def blocks(self, straight: Collection[int]) -> Iterator[Block]:
        """Those that are `straight` only fall through."""
        for block, following in self._kept.layout():
            yield self._rewired(block, following, block.number in straight)

    def _rewired(self, block: Block, following: int | None, is_straight: bool) -> Block:
        onward, old, last = self.onward, self._branches[block.number], block.last
        is_whole = all(onward.get(number) == number for number in block.successors)
        if is_whole and not is_straight and not any(branch.id in self._cut for branch in old):
            return block
        ordinary = [number for number in block.successors if number not in self._pads]
        kept = [
            branch
            for branch in old
            if not is_straight
            and branch.id not in self._cut
            and any(target in onward for target in branch.targets or ordinary)
        ]
        falls = not (kept and (kept[-1].is_barrier or not kept[-1].targets))
        falls = falls and (is_straight or bool(ordinary))
        kept = [] if falls and following is None else kept
        targets = [onward[n] for branch in kept for n in branch.targets or ordinary if n in onward]
        targets += [following] if falls and following is not None else []
        targets += (n for n in block.successors if n in self._pads and onward.get(n) == n)
        dropped = {branch.id for branch in old} - {branch.id for branch in kept}
        dropped |= {last.id} if falls and last and last.is_return else set()
        successors = tuple(dict.fromkeys(targets))
        return replace(block.without(dropped), successors=successors, weights=())


def _retargeted(function: Function, numbers: Mapping[int, int]) -> Function:
    """Everywhere but in PHIs."""

    def change(text: str) -> str:
        if "%bb." not in text or Instruction((0, ""), text).is_phi:
            return text
        return BLOCK.sub(lambda at: f"%bb.{numbers.get(int(at[1]), at[1])}", text)

    return function.with_text(change) if numbers else function


def _with_phis_mended(block: Block, function: Function, before: Function) -> Block:
    now, then = function.predecessors[block.number], before.predecessors[block.number]

    def mended(phi: Instruction) -> Iterator[Instruction]:
        entries = phi_entries(phi)
        lost = [entry for entry in entries if entry[1] in then and entry[1] not in now]
        spare = [operand for operand, _ in lost or entries][:1]
        entries = [entry for entry in entries if entry not in lost]
        entries += ((operand, n) for n in now if n not in then for operand in spare)
        yield from [with_entries(phi, entries)] if entries else []

    if now == then:
        return block
    held = (new for old in block.instructions for new in (mended(old) if old.is_phi else [old]))
    return replace(block, instructions=tuple(held))


def mergeable(function: Function) -> Iterator[tuple[Block, Block]]:
    """Each block that only one leads to, which leads nowhere else; after that one."""
    above = {block.number: (block, following) for block, following in function.layout()}
    for block, following in list(function.layout())[1:]:
        for source in sources if len(sources := function.predecessors[block.number]) == 1 else ():
            falls = following in block.successors and not (block.last and block.last.is_barrier)
            first, after_first = above[source]
            can_move = after_first == block.number or not falls
            if first is not block and first.successors == (block.number,) and can_move:
                yield first, block


def merged(function: Function, lines: Collection[int]) -> Function:
    """With each of these blocks appended to its predecessor."""
    while pair := next((pair for pair in mergeable(function) if pair[1].line in lines), None):
        first, second = pair
        held = list(first.without({i.id for i in branches(function)[first.number]}).instructions)
        lacking = (Register(name, (), "", "", True) for name in physical.lacking(first, second))
        held += (implicit_def(function, second.line, register) for register in lacking)
        held += (_as_copy(i) if i.is_phi else i for i in second.instructions)
        both = replace(
            first, successors=second.successors, weights=second.weights, instructions=tuple(held)
        )
        blocks = (both if b is first else b for b in function.blocks if b is not second)
        function = renumbered(function.holding(blocks), {second.number: first.number})
    return function


def _as_copy(phi: Instruction) -> Instruction:
    operands = [operand for operand, _ in phi_entries(phi)]
    return phi.rewritten(f"{phi.head['defs']}COPY {''.join(operands[:1])}")


def renumbered(function: Function, numbers: Mapping[int, int]) -> Function:
    def change(text: str) -> str:
        return BLOCK.sub(lambda at: f"%bb.{numbers.get(int(at[1]), at[1])}", text)

    return function.holding(
        replace(
            block,
            number=numbers.get(block.number, block.number),
            successors=tuple(numbers.get(number, number) for number in block.successors),
        )
        for block in function.blocks
    ).with_text(change)
