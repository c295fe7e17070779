"""Passes over parameters and return values."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.edits import DropParameter, Return, ReturnVoid
from irreduce.languages.llvm.model.instruction import PADS, Instruction, split_function_type
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.syntax import HOLE, Span, can_be_argument
from irreduce.languages.llvm.passes.rewrites import Rewrites


def _parameters(module: Module) -> Iterator[tuple[Edit, bool]]:
    """An edit for each parameter and return value, and whether it is in use."""
    for key, entity in module.entities.items():
        body = entity.body
        header = body.header if body else entity.header
        if not header or key.startswith("@llvm.") or key in module.entry_points:
            continue
        last = len(header.parameters) - 1
        for index, parameter in enumerate(header.parameters):
            target = key, parameter.name or (parameter.type, last - index)
            yield DropParameter(target, key, index), bool(body and parameter.name in body.users)
        if header.return_type != "void":
            yield ReturnVoid((key, "return"), key), True


def unused_parameters(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a parameter that the body does not use, with its arguments."""
    return (edit for edit, is_used in _parameters(module) if not is_used)


def arguments(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an extra argument, a parameter that is in use, or a return value."""
    for key, body in module.bodies():
        for instruction in body.instructions():
            rewrites = Rewrites(module.entities[key], instruction)
            for span in _free_arguments(instruction):
                yield from rewrites.of(span, HOLE)
    yield from (edit for edit, is_used in _parameters(module) if is_used)


def _free_arguments(instruction: Instruction) -> list[Span]:
    """Those that no declaration asks for."""
    call = instruction.call
    if not call or instruction.text.startswith("musttail"):
        return []
    if spelled_out := split_function_type(call.callee.type)[1]:
        return call.arguments[len(spelled_out) - 1 :] if spelled_out[-1] == "..." else []
    return [] if call.callee.value.startswith(("@", "asm")) else call.arguments


def to_returns(module: Module, hints: Hints) -> Iterator[Edit]:
    """Return an instruction's value, or an argument, and drop all that follows."""
    for key, body in module.bodies():
        if key in module.entry_points or "sret" in str(body.header):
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
