"""The first line of a function, and the one line of a global variable or an alias."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from irreduce.languages.llvm.model.aggregates import members
from irreduce.languages.llvm.model.syntax import Operand, Tokens

LINKAGES = frozenset(
    "private internal available_externally linkonce weak common appending linkonce_odr weak_odr "
    "external extern_weak".split()
)
ONLY_ON_DEFINITIONS = LINKAGES | {"comdat", "personality", "prefix", "prologue", "dllexport"}
GLOBAL_KINDS = ("global", "constant", "alias", "ifunc")


class Parameter(NamedTuple):
    type: str
    name: str | None
    text: str
    """The type and the attributes, without the name."""


class Header(NamedTuple):
    """`before` `return_type` `name`(`parameters`) `after`."""

    before: str
    return_type: str
    name: str
    parameters: tuple[Parameter, ...]
    variadic: bool
    after: str

    @classmethod
    def parse(cls, text: str) -> "Header | None":
        tokens = Tokens(text)
        words = tokens.words
        at = next((i for i in tokens.level(0, tokens.count) if words[i][0] == "@"), None)
        if at is None or words[at + 1] != "(" or tokens.after(at + 1) == at + 2:
            return None
        start = next((i for i in tokens.level(1, at) if tokens.type_end(i) == at), None)
        if start is None:
            return None
        items = tokens.inside(at + 1)
        variadic = bool(items) and words[items[-1][0]] == "..."
        parameters = tuple(_parameter(tokens, *item) for item in items[: len(items) - variadic])
        after = tokens.slice(tokens.after(at + 1), tokens.count)
        return cls(
            tokens.slice(0, start), tokens.slice(start, at), words[at], parameters, variadic, after
        )

    def __str__(self) -> str:
        items = [f"{p.text} {p.name}" if p.name else p.text for p in self.parameters]
        listed = ", ".join(items + ["..."] * self.variadic)
        return f"{self.before} {self.return_type} {self.name}({listed}) {self.after}".rstrip(" ")

    @property
    def function_type(self) -> str:
        listed = ", ".join([p.type for p in self.parameters] + ["..."] * self.variadic)
        return f"{self.return_type} ({listed})"

    def declaration(self) -> "Header":
        before = "declare " + _without_words(self.before.partition(" ")[2])
        unnamed = tuple(parameter._replace(name=None) for parameter in self.parameters)
        return self._replace(
            before=before.rstrip(" "), parameters=unnamed, after=_without_words(self.after)
        )

    def returning(self, return_type: str) -> "Header":
        """With another return type, and none of the old one's attributes."""
        return self._replace(before=without_return_attributes(self.before), return_type=return_type)


_BEFORE_A_TYPE = re.compile(
    r"define|declare|call|invoke|callbr|\w*tail|\w*cc|(?:ptx|spir|amdgpu|x86)_\w+|dso_\w+"
    r"|hidden|protected|addrspace|!.*|" + "|".join(sorted(LINKAGES))
)


def without_return_attributes(text: str) -> str:
    """Of what precedes a return type, the part that would suit any type."""
    return " ".join(word for first, word in _words(text) if _BEFORE_A_TYPE.fullmatch(first))


def _words(text: str) -> list[tuple[str, str]]:
    """Each attribute's first token, and its whole text."""
    tokens, i, words = Tokens(text), 0, []
    while i < tokens.count:
        end = tokens.word_end(i)
        words.append((tokens.words[i], tokens.slice(i, end)))
        i = end
    return words


def _without_words(text: str) -> str:
    words = _words(text)
    return " ".join(w for first, w in words if first not in ONLY_ON_DEFINITIONS and first[0] != "!")


def _parameter(tokens: Tokens, start: int, end: int) -> Parameter:
    type_end = min(tokens.type_end(start) or end, end)
    named = end > type_end and tokens.words[end - 1].startswith("%")
    name = tokens.words[end - 1] if named else None
    return Parameter(tokens.slice(start, type_end), name, tokens.slice(start, end - named))


class Variable(NamedTuple):
    """A global variable, an alias or an ifunc."""

    tokens: Tokens
    kind: str
    keyword: int
    type_end: int
    initializer: Operand | None

    @classmethod
    def parse(cls, text: str) -> "Variable | None":
        tokens = Tokens.folded(text)
        at = next((i for i in tokens.level(0, tokens.count) if tokens.words[i] in GLOBAL_KINDS), 0)
        type_end = at and tokens.type_end(at + 1)
        if not type_end:
            return None
        kind = tokens.words[at]
        has_value = kind in ("global", "constant")
        return cls(tokens, kind, at, type_end, tokens.operand(at + 1) if has_value else None)

    @property
    def type(self) -> str:
        return self.tokens.slice(self.keyword + 1, self.type_end)

    def declaration(self) -> str:
        tokens = self.tokens
        qualifiers = _without_words(tokens.slice(2, self.keyword))
        kind = self.kind if self.initializer else "global"
        declared = self.type
        if declared.endswith(")") and not self.initializer:  # An alias of a function.
            returned, _, parameters = declared.partition("(")
            return f"declare {returned.strip()} {tokens.words[0]}({parameters}"
        return " ".join(filter(None, [tokens.words[0], "= external", qualifiers, kind, declared]))

    @property
    def address_space(self) -> str:
        found = re.search(r"addrspace\((.*?)\)", self.tokens.slice(2, self.keyword))
        return found[1] if found else ""

    def members(self) -> Iterator[tuple[int, int]]:
        """The start and end of each member of an aggregate initializer, with its type."""
        value = self.initializer
        if not value or value.value[0] not in "[{<":
            return iter(())
        return members(self.tokens.text, value.span.start + value.value.startswith("<{"))

    def recounted(self) -> str:
        """The text, with an array's length made to match its members."""
        tokens = self.tokens
        if not self.initializer or self.initializer.value[0] != "[":
            return tokens.text
        start, end = tokens.span(self.keyword + 2, self.keyword + 3)
        return f"{tokens.text[:start]}{sum(1 for _ in self.members())}{tokens.text[end:]}"
