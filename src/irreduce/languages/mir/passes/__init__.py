"""The passes for MIR, in the order they run."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Stage
from irreduce.languages.llvm import passes as llvm
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.mir.model.edits import InIr
from irreduce.languages.mir.model.program import MirFile
from irreduce.languages.mir.passes import (
    control,
    fields,
    functions,
    instructions,
    layers,
    names,
    operands,
)

# The others are for IR that is itself compiled, run or verified.
FOR_THE_IR_SECTION = (
    "function-bodies unused blocks dead-code instructions branches merge-blocks module-data "
    "metadata-fields attributes parameters arguments initializers operands target strings names "
    "metadata-nodes types"
).split()


def _in_ir(inner: Pass[Module]) -> Pass[MirFile]:
    def edits(program: MirFile, hints: Hints) -> Iterator[Edit]:
        for edit in inner.edits(program.ir, Hints()) if program.ir else ():
            yield InIr(edit.target, edit, saves=edit.saves)

    # The IR only shrinks once the machine code has let go of it.
    return Pass(f"ir-{inner.name}", edits, max(inner.stage, Stage.FINE), inner.batch)


UNDEF: Pass[MirFile] = Pass("undef", instructions.undef, Stage.POLISH)
PASSES: tuple[Pass[MirFile], ...] = (
    Pass("focus", functions.focus, Stage.FIRST),
    Pass("functions", functions.functions, holds_the_bug=True),
    Pass("debug-info", layers.debug_info),
    Pass("defaults", layers.defaults),
    Pass("quoted", instructions.quoted),
    Pass("ir-section", functions.section),
    Pass("blocks", control.blocks),
    Pass("instructions", instructions.instructions),
    Pass("merge-blocks", control.merge_blocks),
    Pass("branches", control.branches),
    Pass("tidy", layers.tidy),
    Pass("users", instructions.users, Stage.FINE),
    Pass("forward", instructions.forward, Stage.FINE),
    Pass("memory-operands", operands.memory_operands, Stage.FINE),
    Pass("fields", fields.fields, Stage.FINE),
    Pass("items", fields.items, Stage.FINE),
    Pass("columns", fields.columns, Stage.FINE),
    Pass("flags", operands.flags, Stage.FINE),
    Pass("headings", control.headings, Stage.FINE),
    Pass("operands", operands.operands, Stage.FINE),
    *(_in_ir(row) for row in llvm.PASSES if row.name in FOR_THE_IR_SECTION),
    Pass("subfields", fields.subfields, Stage.POLISH),
    Pass("implicit-operands", operands.implicit_operands, Stage.POLISH),
    UNDEF,
    Pass("numbers", names.names, Stage.POLISH),
)
ANONYMIZE: tuple[Pass[MirFile], ...] = (
    Pass("anonymize", names.anonymize, Stage.POLISH),
    _in_ir(llvm.ANONYMIZE),
)
