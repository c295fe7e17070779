"""What can be seen, without a run, to be undefined or never to end. No edit may add any."""

import re
from collections.abc import Iterator

from irreduce.languages.llvm.executed import memory
from irreduce.languages.llvm.executed.folding import bits_of, integer
from irreduce.languages.llvm.executed.loops import Loop, loops_of
from irreduce.languages.llvm.executed.memory import Offsets
from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.instruction import CALLS, Instruction
from irreduce.languages.llvm.model.syntax import SIMPLE_CONSTANTS, is_pointer
from irreduce.languages.llvm.passes.operands import DIVISIONS

Hazard = tuple[str, int]
"""What is wrong, and the id of the instruction or the block."""
Part = tuple[str, int | None]
"""An allocation, and an offset where that is known."""
UNDEFINED = re.compile(r" (?:undef|poison)\b")
SHIFTS = frozenset({"shl", "lshr", "ashr"})


def hazards(body: Body, offsets: Offsets) -> Iterator[Hazard]:
    for block in body.blocks:
        for i in block.instructions:
            yield from ((what, i.id) for what in _of_instruction(i))
        *before, last = (i.opcode for i in block.instructions[-2:])
        if last == "unreachable" and before != ["call"]:
            yield "unreachable", block.id
    yield from (("endless", loop.header.id) for loop in loops_of(body) if _is_endless(body, loop))
    yield from _unwritten_reads(body, offsets)


def _of_instruction(i: Instruction) -> Iterator[str]:
    if UNDEFINED.search(i.text):
        yield "undef"
    if i.opcode in CALLS:
        nulls = (at for at, operand in enumerate(i.operands) if operand.value == "null")
        yield from (f"null argument {len(i.operands) - at}" for at in nulls)
    address = i.operands[0] if i.opcode == "getelementptr" and i.operands else i.address
    if (address and address.value in SIMPLE_CONSTANTS) or i.callee in SIMPLE_CONSTANTS:
        yield "null"
    if any(not 0 <= (integer(at) or 0) < memory.length_of(a) for a, at in memory.subscripts(i)):
        yield "out of bounds"
    amount = integer(i.operands[-1]) if i.opcode in DIVISIONS | SHIFTS and i.operands else None
    if amount is not None and not (
        amount if i.opcode in DIVISIONS else 0 <= amount < bits_of(i.type)
    ):
        yield "amount"


def _is_endless(body: Body, loop: Loop) -> bool:
    """Nothing that decides whether it goes on is changed by it."""
    inside = {i for block in loop.blocks for i in block.instructions}
    changed = {name for i in inside for name in _changes(body, i)}
    waiting = [block.instructions[-1] for block in loop.exiting]
    for i in waiting:
        is_carried = i.opcode == "phi" and any(
            e.label in loop.labels and body.definitions.get(e.value.value) in inside
            for e in i.incoming
        )
        if is_carried or (i.opcode == "phi" and i not in loop.header.instructions):
            return False
        if i.opcode in CALLS or i.opcode in ("atomicrmw", "cmpxchg"):
            return False
        if i.opcode == "load" and i.address:
            read = memory.objects(body, i.address.value)
            may_alias = bool(changed) and memory.UNKNOWN in read | changed
            if may_alias or read & changed or i.text.startswith(("load volatile", "load atomic")):
                return False
        used = (body.definitions.get(name) for name in i.symbols)
        waiting += [one for one in used if one and one in inside and one not in waiting]
    return True


def _changes(body: Body, i: Instruction) -> set[str]:
    if address := memory.written(i):
        return memory.objects(body, address.value)
    return {memory.UNKNOWN} if i.opcode in CALLS or (i.address and i.opcode != "load") else set()


def _unwritten_reads(body: Body, offsets: Offsets) -> Iterator[Hazard]:
    """Reads of an allocation that some path has not written, and those that none has."""
    steps = {i: _access(body, i, offsets) for i in body.instructions()}
    if not any(read for read, _ in steps.values()):
        return
    for what, join in (("maybe unwritten", frozenset.intersection), ("unwritten", frozenset.union)):
        at_start = {body.blocks[0].label: frozenset[Part]()}
        waiting, by_label = dict.fromkeys(at_start), {block.label: block for block in body.blocks}
        while waiting:
            del waiting[label := next(iter(waiting))]
            state = at_start[label].union(*(steps[i][1] for i in by_label[label].instructions))
            for way in filter(by_label.__contains__, by_label[label].successors):
                if (joined := join(at_start.get(way, state), state)) != at_start.get(way):
                    at_start[way], waiting[way] = joined, None
        for label, start in at_start.items():
            done = set(start)
            for i in by_label[label].instructions:
                reads, writes = steps[i]
                if not all(_is_among(part, done) for part in reads):
                    yield what, i.id
                done.update(writes)


def _is_among(part: Part, written: set[Part]) -> bool:
    name, offset = part
    if offset is None:
        return any(other == name for other, _ in written)
    return part in written or (name, None) in written


def _access(body: Body, i: Instruction, offsets: Offsets) -> tuple[list[Part], list[Part]]:
    """What it reads and writes. Whoever is given an address may do both."""

    def parts(pointer: str, is_exact: bool) -> list[Part]:
        names = (name for name in memory.objects(body, pointer) if name.startswith("%"))
        place = offsets.place(body, pointer) if is_exact else None
        return [(name, place[1] if place and place[0] == name else None) for name in names]

    if i.opcode == "load" and i.address:
        return parts(i.address.value, True), []
    if i.callee == "@calloc" and i.name:
        return [], [(i.name, None)]
    if not (i.opcode == "store" or i.opcode in CALLS) or memory.is_release(i) or i.is_debug:
        return [], []
    address = memory.written(i)
    given = (o.value for o in i.operands if is_pointer(o.type) and o != address)
    handed = [part for pointer in given for part in parts(pointer, False)]
    stored = parts(address.value, i.opcode == "store") if address else []
    return handed * (i.opcode != "store"), handed + stored
