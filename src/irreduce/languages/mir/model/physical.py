"""Which physical registers are still read, as far as their names tell.

A wrong guess costs a call: one way it leaves an IMPLICIT_DEF to remove, and the other way the
verifier rejects the candidate.
"""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from irreduce.languages.mir.model.block import Block
from irreduce.languages.mir.model.function import Function
from irreduce.languages.mir.model.instruction import Instruction

X86 = re.compile(r"[re]?([abcd])[xlh]|[re]?([sd]i|[sb]p)l?")
NUMBERED = re.compile(r"([a-z]*)(\d+)")
# On ARM and Hexagon, d1 is the pair of registers 2 and 3, and q1 is d2 and d3.
WIDTHS = {"d": (1, 2), "q": (1, 2, 4)}
SYNONYMS = {"fp": "x29", "lr": "x30"}


@lru_cache(maxsize=4096)
def units(register: str) -> frozenset[str]:
    """Two registers that overlap share one: `$eax` and `$al`, `$w0` and `$x0`, `$vgpr0_vgpr1`."""
    name = register.removeprefix("$").partition(":")[0]
    if found := X86.fullmatch(name):
        return frozenset([found[1] or found[2]])
    numbered = NUMBERED.findall(re.sub(r"_(?:lo|hi)16", "", SYNONYMS.get(name, name)))
    return frozenset(
        f"{bank if bank.endswith('gpr') else ''}{int(number) * width + part}"
        for bank, number in numbered
        for width in WIDTHS.get(bank, (1,))
        for part in range(width)
    ) or frozenset([name.partition("_")[0]])


def overlaps(register: str, others: Iterable[str]) -> bool:
    return any(units(register) & units(other) for other in others)


class Live(NamedTuple):
    """What becomes of registers from some point on."""

    read: frozenset[str]
    overwritten: frozenset[str] = frozenset()
    """Before any part of them is read."""

    def has(self, register: str) -> bool:
        return register not in self.overwritten and overlaps(register, self.read)

    def before(self, instruction: Instruction) -> "Live":
        reads = [name for name in instruction.reads if name[0] == "$"]
        written = {register.name for register in instruction.defs if not register.is_virtual}
        overwritten = (name for name in self.overwritten | written if not overlaps(name, reads))
        return Live((self.read - written).union(reads), frozenset(overwritten))


def backwards(function: Function, block: Block) -> Iterator[tuple[Instruction | None, Live]]:
    """Each instruction from the last, with what is live after it; then None, with the live-ins."""
    successors = (other for other in function.blocks if other.number in block.successors)
    live = Live(frozenset(name for successor in successors for name in successor.liveins))
    for instruction in reversed(block.instructions):
        yield instruction, live
        live = live.before(instruction)
    yield None, live


def unread_liveins(function: Function, block: Block) -> list[str]:
    *_, (_, live) = backwards(function, block)
    return [name for name in block.liveins if not live.has(name)]


def lacking(first: Block, second: Block) -> list[str]:
    """The live-ins of the second block that the first does not leave live."""
    live = set(first.liveins)
    for instruction in first.instructions:
        ended = [r.name for r in instruction.registers if {"killed", "dead"} & set(r.flags)]
        live = {name for name in live if not overlaps(name, ended)}
        live.update(r.name for r in instruction.defs if not (r.is_virtual or "dead" in r.flags))
    return [name.partition(":")[0] for name in second.liveins if not overlaps(name, live)]
