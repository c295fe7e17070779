"""The edits that change nothing of what a function does."""

import operator
import struct
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import count, pairwise

from irreduce.languages.llvm.executed import memory
from irreduce.languages.llvm.executed.loops import earlier
from irreduce.languages.llvm.executed.memory import INTEGER, Offsets
from irreduce.languages.llvm.model.body import Block, Body
from irreduce.languages.llvm.model.edits import (
    Bypass,
    Cut,
    Delete,
    DeleteAll,
    Local,
    Merge,
    ToRegister,
)
from irreduce.languages.llvm.model.flow import can_merge
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.lexer import fresh_names
from irreduce.languages.llvm.model.registers import OFFSETS, slot_type
from irreduce.languages.llvm.model.syntax import ARITHMETIC, CASTS, Operand, spliced

OPERATIONS: dict[str, Callable[[int, int], int]] = {
    "add": operator.add,
    "sub": operator.sub,
    "mul": operator.mul,
    "and": operator.and_,
    "or": operator.or_,
    "xor": operator.xor,
}
NEUTRAL = {"mul": "1", **dict.fromkeys(("add", "sub", "or", "xor", "shl", "lshr", "ashr"), "0")}
COMMUTES = frozenset({"add", "mul", "or", "xor"})
TRUTH = {"false": 0, "true": 1}


@dataclass(frozen=True)
class Rebuild(Local):
    """Change a body by a function, which finds its parts by their ids."""

    variant: object
    change: Callable[[Body], Body] = field(compare=False)


def foldings(key: str, body: Body, offsets: Offsets) -> list[Local]:
    """Any of them can be made together. So jumps wait for the edits that change phis and edges."""
    by_label = {block.label: block for block in body.blocks}
    found = [*_others(key, body, by_label, offsets)]
    if not any(isinstance(edit, ToRegister | Cut | Merge) for edit in found):
        jumps = {b.successors: b for b in body.blocks if _only_jumps(body, b, by_label)}
        found += (Bypass((key, block.id, "jump"), key, block.id) for block in jumps.values())
    return found


def _others(key: str, body: Body, by_label: dict[str, Block], offsets: Offsets) -> Iterator[Local]:
    if markers := tuple(i.id for i in body.instructions() if memory.is_lifetime_marker(i)):
        yield DeleteAll((key, "lifetimes", markers[-1]), key, markers, with_blocks=False)
    repeated = dict(earlier(body, _expression))
    for block in body.blocks:
        for i in block.instructions:
            if i.opcode == "alloca" and _is_volatile(body, i):
                continue  # It may have to outlive a `longjmp`.
            if i.opcode == "alloca" and slot_type(body, i):
                yield ToRegister((key, i.id, "register"), key, i.id)
            elif i.opcode == "alloca" and _fields(body, i, offsets):
                split = partial(_split, id_=i.id, offsets=offsets)
                yield Rebuild((key, i.id, "split"), key, None, split)
            elif i.name and (value := _known(body, i) or repeated.get(i)):
                yield Delete((key, i.id, "fold"), key, i.id, value)
            elif i.condition and (untaken := _never_taken(i)):
                yield Cut((key, block.id, "fold"), key, block.id, untaken, plain=True)
        if can_merge(body, block, by_label):
            yield Merge((key, block.id, "merge"), key, block.id)


def integer(operand: Operand) -> int | None:
    return int(operand.value) if INTEGER.fullmatch(operand.value) else TRUTH.get(operand.value)


def bits_of(type_text: str | None) -> int:
    """Zero for a type that is no integer."""
    return (
        int(type_text[1:]) if type_text and type_text[0] == "i" and type_text[1:].isdigit() else 0
    )


def signed(value: int, bits: int) -> int:
    return (value + (1 << bits - 1)) % (1 << bits) - (1 << bits - 1)


def spelled(value: int, bits: int) -> str:
    return ("false", "true")[value % 2] if bits == 1 else str(signed(value, bits))


def constant(bits: int, type_text: str) -> str:
    """A scalar of this type, in the fewest digits that LLVM reads back exactly."""
    if width := bits_of(type_text):
        return spelled(bits, width)
    formats = ("=I", "=f") if type_text == "float" else ("=Q", "=d")
    (number,) = struct.unpack(formats[1], struct.pack(formats[0], bits))
    is_plain = "." in repr(number) and len(repr(number)) <= 18
    return repr(number) if is_plain else f"0x{struct.pack('>d', number).hex().upper()}"


