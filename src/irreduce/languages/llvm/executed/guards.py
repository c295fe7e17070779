"""The guards for a module: clang's sanitizers, and checks of our own for poison."""

import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterable, Iterator
from itertools import count

from irreduce.core.candidate import Candidate
from irreduce.failures.undefined import POISON
from irreduce.languages.llvm.executed import instrumenting, poison
from irreduce.languages.llvm.executed.folding import bits_of
from irreduce.languages.llvm.model.body import Block
from irreduce.languages.llvm.model.instruction import CALLS, Instruction
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.types import SEQUENCE
from irreduce.languages.llvm.oracles.installs import Llvm
from irreduce.oracles.guards import Guard

ALONE = "irreduce's checks for poison alone, as no clang with sanitizers builds this module"
NEEDS_CXX = re.compile(r"(?m)^declare .*@(?:_Z|__cxa_|__gxx_)|^@_Z\w+ = external")
STARTS_THREADS = re.compile(r"(?m)^declare .*@(?:pthread_create|thrd_create|_ZNSt6thread)")
# One for each kind of poison, which is reported once. Optimised code often makes some that it never
# uses, and that must not hide the other kinds.
CHECK = r"""
@irreduce.said.{n} = internal global i1 false
@irreduce.text.{n} = internal constant [{size} x i8] c"\0A{text}\0A"

define internal void @irreduce.check.{n}(i1 %is_poison) noinline {{
entry:
  %is_said = load i1, i1* @irreduce.said.{n}
  %is_new = icmp ugt i1 %is_poison, %is_said
  br i1 %is_new, label %say, label %done
say:
  store i1 true, i1* @irreduce.said.{n}
  %text = bitcast [{size} x i8]* @irreduce.text.{n} to i8*
  %written = call i64 @"\01write"(i32 2, i8* %text, i64 {size})
  br label %done
done:
  ret void
}}
"""
WRITE = 'declare i64 @"\\01write"(i32, i8*, i64)\n'
# MemorySanitizer objects to a branch on what was never written, but not to printing it. A switch
# with fewer cases would be folded before it is seen.
USE = """
declare i64 @__msan_test_shadow(i8*, i64)

define internal void @irreduce.use(i64 %value) noinline sanitize_memory {
entry:
  switch i64 %value, label %done [ i64 0, label %known i64 1, label %known ]
known:
  ret void
done:
  ret void
}
"""


def clang_of(llvm: Llvm) -> str | None:
    beside = [os.path.join(llvm.folder, f"clang{llvm.suffix}")] if llvm.folder else []
    return next(filter(shutil.which, [f"clang-{llvm.version}", *beside]), None)


def build(clang: str, module: Module, *flags: str) -> str:
    """A command that compiles a module like this one, without optimising it."""
    mode = ["--driver-mode=g++"] * bool(NEEDS_CXX.search(module.text))
    words = [clang, *mode, "-w", *flags, "-x", "ir"]
    return f'{shlex.join(words)} {{}} -lm -o "$PROBE.out"'


def choices(
    module: Module, llvms: list[Llvm], interpreter: str | None, arguments: str
) -> list[list[Guard]]:
    """`interpreter` runs a module. It is for the checks of our own, where no clang can."""

    def sanitized(name: str, flag: str, prepare: Callable[[Candidate], Candidate]) -> list[Guard]:
        return [
            Guard(
                f"{os.path.basename(clang)}'s {name}",
                build(clang, module, f"-fsanitize={flag}"),
                f'"$PROBE.out" {arguments}',
                prepare,
                compares=prepare is checked,
            )
            for clang in filter(None, map(clang_of, llvms))
        ]

    addresses = sanitized(
        "AddressSanitizer with checks for poison", "address,local-bounds", checked
    )
    if interpreter:
        addresses.append(Guard(ALONE, "", interpreter, checked))
    races = (
        sanitized("ThreadSanitizer", "thread", raced) if STARTS_THREADS.search(module.text) else []
    )
    reads = sanitized("MemorySanitizer", "memory", watched)
    return [addresses, reads, [*_valgrind(module, llvms, arguments)], races]


