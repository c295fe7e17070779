"""The order that says which of two modules is simpler."""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING

from irreduce.llvm.body import Block, Body
from irreduce.llvm.entity import Function
from irreduce.llvm.instruction import Instruction
from irreduce.llvm.lexer import SYMBOL, TOKEN
from irreduce.llvm.naming import is_neutral, is_readable
from irreduce.llvm.syntax import SIMPLE_CONSTANTS, Operand

if TYPE_CHECKING:
    from irreduce.llvm.module import Module

# An invoke must outweigh the call and the branch that replace it.
EXTRA_WEIGHTS = {"invoke": 2}
FANCY = re.compile(r" (?:[usf](?:div|rem)|acquire|release|acq_rel|seq_cst|undef|poison)\b")


def awkward_operands(instruction: Instruction) -> Iterator[Operand]:
    """Constants that make a reader suspect undefined behaviour or dead code, not the bug."""
    callee = instruction.call.callee if instruction.call else None
    for operand in (instruction.address, instruction.condition, callee):
        if operand and operand.value in SIMPLE_CONSTANTS:
            yield operand


def _bodies(module: "Module") -> Iterator[Body]:
    return (f.body for f in module.functions if f.is_parsed and f.body)


def _weight(function: Function) -> int:
    if not function.is_parsed or not function.body:  # More than it could be once parsed.
        return function.span[1] - function.span[0]
    blocks = function.body.blocks
    return sum(1 + len(b.instructions) + EXTRA_WEIGHTS.get(_last_opcode(b), 0) for b in blocks)


def _last_opcode(block: Block) -> str:
    return block.instructions[-1].opcode if block.instructions else ""


def _awkwardness(module: "Module") -> int:
    instructions = (i for body in _bodies(module) for i in body.instructions())
    suspects = (i for i in instructions if any(word in i.text for word in SIMPLE_CONSTANTS))
    return sum(1 for i in suspects for _ in awkward_operands(i))


def _blemishes(module: "Module") -> int:
    """Uses of values, more so across blocks; unreadable names; and operations with plainer kin."""
    names = [name for name in SYMBOL.findall(module.text) if name.startswith(("%", "@"))]
    total = len(FANCY.findall(module.text))
    total += sum(2 - is_readable(name) - is_neutral(name) for name in names)
    for body in _bodies(module):
        for block in body.blocks:
            near = {instruction.name for instruction in block.instructions}
            used = (name for i in block.instructions for name in i.symbols)
            total += sum(1 if name in near else 2 for name in used if name in body.definitions)
    return total


MEASURES: tuple[Callable[["Module"], int], ...] = (
    lambda module: len(module.functions),
    lambda module: sum(map(_weight, module.functions)),
    _awkwardness,
    lambda module: len(TOKEN.findall(module.text)),
    _blemishes,
    lambda module: len(module.text),
)
"""Compared in turn. The dearer ones are reached only on a tie."""
