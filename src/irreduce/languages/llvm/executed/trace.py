"""One run of the good build, which says how often each block ran and what each value was."""

import struct
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from irreduce.core.oracle import Call
from irreduce.core.program import Ask
from irreduce.languages.llvm.executed import instrumenting, memory, snapshots
from irreduce.languages.llvm.executed.folding import constant
from irreduce.languages.llvm.executed.slicing import Site
from irreduce.languages.llvm.model.body import Block
from irreduce.languages.llvm.model.instruction import CALLS, Instruction
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.syntax import is_pointer

ROW = struct.Struct("=4Q")
# The table is a mapped file, so it is complete however the program ends.
RUNTIME = r"""
@irreduce.table = internal global i64* null
@irreduce.name = internal constant [6 x i8] c"PROBE\00"
@irreduce.mode = internal constant [3 x i8] c"w+\00"
declare i8* @"\01getenv"([6 x i8]*)
declare i8* @"\01fopen"(i8*, [3 x i8]*)
declare i8* @"\01memcpy"(i8*, i8*, i64)
declare i32 @"\01fileno"(i8*)
declare i32 @"\01ftruncate"(i32, i64)
declare i64* @"\01mmap"(i8*, i64, i32, i32, i32, i64)

define internal void @irreduce.saw(i64 %row, i64 %value) noinline {
entry:
  %known = load i64*, i64** @irreduce.table
  %is_new = icmp eq i64* %known, null
  br i1 %is_new, label %map, label %note
map:
  %path = call i8* @"\01getenv"([6 x i8]* @irreduce.name)
  %file = call i8* @"\01fopen"(i8* %path, [3 x i8]* @irreduce.mode)
  %descriptor = call i32 @"\01fileno"(i8* %file)
  %status = call i32 @"\01ftruncate"(i32 %descriptor, i64 BYTES)
  %mapped = call i64* @"\01mmap"(i8* null, i64 BYTES, i32 3, i32 1, i32 %descriptor, i64 0)
  store i64* %mapped, i64** @irreduce.table
  br label %note
note:
  %table = phi i64* [ %known, %entry ], [ %mapped, %map ]
  %at = mul i64 %row, 4
  %count.p = getelementptr i64, i64* %table, i64 %at
  %first.p = getelementptr i64, i64* %count.p, i64 1
  %last.p = getelementptr i64, i64* %count.p, i64 2
  %changes.p = getelementptr i64, i64* %count.p, i64 3
  %count = load i64, i64* %count.p
  %count.new = add i64 %count, 1
  store i64 %count.new, i64* %count.p
  %is_first = icmp eq i64 %count, 0
  %first = load i64, i64* %first.p
  %first.new = select i1 %is_first, i64 %value, i64 %first
  store i64 %first.new, i64* %first.p
  store i64 %value, i64* %last.p
  %change = xor i64 %value, %first.new
  %changes = load i64, i64* %changes.p
  %changes.new = or i64 %changes, %change
  store i64 %changes.new, i64* %changes.p
  ret void
}

define internal void @irreduce.keep(i64* %flag, i64 %at, i8* %from, i64 %size) noinline {
entry:
  %was_read = load i64, i64* %flag
  %is_first = icmp eq i64 %was_read, 0
  br i1 %is_first, label %copy, label %done
copy:
  store i64 1, i64* %flag
  %table = load i64*, i64** @irreduce.table
  %bytes = bitcast i64* %table to i8*
  %to = getelementptr i8, i8* %bytes, i64 %at
  %end = call i8* @"\01memcpy"(i8* %to, i8* %from, i64 %size)
  br label %done
done:
  ret void
}
"""


class Seen(NamedTuple):
    """Of a value, as bits. Of a block, only the count says anything."""

    times: int
    first: int
    last: int
    changes: int

    def values(self, type_text: str) -> list[str]:
        """The last and the first that it had, as constants."""
        both = dict.fromkeys([self.last, self.first] if self.times else [])
        return [constant(bits, type_text) for bits in both]


