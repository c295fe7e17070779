"""Applies edits to one machine function, and mends the fields that refer to its body."""

from collections.abc import Sequence
from dataclasses import replace

from irreduce.core.program import Edit
from irreduce.languages.llvm.model.draft import of_type
from irreduce.languages.llvm.model.syntax import Span, spliced
from irreduce.languages.mir.model import dominance, flow, values
from irreduce.languages.mir.model.edits import (
    Change,
    Cut,
    Delete,
    DropBlock,
    DropField,
    KeepAlive,
    Merge,
    Rewrite,
    Undefine,
)
from irreduce.languages.mir.model.fields import Field
from irreduce.languages.mir.model.function import Function
from irreduce.languages.mir.model.instruction import Id

# These name a call by its block and its index there.
CALL_TABLES = ("callSites", "calledGlobals")


def edited(before: Function, edits: Sequence[Edit]) -> Function:
    dropped = (Field(edit.id, "") for edit in of_type(edits, DropField))
    function = replace(before, fields=before.fields.without(dropped))
    function = _rewritten(function, of_type(edits, Rewrite))
    lines = {edit.block for edit in of_type(edits, DropBlock)}
    gone = {block.number for block in function.blocks if block.line in lines}
    if (cut := {edit.instruction for edit in of_type(edits, Cut)}) or gone:
        function = flow.without(function, gone, cut)
    function = flow.merged(function, {edit.block for edit in of_type(edits, Merge)})
    others = {e.instruction: e.register for e in of_type(edits, Delete)}
    names = {i.defs[0].name: others[i.id] for i in function.instructions if others.get(i.id)}
    function = values.substituted(function, names) if names else function
    if undefined := {edit.register for edit in of_type(edits, Undefine)}:
        function = values.undefined(function, undefined)
    function = values.deleted(function, others)
    function = values.kept_alive(function, {e.instruction for e in of_type(edits, KeepAlive)})
    if cut or gone or others:
        function = dominance.repaired(function, before)
    function = values.pruned(function)
    for edit in sorted(of_type(edits, Change), key=lambda edit: repr(edit.target)):
        function = edit.change(function)
    return _with_calls_located(_without_lost_registers(function, before), before)


def _rewritten(function: Function, edits: Sequence[Rewrite]) -> Function:
    changes: dict[Id, list[tuple[Span, str]]] = {}
    for edit in edits:
        changes.setdefault(edit.instruction, []).append((edit.span, edit.new))
    return function.with_instructions(
        lambda i: i.rewritten(spliced(i.text, changes[i.id])) if i.id in changes else i
    )


def _without_lost_registers(function: Function, before: Function) -> Function:
    lost = before.registers.keys() - function.registers.keys()
    gone = [item for name, item in function.table("registers").items() if name in lost]
    gone += (field for field in function.fields.walk() if field.value in lost)
    return replace(function, fields=function.fields.without(gone))


def _with_calls_located(function: Function, before: Function) -> Function:
    calls = [item for key in CALL_TABLES for item in function.fields[key].children]
    if not calls:
        return function
    ids = {place: id_ for id_, place in _places(before).items()}
    places, scalars, gone = _places(function), {}, []
    for call in calls:
        was = ids.get((call["bb"].scalar, call["offset"].scalar))
        if was in places:
            scalars[call["bb"].id], scalars[call["offset"].id] = places[was]
        else:
            gone.append(call)
    fields = function.fields.without(gone)
    fields = fields.mapped(lambda field: replace(field, scalar=scalars.get(field.id, field.scalar)))
    return replace(function, fields=fields)


def _places(function: Function) -> dict[Id, tuple[str, str]]:
    """Blocks are counted here, whatever their labels say."""
    return {
        instruction.id: (str(number), str(offset))
        for number, block in enumerate(function.blocks)
        for offset, instruction in enumerate(block.instructions)
    }
