"""The guards for a module: clang's sanitizers, and checks of our own for poison.

Sanitizers know nothing of `nsw` and its kin, whose checks a front end would have made. Yet a flag
that an edit has made false is the easiest way for an optimiser to change what is printed.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from itertools import count

from irreduce.core.candidate import Candidate
from irreduce.failures.undefined import POISON
from irreduce.languages.llvm.executed import instrumenting
from irreduce.languages.llvm.executed.folding import bits_of
from irreduce.languages.llvm.executed.hazards import SHIFTS
from irreduce.languages.llvm.model.body import Block
from irreduce.languages.llvm.model.instruction import CALLS, Instruction
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.oracles.installs import Llvm
from irreduce.oracles.guards import Guard

MESSAGE = f"\n{POISON} an overflow or a false flag\n"
NEEDS_CXX = re.compile(r"(?m)^declare .*@(?:_Z|__cxa_|__gxx_)|^@_Z\w+ = external")
RUNTIME = rf"""
@irreduce.is_said = internal global i1 false
@irreduce.message = internal constant [{len(MESSAGE)} x i8] c"\0A{MESSAGE.strip()}\0A"
declare i64 @"\01write"(i32, [{len(MESSAGE)} x i8]*, i64)

define internal void @irreduce.check(i1 %is_poison) noinline {{
entry:
  %is_said = load i1, i1* @irreduce.is_said
  %is_new = icmp ugt i1 %is_poison, %is_said
  br i1 %is_new, label %say, label %done
say:
  store i1 true, i1* @irreduce.is_said
  %n = call i64 @"\01write"(i32 2, [{len(MESSAGE)} x i8]* @irreduce.message, i64 {len(MESSAGE)})
  br label %done
done:
  ret void
}}

; MemorySanitizer objects to a branch on what was never written, but not to printing it.
define internal void @irreduce.use(i64 %value) noinline sanitize_memory {{
entry:
  switch i64 %value, label %done [ i64 0, label %done ]
done:
  ret void
}}
"""


def clang_of(llvm: Llvm) -> str | None:
    beside = [os.path.join(llvm.folder, f"clang{llvm.suffix}")] if llvm.folder else []
    return next(filter(shutil.which, [f"clang-{llvm.version}", *beside]), None)


def build(clang: str, module: Module, *flags: str) -> str:
    """A command that compiles a module like this one, without optimising it."""
    mode = ["--driver-mode=g++"] * bool(NEEDS_CXX.search(module.text))
    words = [clang, *mode, "-w", *flags, "-x", "ir"]
    return f'{shlex.join(words)} {{}} -lm -o "$PROBE.out"'


def choices(module: Module, llvms: list[Llvm], interpreter: str | None) -> list[list[Guard]]:
    """`interpreter` runs a module. It is for the checks of our own, where no clang can."""
    addresses, reads = [], []
    for clang in filter(None, map(clang_of, llvms)):
        name = os.path.basename(clang)
        command = build(clang, module, "-fsanitize=address,local-bounds")
        addresses.append(
            Guard(f"{name}'s AddressSanitizer with checks for poison", command, prepare=checked)
        )
        command = build(clang, module, "-fsanitize=memory")
        reads.append(Guard(f"{name}'s MemorySanitizer", command, prepare=watched))
    own = [Guard("irreduce's checks for poison", "", interpreter, checked)] if interpreter else []
    return [[*addresses, *own], reads]


def checked(candidate: Candidate) -> Candidate:
    names = (f"%irreduce.{number}" for number in count())

    def checks(key: str, block: Block, i: Instruction) -> Iterator[str]:
        if i.opcode == "unreachable":
            yield "call void @irreduce.check(i1 true)"
        for lines in _poison_tests(i, names):
            yield from lines
            yield f"call void @irreduce.check(i1 {lines[-1].partition(' ')[0]})"

    return instrumenting.instrumented(
        _read(candidate), RUNTIME, checks, attributes="sanitize_address"
    )


def watched(candidate: Candidate) -> Candidate:
    module, names = _read(candidate), (f"%irreduce.{number}" for number in count())

    def uses(key: str, block: Block, i: Instruction) -> Iterator[str]:
        callee = module.entities.get(i.callee or "") if i.opcode in CALLS else None
        is_foreign = callee and callee.is_declaration and not callee.key.startswith("@llvm.")
        for operand in i.operands if is_foreign or (i.opcode, key) == ("ret", "@main") else ():
            if instrumenting.is_scalar(operand.type) and operand.value.startswith("%"):
                yield from instrumenting.widened(name := next(names), operand.type, operand.value)
                yield f"call void @irreduce.use(i64 {name})"

    return instrumenting.instrumented(module, RUNTIME, uses, attributes="sanitize_memory")


def _read(candidate: Candidate) -> Module:
    return Module.read(candidate.entry, candidate.files[candidate.entry])


def _poison_tests(i: Instruction, names: Iterator[str]) -> Iterator[list[str]]:
    """For each promise that an operation on integers makes, lines that end in "it is broken"."""
    if not (i.operands and (bits := bits_of(kind := i.operands[0].type))):
        return
    flags = set(i.tokens.words[1:4])
    left, right = i.operands[0].value, i.operands[-1].value
    if i.opcode in SHIFTS:
        yield [f"{next(names)} = icmp uge {kind} {right}, {bits}"]
    for flag, extend in (("nsw", "sext"), ("nuw", "zext")):
        if flag in flags and i.opcode in ("add", "sub", "mul", "shl", "trunc"):
            n, wide = next(names), f"i{2 * bits}"
            yield [
                f"{n}.a = {extend} {kind} {left} to {wide}",
                f"{n}.b = {extend} {kind} {right} to {wide}",
                f"{n}.exact = {'or' if i.opcode == 'trunc' else i.opcode} {wide} {n}.a, {n}.b",
                f"{n}.cut = trunc {wide} {n}.exact to {i.type}",
                f"{n}.back = {extend} {i.type} {n}.cut to {wide}",
                f"{n} = icmp ne {wide} {n}.exact, {n}.back",
            ]
    if "exact" in flags:
        n, undo = next(names), "shl" if i.opcode in SHIFTS else "mul"
        yield [
            f"{n}.result = {i.opcode} {kind} {left}, {right}",
            f"{n}.back = {undo} {kind} {n}.result, {right}",
            f"{n} = icmp ne {kind} {n}.back, {left}",
        ]
    if "disjoint" in flags:
        n = next(names)
        yield [f"{n}.both = and {kind} {left}, {right}", f"{n} = icmp ne {kind} {n}.both, 0"]
    if "samesign" in flags:
        n = next(names)
        yield [f"{n}.signs = xor {kind} {left}, {right}", f"{n} = icmp slt {kind} {n}.signs, 0"]
    if "nneg" in flags:
        yield [f"{next(names)} = icmp slt {kind} {left}, 0"]
