"""Putting a callee's body in place of a call."""

from collections.abc import Callable
from dataclasses import replace

from irreduce.languages.llvm.model.body import Block, Body, renamed_text
from irreduce.languages.llvm.model.flow import relabelled
from irreduce.languages.llvm.model.instruction import PADS, Instruction
from irreduce.languages.llvm.model.lexer import fresh_names


def can_inline(callee: Body, call: Instruction) -> bool:
    header = callee.header
    return (
        call.opcode == "call"
        and call.call is not None
        and call.callee == header.name
        and len(call.call.arguments) == len(header.parameters) <= len(call.operands)
        and not header.variadic
        and not any(i.opcode in PADS or header.name in i.symbols for i in callee.instructions())
    )


def inlined(caller: Body, callee: Body, new_id: Callable[[], int], forward: dict[str, str]) -> Body:
    """The caller with each call inlined. What a call would have returned goes into `forward`."""
    fresh = fresh_names(set(caller.names) | set(forward))
    blocks: list[Block] = []
    last_labels: dict[str, str] = {}
    for block in caller.blocks:
        pieces = [Block(block.id, block.line, block.label, ())]
        for instruction in block.instructions:
            if instruction.opcode == "call" and can_inline(callee, instruction):
                pieces[-1:] = _expansion(pieces[-1], instruction, callee, fresh, new_id, forward)
            else:
                pieces[-1].instructions += (instruction,)
        if len(pieces) > 1:
            last_labels[block.label] = pieces[-1].label
        blocks += pieces
    ours = {block.id for block in caller.blocks}
    mended = (relabelled(b, last_labels) if b.id in ours else b for b in blocks)
    return replace(caller, blocks=tuple(mended))


def _expansion(
    head: Block,
    call: Instruction,
    callee: Body,
    fresh: Callable[[str], str],
    new_id: Callable[[], int],
    forward: dict[str, str],
) -> list[Block]:
    """`head`, continued by the callee's blocks. The last is open for what follows the call."""
    arguments = zip(callee.header.parameters, call.operands, strict=False)
    names = {name: fresh(name) for name in sorted(callee.names)}
    names |= {parameter.name or "": operand.value for parameter, operand in arguments}
    names[callee.blocks[0].label] = head.label
    after = Block(new_id(), call.line, fresh("%after"), ())
    returns: list[tuple[str, str]] = []
    blocks: list[Block] = []
    for block in callee.blocks:
        copies = [
            Instruction(new_id(), i.line, i.name and names[i.name], renamed_text(i, names))
            for i in block.instructions
        ]
        if copies and copies[-1].opcode == "ret":
            last = copies.pop()
            returns += [(operand.value, names[block.label]) for operand in last.operands[:1]]
            if len(callee.blocks) > 1:
                copies.append(last.rewritten(f"br label {after.label}"))
        if blocks:
            blocks.append(Block(new_id(), block.line, names[block.label], tuple(copies)))
        else:
            blocks.append(head.holding((*head.instructions, *copies)))
    if call.name and len(returns) == 1:
        forward[call.name] = returns[0][0]
    elif call.name and returns:
        listed = ", ".join(f"[ {value}, {label} ]" for value, label in returns)
        after.instructions = (call.rewritten(f"phi {callee.header.return_type} {listed}"),)
    return [*blocks, after] if blocks[-1].terminator else blocks
