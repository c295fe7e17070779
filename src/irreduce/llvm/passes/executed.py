"""Passes for a program that the test runs, where no function can go before the calls to it."""

from collections.abc import Callable, Iterable, Iterator
from itertools import takewhile

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.llvm.edits import Declare, Delete, Focus, Local
from irreduce.llvm.entity import Function
from irreduce.llvm.module import Module

Edits = Callable[[Module, Hints], Iterable[Edit]]


def entry_point(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove `main`. If it is needed, let the other functions live only while they are called."""
    if isinstance(module.entities.get("@main"), Function) and len(module.functions) > 1:
        yield Declare("main", "@main")
        if not module.is_executed:
            yield Focus("main", ("@main",), "kept while called", "attachments")
            yield Focus("main", ("@main",), "kept while called")


def calls(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a call from `main`, with the functions that only it needed."""
    body = module.entities["@main"].body if module.is_executed else None
    for instruction in reversed([*body.instructions()] if body else []):
        callee = module.entities.get(instruction.callee or "")
        if instruction.opcode == "call" and isinstance(callee, Function):
            yield Delete(("@main", instruction.id), "@main", instruction.id)


def in_main(edits: Edits) -> Edits:
    """Only a pass's edits to `main`, which it lists first. They make most of the others moot."""

    def first(module: Module, hints: Hints) -> Iterable[Edit]:
        listed = edits(module, hints) if module.is_executed else ()
        return takewhile(lambda edit: isinstance(edit, Local) and edit.key == "@main", listed)

    first.__doc__ = f"In `main` alone: {(edits.__doc__ or '').lower()}"
    return first
