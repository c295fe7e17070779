"""The last touch: short names and numbers."""

import re
from collections.abc import Callable, Iterator
from functools import partial

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model import naming
from irreduce.languages.mir.model import numbering
from irreduce.languages.mir.model.edits import Change, Rename
from irreduce.languages.mir.model.function import Function
from irreduce.languages.mir.model.instruction import NAME
from irreduce.languages.mir.model.program import MirFile

SYMBOL = re.compile(rf"(?:(?<=&)|(?<=<mcsymbol )){NAME}")
NEUTRAL = re.compile(r's\d*|""')


def names(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Number registers, blocks and objects from zero, and shorten a mangled name."""
    for function in program.functions:
        if unordered := numbering.new_numbers(function):
            target = (function.line, "numbers", *unordered)
            yield Change(target, function.line, numbering.renumbered)
    yield from _renames(program, naming.is_readable)


def anonymize(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Replace every name of a function or a symbol that the failure does not need."""
    yield from _renames(program, naming.is_neutral)
    taken = SYMBOL.findall(program.text)
    fresh = naming.short_names("", "s", taken)
    for function in program.functions:
        for old in dict.fromkeys(SYMBOL.findall(function.text)):
            if not NEUTRAL.fullmatch(old):
                yield Change((function.line, old), function.line, partial(_with, old, next(fresh)))


def telling_words(program: MirFile) -> list[str]:
    words = naming.telling_words(program.ir.text) if program.ir else []
    for function in program.functions:
        words += [function.name] * (not program.ir and not naming.is_neutral(function.key))
        words += (word for word in SYMBOL.findall(function.text) if not NEUTRAL.fullmatch(word))
        words += (name for name in function.registers if not name[1:].isdigit())
    return list(dict.fromkeys(words))


def _renames(program: MirFile, may_stay: Callable[[str], bool]) -> Iterator[Edit]:
    """With an IR section, a machine function follows its IR function's name."""
    fresh = naming.short_names("@", "fgh", {function.key for function in program.functions})
    for function in () if program.ir else program.functions:
        if not may_stay(function.key):
            yield Rename((function.line, may_stay.__name__), function.key, next(fresh))


def _with(old: str, new: str, function: Function) -> Function:
    return function.with_text(
        lambda text: SYMBOL.sub(lambda at: new if at[0] == old else at[0], text)
    )
