"""Cutting a module's text into entities."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from irreduce.languages.llvm.model.entity import Entity, Function, Kind
from irreduce.languages.llvm.model.lexer import NAME, STRING, canonical, cleaned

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
_AFTER_NODES = re.compile(r"\n(?!!\d)")
_NODE_LINE = re.compile(r"\n!(\d{1,9}) =")
_SIGILS = {"@": Kind.VARIABLE, "$": Kind.COMDAT, "%": Kind.TYPE, "#": Kind.ATTRIBUTES}


def is_node(key: str) -> bool:
    return key[:1] == "!" and key[1:2].isdigit()


class Entities(Mapping[str, Entity]):
    """The input's entities, in order. Their `raw` texts add up to the input.

    Most lines of a module with debug info are numbered metadata, and most reductions drop it all
    unread. So a run of nodes stays one piece until all of them are asked for.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self._found: dict[str, Entity] = {}
        self.outline = _keyed(_entities(source, (0, len(source)), 1, skip_nodes=True))
        """Every entity that is not a node, and each run of nodes under its first key."""
        types = {key for key, entity in self.outline.items() if entity.kind is Kind.TYPE}
        for entity in self.outline.values():
            if isinstance(entity, Function):
                entity.types = types

    @cached_property
    def whole(self) -> dict[str, Entity]:
        return _keyed(
            entity
            for piece in self.outline.values()
            for entity in (
                _entities(self._source, piece.span, piece.line, skip_nodes=False)
                if piece.kind is Kind.NODE
                else [piece]
            )
        )

    def __getitem__(self, key: str) -> Entity:
        if not is_node(key):
            return self.outline[key]
        if "whole" in vars(self) or not (node := self._found.get(key) or self._seek(key)):
            return self.whole[key]
        return self._found.setdefault(key, node)

    @cached_property
    def _consecutive_runs(self) -> list[tuple[range, Entity]]:
        """The runs that are as LLVM prints them, a node to a line, each with its numbers."""
        found = []
        for run in (piece for piece in self.outline.values() if piece.kind is Kind.NODE):
            last = _NODE_LINE.match(self._source, self._source.rfind("\n!", *run.span), run.span[1])
            if last and run.key[1:].isdecimal():
                numbers = range(int(run.key[1:10]), int(last[1]) + 1)
                if self._source.count("\n", run.span[0], last.end()) == len(numbers) - 1:
                    found.append((numbers, run))
        return found

    def _seek(self, key: str) -> Entity | None:
        """Find one node by bisecting the text."""
        number = int(key[1:10]) if key[1:].isdecimal() else -1

        def number_above(offset: int) -> int:
            line = _NODE_LINE.match(self._source, self._source.rfind("\n!", 0, offset + 1))
            return int(line[1]) if line and line.start() >= start - 1 else -1

        for numbers, run in self._consecutive_runs:
            if number in numbers:
                start, end = run.span
                at = start + bisect_left(range(start, end), number, key=number_above)
                line = run.line + number - numbers.start
                node = next(_entities(self._source, (at, end), line, skip_nodes=False), None)
                return node if node and node.key == key else None
        return None

    def __iter__(self) -> Iterator[str]:
        return iter(self.whole)

    def __len__(self) -> int:
        return len(self.whole)


def _keyed(entities: Iterable[Entity]) -> dict[str, Entity]:
    keyed: dict[str, Entity] = {}
    for entity in entities:
        if entity.key in keyed:  # A redefinition is its own piece, for LLVM to reject.
            entity.key += f" at {entity.line}"
        keyed[entity.key] = entity
    return keyed


def _pieces(
    source: str, start: int, stop: int, skip_nodes: bool
) -> Iterator[tuple[re.Match[str], int, int]]:
    """How each entity begins, and its range.

    Looking only at the starts of lines is five times quicker than following every string, so that
    is done only where an odd number of quotes says that one may still be open.
    """
    found = _BEGINNING.match(source, start)
    while found and start < stop:
        at = found.end()
        if skip_nodes and is_node(found[1] or ""):
            at = after.start() if (after := _AFTER_NODES.search(source, at)) else stop
            at = at if source.count('"', start, at) % 2 == 0 else found.end()
        following = _NEXT_BEGINNING.search(source, at)
        end = following.start() + 1 if following else len(source)
        if source.count('"', start, end) % 2 and (whole := _WHOLE.match(source, start)):
            end = whole.end()
            following = _BEGINNING.match(source, end)
        yield found, start, end
        found, start = following, end


def _entities(source: str, span: tuple[int, int], line: int, skip_nodes: bool) -> Iterator[Entity]:
    for found, start, end in _pieces(source, *span, skip_nodes):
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
