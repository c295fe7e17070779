"""Types: how large they are, and changing one together with its constants."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from irreduce.languages.llvm.model.aggregates import members
from irreduce.languages.llvm.model.edits import Narrow, Retype
from irreduce.languages.llvm.model.lexer import STRING
from irreduce.languages.llvm.model.syntax import HOLE, Span, Tokens, is_pointer, spliced

SEQUENCE = re.compile(r"([\[<])(\d+) x (.*)[\]>]")
BYTES = {"half": 2, "bfloat": 2, "float": 4, "double": 8, "x86_fp80": 16, "fp128": 16}
POINTER_BYTES = 8
# Well within Python's own limit on recursion.
DEEPEST = 100
CHARACTER = re.compile(r"\\[0-9A-Fa-f]{2}|\\\\|.")
INDEXING = ("getelementptr", "extractvalue", "insertvalue")


class Layout(NamedTuple):
    size: int
    alignment: int


def fields(type_text: str) -> list[str]:
    """Of a literal struct type."""
    opener = type_text.find("{", 0, 2)
    return [type_text[a:b] for a, b in members(type_text, opener)] if opener >= 0 else []


class Layouts:
    """As on a usual 64-bit target. They only suggest candidates, so they need not be exact."""

    def __init__(self, named: Mapping[str, str]) -> None:
        self._named = named
        self._known: dict[str, Layout | None] = {}

    def of(self, type_text: str, depth: int = 0) -> Layout | None:
        if type_text not in self._known and depth < DEEPEST:
            self._known[type_text] = None  # For a type that holds itself.
            self._known[type_text] = self._computed(
                self._named.get(type_text, type_text), depth + 1
            )
        return self._known.get(type_text)

    def _computed(self, type_text: str, depth: int) -> Layout | None:
        if is_pointer(type_text):
            return Layout(POINTER_BYTES, POINTER_BYTES)
        if sequence := SEQUENCE.fullmatch(type_text):
            element = self.of(sequence[3], depth)
            return element and element._replace(size=int(sequence[2]) * element.size)
        if parts := fields(type_text):
            size, widest = 0, 1
            for part in (self.of(field, depth) for field in parts):
                if not part:
                    return None
                alignment = 1 if type_text[0] == "<" else part.alignment
                size, widest = size + -size % alignment + part.size, max(widest, alignment)
            return Layout(size + -size % widest, widest)
        bits = re.fullmatch(r"i(\d+)", type_text)
        size = (int(bits[1]) + 7) // 8 if bits else BYTES.get(type_text, 0)
        return Layout(size, min(size, POINTER_BYTES)) if size else None


def retyped(edit: Retype, text: str) -> str:
    if edit.old not in text:
        return text
    pattern = rf"{STRING}|(?<![-\w.$%@]){re.escape(edit.old)}(?!(?<=\w)[-\w.$:])"
    return re.sub(pattern, lambda found: edit.new if found[0] == edit.old else found[0], text)


def narrowed(edits: list[Narrow], text: str) -> str:
    """Each type loses members, in its constants too. Indices into a struct follow its fields."""
    gone: dict[str, Sequence[int]] = {}
    for edit in edits:  # An array's range may be too long to spell out, and comes alone.
        is_tail = isinstance(edit.members, range)
        gone[edit.type] = edit.members if is_tail else [*{*gone.get(edit.type, ()), *edit.members}]
    # An outer type goes first, while it is still spelled with its inner ones as they were.
    for old in sorted(gone, key=lambda old: (-len(old), old)):
        lines = text.split("\n") if old in text else ()
        changed = (_narrowed_line(line, old, gone[old]) if old in line else line for line in lines)
        text = "\n".join(changed) if lines else text
    return text


def _narrowed_line(line: str, old: str, gone: Sequence[int]) -> str:
    tokens, changes = Tokens.folded(line), list[tuple[Span, str]]()
    for start in range(tokens.count):
        end = tokens.words[start][0] == old[0] and tokens.type_end(start)
        if not end or tokens.slice(start, end).rstrip("*") != old:
            continue
        if old[0] != "%":
            changes += _type_changes(tokens, start, gone)
        elif tokens.words[end : end + 2] == ["=", "type"]:
            changes += _type_changes(tokens, end + 2, gone)
        if tokens.slice(start, end) == old:
            changes += _constant_changes(tokens, end, gone)
            changes += () if SEQUENCE.fullmatch(old) else _index_changes(tokens, start, gone)
    indent = line[: len(line) - len(line.lstrip(" "))]
    return indent + spliced(line, changes) if changes else line


def _type_changes(tokens: Tokens, at: int, gone: Sequence[int]) -> Iterator[tuple[Span, str]]:
    if tokens.words[at + 2] == "x":
        yield tokens.span(at + 1, at + 2), str(int(tokens.words[at + 1]) - len(gone))
    else:
        yield from _constant_changes(tokens, at, gone)


def _constant_changes(tokens: Tokens, at: int, gone: Sequence[int]) -> Iterator[tuple[Span, str]]:
    word = tokens.words[at]
    if word.startswith('c"'):
        kept = (c for i, c in enumerate(CHARACTER.findall(word[2:-1])) if i not in gone)
        yield tokens.span(at, at + 1), f'c"{"".join(kept)}"'
    elif word in ("[", "{", "<"):
        items = tokens.inside(at + (word == "<" and tokens.words[at + 1] == "{"))
        yield from ((tokens.span(*item), HOLE) for i, item in enumerate(items) if i in gone)


def _index_changes(tokens: Tokens, at: int, gone: Sequence[int]) -> Iterator[tuple[Span, str]]:
    """For a struct type that an instruction or a constant expression indexes directly."""
    start = at
    while start and tokens.words[start] not in INDEXING and tokens.words[start - 1] != ",":
        start -= 1
    opcode = tokens.words[start]
    if opcode not in INDEXING:
        return
    is_inside = "(" in tokens.words[start:at]
    end = tokens.after(tokens.words.index("(", start)) - 1 if is_inside else tokens.count
    position = {"getelementptr": 3, "extractvalue": 1, "insertvalue": 2}[opcode]
    for _, last in tokens.items(at, end)[position : position + 1]:
        if (index := tokens.words[last - 1]).isdigit():
            moved = int(index) - sum(member <= int(index) for member in gone)
            yield tokens.span(last - 1, last), str(max(moved, 0))
