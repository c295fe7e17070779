"""Passes that change nothing of what the program prints."""

from collections.abc import Iterable, Iterator
from math import prod

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.executed import memory
from irreduce.languages.llvm.executed.folding import integer
from irreduce.languages.llvm.executed.instrumenting import is_scalar
from irreduce.languages.llvm.executed.program import Define, ExecutedModule, Harmless
from irreduce.languages.llvm.model.body import Block, Body
from irreduce.languages.llvm.model.edits import (
    Cut,
    Delete,
    DeleteAll,
    DropParameter,
    Focus,
    ReturnVoid,
    Rewrite,
    Together,
)
from irreduce.languages.llvm.model.entity import Kind
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.lexer import fresh_names
from irreduce.languages.llvm.passes import entities

# Inlining more than these at once would take longer than the calls that it saves.
FEW_FUNCTIONS = 300


def entry_points(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Let every other function live only while it is called."""
    lists = (key for key in module.roots if key.startswith("@llvm.global_"))
    roots = tuple(sorted({*module.entry_points, *lists} & module.entities.keys()))
    if any(key[0] == "@" and key not in roots for key in module.roots):
        yield Focus("entry points", roots, "kept while called", "attachments")
        yield Focus("entry points", roots, "kept while called")


def unrun(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Cut the edges that the traced run never took, and empty the functions that it never ran."""
    for key, body in module.bodies() if module.trace else ():
        times = {b.label: seen.times for b in body.blocks if (seen := module.seen(key, b))}
        entry = body.blocks[0]
        if not times.get(entry.label, 1) and len(entry.instructions) + len(body.blocks) > 2:
            ids = tuple(i.id for i in entry.instructions)
            edges = tuple(range(len(entry.successors)))
            parts = DeleteAll(None, key, ids, False), Cut(None, key, entry.id, edges, plain=True)
            yield Harmless((key, "unrun"), None, parts)
        for block in (block for block in body.blocks if times.get(block.label)):
            edges = _untaken(module, key, body, block, times)
            is_invoke = block.instructions[-1].opcode == "invoke"
            if edges and len(edges) < len(block.successors) and not (is_invoke and 0 in edges):
                yield Harmless((key, block.id, "unrun"), None, (Cut(None, key, block.id, edges),))


def _untaken(
    module: ExecutedModule, key: str, body: Body, block: Block, times: dict[str, int]
) -> tuple[int, ...]:
    last = block.instructions[-1]
    condition = body.definitions.get(last.condition.value) if last.condition else None
    seen = module.seen(key, condition) if condition and last.opcode == "br" else None
    if seen and seen.times and not seen.changes:
        return (1,) if seen.first else (0,)
    return tuple(edge for edge, label in enumerate(block.successors) if not times.get(label, 1))


def fold(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Promote and split stack slots, fold constants, and join blocks."""
    return (Harmless(edit.target, None, (edit,)) for edit in module.foldings())


def dead_code(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Remove all of a function that the output does not depend on."""
    for key, edits in module.slice.edits():
        yield Harmless((key, "dead"), None, tuple(edits))


def inline(module: ExecutedModule, hints: Hints) -> Iterable[Edit]:
    """Inline a function at each of its few calls, and drop it."""
    listed = entities.inline(module, hints) if len(module.functions) <= FEW_FUNCTIONS else ()
    return (edit for edit in listed if edit.target not in module.entry_points)


def parameters(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Remove an unused parameter or result of a function that only this module calls."""
    for key, body in module.bodies():
        calls = [*module.mentions(key)]
        is_held = any(key in entity.references for entity in module.of_kind(Kind.VARIABLE))
        if key in module.entry_points or is_held or any(i.callee != key for _, i in calls):
            continue
        for index, parameter in enumerate(body.header.parameters):
            if parameter.name not in body.users:
                yield DropParameter((key, parameter.name), key, index)
        users = ((module.entities[caller].body, i.name) for caller, i in calls)
        if body.header.return_type != "void" and not any(b and n in b.users for b, n in users):
            yield ReturnVoid((key, "return"), key)


def snapshots(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Start a variable with what it held when it was first read, and remove the stores before."""
    for key, snapshot in module.trace.snapshots.items() if module.trace else ():
        variable = module.entities[key].variable
        if variable and variable.initializer:
            start = Rewrite(None, key, None, variable.initializer.span, snapshot.initializer)
            stores = (Delete(None, *store) for store in snapshot.stores)
            yield Together((key, "snapshot"), None, (start, *stores))


def statics(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Make a global of an array that is allocated once, so that it can have an initializer."""
    fresh = fresh_names(set(module.entities))
    for key, body in module.bodies():
        for block in (b for b in body.blocks if (seen := module.seen(key, b)) and seen.times == 1):
            for i in filter(memory.is_allocation, block.instructions):
                users = [u for u in body.instructions() if i.name in _addressed(body, u)]
                if array := _as_array(module, i, users):
                    name = fresh("@data")
                    parts = [
                        Define(None, name, f"{name} = global {array} zeroinitializer, align 16")
                    ]
                    freed = (Delete(None, key, u.id) for u in users if memory.is_release(u))
                    edits = (*parts, Delete(None, key, i.id, name), *freed)
                    yield Together((key, i.id, "static"), None, edits)


def _addressed(body: Body, user: Instruction) -> set[str]:
    address = user.address or memory.written(user)
    return memory.objects(body, address.value) if address else set()


def _as_array(module: ExecutedModule, allocation: Instruction, users: list[Instruction]) -> str:
    """Its type, if it holds numbers of one kind. Memory from the heap has none of its own."""
    kinds = {user.first_type for user in users if user.address}
    if len(kinds) != 1 or not is_scalar(kind := kinds.pop()):
        return ""
    sizes = [integer(operand) for operand in allocation.operands]
    if allocation.opcode == "alloca":
        return allocation.first_type if allocation.first_type[0] == "[" and not sizes else ""
    element = module.layouts.of(kind)
    if allocation.type != "ptr" or not element or not all(sizes):
        return ""
    return f"[{-(-prod(filter(None, sizes)) // element.size)} x {kind}]"