def _known(body: Body, i: Instruction) -> str | None:
    """The operand or the constant that it always equals."""
    values = [operand.value for operand in i.operands]
    if i.opcode == "phi":
        others = set(values) - {i.name}
        return others.pop() if len(others) == 1 else None
    if i.opcode == "getelementptr":
        is_same = values and set(values[1:]) <= {"0"} and i.operands[0].type == body.type_of(i)
        return values[0] if is_same else None
    if i.opcode == "select" and len(values) == 3:
        return (
            values[1]
            if values[1] == values[2]
            else {"true": values[1], "false": values[2]}.get(values[0])
        )
    if i.opcode in NEUTRAL and len(values) == 2:
        if values[1] == NEUTRAL[i.opcode]:
            return values[0]
        if values[0] == NEUTRAL[i.opcode] and i.opcode in COMMUTES:
            return values[1]
    numbers = [n for operand in i.operands if (n := integer(operand)) is not None]
    if not (numbers and len(numbers) == len(values) and (bits := bits_of(i.operands[0].type))):
        return None
    result, width = _computed(i, numbers, bits), bits_of(i.type)
    return None if result is None or not width else spelled(result, width)


def _computed(i: Instruction, numbers: list[int], bits: int) -> int | None:
    if i.opcode in ("zext", "sext", "trunc"):
        return numbers[0] % (1 << bits) if i.opcode == "zext" else signed(numbers[0], bits)
    if i.opcode == "icmp":
        predicate = i.tokens.words[1 + (i.tokens.words[1] == "samesign")]
        both = (signed(n, bits) if predicate[0] == "s" else n % (1 << bits) for n in numbers)
        return int(getattr(operator, predicate[-2:])(*both))
    return OPERATIONS[i.opcode](*numbers) if i.opcode in OPERATIONS else None


def _is_volatile(body: Body, slot: Instruction) -> bool:
    return any(" volatile " in user.text for user in body.users.get(slot.name or "", ()))


def _expression(i: Instruction) -> str | None:
    is_pure = i.opcode in CASTS or i.opcode in ARITHMETIC or i.opcode == "getelementptr"
    return i.text if is_pure else None


def _never_taken(branch: Instruction) -> tuple[int, ...]:
    edges, value = range(len(branch.successors)), integer(branch.operands[0])
    if len(set(branch.successors)) == 1:
        taken = 0
    elif value is None:
        return ()
    elif branch.opcode == "br":
        taken = 1 - value % 2
    else:
        cases = map(integer, branch.operands[2::2])
        taken = next((edge for edge, case in enumerate(cases, 1) if case == value), 0)
    return tuple(edge for edge in edges if edge != taken)


def _only_jumps(body: Body, block: Block, by_label: dict[str, Block]) -> bool:
    """Where the block after it has phis, they may tell its edge from another of its predecessor."""
    if len(block.instructions) != 1 or len(block.successors) != 1 or block is body.blocks[0]:
        return False
    after = by_label.get(block.successors[0])
    if not after or after is block or block.instructions[0].opcode != "br":
        return False
    is_distinct = set(body.predecessors[block.label]).isdisjoint(body.predecessors[after.label])
    is_alone = len(after.instructions) > 1 or not after.successors
    return is_alone and (is_distinct or after.instructions[0].opcode != "phi")


def _fields(body: Body, slot: Instruction, offsets: Offsets) -> dict[Instruction, tuple[int, str]]:
    """The offset and type of each access, if the slot is only used as separate scalars."""
    found: dict[Instruction, tuple[int, str]] = {}
    addresses = [slot.name or ""] if not slot.operands else []
    for address in addresses:
        if not (place := offsets.place(body, address)):
            return {}
        for user in body.users.get(address, ()):
            uses = [operand for operand in user.operands if operand.value == address]
            if user.opcode in OFFSETS and user.name and uses == user.operands[:1]:
                addresses.append(user.name)
            elif user.opcode in ("load", "store") and uses == [user.address]:
                found[user] = place[1], user.first_type
            elif not user.is_debug:
                return {}
    for (start, kind), (following, _) in pairwise(sorted(set(found.values()))):
        if not (layout := offsets.layouts.of(kind)) or start + layout.size > following:
            return {}
    return found


def _split(body: Body, id_: int, offsets: Offsets) -> Body:
    """With a slot for each field, as SROA makes them. The old one is left unused."""
    slot = next((i for i in body.instructions() if i.id == id_), None)
    if not (slot and (accesses := _fields(body, slot, offsets))):
        return body
    fresh, ids = fresh_names(set(body.names)), count(body.next_id)
    slots = {
        part: Instruction(next(ids), slot.line, fresh(slot.name or ""), f"alloca {part[1]}")
        for part in sorted(set(accesses.values()))
    }

    def changed(i: Instruction) -> list[Instruction]:
        if i in accesses and i.address:
            return [i.rewritten(spliced(i.text, [(i.address.span, slots[accesses[i]].name or "")]))]
        return [i, *slots.values()] if i is slot else [i]

    blocks = (
        b.holding(tuple(new for i in b.instructions for new in changed(i))) for b in body.blocks
    )
    return replace(body, blocks=tuple(blocks), next_id=next(ids))
