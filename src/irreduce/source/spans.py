"""Text whose every byte remembers where it came from, and edits to spans of it.

Each byte has a mark: its offset in the input. If `a = 1; b = 2` loses its first statement, `b` is
at offset 0 but keeps mark 7. Edits are known by marks, so "remove `b = 2`" stays the same edit
from one program to the next, and a result can say which lines of the input survive.
"""

import copy
import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate, product
from typing import NamedTuple, Self

from irreduce.core.candidate import Candidate, Files
from irreduce.core.failure import Place
from irreduce.core.program import Edit, Origin, Program, SortKey
from irreduce.source.marks import Marks

# A mark is an offset into the input's files laid end to end. Each later copy of a byte adds a
# multiple of this, so marks stay unique; new text gets negative marks.
COPY = 1 << 40
TEXT = re.compile(rb"[^ \t\r\n][^\n]*")


class Span(NamedTuple):
    file: str
    start: int
    end: int


def covered(spans: Iterable[Span]) -> int:
    return sum(span.end - span.start for span in spans)


class Change(NamedTuple):
    """A span and what takes its place: new bytes, or other spans of the same program."""

    span: Span
    pieces: tuple[bytes | Span, ...] = ()


@dataclass(frozen=True)
class Splice(Edit):
    """Changes that are made together. Make one with `Sources.splice`."""

    variant: Hashable
    changes: tuple[Change, ...] = field(compare=False)
    removes: tuple[str, ...] = field(compare=False, default=())


class Document(NamedTuple):
    data: bytes
    marks: Marks


class Sources(Program):
    """Files of source text. A language subclasses this and overrides `repaired` and `sort_key`."""

    def __init__(self, files: Files, entry: str) -> None:
        self.entry = entry
        self.inputs = dict(files)
        self._bases = [0, *accumulate(map(len, files.values()))]
        self.documents = {
            name: Document(data, Marks(base, len(data)))
            for (name, data), base in zip(files.items(), self._bases, strict=False)
        }
        self._copies = self._new_bytes = 0

    @cached_property
    def candidate(self) -> Candidate:
        return Candidate({name: text.data for name, text in self.documents.items()}, self.entry)

    @cached_property
    def sort_key(self) -> SortKey:
        return self.candidate.size.bytes, len(self.documents)

    def text(self, span: Span) -> bytes:
        return self.documents[span.file].data[span.start : span.end]

    def mark(self, file: str, offset: int) -> Hashable:
        """Identifies a byte for as long as it survives."""
        marks = self.documents[file].marks
        return marks[offset] if offset < len(marks) else file

    def splice(
        self,
        role: Hashable,
        at: Span,
        changes: Iterable[Change],
        variant: Hashable = None,
        removes: Iterable[str] = (),
    ) -> Splice:
        """An edit, identified by `role` (such as a node's type) and the first byte of `at`.

        Alternatives for one target differ in `variant`, which should not depend on offsets.
        """
        changes, removes = tuple(changes), tuple(removes)
        saves = covered(c.span for c in changes) + sum(len(self.documents[f].data) for f in removes)
        return Splice((role, self.mark(at.file, at.start)), variant, changes, removes, saves=saves)

    def apply(self, edits: Sequence[Edit]) -> Self:
        splices = [edit for edit in edits if isinstance(edit, Splice)]
        changes = (change for splice in splices for change in splice.changes)
        removes = (name for splice in splices for name in splice.removes)
        return self.edited(changes, removes)

    def edited(self, changes: Iterable[Change], removes: Iterable[str] = ()) -> Self:
        """Make the changes, with no repair. Of two that overlap, the outer or earlier one wins.

        Changes inside a span that another one keeps or copies are made there too.
        """
        result, gone = self.copied(), set(removes)
        writer = _Writer(result, self.documents, changes)
        result.documents = {
            name: writer.document(name) for name in self.documents if name not in gone
        }
        return result

    def gaining(self, files: Files) -> Self:
        """With more files, which count as part of the input from now on."""
        result = self.copied()
        result.inputs, result._bases = {**self.inputs, **files}, [*self._bases]
        result.documents = dict(self.documents)
        for name, data in files.items():
            base = result._bases[-1]
            result.documents[name] = Document(data, Marks(base, len(data)))
            result._bases.append(base + len(data))
        return result

    def copied(self) -> Self:
        """A twin to alter, with none of the cached properties."""
        twin = copy.copy(self)
        for name in vars(self):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(twin, name)
        return twin

    def original(self, file: str, offset: int) -> Place | None:
        """Where a byte was in the input. None for text that an edit made up."""
        mark = self.documents[file].marks[offset]
        if mark < 0:
            return None
        index = bisect_right(self._bases, mark % COPY) - 1
        name, data = list(self.inputs.items())[index]
        return Place(name, data.count(b"\n", 0, mark % COPY - self._bases[index]) + 1)

    def original_lines(self, place: Place, columns: slice = slice(None)) -> list[Place]:
        """The lines of the input that a line is made of. Columns count from after its indent."""
        data = self.documents[place.file].data if place.file in self.documents else b""
        lines = data.split(b"\n", max(place.line, 1))
        if not 0 < place.line <= len(lines):
            return []
        text = lines[place.line - 1].lstrip()
        start = sum(len(line) + 1 for line in lines[: place.line]) - 1 - len(text)
        words = re.compile(rb"\w+|\S").finditer(text, *columns.indices(len(text))[:2])
        found = (self.original(place.file, start + word.start()) for word in words)
        return list(dict.fromkeys(filter(None, found)))

    def tracking(self, places: Iterable[Place]) -> Callable[[Self], tuple[Place, ...]]:
        """A compiler may give a file's whole path."""
        marks = []
        for place, (name, (data, own)) in product(dict.fromkeys(places), self.documents.items()):
            if place.line > 0 and f"/{place.file}".endswith(f"/{name}"):
                *before, line = data.split(b"\n", place.line)[: place.line]
                at = sum(map(len, before)) + len(before) + len(line) - len(line.lstrip())
                marks += [own[at]] if len(before) + 1 == place.line and line.strip() else []

        def found(later: Self) -> tuple[Place, ...]:
            return tuple(
                Place(name, document.data.count(b"\n", 0, at) + 1)
                for mark, (name, document) in product(marks, later.documents.items())
                if (at := document.marks.find(mark)) is not None
            )

        return found

    def origin(self) -> Origin:
        kept = sorted(at for document in self.documents.values() for at in _origins(document))
        lines: dict[str, tuple[int, ...]] = {}
        for (name, data), base in zip(self.inputs.items(), self._bases, strict=False):
            starts = [*accumulate((len(line) + 1 for line in data.split(b"\n")), initial=base)]
            own = kept[bisect_left(kept, base) : bisect_left(kept, base + len(data))]
            found = {bisect_right(starts, at) for at in own}
            if found:
                lines[name] = tuple(sorted(found))
        return Origin(lines=lines)


