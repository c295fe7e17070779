"""A module's top-level pieces. Splitting is one regular expression; the rest waits to be asked."""

import copy
import gc
import re
from collections.abc import Callable, Collection, Iterator
from dataclasses import replace
from enum import Enum
from functools import cached_property

from irreduce.llvm import body as bodies
from irreduce.llvm.body import Body
from irreduce.llvm.header import Header, Variable
from irreduce.llvm.lexer import (
    NAME,
    STRING,
    canonical,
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


# None of these can start a line inside a function, so no brackets need to be counted.
_START = rf"""[ \t]*(?:
    (!\d+|[@$]{NAME}|![-\w.$\\]+)\s*= | (%{NAME})\s*=\s*type\b | attributes\s+(\#\d+)
    | (define|declare)\b(?![-.$:]) | (target\s+(?:triple|datalayout)|source_filename)\b(?!:)
    | module\s+asm | \^\d+\s*= | deplibs\s*= | (?<![ \t])(uselistorder(?:_bb)?)\s )"""
_NEXT = re.sub(r"\((?!\?)", "(?:", _START)
_REST = rf"""(?:[^"\n;]+|{STRING}|;[^\n]*|\n(?!{_NEXT})|")*\n?"""
_BEGINNING = re.compile(rf"(?:{_START})?", re.VERBOSE | re.ASCII)
_NEXT_BEGINNING = re.compile(rf"\n{_START}", re.VERBOSE | re.ASCII)
_WHOLE = re.compile(rf"(?:{_NEXT})?{_REST}", re.VERBOSE | re.ASCII)
_FUNCTION_NAME = re.compile(rf"""(?:[^@";]+|{STRING}|;[^\n]*)*(@{NAME})?""", re.ASCII)
_USE_LIST_ORDER = outside_strings(r"^[ \t]*uselistorder\b[^\n]*")
_BARE_COMDAT = re.compile(r"\bcomdat\b(?! ?\()")
_SIGILS = {"@": Kind.VARIABLE, "$": Kind.COMDAT, "%": Kind.TYPE, "#": Kind.ATTRIBUTES}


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

    @property
    def raw(self) -> str:
        """Exactly as written, with the comments and blank lines after it."""
        return self._source[self._start : self._end]

    @property
    def length(self) -> int:
        return (self._end or len(self._source)) - self._start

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
        return self.rewritten(change(self.text))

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
                tuple(i.rewritten(new) for i in block.instructions if (new := change(i.text)))
            )
            for block in self.body.blocks
        )
        header = Header.parse(change(str(self.body.header))) or self.body.header
        return self.with_body(replace(self.body, header=header, blocks=blocks))

    def _with_text(self, text: str) -> "Function":
        function = Function(Kind.DEFINITION, self.key, self.line, text)
        function.text, function.types = text, self.types
        return function


def split(source: str) -> dict[str, Entity]:
    """The entities in order. Their `raw` texts add up to the source."""
    entities: dict[str, Entity] = {}
    types: set[str] = set()
    collecting = gc.isenabled()
    gc.disable()  # Its passes over a million new objects would take longer than making them.
    try:
        for entity in _entities(source):
            if entity.key in entities:  # A redefinition is its own piece, for LLVM to refuse.
                entity.key += f" at {entity.line}"
            entities[entity.key] = entity
            if entity.kind is Kind.TYPE:
                types.add(entity.key)
            elif isinstance(entity, Function):
                entity.types = types
    finally:
        if collecting:
            gc.enable()
    return entities


def _pieces(source: str) -> Iterator[tuple[re.Match[str], int, int]]:
    """How each entity begins, and its range.

    Looking only at the starts of lines is five times quicker than following every string, so that
    is done only where an odd number of quotes says that one may still be open.
    """
    found, start = _BEGINNING.match(source), 0
    while found and start < len(source):
        following = _NEXT_BEGINNING.search(source, found.end())
        end = following.start() + 1 if following else len(source)
        if source.count('"', start, end) % 2 and (whole := _WHOLE.match(source, start)):
            end = whole.end()
            following = _BEGINNING.match(source, end)
        yield found, start, end
        found, start = following, end


def _entities(source: str) -> Iterator[Entity]:
    line = 1
    for found, start, end in _pieces(source):
        name = found[1] or found[2] or found[3]
        if name and name[0] == "!":
            kind = Kind.NODE if name[1].isdigit() else Kind.NAMED_METADATA
            yield Entity(kind, name, line, source, start, end)
        elif name:
            yield Entity(_SIGILS[name[0]], canonical(name), line, source, start, end)
        elif found[4]:
            named = _FUNCTION_NAME.match(source, start, end)
            key = canonical(named[1]) if named and named[1] else f"function at {line}"
            if found[4] == "define":
                yield Function(Kind.DEFINITION, key, line, source, start, end)
            else:
                yield Entity(Kind.DECLARATION, key, line, source, start, end)
        else:
            is_blank = found[6] or not cleaned(source[start:end]).strip()
            key = " ".join((found[5] or f"text at {line}").split())
            yield Entity(Kind.COMMENT if is_blank else Kind.DATA, key, line, source, start, end)
        line += source.count("\n", start, end)
