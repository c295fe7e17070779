"""How Julia asserts that two numeric values agree."""

import codecs
import functools
import re
from collections.abc import Iterator
from pathlib import Path

from irreduce.core.failure import Failure
from irreduce.core.oracle import Outcome
from irreduce.core.task import Reader
from irreduce.languages.julia.failures import JuliaReader
from irreduce.source.numeric.dialect import Dialect
from irreduce.source.parsed import Parsed

MEASURE = Path(__file__).with_name("oracles") / "measure.jl"
# On one line, so that no line of the program moves. A warm server compiles it only once.
WATCHER = (
    "Base.invokelatest(Base.invokelatest(Base.get!(() -> Base.include_string(Module(), "
    'String(Base.hex2bytes("%s"))), Base.task_local_storage(), :irreduce), %d, "%s"), ('
)
SEEDING = (
    b'Base.require(Base.PkgId(Base.UUID("9a3f8284-a2c9-5f02-9a11-845980a1fd5c"), "Random"))'
    b".seed!(%d); "
)
UNINITIALIZED = re.compile(
    rb"(?<== )(?:similar(?=\()|(?:Vector|Matrix|Array)\{[\w, ]+\}(?=\(undef))"
)
FILLING = b"Base.ComposedFunction(new -> new isa Array{<:Number} ? fill!(new, 1) : new, %s)"


@functools.cache
def _watcher(label: int, key: str) -> tuple[bytes, bytes]:
    return (WATCHER % (MEASURE.read_bytes().hex(), label, key)).encode(), b"))"


def _steadying(data: bytes, is_entry: bool, seed: int) -> Iterator[tuple[int, int, bytes]]:
    if is_entry:
        start = len(codecs.BOM_UTF8) * data.startswith(codecs.BOM_UTF8)
        yield start, start, SEEDING % seed
    yield from ((*found.span(), FILLING % found[0]) for found in UNINITIALIZED.finditer(data))


def _failed_tests(read: Reader, outcome: Outcome, program: Parsed) -> list[Failure]:
    return read.failed_tests(outcome, program) if isinstance(read, JuliaReader) else []


DIALECT = Dialect(
    kind="julia",
    asserting=frozenset({"macrocall"}),
    assertion=re.compile(rb"(?:\w+\.)?@(?:test|assert)\b"),
    branching=frozenset({"if", "||", "&&"}),
    throw=re.compile(rb"(?:error|throw)\("),
    watcher=_watcher,
    steadying=_steadying,
    trimming=frozenset(
        {"idle-methods", "unreachable", "merge-includes", "merge-packages", "modules", "fields"}
        | {"lets", "defaults", "short-functions"}
    ),
    failed_tests=_failed_tests,
    tally=re.compile("Some tests did not pass|There was an error during testing"),
)
