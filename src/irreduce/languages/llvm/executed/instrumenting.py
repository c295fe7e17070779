r"""Adds calls to a module's functions, in a text that every dialect reads.

What is added has typed pointers, since LLVM reads `i8*` as `ptr` wherever they are opaque. It calls
the C library as `@"\01write"`, which links as `write` and clashes with no other declaration.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import TypeVar, cast

from irreduce.core.candidate import Candidate
from irreduce.languages.llvm.executed.folding import bits_of
from irreduce.languages.llvm.model.body import Block, Body
from irreduce.languages.llvm.model.edits import DeleteAll
from irreduce.languages.llvm.model.entity import Kind
from irreduce.languages.llvm.model.instruction import PADS, Instruction
from irreduce.languages.llvm.model.lexer import BLOCK_ADDRESS, ENCODING
from irreduce.languages.llvm.model.module import Module

M = TypeVar("M", bound=Module)
Lines = Callable[[str, Block, Instruction], Iterable[str]]
"""What to put beside an instruction, given its function's key and its block."""
FLOAT_BITS = {"float": 32, "double": 64}


def nothing(key: str, block: Block, instruction: Instruction) -> Iterable[str]:
    return ()


def is_scalar(type_text: str | None) -> bool:
    return type_text in FLOAT_BITS or 0 < bits_of(type_text) <= 64


def widened(name: str, type_text: str, value: str) -> list[str]:
    """Lines that give a scalar's bits that name, as an `i64`."""
    bits = FLOAT_BITS.get(type_text) or bits_of(type_text)
    widen = "bitcast" if bits == 64 else "zext"
    return [
        f"{name}.bits = bitcast {type_text} {value} to i{bits}",
        f"{name} = {widen} i{bits} {name}.bits to i64",
    ]


def with_named_blocks(module: M) -> M:
    """A parsed body has a name for each number. Only an edit takes block addresses along."""
    keys = {found[1] for found in BLOCK_ADDRESS.finditer(module.text)}
    edits = [DeleteAll(None, key, (), with_blocks=False) for key in sorted(keys)]
    return cast(M, (edits and Module.apply(module, edits)) or module)


def instrumented(
    module: Module,
    runtime: str,
    before: Lines = nothing,
    after: Lines = nothing,
    attributes: str = "",
    only: str | None = None,
) -> Candidate:
    """Lines that would stand among a block's phis and pads follow them."""

    def with_lines(key: str, block: Block) -> Block:
        head = [i for i in block.instructions if i.opcode == "phi" or i.opcode in PADS]
        made = [*head]
        for i in block.instructions:
            is_last = i.is_terminator or i.text.startswith("musttail")
            made += (Instruction(-1, 0, None, line) for line in before(key, block, i))
            made += [i] * (i not in head)
            made += (Instruction(-1, 0, None, line) for line in after(key, block, i) if not is_last)
        return replace(block, instructions=tuple(made))

    def text_of(key: str, body: Body) -> str:
        # Attributes go after `unnamed_addr` and the address space, and before all else.
        words = body.header.after.split(" ")
        at = sum(
            word.endswith("unnamed_addr") or word.startswith("addrspace") for word in words[:2]
        )
        header = body.header._replace(after=" ".join([*words[:at], attributes, *words[at:]]))
        blocks = tuple(with_lines(key, block) for block in body.blocks)
        return replace(body, header=header, blocks=blocks).text

    module = with_named_blocks(module)
    entities = (e for e in module.entities.values() if e.kind is not Kind.COMMENT)
    parts = (
        text_of(e.key, e.body) if only in (None, e.key) and e.body and e.body.blocks else e.text
        for e in entities
    )
    text = module.without_gaps("\n".join([*parts, runtime]))
    return Candidate({module.name: text.encode(ENCODING)}, module.name)
