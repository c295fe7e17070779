"""What a pointer may point into, and what an instruction writes."""

import re
from collections.abc import Iterator, Mapping

from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.lexer import symbols
from irreduce.languages.llvm.model.registers import OFFSETS
from irreduce.languages.llvm.model.syntax import Operand
from irreduce.languages.llvm.model.types import SEQUENCE, Layouts, fields

UNKNOWN = ""
"""Stands for any object whose address has got out."""
DERIVES = frozenset({"getelementptr", "bitcast", "addrspacecast", "phi", "select"})
ALLOCATORS = frozenset({"@malloc", "@calloc", "@_Znwm", "@_Znam"})
RELEASES = re.compile(r"@(?:free|_Zd[la]Pvm?|llvm\.lifetime\..*)")
FILLS = re.compile(r"@(?:llvm\.)?mem(?:set|cpy|move)\b.*")
INTEGER = re.compile(r"-?\d{1,40}")


def is_allocation(instruction: Instruction) -> bool:
    is_call = instruction.opcode == "call"
    return instruction.opcode == "alloca" or (is_call and instruction.callee in ALLOCATORS)


def is_lifetime_marker(instruction: Instruction) -> bool:
    return instruction.opcode == "call" and "@llvm.lifetime." in instruction.text


def is_release(instruction: Instruction) -> bool:
    return instruction.opcode == "call" and bool(RELEASES.fullmatch(instruction.callee or ""))


def written(instruction: Instruction) -> Operand | None:
    """The address, of an instruction that does nothing but change what is there."""
    if instruction.opcode == "store":
        is_plain = not instruction.text.startswith(("store volatile", "store atomic"))
        return instruction.address if is_plain else None
    if instruction.opcode != "call" or not instruction.operands:
        return None
    if is_release(instruction):
        return instruction.operands[-1 if is_lifetime_marker(instruction) else 0]
    is_fill = not instruction.name and FILLS.fullmatch(instruction.callee or "")
    return instruction.operands[0] if is_fill else None


def subscripts(address: Instruction) -> Iterator[tuple[str, Operand]]:
    """Each array type that a `getelementptr` indexes before it meets a struct, with its index."""
    inside = address.first_type if address.opcode == "getelementptr" else ""
    for index in address.operands[2:] if inside else ():
        if not (array := SEQUENCE.fullmatch(inside)):
            return
        yield inside, index
        inside = array[3]


def length_of(array: str) -> int:
    return int(array[1:].partition(" ")[0])


def objects(body: Body, pointer: str) -> set[str]:
    """The names of the allocations and globals that it is derived from, and perhaps `UNKNOWN`."""
    found, waiting, seen = set[str](), [pointer], {pointer}
    for value in waiting:
        source = body.definitions.get(value)
        if source and source.opcode in DERIVES:
            operands = source.operands
            bases = {"phi": operands, "select": operands[1:]}.get(source.opcode, operands[:1])
            waiting += (base.value for base in bases if base.value not in seen)
            seen.update(base.value for base in bases)
        elif source and is_allocation(source):
            found.add(value)
        elif value != "null":
            named = {name for name in symbols(value) if name[:1] == "@"} if "@" in value else None
            found |= named or {UNKNOWN}
    return found


class Offsets:
    """Where constant addresses lie in their objects, as on a usual 64-bit target."""

    def __init__(self, named_types: Mapping[str, str]) -> None:
        self._named, self.layouts = named_types, Layouts(named_types)

    def place(self, body: Body, pointer: str) -> tuple[str, int] | None:
        """The value that it is derived from, and how many bytes further it is."""
        offset = 0
        for _ in body.definitions:  # Code that is never reached may derive a value from itself.
            source = body.definitions.get(pointer)
            if not (source and source.operands and source.opcode in OFFSETS):
                break
            if (step := self._step(source)) is None:
                return None
            pointer, offset = source.operands[0].value, offset + step
        return pointer, offset

    def _step(self, address: Instruction) -> int | None:
        offset, inside = 0, f"[0 x {address.first_type}]"
        for index in address.operands[1:]:
            inside = self._named.get(inside, inside)
            if not INTEGER.fullmatch(index.value):
                return None
            at = int(index.value)
            if sequence := SEQUENCE.fullmatch(inside):
                if not (element := self.layouts.of(inside := sequence[3])):
                    return None
                offset += at * element.size
                continue
            parts, start = fields(inside), 0
            for part in map(self.layouts.of, parts[: at + 1]):
                if not part:
                    return None
                start += (0 if inside[0] == "<" else -start % part.alignment) + part.size
            if not (0 <= at < len(parts) and (last := self.layouts.of(inside := parts[at]))):
                return None
            offset += start - last.size
        return offset