class Snapshot(NamedTuple):
    """Of a variable, when it was first read."""

    initializer: str
    stores: tuple[Site, ...]
    """Those that ran only before then."""


class Trace(NamedTuple):
    seen: Mapping[Site, Seen] = {}
    snapshots: Mapping[str, Snapshot] = {}


class Tracer(NamedTuple):
    command: str
    """Runs a module, and compiles it rightly."""
    seconds: float

    def run(self, module: Module, ask: Ask) -> Trace:
        """Empty if the run went wrong."""
        recorder = _Recorder(module)
        candidate = instrumenting.instrumented(
            module, recorder.runtime, recorder.before, recorder.after
        )
        ran = ask(Call(candidate, self.seconds, probe=f"{{ {self.command}\n}} > /dev/null"))
        is_whole = not ran.is_cut_off and len(ran.data) == recorder.size
        return recorder.read(ran.data) if is_whole else Trace()


class _Recorder:
    """The file has a row for each block, value and store, and then each table's contents."""

    def __init__(self, module: Module) -> None:
        self._bodies = dict(module.bodies())
        self._rows: dict[Site, int] = {}
        self._stores: dict[str, list[Site]] = {}
        parts = sum(1 + len(b.instructions) for body in self._bodies.values() for b in body.blocks)
        self.size = parts * ROW.size
        self._tables: dict[str, tuple[snapshots.Table, int]] = {}
        for table in snapshots.tables(module):
            self._tables[table.key] = table, self.size
            self.size += table.size
        flags = (f"@irreduce.read.{at} = internal global i64 0" for _, at in self._tables.values())
        self.runtime = "\n".join([RUNTIME.replace("BYTES", str(self.size)), *flags, ""])

    def before(self, key: str, block: Block, i: Instruction) -> Iterator[str]:
        if i is block.instructions[0]:
            yield f"call void @irreduce.saw(i64 {self._row(key, block.id)}, i64 0)"
        if not (self._tables and (i.address or i.opcode in CALLS)):
            return
        address = memory.written(i)
        for operand in (operand for operand in i.operands if is_pointer(operand.type)):
            names = memory.objects(self._bodies[key], operand.value)
            for table, at in (self._tables[name] for name in sorted(names & self._tables.keys())):
                flag = f"i64* @irreduce.read.{at}"
                if operand != address:
                    start = f"i8* bitcast ({table.type}* {table.key} to i8*)"
                    yield f"call void @irreduce.keep({flag}, i64 {at}, {start}, i64 {table.size})"
                elif len(names) == 1:
                    self._stores.setdefault(table.key, []).append((key, i.id))
                    row = self._row(key, i.id)
                    yield f"%irreduce.{row} = load i64, {flag}"
                    yield f"call void @irreduce.saw(i64 {row}, i64 %irreduce.{row})"

    def after(self, key: str, block: Block, i: Instruction) -> Iterator[str]:
        if i.name and i.type and instrumenting.is_scalar(i.type):
            row = self._row(key, i.id)
            yield from instrumenting.widened(f"%irreduce.{row}", i.type, i.name)
            yield f"call void @irreduce.saw(i64 {row}, i64 %irreduce.{row})"

    def read(self, data: bytes) -> Trace:
        seen = {s: Seen(*ROW.unpack_from(data, row * ROW.size)) for s, row in self._rows.items()}
        taken = {}
        for key, stores in self._stores.items():
            table, at = self._tables[key]
            if early := tuple(site for site in stores if not seen[site].last):
                contents = snapshots.initializer(table.type, data[at : at + table.size])
                taken[key] = Snapshot(contents, early)
        return Trace(seen, taken)

    def _row(self, key: str, id_: int) -> int:
        return self._rows.setdefault((key, id_), len(self._rows))
