"""After a change to the graph, defines each register that some path now reads unwritten."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import count

from irreduce.languages.mir.model.block import Block
from irreduce.languages.mir.model.function import Function
from irreduce.languages.mir.model.instruction import BLOCK, Instruction, Register
from irreduce.languages.mir.model.values import implicit_def

ENTRY = re.compile(rf"([^,]+), {BLOCK.pattern}")


def phi_entries(phi: Instruction) -> list[tuple[str, int]]:
    """Each operand, and the block that it comes from."""
    return [(text.strip(), int(number)) for text, number in ENTRY.findall(phi.text, phi.head.end())]


def with_entries(phi: Instruction, entries: list[tuple[str, int]]) -> Instruction:
    operands = ", ".join(f"{text}, %bb.{number}" for text, number in entries)
    return phi.rewritten(f"{phi.head[0]} {operands}")


def repaired(function: Function, before: Function) -> Function:
    """A register that was already read too early stays so, since that may be the failure."""
    broken = sorted(_read_unwritten(function) - _read_unwritten(before))
    if not broken:
        return function
    # In SSA a register cannot have a second definition, so the uses out of its reach get another.
    is_ssa = all(times == 1 for times in function.definitions.values())
    free = (name for n in count() if (name := f"%{n}") not in function.kinds)
    twins = {name: next(free) for name in broken if is_ssa and name in function.definitions}
    kinds = {**function.kinds, **{new: function.kinds.get(old, "") for old, new in twins.items()}}
    homes = {r.name: b.number for b in function.blocks for i in b.instructions for r in i.defs}
    entry, *rest = (_reading_twins(block, twins, homes) for block in function.blocks)
    function = replace(function, kinds=kinds)
    registers = (Register(twins.get(name, name), (), "", "", True) for name in broken)
    made = [implicit_def(function, 0, register) for register in registers]
    return function.holding([entry.holding([*made, *entry.instructions]), *rest])


def _reading_twins(block: Block, twins: Mapping[str, str], homes: Mapping[str, int]) -> Block:
    def at(number: int, instruction: Instruction) -> Instruction:
        def change(register: Register) -> Register:
            if register.name not in twins or homes[register.name] == number:
                return register
            return register.without("killed")._replace(name=twins[register.name])

        return instruction.with_registers(change)

    def changed(this: Instruction) -> Instruction:
        if twins.keys().isdisjoint(this.reads):
            return this
        if not this.is_phi:
            return at(block.number, this)
        entries = phi_entries(this)
        return with_entries(this, [(at(n, Instruction(this.id, o)).text, n) for o, n in entries])

    return replace(block, instructions=tuple(map(changed, block.instructions)))


def _read_unwritten(function: Function) -> set[str]:
    """The virtual registers that are live into the function, or have no definition at all."""
    written = {b.number: {r.name for i in b.instructions for r in i.defs} for b in function.blocks}
    live: dict[int, set[str]] = {number: set() for number in written}
    waiting = [found for block in function.blocks for found in _reads(block, written)]
    for number, name in waiting:
        if name[0] == "%" and name not in live[number]:
            live[number].add(name)
            waiting += ((p, name) for p in function.predecessors[number] if name not in written[p])
    lost = {name for name in function.users if name[0] == "%" and name not in function.definitions}
    return lost.union(*(live[entry.number] for entry in function.blocks[:1]))


def _reads(block: Block, written: Mapping[int, set[str]]) -> Iterator[tuple[int, str]]:
    """The blocks that its instructions need a register to be live into."""
    so_far: set[str] = set()
    for this in block.instructions:
        for operand, source in phi_entries(this) if this.is_phi else ():
            names = Instruction(this.id, operand).reads if source in written else ()
            yield from ((source, name) for name in names if name not in written[source])
        if not this.is_phi:
            yield from ((block.number, name) for name in this.reads if name not in so_far)
        so_far.update(register.name for register in this.defs)
