"""Passes that take one kind of detail out of every function at once."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.edits import Strip
from irreduce.languages.mir.model import physical
from irreduce.languages.mir.model.edits import Change, InIr, Together
from irreduce.languages.mir.model.fields import Field
from irreduce.languages.mir.model.function import Function
from irreduce.languages.mir.model.instruction import Instruction
from irreduce.languages.mir.model.program import MirFile

LOCATION = re.compile(r",? debug-(?:location !(?:\d+|DILocation\(.*?\)(?= ::|$))|instr-number \d+)")
ATTACHMENT = re.compile(r", !(?:tbaa|alias\.scope|noalias|range|noalias\.addrspace) !\d+")
DEBUG_FIELDS = ("debug-info-", "debugValueSubstitutions", "entry_values", "debugInstrRef")
DEFAULTS = {"", "''", "false", "0", "[]", "{}", "default", "4294967295"}
RESTORED = "callee-saved-restored"
# These are required, or have another default, or are worked out from the body if they are missing.
NEVER_DEFAULT = {"", "id", "bb", "arg", "isSSA", "noPhis", "noVRegs", "maxCallFrameSize"}
WHOLE = ("callSites", "calledGlobals", "debugValueSubstitutions", "machineFunctionInfo")


def _layer(program: MirFile, name: str, change: Callable[[Function], Function]) -> Together:
    return Together(name, None, tuple(Change(name, f.line, change) for f in program.functions))


def debug_info(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Strip the debug info, from the IR too."""
    if re.search("debug-location|DBG_|debug-instr-number|!DI", program.text):
        edit = _layer(program, "debug info", _without_debug_info)
        yield replace(edit, edits=(*edit.edits, InIr(None, Strip(None, "debug info"))))


def _without_debug_info(function: Function) -> Function:
    gone = (field for field in function.fields.walk() if field.key.startswith(DEBUG_FIELDS))
    function = replace(function, fields=function.fields.without(gone))
    blocks = (b.holding(i for i in b.instructions if not i.is_debug) for b in function.blocks)
    return function.holding(blocks).with_instructions(
        lambda i: i.rewritten(LOCATION.sub("", i.text))
    )


def defaults(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove what llc would fill in by itself, and the alias information of memory operands."""
    yield _layer(program, "defaults", _without_defaults)
    if ATTACHMENT.search(program.text):
        yield _layer(program, "aliasing", lambda f: f.with_text(lambda t: ATTACHMENT.sub("", t)))


def _without_defaults(function: Function) -> Function:
    fields = function.fields
    fixed = {field.id for key in WHOLE for field in fields[key].walk()}

    def is_default(field: Field) -> bool:
        is_plain = not (field.children or field.id in fixed or field.key in NEVER_DEFAULT)
        return is_plain and field.scalar in ({"true"} if field.key == RESTORED else DEFAULTS)

    # Each definition says its register's class.
    listed = function.table("registers")
    unused = listed.keys() - function.registers.keys()
    gone = [
        item
        for name, item in listed.items()
        if name in unused or not (item["preferred-register"].value or item["flags"].children)
    ]
    gone += filter(is_default, fields.walk())
    gone += (field for field in fields.walk() if field.value in unused)
    return replace(function, fields=fields.without(gone))


def tidy(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove branch weights, unread live-ins, and the flags that only tell of liveness."""
    yield _layer(program, "weights", _without_weights)
    yield _layer(program, "live-ins", _without_unread_liveins)
    yield _layer(program, "liveness", lambda function: function.with_instructions(_unflagged))


def _without_weights(function: Function) -> Function:
    return function.holding(replace(block, weights=()) for block in function.blocks)


def _without_unread_liveins(function: Function) -> Function:
    while True:
        blocks = []
        for block in function.blocks:
            unread = physical.unread_liveins(function, block)
            read = tuple(name for name in block.liveins if name not in unread)
            blocks.append(replace(block, liveins=read))
        if tuple(blocks) == function.blocks:
            return function
        function = function.holding(blocks)


def _unflagged(instruction: Instruction) -> Instruction:
    return instruction.with_registers(lambda r: r.without("killed", "dead", "renamable"))
