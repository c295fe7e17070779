"""Passes over a function's YAML: its properties, frame, registers, constants and jump tables."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.mir.model.edits import DropField, Together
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


def items(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove a live-in, or an unused stack object, constant or jump table."""
    for function in program.functions:
        for outer in function.fields.walk():
            yield from (_drop(function, f) for f in _unneeded(function, outer) if not f.key)


def columns(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove one field from all the items of a list, such as each stack object's offset."""
    for function in program.functions:
        for outer in function.fields.walk():
            alike: dict[str, list[Edit]] = {}
            for field in (f for item in outer.children if not item.key for f in item.children):
                if field.key and field.key not in REQUIRED:
                    alike.setdefault(field.key, []).append(_drop(function, field))
            for key, edits in alike.items():
                yield Together((function.line, outer.id, key), None, tuple(edits))


def subfields(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove any other inner field."""
    for function in program.functions:
        for outer in (field for field in function.fields.walk() if len(field.children) > 1):
            inner = (field for field in _unneeded(function, outer) if field.key)
            yield from (_drop(function, field) for field in inner if field.key not in REQUIRED)


def _is_precondition(function: Function, field: Field) -> bool:
    """GlobalISel's passes need no liveness, unless the verifier is to check physical registers."""
    is_generic = any(instruction.opcode.startswith("G_") for instruction in function.instructions)
    if field.key == "tracksRegLiveness" and is_generic:
        return bool(function.physical_reads)
    return field.key in PRECONDITIONS and field.scalar == "true"


def _drop(function: Function, field: Field) -> Edit:
    return DropField((function.line, field.id), function.line, field.id)


def _unneeded(function: Function, outer: Field) -> Iterator[Field]:
    tables = (function.table(key) for key in TABLES if key != "registers")
    used = {item.id for table in tables for name, item in table.items() if name in function.objects}
    for field in outer.children:
        if used.isdisjoint(inner.id for inner in (field, *field.walk())):
            yield field
