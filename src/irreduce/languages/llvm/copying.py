"""Undoes what copying does to a module: from a terminal, a mail, or a web page."""

import html
import re
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from irreduce.languages.llvm.logs.transcript import NARROWEST_TERMINAL
from irreduce.languages.llvm.model.instruction import OPCODES
from irreduce.languages.llvm.model.lexer import ENCODING, NAME, spelled

TYPOGRAPHY = {"\xa0": " ", "\u200b": "", "\u201c": '"', "\u201d": '"'}
HTML_ENTITY = re.compile(r"&(?:quot|lt|gt|amp|#34|#39|#x27);")
# Compiler Explorer and c++filt put a C++ signature where the name was, and quote nothing.
DEMANGLED_FUNCTION = re.compile(
    r"""^de(?:fine|clare)\ [^@\n]*@((?!")(?:(?!\ personality\ ).)*\)
    (?:\ const|\ volatile|\ &&?|\ \[clone\ [^\]]*\]|\ \(\.[\w.]+\))*)\(""",
    re.MULTILINE | re.VERBOSE,
)
DEMANGLED_GLOBAL = re.compile(rf'^[@$](?!{NAME} = )([^"\n]+?) = ', re.MULTILINE)
BEGINS_A_LINE = re.compile(
    rf"""\s*$|(?:\t|\s\s)\s*[^\s;]|(?:{"|".join(OPCODES)})\ |;\ [A-Z]|}}$
    |{NAME}:(?:\s\s+(?:;.*)?)?$|[@$!^%][^=]*\ =(?:\ |$)
    |(?:define|declare|attributes|target|module|source_filename)\ """,
    re.VERBOSE,
)


class Mended(NamedTuple):
    data: bytes
    """Each line keeps its number."""
    damage: str


def mended(data: bytes) -> Iterator[Mended]:
    """Guesses, the fewest repairs first. Only LLVM can say whether one is right."""
    repairs = {
        "web-page characters": _plain,
        "wrapped lines": _unwrapped,
        "demangled names": _quoted,
    }
    guesses: list[tuple[str, list[str]]] = [(data.decode(ENCODING), [])]
    for damage, repair in repairs.items():
        tried = [(repair(text), text, done) for text, done in guesses]
        guesses += [(new, [*done, damage]) for new, text, done in tried if new != text]
    for text, done in sorted(guesses[1:], key=lambda guess: len(guess[1])):
        yield Mended(text.encode(ENCODING), " and ".join(done))


def _plain(text: str) -> str:
    for fancy, plain in TYPOGRAPHY.items():
        text = text.replace(fancy.encode().decode(ENCODING), plain)
    return HTML_ENTITY.sub(lambda entity: html.unescape(entity[0]), text)


def _unwrapped(text: str) -> str:
    """A terminal breaks a line at its last column, and a mailer before the word that crosses it."""
    lines = text.split("\n")
    width = max(map(len, lines))
    if width < NARROWEST_TERMINAL:
        return text
    rests = [pair for pair in pairwise(lines) if _is_broken(*pair, width)]
    glue = "" if all(len(above) == width or above[-1:] == " " for above, _ in rests) else " "
    whole, owed = [lines[0]], 0
    for above, line in pairwise(lines):
        if _is_broken(above, line, width):
            whole[-1], owed = whole[-1] + glue + line, owed + 1
        else:
            whole += [*[""] * owed, line]
            owed = 0
    return "\n".join(whole)


def _is_broken(above: str, line: str, width: int) -> bool:
    is_full = len(above) + 1 + len(line.partition(" ")[0]) > width
    return is_full and not BEGINS_A_LINE.match(line)


def _quoted(text: str) -> str:
    names = {*DEMANGLED_FUNCTION.findall(text), *DEMANGLED_GLOBAL.findall(text)}
    if not names:
        return text
    longest_first = "|".join(map(re.escape, sorted(names, key=len, reverse=True)))
    return re.sub(f"(?<=[@$])(?:{longest_first})", lambda name: spelled(name[0]), text)
