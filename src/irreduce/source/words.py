"""`--anonymize` without scopes: any word or string gets a neutral one, if the failure stays."""

import os
import posixpath
import re
from collections import ChainMap
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import count
from typing import Self

from irreduce.core.candidate import Files
from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, SortKey, Stage
from irreduce.source.parsed import Parsed
from irreduce.source.spans import Change, Sources, Span, Splice

# An escape comes first, so that its letter is not taken for the start of a word.
WORD = re.compile(rb"\\[nrt]|([\w\x80-\xff]+)")
PART = re.compile(rb"[A-Za-z0-9\x80-\xff]+")
STRING = re.compile(rb'"((?:\\.|[^"\\\n])*)"')
# Numbers, single letters, types such as i32, and what is renamed already.
TELLS_NOTHING = re.compile(rb"_*(?:[A-Za-z]?\d*|0x[\da-fA-F]{,16}|\d+(?:[eEf]\d*|[uUlL]+))_*")
SIGILS = b"%@$#!^."
# As a message spells a name.
DOTTED_NAME = re.compile(r"[\w$](?:[\w.$]*[\w$])?")
# A package manager reads these, and would resolve and compile again for each change.
MANIFESTS = re.compile(r"(?:Julia)?(?:Project|Manifest)(?:-v[\d.]+)?\.toml")


@dataclass(frozen=True)
class Respell(Splice):
    old: bytes = field(compare=False, default=b"")
    new: bytes = field(compare=False, default=b"")


class RenamableText(Sources):
    """Text that remembers its renamings, so that a message which quotes a name stays the same."""

    def __init__(self, files: Files, entry: str) -> None:
        super().__init__(files, entry)
        self._input_names = {name: name for name in self._names()}
        self._old_words: dict[bytes, bytes] = {}

    def apply(self, edits: Sequence[Edit]) -> Self:
        result = super().apply(edits)
        renamed = {edit.new: edit.old for edit in edits if isinstance(edit, Respell)}
        result._old_words = self._old_words | renamed
        return result

    @cached_property
    def sort_key(self) -> SortKey:
        """A neutral word is simpler even where it is longer."""
        return sum(len(_telling_parts(data)) for _, data in _texts(self)), *super().sort_key

    def identities(self) -> Mapping[str, str]:
        return self._identities

    @cached_property
    def _identities(self) -> Mapping[str, str]:
        news = (new.decode() for new in self._old_words)
        names = {*news, *self._names()} if self._old_words else ()
        now = {name: self._as_it_was(name.encode()).decode(errors="replace") for name in names}
        return ChainMap({new: old for new, old in now.items() if new != old}, self._input_names)

    def _as_it_was(self, name: bytes) -> bytes:
        def old(part: re.Match[bytes]) -> bytes:
            is_renamed = part[0] in self._old_words
            return self._as_it_was(self._old_words[part[0]]) if is_renamed else part[0]

        return PART.sub(old, name)

    def _names(self) -> Iterator[str]:
        for _, data in _texts(self):
            yield from DOTTED_NAME.findall(data.decode(errors="replace"))


def telling_words(program: Sources) -> dict[bytes, list[Span]]:
    """Each word that may give something away, with its places. A language's keywords do not."""
    keywords: set[Span] = set()
    if isinstance(program, Parsed):
        keywords = {node.span for node in program.nodes if not (node.named or node.children)}
    words: dict[bytes, list[Span]] = {}
    for name, data in _texts(program):
        for found in WORD.finditer(data):
            span = Span(name, *found.span())
            if found[1] and span not in keywords and _telling_parts(found[1]):
                words.setdefault(found[1], []).append(span)
    return words


def neutral_strings(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Replace a string of several words with one neutral word."""
    places: dict[bytes, list[Span]] = {}
    for name, data in _texts(program):
        for found in STRING.finditer(data):
            if len(_telling_parts(found[1])) > 1 and _may_change(program, name, found.start()):
                places.setdefault(found[1], []).append(Span(name, *found.span(1)))
    for (old, spans), new in zip(places.items(), _free_words(program, b"f"), strict=False):
        yield _respell(("string", old), None, spans, old, new)


def neutral_words(program: Sources, hints: Hints) -> Iterator[Edit]:
    """Replace a word everywhere; or else only after one sigil, or only a part of it."""
    free = _free_words(program, b"v")
    for word, places in telling_words(program).items():
        spans = [span for span in places if _may_change(program, span.file, span.start)]
        if not spans:
            continue
        target, new = ("word", word), next(free)
        yield _respell(target, None, spans, word, new)
        by_lead: dict[bytes, list[Span]] = {}
        for span in spans:
            lead = program.text(Span(span.file, max(span.start - 1, 0), span.start))
            by_lead.setdefault(lead if lead in SIGILS + b"\"'" else b"", []).append(span)
        for lead, some in by_lead.items() if len(by_lead) > 1 else ():
            yield _respell(target, lead, some, word, new)
        for part in _telling_parts(word):
            if part[0] != word:
                inside = [Span(s.file, s.start + part.start(), s.start + part.end()) for s in spans]
                yield _respell(target, part.span(), inside, part[0], new)


def _respell(
    target: Hashable, variant: Hashable, spans: list[Span], old: bytes, new: bytes
) -> Edit:
    return Respell(target, variant, tuple(Change(span, (new,)) for span in spans), (), old, new)


def _texts(program: Sources) -> Iterator[tuple[str, bytes]]:
    return ((name, data) for name, (data, _) in program.documents.items() if b"\0" not in data)


def _telling_parts(text: bytes) -> list[re.Match[bytes]]:
    return [part for part in PART.finditer(text) if not TELLS_NOTHING.fullmatch(part[0])]


def _may_change(program: Sources, file: str, offset: int) -> bool:
    """A comment that a language keeps has a job: a shebang, an encoding, a notebook's cell."""
    if not isinstance(program, Parsed):
        return True
    if file not in program.trees:
        return not MANIFESTS.fullmatch(posixpath.basename(file))
    *_, node = program.trees[file], *program.trees[file].around(offset)
    return not (node.kind in (*program.grammar.comments, "verbatim") and program.is_fixed(node))


def _free_words(program: Sources, letter: bytes) -> Iterator[bytes]:
    texts = [*(data for _, data in _texts(program)), os.fsencode(" ".join(program.identities()))]
    taken = {part for text in texts for part in PART.findall(text)}
    return (word for number in count(1) if (word := b"%s%d" % (letter, number)) not in taken)


PASSES: tuple[Pass[Sources], ...] = (
    Pass("anonymize-phrases", neutral_strings, Stage.POLISH),
    Pass("anonymize-words", neutral_words, Stage.POLISH),
)
