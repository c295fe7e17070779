"""The order that says which of two modules is simpler."""

import re
from collections.abc import Callable, Iterable, Iterator

from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.entity import Entity, Kind
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.lexer import SYMBOL, TOKEN
from irreduce.languages.llvm.model.naming import is_neutral, is_readable
from irreduce.languages.llvm.model.syntax import SIMPLE_CONSTANTS, Operand

# An invoke must outweigh the call and the branch that replace it.
EXTRA_WEIGHTS = {"invoke": 2}
FANCY = re.compile(r" (?:[usf](?:div|rem)|acquire|release|acq_rel|seq_cst|undef|poison)\b")


def awkward_operands(instruction: Instruction) -> Iterator[Operand]:
    """Constants that make a reader suspect undefined behaviour or dead code, not the bug."""
    callee = instruction.call.callee if instruction.call else None
    for operand in (instruction.address, instruction.condition, callee):
        if operand and operand.value in SIMPLE_CONSTANTS:
            yield operand


def _body(entity: Entity) -> Body | None:
    return entity.body if entity.is_parsed else None


def _weight(entity: Entity) -> int:
    if entity.kind is not Kind.DEFINITION:
        return 0
    if not (body := _body(entity)):  # More than it could be once parsed.
        return entity.span[1] - entity.span[0]
    ends = (block.terminator.opcode for block in body.blocks if block.terminator)
    extra = sum(EXTRA_WEIGHTS.get(opcode, 0) for opcode in ends)
    return extra + sum(1 + len(block.instructions) for block in body.blocks)


def _awkwardness(entity: Entity) -> int:
    instructions = body.instructions() if (body := _body(entity)) else ()
    suspects = (i for i in instructions if any(word in i.text for word in SIMPLE_CONSTANTS))
    return sum(1 for i in suspects for _ in awkward_operands(i))


def _blemishes(entity: Entity) -> int:
    """Uses of values, more so across blocks; unreadable names; and operations with plainer kin."""
    names = [name for name in SYMBOL.findall(entity.text) if name.startswith(("%", "@"))]
    total = len(FANCY.findall(entity.text))
    total += sum(2 - is_readable(name) - is_neutral(name) for name in names)
    if body := _body(entity):
        for block in body.blocks:
            near = {instruction.name for instruction in block.instructions}
            used = (name for i in block.instructions for name in i.symbols)
            total += sum(1 if name in near else 2 for name in used if name in body.definitions)
    return total


MEASURES: tuple[Callable[[Entity], int], ...] = (
    lambda entity: entity.kind is Kind.DEFINITION,
    _weight,
    _awkwardness,
    lambda entity: len(TOKEN.findall(entity.text)),
    _blemishes,
    lambda entity: len(entity.text),
)
"""Summed over a module and compared in turn. The dearer ones are reached only on a tie."""


def is_simpler(ours: Iterable[Entity], theirs: Iterable[Entity]) -> bool:
    """What two modules share cancels out, so only what an edit touched is measured."""
    ours, theirs = set(ours), set(theirs)
    ours, theirs = ours - theirs, theirs - ours
    differences = (sum(map(measure, ours)) - sum(map(measure, theirs)) for measure in MEASURES)
    return next(filter(None, differences), 0) < 0