def _valgrind(module: Module, llvms: list[Llvm], arguments: str) -> Iterator[Guard]:
    """MemorySanitizer objects to sound code that calls a library, such as libstdc++."""
    name = "valgrind, for as long as MemorySanitizer objected"
    run = f'valgrind -q --log-file="$PROBE.log.%p" "$PROBE.out" {arguments}'
    for clang in filter(None, map(clang_of, llvms)) if shutil.which("valgrind") else ():
        # Stripped, since older versions give up on DWARF 5.
        yield Guard(name, build(clang, module, "-s"), run, relieves="MemorySanitizer")


class _Checks:
    """Makes the calls that report a broken test, and then the functions that they call."""

    def __init__(self, prefix: str) -> None:
        self.names = (f"%irreduce.{number}" for number in count())
        self._prefix, self._kinds = prefix, dict[str, int]()

    def calls(self, tests: Iterable[poison.Test]) -> Iterator[str]:
        for kind, lines in tests:
            number = self._kinds.setdefault(kind, len(self._kinds))
            yield from lines
            yield f"call void @irreduce.check.{number}(i1 {lines[-1].partition(' ')[0]})"

    def added_to(self, made: Candidate) -> Candidate:
        texts = ((number, f"{self._prefix} {kind}") for kind, number in self._kinds.items())
        checks = "".join(CHECK.format(n=n, text=text, size=len(text) + 2) for n, text in texts)
        return Candidate(
            {made.entry: made.files[made.entry] + (WRITE + checks).encode()}, made.entry
        )


def checked(candidate: Candidate) -> Candidate:
    checks = _Checks(POISON)
    made = instrumenting.instrumented(
        _read(candidate),
        "",
        before=lambda key, block, i: checks.calls(poison.of_operands(i, checks.names)),
        after=lambda key, block, i: checks.calls(poison.of_result(i, checks.names)),
        attributes="sanitize_address",
    )
    return checks.added_to(made)


def raced(candidate: Candidate) -> Candidate:
    return instrumenting.instrumented(_read(candidate), "", attributes="sanitize_thread")


def watched(candidate: Candidate) -> Candidate:
    """MemorySanitizer loses track of unwritten bits in arithmetic, so each load is checked too."""
    module, checks = _read(candidate), _Checks(": runtime error:")

    def lines(key: str, block: Block, i: Instruction) -> Iterator[str]:
        yield from checks.calls(_unwritten_load(i, checks.names))
        callee = module.entities.get(i.callee or "") if i.opcode in CALLS else None
        is_foreign = callee and callee.is_declaration and not callee.key.startswith("@llvm.")
        for operand in i.operands if is_foreign or (i.opcode, key) == ("ret", "@main") else ():
            if instrumenting.is_scalar(operand.type) and operand.value.startswith("%"):
                name = next(checks.names)
                yield from instrumenting.widened(name, operand.type, operand.value)
                yield f"call void @irreduce.use(i64 {name})"

    return checks.added_to(
        instrumenting.instrumented(module, USE, lines, attributes="sanitize_memory")
    )


def _unwritten_load(i: Instruction, names: Iterator[str]) -> Iterator[poison.Test]:
    """Of numbers. A struct's padding may be copied unwritten."""
    if not (i.opcode == "load" and i.address and "addrspace" not in i.address.type):
        return
    vector = SEQUENCE.fullmatch(i.type) if i.type and i.type[0] == "<" else None
    element, length = (vector[3], int(vector[2])) if vector else (i.type, 1)
    if size := (instrumenting.FLOAT_BITS.get(element or "") or bits_of(element)) * length // 8:
        n = next(names)
        yield (
            "use-of-uninitialized-value in a load",
            [
                f"{n}.p = bitcast {i.address.type} {i.address.value} to i8*",
                f"{n}.at = call i64 @__msan_test_shadow(i8* {n}.p, i64 {size})",
                f"{n} = icmp sge i64 {n}.at, 0",
            ],
        )


def _read(candidate: Candidate) -> Module:
    return Module.read(candidate.entry, candidate.files[candidate.entry])
