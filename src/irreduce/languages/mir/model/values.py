"""Removing instructions, so that whatever is still read is still defined."""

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

    def left(block: Block) -> Iterator[Instruction]:
        is_headless = False
        for this in block.instructions:
            is_headless = is_headless if this.is_bundled else this.id in ids
            if this.id not in ids:
                yield _unbundled(this) if is_headless else this
            elif this.opcode != "BUNDLE":
                for register in this.defs:
                    if this.is_implicit_def and (
                        register.name in written or not register.is_virtual
                    ):
                        continue
                    # One that it only updates has its earlier value.
                    is_new = register.name not in this.reads or this.is_phi
                    if is_new and (register.is_virtual or "dead" not in register.flags):
                        made = implicit_def(function, this.id[0], register)
                        yield replace(made, is_bundled=this.is_bundled and not is_headless)

    return function.holding(block.holding(left(block)) for block in function.blocks)


def _unbundled(instruction: Instruction) -> Instruction:
    return replace(instruction.with_registers(lambda r: r.without("internal")), is_bundled=False)


def pruned(function: Function) -> Function:
    """Without the IMPLICIT_DEFs of ours that nothing reads."""

    def left(block: Block) -> Iterator[Instruction]:
        for this, live in physical.backwards(function, block):
            if this and this.id[1] and this.is_implicit_def:
                name, is_virtual = this.defs[0].name, this.defs[0].is_virtual
                if not (name in function.users if is_virtual else physical.overlaps(name, live)):
                    continue
            yield from filter(None, [this])

    return function.holding(
        replace(block, instructions=tuple(left(block))[::-1])
        if any(instruction.id[1] for instruction in block.instructions)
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
        if register.name not in names or not register.is_read:
            return register
        return register._replace(flags=(*register.without("killed").flags, "undef"))

    return function.with_instructions(lambda i: i.with_registers(change))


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
            sink = Instruction((kept[-1].id[0], "sink"), SINK).with_operands(uses)
            held.insert(held.index(kept[-1]) + 1, sink)
        return block.holding(held)

    return function.holding(map(changed, function.blocks))


def _bare_return(exit: Instruction) -> Instruction:
    """It returns nothing, and needs nothing."""
    operands = exit.text[exit.head.end() :].partition(" :: ")[0].split(",")
    kept = [o for o in operands if not o.startswith((" implicit", " debug-"))]
    bare = Instruction(exit.id, exit.opcode + ",".join(kept))
    return bare.with_registers(lambda r: r if r.is_def else r._replace(flags=("undef",)))
