"""Passes over instructions and their operands."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model import hinted
from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.edits import Delete, DeleteAll, Sink, ToParameter, ToRegister
from irreduce.languages.llvm.model.instruction import PADS, Instruction
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.registers import slot_type
from irreduce.languages.llvm.model.syntax import ARITHMETIC, can_be_argument, zero

EFFECTS = frozenset({"store", "call", "atomicrmw", "cmpxchg", "fence"})


def instructions(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an instruction. Its users get a new argument, or zero."""
    for key, body in module.bodies():
        spared = hinted.spared(module, body, hints)
        for block in reversed(body.blocks):
            is_entered = bool(body.predecessors[block.label])
            for i in reversed(block.instructions):
                if not (i.is_terminator or i in spared or (is_entered and i.opcode in PADS)):
                    yield Delete((key, i.id), key, i.id)


def mistyped_values(module: Module, hints: Hints) -> Iterator[Edit]:
    """Make a parameter of a value that is used with the wrong type, and keep that mistake."""
    for key, body in module.bodies() if module.is_broken else ():
        for i in body.instructions():
            if i.name and i.type and i.type != body.type_of(i) and not i.is_terminator:
                yield ToParameter((key, i.id, "parameter"), key, i.id, i.type)


def constant_values(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an instruction whose users need a constant, where a parameter loses the failure."""
    for key, body in module.bodies() if not module.is_broken else ():
        for i in reversed([*body.instructions()]):
            users, type_text = body.users.get(i.name or "", ()), body.type_of(i) or ""
            is_plain = i.opcode not in PADS and not i.is_terminator and can_be_argument(type_text)
            steers = any(o and o.value == i.name for u in users for o in (u.address, u.condition))
            if users and is_plain and not steers:
                yield Delete((key, i.id, "constant"), key, i.id, zero(type_text))


def effects(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a store or a call whose result is unused. These few keep all the rest alive."""
    for key, body in _compiled_bodies(module):
        for i in reversed([*body.instructions()]):
            if i.opcode in EFFECTS and i.name not in body.users:
                yield Delete((key, i.id), key, i.id)


def dead_code(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove, at once, all that no effect and no terminator depends on."""
    for key, body in _compiled_bodies(module):
        needed = [i for i in body.instructions() if i.opcode in EFFECTS or i.is_terminator]
        live = set(needed)
        for instruction in needed:
            used = {
                body.definitions[name] for name in instruction.symbols & body.definitions.keys()
            }
            needed += used - live
            live |= used
        dead = (i for i in body.instructions() if i not in live and i.opcode not in PADS)
        if ids := tuple(instruction.id for instruction in dead):
            yield DeleteAll((key, "dead"), key, ids, with_blocks=False)


def arithmetic(module: Module, hints: Hints) -> Iterator[Edit]:
    """Replace an operation with the operand that was computed last, which so stays alive."""
    for key, body in _compiled_bodies(module):
        for i in reversed([*body.instructions()]):
            if i.opcode in ARITHMETIC or i.opcode == "getelementptr":
                same = (o.value for o in i.operands if o.type == body.type_of(i))
                if sources := [body.definitions[v] for v in same if v in body.definitions]:
                    value = max(sources, key=lambda source: source.id).name
                    yield Delete((key, i.id, "skip"), key, i.id, value)


def _compiled_bodies(module: Module) -> Iterator[tuple[str, Body]]:
    """To the verifier all code counts, whether or not an effect depends on it."""
    return iter(()) if module.is_broken else module.bodies()


def skip_operands(module: Module, hints: Hints) -> Iterator[Edit]:
    """Replace an instruction with one of its operands."""
    for key, body in module.bodies():
        for instruction in reversed([*body.instructions()]):
            if instruction.name not in body.users or instruction.is_terminator:
                continue
            wanted = body.type_of(instruction)
            values = [o.value for o in instruction.operands if o.type == wanted]
            if instruction.opcode == "phi" and not module.is_broken:
                values = [value for value in values if _is_known_at(body, value, instruction)]
            for value in dict.fromkeys(values):
                if value != instruction.name and (value[0] in "%@" or value != zero(wanted or "")):
                    yield Delete((key, instruction.id, "skip"), key, instruction.id, value)


def _is_known_at(body: Body, value: str, phi: Instruction) -> bool:
    """An entry's value need only be defined on its own edge. The phi's users need it on all."""
    if not (definition := body.definitions.get(value)):
        return True
    home, site = (next(b for b in body.blocks if i in b.instructions) for i in (definition, phi))
    exits = home.successors[1:] if definition.opcode == "invoke" else ()
    return site.label not in body.paths({home.label: exits})


def allocas(module: Module, hints: Hints) -> Iterator[Edit]:
    """Keep in a register what is only stored to a stack slot and loaded again."""
    for key, body in module.bodies() if not module.is_broken else ():
        for instruction in body.instructions():
            if instruction.opcode == "alloca" and slot_type(body, instruction):
                yield ToRegister((key, instruction.id, "register"), key, instruction.id)


def sink(module: Module, hints: Hints) -> Iterator[Edit]:
    """Move an instruction into the block of its only user."""
    for key, body in module.bodies():
        for block in body.blocks:
            near = set(block.instructions)
            for i in block.instructions:
                users = body.users.get(i.name or "", ())
                is_pinned = i.is_terminator or i.opcode == "phi" or i.opcode in PADS
                if (
                    len(users) == 1
                    and users[0] not in near
                    and users[0].opcode != "phi"
                    and not is_pinned
                ):
                    yield Sink((key, i.id, "sink"), key, i.id)
