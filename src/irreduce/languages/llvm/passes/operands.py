"""Passes that make an instruction's operands plainer."""

import re
import struct
from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.complexity import awkward_operands
from irreduce.languages.llvm.model.edits import MakeVoid, Promote
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.syntax import Operand, Span, Tokens, can_be_argument, zero
from irreduce.languages.llvm.passes.rewrites import Rewrites

DIVISIONS = frozenset({"udiv", "sdiv", "urem", "srem"})
INTEGER = re.compile(r"-?\d+")
LITERAL_ADDRESS = re.compile(r"inttoptr \(i\d+ (-?\d+) to ")


def operands(module: Module, hints: Hints) -> Iterator[Edit]:
    """Make an operand zero or one. Make a null address or callee an argument or a declaration."""
    for key, body in module.bodies():
        takes_parameters = key not in module.entry_points
        for instruction in body.instructions():
            if instruction.is_debug:
                continue
            rewrites = Rewrites(module.entities[key], instruction)
            awkward = [*awkward_operands(instruction)]
            callee = instruction.call.callee if instruction.call else None
            for operand in awkward if takes_parameters else ():
                type_text = "" if operand is callee else operand.type
                yield Promote(
                    rewrites.target(operand.span), key, instruction.id, operand.span, type_text
                )
            for operand in instruction.operands:
                if operand in awkward or not can_be_argument(operand.type):
                    continue
                if operand in (instruction.address, instruction.condition):
                    if "(" in operand.value and takes_parameters:
                        target = rewrites.target(operand.span)
                        yield Promote(target, key, instruction.id, operand.span, operand.type)
                else:
                    yield from rewrites.of(operand.span, *_plainer(body, instruction, operand))


def _plainer(body: Body, user: Instruction, operand: Operand) -> Iterator[str]:
    value = operand.value
    if value in body.names:
        # With one user, removing the definition does the same and more.
        if len(body.users[value]) > 1 and value in body.definitions:
            yield zero(operand.type)
    elif INTEGER.fullmatch(value) and user.opcode != "switch":
        # A division by zero would be another bug, and one by one is none.
        is_divisor = user.opcode in DIVISIONS and operand is user.operands[-1]
        smaller = ("2",) if is_divisor else ("0", "1")
        yield from (
            small for small in smaller if len(value) > 9 or abs(int(value)) > int(smaller[-1])
        )
    elif user.opcode != "switch":
        short = respelled(value) if operand.type in ("float", "double") else value
        if short not in ("0.0", "true", zero(operand.type)):
            yield zero(operand.type)
        if len(short) < len(value):
            yield short


def respelled(number: str) -> str:
    """The shortest decimal that reads back as the same double."""
    try:
        is_hex = number.startswith("0x")
        value = struct.unpack(">d", bytes.fromhex(number[2:]))[0] if is_hex else float(number)
    except (ValueError, struct.error):
        return number
    return repr(value) if "." in repr(value) else number


def expressions(module: Module, hints: Hints) -> Iterator[Edit]:
    """Replace a constant expression with the global in it, or simplify a call to an address."""
    for key, body in module.bodies():
        for instruction in body.instructions():
            rewrites, call = Rewrites(module.entities[key], instruction), instruction.call
            for operand in instruction.operands if "(" in instruction.text else ():
                if (inner := _global_in(operand.value)) and operand.start < operand.span.start:
                    yield from rewrites.of(Span(operand.start, operand.span.end), inner)
            address = call and LITERAL_ADDRESS.match(call.callee.value)
            if call and address and instruction.name not in body.users:
                pointer = "void ()*" if call.callee.value.endswith("*)") else "ptr"
                whole = Span(call.callee.start, call.parentheses.end)
                calls = (f"void inttoptr (i64 {n} to {pointer})()" for n in (1, address[1]))
                yield from (MakeVoid(**vars(edit)) for edit in rewrites.of(whole, *calls))


def _global_in(constant: str) -> str | None:
    """With its type."""
    tokens = Tokens(constant if constant.endswith(")") else "")
    found = filter(None, map(tokens.operand, range(tokens.count)))
    return next((f"{o.type} {o.value}" for o in found if o.value[0] == "@"), None)
