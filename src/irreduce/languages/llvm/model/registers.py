"""Turning stack slots into values, as mem2reg does."""

from collections.abc import Callable, Iterator

from irreduce.languages.llvm.model.body import Block, Body
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.syntax import zero

OFFSETS = ("getelementptr", "bitcast")


def slot_type(body: Body, alloca: Instruction) -> str | None:
    """The one type that a slot is loaded and stored as, if nothing else is done with it."""
    types = set()
    for user in body.users.get(alloca.name or "", ()):
        uses = [operand for operand in user.operands if operand.value == alloca.name]
        if user.opcode in ("load", "store") and uses == [user.address]:
            types.add(user.type if user.opcode == "load" else user.operands[0].type)
        elif not (user.is_debug or "@llvm.lifetime." in user.text):
            return None
    return types.pop() if len(types) == 1 else None


def slots_written(body: Body, instruction: Instruction) -> Iterator[Instruction]:
    """The allocas that a store writes to, or that a call is given."""
    for operand in instruction.operands if instruction.opcode in ("store", "call") else ():
        source, seen = body.definitions.get(operand.value), set()
        while source and source.opcode in OFFSETS and source.operands and source not in seen:
            seen.add(source)
            source = body.definitions.get(source.operands[0].value)
        is_written = instruction.opcode == "call" or operand == instruction.address
        if source and source.opcode == "alloca" and is_written:
            yield source


def promoted(
    body: Body,
    alloca: Instruction,
    forward: dict[str, str],
    fresh: Callable[[str], str],
    new_id: Callable[[], int],
) -> tuple[Block, ...]:
    """The blocks without the slot. What each load would have read goes into `forward`."""
    kind = slot_type(body, alloca)
    if not kind or not alloca.name:
        return body.blocks
    gone = {alloca, *body.users[alloca.name]}
    # Begin with a phi in every block, and then drop all that choose nothing.
    at_start = {block.label: f"{block.label} entry" for block in body.blocks}
    at_end, reads = {}, {}
    for block in body.blocks:
        value = at_start[block.label]
        for instruction in block.instructions:
            if instruction in gone and instruction.opcode == "store":
                value = instruction.operands[0].value
            elif instruction in gone and instruction.opcode == "load" and instruction.name:
                reads[instruction.name] = value
        at_end[block.label] = value
    phis = {at_start[b.label]: [at_end[p] for p in body.predecessors[b.label]] for b in body.blocks}
    _drop_trivial(phis, reads, zero(kind))
    loads = [name for name in reads if name in body.definitions]
    needed = [v for v in dict.fromkeys(resolved(name, reads) for name in loads) if v in phis]
    for phi in needed:
        inputs = dict.fromkeys(resolved(value, reads) for value in phis[phi])
        needed += [value for value in inputs if value in phis and value not in needed]
    reads.update((phi, fresh(alloca.name)) for phi in needed)
    forward.update((name, resolved(name, reads)) for name in loads)
    blocks = []
    for block in body.blocks:
        instructions = [i for i in block.instructions if i not in gone]
        if (phi := at_start[block.label]) in needed:
            pairs = zip(phis[phi], body.predecessors[block.label], strict=True)
            listed = ", ".join(f"[ {resolved(value, reads)}, {label} ]" for value, label in pairs)
            instructions.insert(
                0, Instruction(new_id(), alloca.line, reads[phi], f"phi {kind} {listed}")
            )
        blocks.append(block.holding(tuple(instructions)))
    return tuple(blocks)


def _drop_trivial(phis: dict[str, list[str]], same_as: dict[str, str], unset: str) -> None:
    changed = True
    while changed:
        changed = False
        for phi, values in list(phis.items()):
            choices = {resolved(value, same_as) for value in values} - {phi}
            if len(choices) < 2:
                same_as[phi] = choices.pop() if choices else unset
                del phis[phi]
                changed = True


def resolved(value: str, forward: dict[str, str]) -> str:
    """Follow forwarded values to the end. In broken IR they can form a ring."""
    seen: dict[str, None] = {}
    while value in forward and value not in seen:
        seen[value] = None
        value = forward[value]
    if value not in seen:
        forward.update(dict.fromkeys(seen, value))
    return value
