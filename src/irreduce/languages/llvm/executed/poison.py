"""Instructions that find out whether another one makes poison.

Sanitizers know nothing of `nsw` and its kin, whose checks a front end would have made. Yet a flag
that an edit has made false is the easiest way for an optimiser to change what is printed.
"""

from collections.abc import Iterator

from irreduce.languages.llvm.executed.folding import bits_of, constant
from irreduce.languages.llvm.executed.hazards import SHIFTS
from irreduce.languages.llvm.executed.instrumenting import FLOAT_BITS
from irreduce.languages.llvm.model.instruction import Instruction

Test = tuple[str, list[str]]
"""What is checked, and lines of which the last gives true if that is broken."""
INFINITY = 0x7FF << 52
DOUBLE_BIAS, DOUBLE_FRACTION_BITS = 1023, 52


def of_operands(i: Instruction, names: Iterator[str]) -> Iterator[Test]:
    if i.opcode == "unreachable":
        yield "unreachable", [f"{next(names)} = or i1 true, true"]
    if not i.operands:
        return
    kind, left = i.operands[0].type, i.operands[0].value
    if i.callee == "@llvm.assume":
        yield "assume", [f"{next(names)} = xor i1 {left}, true"]
    elif i.opcode in ("fptosi", "fptoui") and kind in FLOAT_BITS and 1 < bits_of(i.type) <= 64:
        n, bits = next(names), bits_of(i.type) - (i.opcode == "fptosi")
        limit = constant((DOUBLE_BIAS + bits) << DOUBLE_FRACTION_BITS, "double")
        lowest = (
            f"ult {kind} {left}, {n}.least" if i.opcode == "fptosi" else f"ule {kind} {left}, -1.0"
        )
        yield (
            i.opcode,
            [
                f"{n}.least = fneg {kind} {limit}",
                f"{n}.low = fcmp {lowest}",
                f"{n}.high = fcmp uge {kind} {left}, {limit}",
                f"{n} = or i1 {n}.low, {n}.high",
            ],
        )
    elif bits_of(kind):
        yield from ((f"{i.opcode} {flag}", lines) for flag, lines in _of_integers(i, names))


def of_result(i: Instruction, names: Iterator[str]) -> Iterator[Test]:
    if not (i.name and (kind := i.type) in FLOAT_BITS) or i.opcode in ("phi", "select"):
        return
    words = set(i.tokens.words)
    if words & {"fast", "nnan"}:
        yield "nnan", [f"{next(names)} = fcmp uno {kind} {i.name}, 0.0"]
    for sign in (0, 1 << 63) if words & {"fast", "ninf"} else ():
        yield "ninf", [f"{next(names)} = fcmp oeq {kind} {i.name}, 0x{sign | INFINITY:X}"]


def _of_integers(i: Instruction, names: Iterator[str]) -> Iterator[Test]:
    kind, flags = i.operands[0].type, set(i.tokens.words[1:4])
    left, right, bits = i.operands[0].value, i.operands[-1].value, bits_of(kind)
    if i.opcode in SHIFTS:
        yield "too far", [f"{next(names)} = icmp uge {kind} {right}, {bits}"]
    for flag, extend in (("nsw", "sext"), ("nuw", "zext")):
        if flag in flags and i.opcode in ("add", "sub", "mul", "shl", "trunc"):
            n, wide = next(names), f"i{2 * bits}"
            yield (
                flag,
                [
                    f"{n}.a = {extend} {kind} {left} to {wide}",
                    f"{n}.b = {extend} {kind} {right} to {wide}",
                    f"{n}.exact = {'or' if i.opcode == 'trunc' else i.opcode} {wide} {n}.a, {n}.b",
                    f"{n}.cut = trunc {wide} {n}.exact to {i.type}",
                    f"{n}.back = {extend} {i.type} {n}.cut to {wide}",
                    f"{n} = icmp ne {wide} {n}.exact, {n}.back",
                ],
            )
    if "exact" in flags:
        n, undo = next(names), "shl" if i.opcode in SHIFTS else "mul"
        yield (
            "exact",
            [
                f"{n}.result = {i.opcode} {kind} {left}, {right}",
                f"{n}.back = {undo} {kind} {n}.result, {right}",
                f"{n} = icmp ne {kind} {n}.back, {left}",
            ],
        )
    for flag, combine, predicate in (
        ("disjoint", "and", "ne"),
        ("samesign", "xor", "slt"),
        ("nneg", "or", "slt"),
    ):
        if flag in flags:
            n = next(names)
            yield (
                flag,
                [
                    f"{n}.both = {combine} {kind} {left}, {right}",
                    f"{n} = icmp {predicate} {kind} {n}.both, 0",
                ],
            )
