"""The last touch: short names."""

import re
from collections.abc import Callable, Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.edits import Rename, RenameLocals
from irreduce.languages.llvm.model.entity import Kind
from irreduce.languages.llvm.model.lexer import STRING
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.naming import is_neutral, is_readable, short_names
from irreduce.languages.llvm.model.syntax import Span
from irreduce.languages.llvm.passes.rewrites import Rewrites

LETTERS = {
    Kind.DEFINITION: ("@", "fgh"),
    Kind.DECLARATION: ("@", "fgh"),
    Kind.VARIABLE: ("@", "GHK"),
    Kind.TYPE: ("%", "TUV"),
}
# Quoted names match too, so that they are skipped. An array of characters comes with its type.
TEXT = re.compile(rf"[@%$]{STRING}|(\[\d+ x i8\] c{STRING})|({STRING})")
NEUTRAL_ARRAY = '[1 x i8] c"s"'


def names(module: Module, hints: Hints) -> Iterator[Edit]:
    """Shorten mangled and made-up names, and number metadata from zero."""
    yield from _renames(module, is_readable)
    for key, body in module.bodies():
        if not all(map(is_readable, body.names)) or not module.entities[key].is_parsed:
            yield RenameLocals((key, "names"), key)
    yield from _comdats(module, is_readable)
    for kind in (Kind.NODE, Kind.ATTRIBUTES):
        keys = [entity.key for entity in module.of_kind(kind)]
        if renamed := {k: f"{k[0]}{i}" for i, k in enumerate(keys) if k[1:] != str(i)}:
            yield Rename(kind, tuple(renamed.items()))


def anonymize(module: Module, hints: Hints) -> Iterator[Edit]:
    """Replace every name and string that the failure does not need."""
    yield from _renames(module, is_neutral)
    for key, body in module.bodies():
        if not all(map(is_neutral, body.names)):
            yield RenameLocals((key, "anonymous"), key, everything=True)
    yield from _comdats(module, is_neutral)
    yield from _neutral_strings(module)


def _comdats(module: Module, may_stay: Callable[[str], bool]) -> Iterator[Edit]:
    """Those that are not named after a global."""
    fresh = short_names("$", "c", module.entities)
    for entity in module.of_kind(Kind.COMDAT):
        if not may_stay(namesake := "@" + entity.key[1:]) and namesake not in module.entities:
            yield Rename((entity.key, may_stay.__name__), ((entity.key, next(fresh)),))


def _neutral_strings(module: Module) -> Iterator[Edit]:
    """Equal strings stay equal and others distinct, in case that is what matters."""
    numbers: dict[str, int] = {}
    for entity in module.entities.values():
        instructions = entity.body.instructions() if entity.body else ()
        for instruction in () if entity.key.startswith("target ") else (None, *instructions):
            rewrites = Rewrites(entity, instruction)
            for found in filter(lambda found: found.lastindex, TEXT.finditer(rewrites.text)):
                number = numbers.setdefault(found[0], len(numbers))
                new = NEUTRAL_ARRAY if found[1] else f'"s{number or ""}"'
                if len(new) < len(found[0]) and not re.fullmatch(r'"s\d+"', found[0]):
                    yield from rewrites.of(Span(*found.span()), new)


def _renames(module: Module, may_stay: Callable[[str], bool]) -> Iterator[Edit]:
    taken = set(module.entities).union(*(body.names for _, body in module.bodies()))
    sources = {letters: short_names(*letters, taken) for letters in LETTERS.values()}
    # Definitions get the first letters. A declaration's name may matter, so those come last.
    for kind, letters in LETTERS.items():
        for entity in module.of_kind(kind):
            key = entity.key
            # A letter may have come free since it got a numbered name.
            is_due = not may_stay(key) or (is_neutral(key) and key[2:].isdigit())
            if is_due and not key.startswith("@llvm.") and key[0] == letters[0]:
                new = next(sources[letters])
                # A bare `comdat` means the one of the same name, so that one must follow.
                comdat = [("$" + key[1:], "$" + new[1:])] if key[0] == "@" else []
                yield Rename((key, may_stay.__name__), ((key, new), *comdat))
