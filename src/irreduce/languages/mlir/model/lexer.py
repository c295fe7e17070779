"""Brackets and lists. Each view of a text has its length, so that offsets carry over."""

import re
from typing import NamedTuple

LOCATION_FILL = "~"
BLANKS = f" \t\r\n{LOCATION_FILL}"
VALUE = r"%(?:\d+|[A-Za-z$._-][\w$.-]*)"
LABEL = r"\^[\w$.-]+"
SYMBOL = r'@(?:[A-Za-z_][\w$.]*|"[^"]*")'
STRING_OR_COMMENT = re.compile(r'"[^"\\\n]*+(?:\\.[^"\\\n]*+)*+"|(?: {1,2})?//[^\r\n]*')
# Not one that is the value of an attribute or an alias.
TRAILING_LOCATION = re.compile(r"(?<=[^=,\s\[(])[ \t]+loc\(")
PARENTHESIS = re.compile(r"[()]")
BRACKET = re.compile(r"->|[<>]=(?= )|[(\[{<>}\])]")
OPENERS = {")": "(", "]": "[", "}": "{", ">": "<"}


class Range(NamedTuple):
    start: int
    end: int

    def of(self, text: str) -> str:
        return text[self.start : self.end]


class Code(NamedTuple):
    text: str
    """With spaces for comments, `_` inside strings, and `~` for trailing locations."""
    comments: list[Range]
    locations: list[Range]
    """With the blanks before them."""


def code_of(text: str) -> Code:
    comments: list[Range] = []

    def blank(found: re.Match[str]) -> str:
        if found[0][0] == '"':
            return f'"{"_" * (len(found[0]) - 2)}"'
        comments.append(Range(*found.span()))
        return " " * len(found[0])

    code, locations, pieces, at = STRING_OR_COMMENT.sub(blank, text), [], list[str](), 0
    while found := TRAILING_LOCATION.search(code, at):
        end = closing(code, found.end() - 1)
        locations.append(Range(found.start(), end))
        pieces += code[at : found.start()], LOCATION_FILL * (end - found.start())
        at = end
    return Code("".join([*pieces, code[at:]]), comments, locations)


def closing(code: str, at: int) -> int:
    """Just after the `)` that matches the `(` at this offset, or just after that if none does."""
    depth = 0
    for found in PARENTHESIS.finditer(code, at):
        depth += 1 if found[0] == "(" else -1
        if not depth:
            return found.end()
    return at + 1


def outline(code: str) -> str:
    """With `_` for all that is in brackets, so that a pattern sees only the outermost level."""
    opened: list[str] = []
    pieces, at = [], 0
    for found in BRACKET.finditer(code):
        bracket = found[0]
        if bracket in "([{<":
            if not opened:
                pieces.append(code[at : found.end()])
                at = found.end()
            opened.append(bracket)
        elif bracket in OPENERS and opened:
            while bracket != ">" and len(opened) > 1 and opened[-1] == "<":
                opened.pop()  # That was a comparison.
            if opened[-1] == OPENERS[bracket] and opened.pop() and not opened:
                pieces.append("_" * (found.start() - at))
                at = found.start()
    return "".join([*pieces, code[at:]])


def split(code: str, within: Range) -> tuple[Range, ...]:
    """The items of a comma-separated list."""
    items = re.finditer(r"[^,\s](?:[^,]*[^,\s])?", outline(within.of(code)))
    return tuple(Range(within.start + item.start(), within.start + item.end()) for item in items)