def _origins(document: Document) -> Iterator[int]:
    """An offset into the input for each piece of a line that survives."""
    start = 0
    for first, length in document.marks.runs(0, len(document.data)):
        for text in TEXT.finditer(document.data, start, start + length) if first >= 0 else ():
            yield first % COPY + text.start() - start
        start += length


class _Writer:
    def __init__(
        self, result: Sources, documents: Mapping[str, Document], changes: Iterable[Change]
    ) -> None:
        self._result, self._documents = result, documents
        self._changes: dict[str, list[Change]] = {}
        for change in sorted(dict.fromkeys(changes), key=_outermost_first):
            self._changes.setdefault(change.span.file, []).append(change)
        self._data, self._marks = bytearray(), Marks()

    def document(self, name: str) -> Document:
        if name not in self._changes:
            return self._documents[name]
        self._data, self._marks = bytearray(), Marks()
        self._write(Span(name, 0, len(self._documents[name].data)), (), 0)
        return Document(bytes(self._data), self._marks)

    def _write(self, span: Span, open_changes: tuple[Change, ...], shift: int) -> None:
        changes, at = self._changes.get(span.file, []), span.start
        first = bisect_right(changes, at - 1, key=lambda change: change.span.start)
        for index in range(first, len(changes)):
            change = changes[index]
            _, start, end = change.span
            if start > span.end:
                break
            # An insertion at the edge of a kept span belongs to the text around that span.
            at_edge = open_changes and start == end and start in span[1:]
            # Text that is moved is removed from its old place only.
            is_moved = open_changes and change == Change(span)
            if start < at or end > span.end or at_edge or is_moved or change in open_changes:
                continue
            self._keep(Span(span.file, at, start), shift)
            for piece in change.pieces:
                self._write_piece(piece, (*open_changes, change), shift)
            at = end
        self._keep(Span(span.file, at, span.end), shift)

    def _write_piece(
        self, piece: bytes | Span, open_changes: tuple[Change, ...], shift: int
    ) -> None:
        result, replaced = self._result, open_changes[-1].span
        if isinstance(piece, bytes):
            self._data += piece
            result._new_bytes += len(piece)
            self._marks.append(-result._new_bytes, len(piece))
            return
        if not (piece.file == replaced.file and replaced.start <= piece.start < replaced.end):
            result._copies += 1
            shift = result._copies * COPY
        self._write(piece, open_changes, shift)

    def _keep(self, span: Span, shift: int) -> None:
        data, marks = self._documents[span.file]
        self._data += data[span.start : span.end]
        for first, length in marks.runs(span.start, span.end):
            copy_of = first % COPY + shift if first >= 0 else first - shift
            self._marks.append(copy_of if shift else first, length)


def _outermost_first(change: Change) -> tuple[int, bool, int, int]:
    _, start, end = change.span
    return start, start < end, -end, len(change.pieces)
