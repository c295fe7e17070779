"""Undoes what copying does to a module: from a terminal, a mail, or a web page."""

import html
import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from irreduce.languages.llvm.logs.transcript import NARROWEST_TERMINAL
from irreduce.languages.llvm.model.instruction import OPCODES
from irreduce.languages.llvm.model.lexer import ENCODING, NAME, spelled

WRAPPED, DEMANGLED = "wrapped lines", "demangled names"
TERMINAL_WIDTHS = range(NARROWEST_TERMINAL, 400)
# `fmt` evens out its lines, and so may break one this much sooner than it must.
RAGGED_COLUMNS = 12
EVIDENT_BREAKS = 3
TYPOGRAPHY = {"\xa0": " ", "\u200b": "", "\u201c": '"', "\u201d": '"'}
HTML_ENTITY = re.compile(r"&(?:quot|lt|gt|amp|#34|#39|#x27);")
# Compiler Explorer and c++filt put a C++ signature where the name was, and quote nothing.
DEMANGLED_FUNCTION = re.compile(
    r"""^de(?:fine|clare)\ [^@\n]*@((?!")(?:(?!\ personality\ ).)*\)
    (?:\ const|\ volatile|\ &&?|\ \[clone\ [^\]]*\]|\ \(\.[\w.]+\))*)\(""",
    re.MULTILINE | re.VERBOSE,
)
DEMANGLED_GLOBAL = re.compile(rf'^[@$](?!{NAME} = )([^"\n]+?) = ', re.MULTILINE)
# c++filt takes a comdat's `$` for part of the name.
BARE_COMDAT = re.compile(r"^(?=[^\s$@;].* = comdat \w+$)|(?<= comdat\()(?!\$)", re.MULTILINE)
BEGINS_A_LINE = re.compile(
    rf"""\s*$|\t|\s\s|\ ?;|(?:{"|".join(OPCODES)})\ |}}$
    |{NAME}:(?:\s\s+(?:;.*)?)?$|[@$!^%][^=]*\ =(?:\ |$)
    |(?:define|declare|attributes|target|module|source_filename|uselistorder\w*)\ """,
    re.VERBOSE,
)


class Mended(NamedTuple):
    data: bytes
    """Each line keeps its number."""
    damage: str


def mended(data: bytes) -> Iterator[Mended]:
    """Guesses, the fewest repairs first. Only LLVM can say whether one is right."""
    guesses: list[tuple[str, list[str]]] = [(data.decode(ENCODING), [])]
    for damage, repairs in (
        ("web-page characters", [_plain]),
        (WRAPPED, [partial(_unwrapped, by_words=False), partial(_unwrapped, by_words=True)]),
        (DEMANGLED, [_quoted]),
    ):
        tried = [(repair(text), text, done) for text, done in guesses for repair in repairs]
        guesses += [(new, [*done, damage]) for new, text, done in tried if new != text]
    for text, done in sorted(guesses[1:], key=lambda guess: len(guess[1])):
        yield Mended(text.encode(ENCODING), " and ".join(done))


def evident_damage(data: bytes) -> str:
    """What shows in the text, whether or not it can be undone. Nothing if none does."""
    text = data.decode(ENCODING)
    is_wrapped = sum(_breaks(text.split("\n"), by_words=True)) >= EVIDENT_BREAKS
    return DEMANGLED if DEMANGLED_FUNCTION.search(text) else WRAPPED * is_wrapped


def _plain(text: str) -> str:
    for fancy, plain in TYPOGRAPHY.items():
        text = text.replace(fancy.encode().decode(ENCODING), plain)
    return HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _breaks(lines: list[str], by_words: bool) -> list[bool]:
    """For each line after the first, whether it goes on from the one above.

    A terminal breaks a line at its last column, and a mailer before the word that would cross it.
    """
    width = max(map(len, lines))

    def is_full(above: str, line: str) -> bool:
        next_word = len(line.partition(" ")[0]) + RAGGED_COLUMNS if by_words else 0
        return len(above) + next_word >= width and bool(above)

    is_narrow = width in TERMINAL_WIDTHS
    return [is_narrow and is_full(a, b) and not BEGINS_A_LINE.match(b) for a, b in pairwise(lines)]


def _unwrapped(text: str, by_words: bool) -> str:
    lines = text.split("\n")
    whole, owed = [lines[0]], 0
    for line, is_broken in zip(lines[1:], _breaks(lines, by_words), strict=True):
        if is_broken:
            whole[-1] += " " * (by_words and not whole[-1].endswith(" ")) + line
            owed += 1
        else:
            whole += [*[""] * owed, line]
            owed = 0
    return "\n".join(whole)


def _quoted(text: str) -> str:
    text = BARE_COMDAT.sub("$", text)
    names = {*DEMANGLED_FUNCTION.findall(text), *DEMANGLED_GLOBAL.findall(text)}
    if not names:
        return text
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(f"(?<=[@$])(?:{longest_first})", lambda name: spelled(name[0]), text)
