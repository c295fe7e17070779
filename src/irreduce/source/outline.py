"""A large program as nested statements, with the words that each defines and mentions.

Trees and scopes cost microseconds for each byte, so on a large file they cost more than the call
that they might save. An outline is made once. A cut then gives the new text and the new outline
together, and nothing is parsed.

A definition is *live* if what holds it is live, and live text mentions its name. What nothing
mentions is a *root*. A cut takes along all that the remaining roots no longer reach, so that

    int a();  int b() { return a(); }  int c() { return b(); }  int main() {}

has the roots `c` and `main`, and to cut `c` is to cut `a` and `b` too.
"""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

from irreduce.source.spans import Change, Span
from irreduce.source.syntax import line_start

WORD = re.compile(rb"[A-Za-z_\x80-\xff][\w\x80-\xff]*")
LINE_END = re.compile(rb"[ \t;]*(?:(?:#(?!=)|//)[^\n\\]*)?\r?\n")
BLANK_LINE = re.compile(rb"(?<=\n)\r?\n\Z")


class Role(Enum):
    STATEMENT = auto()
    FIXED = auto()
    """It goes only with what holds it."""
    SCOPE = auto()
    """A file, a namespace or a module. It can go once it is empty."""
    BLOCK = auto()
    """Statements that leave a filler when the last of them goes."""
    BODY = auto()
    """The block of a function."""


@dataclass(eq=False, slots=True)
class Part:
    start: int
    end: int
    role: Role = Role.STATEMENT
    parts: Sequence["Part"] = ()
    names: Collection[bytes] = ()
    """What it defines, if it does nothing else."""
    function: bytes = b""
    """The name of the function that it is."""
    filler: bytes = b""
    words: frozenset[bytes] = frozenset()
    """What it mentions outside its parts."""
    needs: frozenset[bytes] = frozenset()
    """It is of no use unless other live text mentions all of these, as an overload's types."""

    def walk(self, into_bodies: bool = True) -> Iterator["Part"]:
        """Last first, and each before those that it holds."""
        waiting = [self]
        while waiting:
            part = waiting.pop()
            yield part
            if into_bodies or part.role is not Role.BODY:
                waiting += part.parts


def of_file(data: bytes, parts: Sequence[Part]) -> Part:
    """Completes what a language has found: each part gains its words, its lines and its comments.

    A block with no span of its own takes that of its statements.
    """
    file = Part(0, len(data), Role.SCOPE, parts)
    for part in reversed([*file.walk()]):
        _widen(data, part.parts)
        if part.parts and part.start == part.end:
            first, part.start, part.end = part.start, part.parts[0].start, part.parts[-1].end
            text = data[part.start : part.end]
            indent = data[max(line_start(data, first), part.start) : first]
            part.filler = part.filler and indent + part.filler + text[len(text.rstrip(b"\r\n")) :]
        words, at = list[bytes](), part.start
        for inner in part.parts:
            words += WORD.findall(data, at, inner.start) if at < inner.start else ()
            at = inner.end
        part.words |= frozenset(words + WORD.findall(data, at, part.end)).difference(part.names)
    return file


def _widen(data: bytes, parts: Sequence[Part]) -> None:
    above = None
    for part in parts:
        if part.role in (Role.BLOCK, Role.BODY) and not part.function:
            continue
        if part.role is Role.FIXED and part.parts:  # What is above it may be `else if (...)`.
            above = part.end
            continue
        start = part.start
        while start and data[start - 1] in b" \t":
            start -= 1
        is_first = not start or data[start - 1] == ord("\n")
        if is_first and (end := LINE_END.match(data, part.end)):
            while above is None and (blank := BLANK_LINE.search(data, max(start - 3, 0), start)):
                start = blank.start()
            part.start = start if above is None else data.find(b"\n", above - 1, start) + 1 or start
            part.end = end.end()
        above = part.end


