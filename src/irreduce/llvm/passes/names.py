"""The last touch: short names."""

from collections.abc import Callable, Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.llvm.edits import Rename, RenameLocals
from irreduce.llvm.entity import Kind
from irreduce.llvm.module import Module
from irreduce.llvm.naming import is_neutral, is_readable, short_names

LETTERS = {
    Kind.DEFINITION: ("@", "fgh"),
    Kind.DECLARATION: ("@", "fgh"),
    Kind.VARIABLE: ("@", "GHK"),
    Kind.TYPE: ("%", "TUV"),
}


def names(module: Module, hints: Hints) -> Iterator[Edit]:
    """Shorten mangled and made-up names, and number metadata from zero."""
    yield from _renames(module, is_readable)
    for key, body in module.bodies():
        if not all(map(is_readable, body.names)) or not module.entities[key].is_parsed:
            yield RenameLocals((key, "names"), key)
    for kind in (Kind.NODE, Kind.ATTRIBUTES):
        keys = [entity.key for entity in module.of_kind(kind)]
        if renamed := {k: f"{k[0]}{i}" for i, k in enumerate(keys) if k[1:] != str(i)}:
            yield Rename(kind, tuple(renamed.items()))


def anonymize(module: Module, hints: Hints) -> Iterator[Edit]:
    """Replace every name that the failure does not need."""
    yield from _renames(module, is_neutral)
    for key, body in module.bodies():
        if not all(map(is_neutral, body.names)):
            yield RenameLocals((key, "anonymous"), key, everything=True)


def _renames(module: Module, may_stay: Callable[[str], bool]) -> Iterator[Edit]:
    taken = set(module.entities).union(*(body.names for _, body in module.bodies()))
    sources = {letters: short_names(*letters, taken) for letters in LETTERS.values()}
    # Definitions get the first letters. A declaration's name may matter, so those come last.
    for kind, letters in LETTERS.items():
        for entity in module.of_kind(kind):
            key = entity.key
            if not may_stay(key) and not key.startswith("@llvm.") and key[0] == letters[0]:
                yield Rename((key, may_stay.__name__), ((key, next(sources[letters])),))
