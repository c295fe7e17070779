"""The YAML around a function's body. Scalars stay as they are written, quotes and all."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace

SCALAR = r"""'(?:''|[^'])*'|"(?:\\.|[^"\\])*\""""
TOKEN = re.compile(
    rf"""(?P<skip>\s+|\#.*) | (?P<key>[\w-]+)[ ]*:(?=\s|\Z) | (?P<mark>-(?=\s)|[][{{}},])
    | (?P<scalar>{SCALAR}|(?:[^][{{}},\n\#]|(?<=\S)\#)+)""",
    re.VERBOSE,
)


class UnreadableError(Exception):
    """The text is not MIR as we know it."""


@dataclass(frozen=True)
class Field:
    id: int
    """Its offset in the input's YAML."""
    key: str
    """Empty for an item of a list."""
    scalar: str = ""
    children: tuple["Field", ...] = ()

    def __getitem__(self, key: str) -> "Field":
        return next((child for child in self.children if child.key == key), Field(-1, key))

    @property
    def value(self) -> str:
        if self.scalar[:1] == "'":
            return self.scalar[1:-1].replace("''", "'")
        return self.scalar.strip('"')

    def walk(self) -> Iterator["Field"]:
        for child in self.children:
            yield child
            yield from child.walk()

    def mapped(self, change: Callable[["Field"], "Field | None"]) -> "Field":
        """With each field changed, the outer first. One that loses all its children goes too."""
        changed = filter(None, map(change, self.children))
        kept = ((child, child.mapped(change) if child.children else child) for child in changed)
        return replace(self, children=tuple(n for o, n in kept if n.children or not o.children))

    def without(self, gone: Iterable["Field"]) -> "Field":
        ids = {field.id for field in gone}
        return self.mapped(lambda field: None if field.id in ids else field) if ids else self

    def lines(self) -> Iterator[str]:
        """Those of its children."""
        for child in self.children:
            if not child.key:
                yield f"- {child._inline}"
            elif child.children:
                yield f"{child.key}:"
                yield from (f"  {line}" for line in child.lines())
            else:
                yield f"{child.key}: {child.scalar}".rstrip()

    @property
    def _inline(self) -> str:
        if not self.children:
            return self.scalar
        if not self.children[0].key:
            return f"[ {', '.join(child._inline for child in self.children)} ]"
        return f"{{ {', '.join(f'{child.key}: {child._inline}' for child in self.children)} }}"


def read(text: str) -> Field:
    tokens = [token for token in TOKEN.finditer(text) if token.lastgroup != "skip"][::-1]

    def column() -> int:
        return tokens[-1].start() - text.rfind("\n", 0, tokens[-1].start()) - 1 if tokens else -1

    def flow(at: int, key: str) -> Field:
        opening = tokens.pop()
        if opening["scalar"]:
            return Field(at, key, opening["scalar"].strip())
        closing, children = {"[": "]", "{": "}"}[opening[0]], []
        while tokens[-1][0] != closing:
            start = tokens[-1].start()
            children.append(flow(start, tokens.pop()["key"] if tokens[-1]["key"] else ""))
            if tokens[-1][0] == ",":
                tokens.pop()
        tokens.pop()
        return Field(at, key, "" if children else opening[0] + closing, tuple(children))

    def block(at: int, key: str) -> Field:
        indent, is_list, children = column(), tokens[-1][0] == "-", []
        if not (is_list or tokens[-1]["key"]):
            return flow(at, key)
        while column() == indent and (tokens[-1][0] == "-" if is_list else tokens[-1]["key"]):
            head = tokens.pop()
            # A list may stand in the column of its key.
            has_list = not is_list and column() == indent and tokens[-1][0] == "-"
            make = block if has_list or column() > indent else Field
            children.append(make(head.start(), head["key"] or ""))
        return Field(at, key, "", tuple(children))

    try:
        fields = block(-1, "")
    except (IndexError, KeyError, RecursionError):
        raise UnreadableError from None
    if tokens:
        raise UnreadableError
    return fields
