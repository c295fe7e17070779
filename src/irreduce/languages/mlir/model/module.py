"""An MLIR file as a program."""

import re
import sys
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Self

from irreduce.core.candidate import Files
from irreduce.core.program import Edit, Origin, SortKey
from irreduce.languages.mlir.model import aliases, reader, scopes
from irreduce.languages.mlir.model.draft import Draft, Replacement, UnbuildableError
from irreduce.languages.mlir.model.lexer import Range
from irreduce.languages.mlir.model.repair import Repair
from irreduce.languages.mlir.model.tree import Tree
from irreduce.languages.mlir.model.types import Learnt
from irreduce.source.order import COUNTED_BYTES
from irreduce.source.spans import Change, Sources, Span, Splice

# With one character for each byte, offsets are the same in both.
ENCODING = "latin-1"
# Regions are walked by recursion, a few frames for each.
DEEPEST = 150
TOKEN = re.compile(r"\w+|\S")
DIMENSION = re.compile(r"(?<=[<x\[])\d{1,18}(?=\]?x)")


@dataclass(frozen=True)
class Rewrite(Edit):
    """Make one with `Module.rewrite`."""

    variant: Hashable
    make: Callable[[Draft], None] = field(compare=False)


@dataclass(frozen=True)
class Reprint(Edit):
    """Take what the tool printed in the place of the text."""

    text: bytes = field(compare=False)


class Module(Sources):
    carries_pipeline = False
    """Its reproducer's pipeline is being reduced with it."""

    def __init__(self, files: Files, entry: str) -> None:
        super().__init__(files, entry)
        self.learnt: Learnt = {}
        self.reprinted: bytes | None = None
        """This very text in custom syntax, once the tool has been asked."""
        self.input_name = entry
        self._origin: Origin | None = None
        """That of the last text before the tool printed it anew."""

    @property
    def data(self) -> bytes:
        return self.documents[self.entry].data

    @cached_property
    def outline(self) -> Tree:
        """Its operations may lack their values."""
        return reader.read(self.data.decode(ENCODING))

    @cached_property
    def tree(self) -> Tree:
        scopes.resolve(self.outline)
        return self.outline

    @property
    def is_large(self) -> bool:
        """To read each candidate would take longer than to test it."""
        return len(self.data) > COUNTED_BYTES

    @property
    def is_too_deep(self) -> bool:
        try:
            return any(len([*op.ancestors()]) > DEEPEST for op in self.outline.operations)
        except RecursionError:
            return True

    @cached_property
    def sort_key(self) -> SortKey:
        """An operation counts for more than the casts or arguments that take its place, and a
        value that is carried round a loop for more than the type of such an argument."""
        if self.is_large:
            return sys.maxsize, len(self.data)
        tree = self.outline
        casts = sum(operation.is_cast for operation in tree.operations)
        others = sum(not operation.is_module for operation in tree.operations) - casts
        dimensions = sum(map(int, DIMENSION.findall(tree.code)))
        tokens = len(TOKEN.findall(tree.code))
        values, spelling = tree.code.count("%"), (len(self.data), sum(self.data))
        return others, casts, values, tokens, dimensions, *spelling

    def rewrite(
        self, role: Hashable, at: Range, make: Callable[[Draft], None], variant: Hashable = None
    ) -> Rewrite:
        """An edit, known by its role and the first byte of `at`, all of which it saves."""
        target = (role, self.mark(self.entry, at.start))
        return Rewrite(target, variant, make, saves=max(1, at.end - at.start))

    def replacing(
        self, target: Hashable, replacements: Iterable[Replacement], variant: Hashable = None
    ) -> Splice:
        """An edit that needs no repair."""
        return Splice(target, variant, tuple(map(self._change, replacements)))

    def apply(self, edits: Sequence[Edit]) -> Self:
        """Edits that cannot be repaired change nothing, and so get no call."""
        for edit in edits:
            if isinstance(edit, Reprint):
                return self.printed_as(edit.text, self.origin())
        changes = [change for edit in edits if isinstance(edit, Splice) for change in edit.changes]
        if rewrites := [edit for edit in edits if isinstance(edit, Rewrite)]:
            draft = Draft(self.tree)
            try:
                for rewrite in rewrites:
                    rewrite.make(draft)
                Repair(draft, self.learnt).run()
            except UnbuildableError:
                return self.copied()
            changes += map(self._change, draft.replacements())
        result = self.edited(changes)
        result.reprinted = None
        if not self.outline.aliases or result.is_large:
            return result
        return result._without_aliases(aliases.unused(result.outline, self._unused_aliases))

    def printed_as(self, text: bytes, origin: Origin) -> Self:
        """The tool reads a reproducer's pipeline, but does not print it."""
        if self.carries_pipeline and b"mlir_reproducer" not in text:
            kept = (self.data[slice(*span)] for span in self.outline.metadata)
            text += b"".join(part + b"\n" for part in kept if b"mlir_reproducer" in part)
        result = self.edited([Change(Span(self.entry, 0, len(self.data)), (text,))])
        result.reprinted, result._origin = None, origin
        return result

    def origin(self) -> Origin:
        names = (function.symbol for function in self.outline.functions if any(function.blocks))
        functions = tuple(self.identities().get(name, name) for name in names)
        lines = self._origin.lines if self._origin else super().origin().lines
        return Origin(functions, dict(zip([self.input_name], lines.values(), strict=False)))

    @cached_property
    def _unused_aliases(self) -> set[str]:
        """These go only by an edit of their own, since the failure may lie in one."""
        return aliases.unused(self.outline)

    def _without_aliases(self, names: set[str]) -> Self:
        tree = self.outline
        spans = [tree.lines_of(span) for name, span in tree.aliases if name in names]
        return self.edited(self._change((span, ())) for span in spans) if spans else self

    def _change(self, replacement: Replacement) -> Change:
        span, parts = replacement
        pieces: list[bytes | Span] = []
        for part in filter(None, parts):
            if not isinstance(part, str):
                pieces.append(Span(self.entry, *part))
            elif pieces and isinstance(pieces[-1], bytes):
                pieces[-1] += part.encode(ENCODING)
            else:
                pieces.append(part.encode(ENCODING))
        return Change(Span(self.entry, *span), tuple(pieces))
