"""Just enough grammar to find the types, values and lists in a piece of IR."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from irreduce.languages.llvm.model.aggregates import outermost
from irreduce.languages.llvm.model.lexer import TOKEN

CLOSERS = {"(": ")", "[": "]", "{": "}", "<": ">"}
PRIMITIVE = re.compile(
    r"[ib]\d+|ptr|void|half|bfloat|float|double|x86_fp80|fp128|ppc_fp128|x86_mmx|x86_amx"
    r"|token|label|metadata|opaque"
)
SIMPLE_CONSTANTS = frozenset(
    {"true", "false", "null", "none", "undef", "poison", "zeroinitializer"}
)
CASTS = frozenset(
    "trunc zext sext fptrunc fpext fptoui fptosi uitofp sitofp ptrtoint ptrtoaddr inttoptr "
    "bitcast addrspacecast".split()
)
ARITHMETIC = frozenset(
    "add fadd sub fsub mul fmul udiv sdiv fdiv urem srem frem shl lshr ashr and or xor".split()
)
EXPRESSIONS = (
    CASTS
    | ARITHMETIC
    | frozenset(
        "getelementptr icmp fcmp select fneg extractelement insertelement shufflevector "
        "extractvalue insertvalue blockaddress splat ptrauth".split()
    )
)
# A token takes some hundred bytes, and no type or attribute is as long as this.
LONG_BRACKETS = 1 << 16
NUMBER = re.compile(r"[-+]?\d|[usf]0x|[-+](?:inf|[qs]?nan)")


class Span(NamedTuple):
    start: int
    end: int


class Operand(NamedTuple):
    type: str
    value: str
    span: Span
    """Of the value."""
    start: int
    """Of the type, or of the value where the type is implied."""


class Tokens:
    """A tokenized text. Methods take and return token indices; an end is exclusive."""

    def __init__(self, text: str, stretches: Iterable[tuple[int, int]] = ()) -> None:
        """With `stretches`, only those parts of it."""
        self.text = text
        found = [t for part in stretches for t in TOKEN.finditer(text, *part)] or [
            *TOKEN.finditer(text)
        ]
        self.count = len(found)
        # The padding saves every look-ahead a bounds check.
        self.words = [token[0] for token in found] + [""] * 4
        self._spans = [token.span() for token in found] + [(len(text), len(text))] * 4
        self._closer: dict[int, int] = {}
        openers: list[int] = []
        for i, word in enumerate(self.words):
            if word in CLOSERS:
                openers.append(i)
            elif openers and word == CLOSERS[self.words[openers[-1]]]:
                self._closer[openers.pop()] = i

    @classmethod
    def folded(cls, text: str) -> "Tokens":
        """Without what is inside long brackets, such as a table's initializer."""
        if len(text) <= LONG_BRACKETS:
            return cls(text)
        gaps = (pair for pair in outermost(text) if pair[1] - pair[0] > LONG_BRACKETS)
        ends = [0, *(end for opener, closer in gaps for end in (opener + 1, closer)), len(text)]
        return cls(text, zip(ends[::2], ends[1::2], strict=True))

    def span(self, start: int, end: int) -> Span:
        if end <= start:
            return Span(self._spans[start][0], self._spans[start][0])
        return Span(self._spans[start][0], self._spans[end - 1][1])

    def slice(self, start: int, end: int) -> str:
        first, last = self.span(start, end)
        return self.text[first:last]

    def after(self, i: int) -> int:
        """Past this token, or past the bracket that closes it."""
        return self._closer.get(i, i) + 1

    def level(self, start: int, end: int) -> Iterator[int]:
        """The tokens that are in no bracket opened in this range."""
        while start < end:
            yield start
            start = self.after(start)

    def items(self, start: int, end: int) -> list[tuple[int, int]]:
        """The ranges between the commas of this level."""
        commas = [i for i in self.level(start, end) if self.words[i] == ","]
        ranges = zip([start, *(i + 1 for i in commas)], [*commas, end], strict=True)
        return [(first, last) for first, last in ranges if first < last]

    def inside(self, opener: int) -> list[tuple[int, int]]:
        return self.items(opener + 1, self.after(opener) - 1)

    def type_end(self, i: int) -> int | None:
        words = self.words
        word = words[i]
        if word == "target" and words[i + 1] == "(":
            i = self.after(i + 1)
        elif word == "{" or (word in ("[", "<") and (words[i + 2] == "x" or words[i + 1] == "{")):
            i = self.after(i)
        elif word.startswith("%") or PRIMITIVE.fullmatch(word):
            i += 1
        else:
            return None
        while True:
            if words[i] == "*":
                i += 1
            elif words[i] == "(":
                i = self.after(i)
            elif words[i] == "addrspace" and words[i + 1] == "(":
                i = self.after(i + 1)
            else:
                return i

    def value_end(self, i: int) -> int | None:
        words = self.words
        word = words[i]
        if not word:
            return None
        if word[0] in "%@" or word in SIMPLE_CONSTANTS or NUMBER.match(word) or word[:2] == 'c"':
            return i + 1
        if word in ("[", "{", "<"):
            return self.after(i)
        if word[0] == "!":
            return self.after(i + 1) if word == "!" or words[i + 1] == "(" else i + 1
        if word in ("dso_local_equivalent", "no_cfi"):
            return min(i + 2, self.count)
        if word == "asm":
            while words[i].isalpha():
                i += 1
            return min(i + 3, self.count)
        if word in EXPRESSIONS:
            while words[i].isalpha():
                i = self.after(i + 1) if words[i] == "inrange" else i + 1
            return self.after(i) if words[i] == "(" else None
        return None

    def word_end(self, i: int) -> int:
        """Past an attribute, a flag or an attachment, with its arguments."""
        words = self.words
        word, following = words[i], words[i + 1]
        if word in ("personality", "prefix", "prologue"):
            return self.value_end(self.type_end(i + 1) or i) or i + 1
        if word.startswith("!"):
            return self.value_end(i + 1) or i + 1
        if following == "=":
            return min(i + 3, self.count)
        if following == "(":
            return self.after(i + 1)
        if word in ("align", "cc") and following.isdigit():
            return i + 2
        if word in ("section", "partition", "gc", "code_model") and following.startswith('"'):
            return i + 2
        return self.after(i)

    def operand(self, start: int, end: int | None = None) -> Operand | None:
        """A type and a value. Where the `end` is known, attributes may lie between them."""
        if self.words[start] == "metadata" and self.type_end(start + 1):
            start += 1
        i = type_end = self.type_end(start)
        if i is None or type_end is None:
            return None
        while end and i < end and not self.value_end(i):
            i = self.word_end(i)
        value_end = self.value_end(i) if not end or i < end else None
        if not value_end:
            return None
        type_text, value = self.slice(start, type_end), self.slice(i, value_end)
        return Operand(type_text, value, self.span(i, value_end), self._spans[start][0])

    def implied(self, type_text: str, i: int) -> Operand | None:
        end = self.value_end(i)
        if not end:
            return None
        return Operand(type_text, self.slice(i, end), self.span(i, end), self._spans[i][0])

    def index_at(self, offset: int) -> int:
        """The first token that starts at or after a character offset."""
        return bisect_left(self._spans, offset, hi=self.count, key=lambda span: span[0])


