"""Passes for a program that the test runs, where no function can go before the calls to it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.edits import Cut, Declare, Delete, Focus, Local, Purge
from irreduce.languages.llvm.model.entity import Function
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.passes import control, entities, values

Edits = Callable[[Module, Hints], Iterable[Edit]]
# Inlining more than these at once would take longer than the calls that it saves.
FEW_FUNCTIONS = 300


def entry_point(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove `main`. If it is needed, let the other functions live only while they are called."""
    has_main = module.may_run and isinstance(module.entities.get("@main"), Function)
    if has_main and len(module.functions) > 1:
        yield Declare("main", "@main")
        if not module.is_executed:
            yield Focus("main", ("@main",), "kept while called", "attachments")
            yield Focus("main", ("@main",), "kept while called")


def objects(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a variable of `main` with all that uses it, so constructor and destructor together."""
    body = module.entities["@main"].body if module.is_executed else None
    for instruction in body.instructions() if body else ():
        if instruction.opcode == "alloca":
            yield Purge(("@main", instruction.id, "purge"), "@main", instruction.id)


def in_main(edits: Edits) -> Edits:
    """Only a pass's edits to `main`, which it lists first. They make most of the others moot."""

    def first(module: Module, hints: Hints) -> Iterable[Edit]:
        listed = edits(module, hints) if module.is_executed else ()
        return takewhile(lambda edit: isinstance(edit, Local) and edit.key == "@main", listed)

    return first


def flatten(module: Module, hints: Hints) -> Iterator[Edit]:
    """Make the edits that change no behaviour, so that the data flow comes into the open."""
    if not module.is_executed or len(module.functions) > FEW_FUNCTIONS:
        return
    for key, body in module.bodies():
        for block in body.blocks:
            for i in block.instructions:
                if i.opcode == "invoke":
                    yield Cut((key, block.id, "branch"), key, block.id, (1,))
                elif i.opcode == "getelementptr" and _is_no_offset(body, i):
                    yield Delete((key, i.id, "skip"), key, i.id, i.operands[0].value)
                elif i.opcode == "br" and (untaken := _never_taken(i)) is not None:
                    yield Cut((key, block.id, "branch"), key, block.id, (untaken,))
    for safe in (values.dead_code, values.allocas, control.merge_blocks, entities.inline):
        yield from safe(module, hints)


def _never_taken(branch: Instruction) -> int | None:
    """The index of an edge that a conditional branch has no use for."""
    if not branch.condition:
        return None
    if branch.condition.value == "true" or len(set(branch.successors)) == 1:
        return 1
    return 0 if branch.condition.value == "false" else None


def _is_no_offset(body: Body, address: Instruction) -> bool:
    operands = address.operands
    is_same_type = bool(operands) and operands[0].type == body.type_of(address)
    return is_same_type and all(index.value == "0" for index in operands[1:])
