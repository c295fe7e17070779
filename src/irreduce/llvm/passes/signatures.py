"""Passes over parameters and return values."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.llvm.edits import DropParameter, Return, ReturnVoid
from irreduce.llvm.instruction import PADS, split_function_type
from irreduce.llvm.module import Module
from irreduce.llvm.passes.rewrites import Rewrites
from irreduce.llvm.syntax import HOLE, can_be_argument

# Each try costs a call and seldom works, so long functions wait until they have shrunk.
FEW_INSTRUCTIONS = 30


def arguments(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a parameter with its arguments, an extra argument, or a return value."""
    needed: list[Edit] = []
    for key, entity in module.entities.items():
        body = entity.body
        if not (header := body.header if body else entity.header):
            continue
        last = len(header.parameters) - 1
        for index, parameter in enumerate(header.parameters):
            edit = DropParameter(
                (key, parameter.name or (parameter.type, last - index)), key, index
            )
            if body and parameter.name in body.users:
                needed.append(edit)
            else:
                yield edit
        if header.return_type != "void":
            needed.append(ReturnVoid((key, "return"), key))
    for key, body in module.bodies():
        for instruction in body.instructions():
            if (call := instruction.call) and not instruction.is_debug:
                spelled_out = split_function_type(call.callee.type)[1]
                rewrites = Rewrites(module.entities[key], instruction)
                if spelled_out or call.callee.value not in module.entities:
                    for span in call.arguments[len(spelled_out) - 1 if spelled_out else 0 :]:
                        yield from rewrites.of(span, HOLE)
    yield from needed


def to_returns(module: Module, hints: Hints) -> Iterator[Edit]:
    """Return an instruction's value, or an argument, and drop all that follows."""
    for key, body in module.bodies():
        if sum(len(block.instructions) for block in body.blocks) > FEW_INSTRUCTIONS:
            continue
        target, header = (key, "return early"), body.header
        for parameter in header.parameters if len(module.functions) > 1 else ():
            if parameter.name and parameter.type == header.return_type:
                yield Return(target, key, None, parameter.type, parameter.name)
        for block in body.blocks:
            for i in block.instructions[:-1]:
                type_text = body.type_of(i)
                is_used = i.name in body.users and i.opcode not in ("phi", "alloca", *PADS)
                if i.name and is_used and type_text and can_be_argument(type_text):
                    yield Return(target, key, i.id, type_text, i.name)