def is_pointer(type_text: str) -> bool:
    return type_text.endswith("*") or bool(re.fullmatch(r"ptr(?: ?addrspace\(.*\))?", type_text))


def zero(type_text: str) -> str:
    """The plainest constant of a type."""
    if is_pointer(type_text):
        return "null"
    if type_text[:1] == "i" and type_text[1:].isdigit():
        return "false" if type_text == "i1" else "0"
    return _ZEROS.get(type_text, "zeroinitializer")


def can_be_argument(type_text: str) -> bool:
    return type_text not in ("token", "label", "metadata", "x86_amx", "void", "")


_ZEROS = {
    **dict.fromkeys(("half", "bfloat", "float", "double"), "0.0"),
    **dict.fromkeys(("x86_mmx", "x86_amx"), "undef"),
    "token": "none",
    "metadata": "!{}",
}
HOLE = "\u2400"
"""Stands where a list's item was cut, until the commas around it are mended. It is not Latin-1."""
_HOLES = re.compile(rf"{HOLE}(?:[ ,]*{HOLE})*")
_AROUND_HOLE = re.compile(rf" *, *{HOLE}|{HOLE} *,? *")


def spliced(text: str, changes: list[tuple[Span, str]]) -> str:
    """Replace spans. Of two that overlap, the outer one wins."""
    parts, at = [], 0
    for (start, end), new in sorted(changes, key=lambda c: (c[0].start, -c[0].end, c[1])):
        if start >= at:
            kept = text[at:start]
            parts += [kept.rstrip(" ") if not new else kept, new]
            at = end
            if not new and kept.endswith(" ") and text[end : end + 1] not in " ,)":
                parts.append(" ")
    text = "".join([*parts, text[at:]]).strip(" ")
    return _AROUND_HOLE.sub("", _HOLES.sub(HOLE, text)).strip(" ") if HOLE in text else text
