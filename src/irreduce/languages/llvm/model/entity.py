"""A module's top-level pieces. Each is looked into only when someone asks."""

import copy
import re
from collections.abc import Callable, Collection
from dataclasses import replace
from enum import Enum
from functools import cached_property

from irreduce.languages.llvm.model import body as bodies
from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.header import Header, Variable
from irreduce.languages.llvm.model.lexer import (
    cleaned,
    on_one_line,
    outside_strings,
    symbols,
    without,
)


class Kind(Enum):
    DEFINITION = "function with a body"
    DECLARATION = "function without one"
    VARIABLE = "global variable, alias or ifunc"
    TYPE = "named type"
    COMDAT = "comdat"
    ATTRIBUTES = "attribute group"
    NODE = "numbered metadata node"
    NAMED_METADATA = "named metadata"
    DATA = "triple, data layout, source name, assembly, or text that is not understood"
    COMMENT = "comments, and directives that any edit would invalidate"


_USE_LIST_ORDER = outside_strings(r"^[ \t]*uselistorder\b[^\n]*")
_BARE_COMDAT = re.compile(r"\bcomdat\b(?! ?\()")


class Entity:
    """Never changed once made, so that programs can share it with all that it has cached."""

    is_parsed = False
    """Its text was printed from its `body`."""

    def __init__(
        self, kind: Kind, key: str, line: int, source: str, start: int = 0, end: int | None = None
    ) -> None:
        self.kind = kind
        self.key = key
        """What refers to it: `@f`, `%T`, `!7`, `#0`, `$c`; or else a label that nothing does."""
        self.line = line
        """Where it began in the input. Zero for one that an edit made up."""
        self._source, self._start, self._end = source, start, end
        self.measures: dict[object, int] = {}

    @property
    def raw(self) -> str:
        """Exactly as written, with the comments and blank lines after it."""
        return self._source[self._start : self._end]

    @property
    def is_declaration(self) -> bool:
        is_external = self.kind is Kind.VARIABLE and self.contains("= extern")
        return is_external or self.kind is Kind.DECLARATION

    @property
    def span(self) -> tuple[int, int]:
        return self._start, self._end or len(self._source)

    @property
    def size(self) -> int:
        return self.span[1] - self.span[0]

    def contains(self, needle: str) -> bool:
        return self._source.find(needle, self._start, self._end) >= 0

    @cached_property
    def text(self) -> str:
        return on_one_line(cleaned(self.raw))

    @cached_property
    def references(self) -> frozenset[str]:
        """Every name in it. Some are its locals, and some may be undefined."""
        found = symbols(self.text)
        if self.key[0] == "@" and "comdat" in self.text and _BARE_COMDAT.search(self.text):
            found |= {"$" + self.key[1:]}
        return found - {self.key, ""}

    @cached_property
    def header(self) -> Header | None:
        return Header.parse(self.text) if self.kind is Kind.DECLARATION else None

    @cached_property
    def variable(self) -> Variable | None:
        return Variable.parse(self.text) if self.kind is Kind.VARIABLE else None

    @property
    def body(self) -> Body | None:
        return None

    def rewritten(self, text: str) -> "Entity":
        if text == self.text:
            return self
        kind = Kind.DECLARATION if text.startswith("declare") else self.kind
        entity = Entity(kind, self.key, self.line, text)
        entity.text = text
        return entity

    def mapped(self, change: Callable[[str], str]) -> "Entity":
        """With `change` applied to its text, which may be handed over in pieces of whole lines."""
        return self.rewritten(on_one_line(change(self.text)))

    def keyed(self, key: str) -> "Entity":
        """For an entity whose text already goes by the new name."""
        if key == self.key:
            return self
        twin = copy.copy(self)
        twin.key = key
        return twin


class Function(Entity):
    """A definition. It is text until an edit needs its instructions, and a `Body` from then on."""

    types: Collection[str] = ()

    @cached_property
    def text(self) -> str:
        text = cleaned(self.raw).strip()
        return without(_USE_LIST_ORDER, text) if "uselistorder" in text else text

    @cached_property
    def header(self) -> Header | None:
        first_line = self._source[self._start : self._source.find("\n", self._start)]
        text = cleaned(first_line) + "\n" if first_line.endswith("{") else self.text
        brace = bodies.opening_brace(text)
        return Header.parse(on_one_line(text[:brace])) if brace else None

    @cached_property
    def body(self) -> Body | None:
        return bodies.parse(self.text, self.line, self.types)

    def with_body(self, body: Body) -> "Function":
        function = self._with_text(body.text)
        function.body, function.header, function.is_parsed = body, body.header, True
        return function

    def mapped(self, change: Callable[[str], str]) -> "Function":
        text = change(self.text)
        if text == self.text:
            return self
        if not self.is_parsed or not self.body:
            return self._with_text(text)
        blocks = tuple(
            block.holding(
                tuple(
                    i.rewritten(new)
                    for i in block.instructions
                    if (new := on_one_line(change(i.text)))
                )
            )
            for block in self.body.blocks
        )
        header = Header.parse(change(str(self.body.header))) or self.body.header
        return self.with_body(replace(self.body, header=header, blocks=blocks))

    def _with_text(self, text: str) -> "Function":
        function = Function(Kind.DEFINITION, self.key, self.line, text)
        function.text, function.types = text, self.types
        return function
