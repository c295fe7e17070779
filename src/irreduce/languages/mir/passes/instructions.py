"""Passes that remove instructions."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.mir.model import flow, hinted, physical
from irreduce.languages.mir.model.edits import (
    Cut,
    Delete,
    DropBlock,
    KeepAlive,
    Merge,
    Together,
    Undefine,
)
from irreduce.languages.mir.model.function import Function
from irreduce.languages.mir.model.instruction import Id, Instruction
from irreduce.languages.mir.model.program import MirFile
from irreduce.languages.mir.model.values import is_sink

# The verifier wants each of these to have its partner.
CALL_FRAME = re.compile(r"(?i)ADJCALLSTACK|CALLSEQ_")
# Each alternative costs a call for every instruction that the failure needs.
MOST_REPLACEMENTS = 2


def quoted(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Keep only the instruction that the message quotes, or it and those that feed it."""
    for function in program.functions if len(program.functions) == 1 else ():
        for suspect in hinted.instructions(function, hints):
            inputs = [
                i for i in function.instructions if any(r.name in suspect.reads for r in i.defs)
            ]
            for variant, kept in (("alone", [suspect]), ("fed", [suspect, *inputs])):
                edits = tuple(_all_but(function, {instruction.id for instruction in kept}))
                yield Together("quoted", (suspect.line, variant), edits)
                if any(register.is_virtual for register in suspect.defs):
                    alive = (*edits, KeepAlive(None, function.line, suspect.id))
                    yield Together("quoted", (suspect.line, variant, "alive"), alive)


def _all_but(function: Function, kept: set[Id]) -> Iterator[Edit]:
    for block in function.blocks[1:]:
        is_kept = any(instruction.id in kept for instruction in block.instructions)
        yield (Merge if is_kept else DropBlock)(None, function.line, block.line)
    branches = {branch.id for found in flow.branches(function).values() for branch in found}
    for id_ in (instruction.id for instruction in function.instructions):
        if id_ not in kept:
            yield (Cut if id_ in branches else Delete)(None, function.line, id_)


def instructions(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove an instruction, the last first. Its users read an IMPLICIT_DEF."""
    for function in program.functions:
        branches = {branch.id for found in flow.branches(function).values() for branch in found}
        frames = [i for i in function.instructions if CALL_FRAME.search(i.opcode)]
        closing = dict(zip((i.id for i in frames[::2]), frames[1::2], strict=False))
        skipped = branches | {instruction.id for instruction in closing.values()}
        skipped.update(_needed_implicit_defs(function))
        for this in reversed(function.instructions):
            if this.id in closing:
                yield Together(this.id, "frame", _deletions(function, [this, closing[this.id]]))
            elif this.id not in skipped:
                yield Delete(this.id, function.line, this.id)


def _needed_implicit_defs(function: Function) -> Iterator[Id]:
    """The verifier takes a register that is half defined, but a pass may then break on it."""
    for block in function.blocks:
        for this, live in physical.backwards(function, block):
            if this and this.is_implicit_def and this.defs:
                name = this.defs[0].name
                is_only = name in function.users and function.definitions[name] == 1
                if is_only or (name[0] == "$" and live.has(name)):
                    yield this.id


def _deletions(function: Function, gone: Iterable[Instruction]) -> tuple[Edit, ...]:
    return tuple(Delete(None, function.line, instruction.id) for instruction in gone)


def users(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove all that uses a result, and keep it alive otherwise: most passes skip dead code."""
    for function in program.functions:
        for this in (i for i in function.instructions if not i.is_implicit_def):
            found = {this.id: this}
            for reached in (waiting := [this]):
                names = (register.name for register in reached.defs if register.is_virtual)
                for user in (user for name in names for user in function.users.get(name, ())):
                    if user.id not in found and not user.targets:
                        found[user.id] = user
                        waiting.append(user)
            gone = _deletions(function, waiting[1:])
            if not all(user.is_return or is_sink(user) for user in waiting[1:]):
                alive = KeepAlive(None, function.line, this.id)
                yield Together((function.line, "users"), this.id, (*gone, alive))


def forward(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Give an instruction's users its operand, or an earlier register of that class and type."""
    for function in program.functions:
        of_the_entry: dict[str, str] = {}
        for block in function.blocks:
            firsts = of_the_entry if block is function.blocks[0] else dict(of_the_entry)
            own = {register.name for i in block.instructions for register in i.defs}
            for this in (i for i in block.instructions if i.defs and not i.targets):
                if function.definitions[old := this.defs[0].name] != 1:
                    continue
                kind = function.kinds.get(old, "")
                operands = (name for name in this.reads if not (this.is_phi and name in own))
                alike = [name for name in operands if function.kinds.get(name) == kind]
                others = dict.fromkeys([*alike, firsts.setdefault(kind, old)])
                fit = (name for name in others if name != old and old in function.users)
                for name in islice(fit, MOST_REPLACEMENTS):
                    yield Delete((this.id, "forward"), function.line, this.id, name)


def undef(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove an IMPLICIT_DEF, and mark the uses `undef`. GlobalISel has no such uses."""
    for function in program.functions:
        for this in function.instructions:
            if this.opcode == "IMPLICIT_DEF" and this.defs:
                undefine = Undefine(None, function.line, this.defs[0].name)
                yield Together((this.id, "undef"), None, (undefine, *_deletions(function, [this])))