class Outline:
    def __init__(self, files: Mapping[str, Part]) -> None:
        self.files = files

    def walk(self, into_bodies: bool = True) -> Iterator[tuple[str, Part]]:
        for name, file in self.files.items():
            yield from ((name, part) for part in file.walk(into_bodies) if part is not file)

    @cached_property
    def roots(self) -> set[Part]:
        """The definitions that nothing mentions, and one of each cycle that nothing else does."""
        named = [part for _, part in self.walk(into_bodies=False) if part.names or part.needs]
        mentioned = set[bytes]().union(*(part.words for _, part in self.walk()))
        roots = {part for part in named if part.names and mentioned.isdisjoint(part.names)}
        reach = _Reach(self.files.values(), roots, ())
        for part in named:
            if part not in reach.live:
                roots.add(part)
                reach.add([part])
        return roots

    @cached_property
    def definitions(self) -> Counter[bytes]:
        return Counter(name for _, part in self.walk(into_bodies=False) for name in part.names)

    def without(self, gone: Collection[Part]) -> Iterator[tuple[str, list[Change], Part]]:
        """Each file that changes, with the changes and its outline after them."""
        live = _Reach(self.files.values(), self.roots, gone).live
        for name, file in self.files.items():
            if changes := _changes(name, file, live):
                yield name, changes, _moved(file, live, changes)


class _Reach:
    def __init__(
        self, files: Iterable[Part], roots: Collection[Part], gone: Collection[Part]
    ) -> None:
        self.live: set[Part] = set()
        self._roots, self._gone = roots, gone
        self._mentioned: set[bytes] = set()
        self._awaiting: dict[bytes, list[Part]] = {}
        self.add(files)

    def add(self, parts: Iterable[Part]) -> None:
        waiting, live, mentioned = list(parts), self.live, self._mentioned
        while waiting:
            part = waiting.pop()
            if part in live or part in self._gone:
                continue
            live.add(part)
            offered = [*part.parts]
            for word in part.words - mentioned:
                mentioned.add(word)
                offered += self._awaiting.pop(word, ())
            for inner in offered:
                is_named = not inner.names or not mentioned.isdisjoint(inner.names)
                if (is_named and inner.needs <= mentioned) or inner in self._roots:
                    waiting.append(inner)
                else:
                    for name in inner.needs - mentioned if is_named else inner.names:
                        self._awaiting.setdefault(name, []).append(inner)


def _is_emptied(part: Part, live: Collection[Part]) -> bool:
    is_block = part.role is Role.BODY or part.role is Role.BLOCK
    return is_block and bool(part.parts) and not any(inner in live for inner in part.parts)


def _changes(name: str, file: Part, live: set[Part]) -> list[Change]:
    """In the order of the text. Takes the blocks that are left empty out of `live`."""
    changes: list[Change] = []
    waiting = [file]
    while waiting:
        part = waiting.pop()
        if part in live and not _is_emptied(part, live):
            waiting += reversed(part.parts)
            continue
        live.discard(part)
        start = part.start
        if not part.filler and changes and changes[-1].span.end == start and not changes[-1].pieces:
            start = changes.pop().span.start
        changes.append(Change(Span(name, start, part.end), (part.filler,) if part.filler else ()))
    return changes


def _moved(file: Part, live: Collection[Part], changes: Sequence[Change]) -> Part:
    ends, shifts = [change.span.end for change in changes], [0]
    for (_, start, end), pieces in changes:
        shifts.append(shifts[-1] + end - start - sum(map(len, pieces)))
    starts = [*(change.span.start for change in changes), file.end]

    def place(offset: int) -> int:
        index = bisect_right(ends, offset)
        return min(offset, starts[index]) - shifts[index]

    def moved(part: Part) -> Part:
        if part.end <= starts[0]:
            return part
        parts = [moved(inner) for inner in part.parts if inner in live]
        start, end = place(part.start), place(part.end)
        rest = part.names, part.function, part.filler, part.words, part.needs
        return Part(start, end, part.role, parts, *rest)

    return moved(file)
