"""How Python asserts that two numeric values agree."""

import functools
import re
from collections.abc import Iterator
from pathlib import Path

from irreduce.source.numeric.dialect import Dialect

MEASURE = Path(__file__).with_name("guest") / "measure.py"
# On one line, so that no line of the program moves. It is compiled once for each process.
WATCHER = (
    '(vars(__import__("sys")).get("irreduce") or (lambda names: exec(bytes.fromhex("%s"), names) '
    'or vars(__import__("sys")).setdefault("irreduce", names["watch"]))({}))(%d, "%s")(('
)
IMPORT = re.compile(rb"(?m)^[ \t]*(?=(?:import|from) (numpy|torch|random)\b)")
SEEDING = {b"numpy": b"random.seed", b"torch": b"manual_seed", b"random": b"seed"}
UNSEEDED = re.compile(rb"\b(?:default_rng|RandomState|Random)\((?=\))")
UNINITIALIZED = re.compile(rb"(?:\b(?:np|numpy|torch|cp|cupy)\.|\.new_)(empty)(?:_like)?\(")


@functools.cache
def _watcher(label: int, key: str) -> tuple[bytes, bytes]:
    return (WATCHER % (MEASURE.read_bytes().hex(), label, key)).encode(), b"))"


def _steadying(data: bytes, is_entry: bool, seed: int) -> Iterator[tuple[int, int, bytes]]:
    for found in IMPORT.finditer(data):
        seeding = b'__import__("%s").%s(%d); ' % (found[1], SEEDING[found[1]], seed)
        yield found.end(), found.end(), seeding
    yield from ((found.end(), found.end(), b"%d" % seed) for found in UNSEEDED.finditer(data))
    yield from ((*found.span(1), b"ones") for found in UNINITIALIZED.finditer(data))


DIALECT = Dialect(
    kind="python",
    asserting=frozenset({"assert_statement", "call"}),
    assertion=re.compile(rb"assert\b|[\w.]*\bassert(?:_\w+|[A-Z]\w+)\("),
    branching=frozenset({"if_statement"}),
    throw=re.compile(rb"raise\b"),
    watcher=_watcher,
    steadying=_steadying,
    trimming=frozenset({"unrun", "clauses", "unpack", "merge"}),
)
