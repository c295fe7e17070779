"""Removing instructions, so that whatever is still read is still defined."""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import replace

from irreduce.languages.mir.model import physical
from irreduce.languages.mir.model.block import Block
from irreduce.languages.mir.model.function import Function
from irreduce.languages.mir.model.instruction import Id, Instruction, Register

# It has side effects on every target, so that its operands are not dead.
SINK = 'INLINEASM &"", 1'


def implicit_def(function: Function, line: int, register: Register) -> Instruction:
    """A register with a type and a class has been selected, but we cannot tell that from a bank."""
    is_generic = "(" in function.kinds.get(register.name, "")
    is_generic = is_generic and function.fields["selected"].scalar != "true"
    flags = ("undef",) if register.part and "undef" in register.flags else ()
    text = f"{register._replace(flags=flags)} = {'G_' * is_generic}IMPLICIT_DEF"
    return Instruction((line, register.name + register.part), text)


def deleted(function: Function, ids: Collection[Id]) -> Function:
    """What each one defined comes from an IMPLICIT_DEF, which `pruned` removes if it is unread."""
    written = {r.name for i in function.instructions if i.id not in ids for r in i.defs}

    def is_lost(this: Instruction, register: Register) -> bool:
        if this.is_implicit_def:
            return register.is_virtual and register.name not in written
        if register.name in this.reads and not this.is_phi:  # It keeps its earlier value.
            return False
        return this.opcode != "BUNDLE" and (register.is_virtual or "dead" not in register.flags)

    def left(block: Block) -> Iterator[Instruction]:
        kept = {instruction.id: instruction for instruction in block.without(ids).instructions}
        is_bundling = False
        for this in block.instructions:
            is_bundling = is_bundling if this.is_bundled else this.id in kept
            if this.id in kept:
                yield kept[this.id]
                continue
            for register in (register for register in this.defs if is_lost(this, register)):
                yield replace(implicit_def(function, this.line, register), is_bundled=is_bundling)

    return function.holding(block.holding(left(block)) for block in function.blocks)


def pruned(function: Function) -> Function:
    """Without the IMPLICIT_DEFs of ours that nothing reads."""

    def left(block: Block) -> Iterator[Instruction]:
        for this, live in physical.backwards(function, block):
            if this and this.is_ours and this.is_implicit_def:
                name, is_virtual = this.defs[0].name, this.defs[0].is_virtual
                if not (name in function.users if is_virtual else live.has(name)):
                    continue
            yield from filter(None, [this])

    return function.holding(
        replace(block, instructions=tuple(left(block))[::-1])
        if any(instruction.is_ours for instruction in block.instructions)
        else block
        for block in function.blocks
    )


def substituted(function: Function, names: Mapping[str, str]) -> Function:
    """Read other registers for these. Those now live longer, so no flag may say that they end."""
    extended = set(names.values())

    def change(register: Register) -> Register:
        name = register.name
        for _ in names if not register.is_def else ():  # One may stand for the next, in a circle.
            if name not in names:
                break
            name = names[name]
        register = register._replace(name=name)
        return register.without("killed", "dead") if name in extended else register

    return function.with_instructions(lambda i: i.with_registers(change))


def undefined(function: Function, names: Collection[str]) -> Function:
    """With `undef` on each use of these registers."""

    def change(register: Register) -> Register:
        return register.undefined() if register.name in names and register.is_read else register

    return function.with_instructions(lambda i: i.with_registers(change) if i.reads else i)


def kept_alive(function: Function, ids: Collection[Id]) -> Function:
    """Their results get a use that no pass removes: by the block's return, if it can have one."""

    def changed(block: Block) -> Block:
        kept = [i for i in block.instructions if i.id in ids]
        uses = ", ".join(f"implicit {r.name}" for i in kept for r in i.defs if r.is_virtual)
        held, last = list(block.instructions), block.last
        if not (uses and last):
            return block
        if last.is_return:
            held[held.index(last)] = last.with_operands(uses)
        elif function.exit and not block.successors:
            held.append(_bare_return(function.exit).with_operands(uses))
        else:
            sink = Instruction((kept[-1].line, "sink"), SINK).with_operands(uses)
            held.insert(held.index(kept[-1]) + 1, sink)
        return block.holding(held)

    return function.holding(map(changed, function.blocks))


def is_sink(instruction: Instruction) -> bool:
    """A use that `kept_alive` has added."""
    return instruction.id[1] == "sink"


def _bare_return(exit: Instruction) -> Instruction:
    """It needs no value. Some of its implicit operands may be required, so they stay."""
    text = re.sub(r",? (?:implicit (?:killed )?%[-\w$]+|debug-.*|:: .*)", "", exit.text)
    bare = Instruction(exit.id, text.replace(f"{exit.opcode},", exit.opcode))
    return bare.with_registers(lambda r: r.undefined() if r.is_read else r)
