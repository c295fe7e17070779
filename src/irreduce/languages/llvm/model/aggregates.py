"""The members of a bracketed list, found without tokenizing it: a table may take megabytes."""

import re
from collections.abc import Iterator

from irreduce.languages.llvm.model.lexer import STRING

OPENERS = "([{<"
_BRACKET = re.compile(rf"[][(){{}}<>]|{STRING}")
_BRACKET_OR_COMMA = re.compile(rf" ?[])}}>]|[\[({{<,] ?|{STRING}")


def members(text: str, opener: int) -> Iterator[tuple[int, int]]:
    """The start and end of each, for the bracket at this offset."""
    depth, start = 0, opener
    for found in _BRACKET_OR_COMMA.finditer(text, opener):
        mark = found[0].strip()
        if mark[0] == '"':
            continue
        if depth == 1 and mark not in OPENERS and start < found.start():
            yield start, found.start()
        depth += 1 if mark in OPENERS else -(mark != ",")
        if not depth:
            return
        if depth == 1 and (mark == "," or found.start() == opener):
            start = found.end()


def outermost(text: str) -> Iterator[tuple[int, int]]:
    """The offsets of each opening bracket that is in no other, and of the one that closes it."""
    depth = start = 0
    for found in _BRACKET.finditer(text):
        if found[0] in OPENERS:
            start, depth = start if depth else found.start(), depth + 1
        elif found[0][0] != '"' and depth:
            depth -= 1
            if not depth:
                yield start, found.start()
