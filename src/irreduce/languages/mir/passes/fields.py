"""Passes over a function's YAML: its properties, frame, registers, constants and jump tables."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.mir.model.edits import DropField
from irreduce.languages.mir.model.fields import Field
from irreduce.languages.mir.model.function import TABLES, Function
from irreduce.languages.mir.model.program import MirFile

# Only an llc with assertions minds a function that lacks these, and it would then fail otherwise.
PRECONDITIONS = ("legalized", "regBankSelected", "selected", "tracksRegLiveness")
REQUIRED = ("id", "reg", "class", "kind", "bb", "value")


def fields(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove a field, unless it holds an object that the body names."""
    for function in program.functions:
        for field in _unneeded(function, function.fields):
            if field.key != "name" and not _is_precondition(function, field):
                yield _drop(function, field)


def subfields(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove a live-in, an unused stack object, constant or jump table, or any inner field."""
    for function in program.functions:
        for outer in function.fields.walk():
            inner = (field for field in _unneeded(function, outer) if field.key not in REQUIRED)
            yield from (_drop(function, field) for field in inner if len(outer.children) > 1)


def _is_precondition(function: Function, field: Field) -> bool:
    """GlobalISel's passes need no liveness, unless the verifier is to check physical registers."""
    is_generic = any(instruction.opcode.startswith("G_") for instruction in function.instructions)
    if field.key == "tracksRegLiveness" and is_generic:
        return any(name[0] == "$" for name in function.users)
    return field.key in PRECONDITIONS and field.scalar == "true"


def _drop(function: Function, field: Field) -> Edit:
    return DropField((function.line, field.id), function.line, field.id)


def _unneeded(function: Function, outer: Field) -> Iterator[Field]:
    tables = (function.table(key) for key in TABLES if key != "registers")
    used = {item.id for table in tables for name, item in table.items() if name in function.objects}
    for field in outer.children:
        if used.isdisjoint(inner.id for inner in (field, *field.walk())):
            yield field
