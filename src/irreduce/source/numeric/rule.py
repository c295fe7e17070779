"""What a candidate's comparisons must show, given the edits that led to it."""

import functools
from collections.abc import Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from irreduce.core.candidate import Candidate
from irreduce.core.failure import Failure, Place
from irreduce.core.program import Edit
from irreduce.failures.measurements import Measurement
from irreduce.source.numeric.checks import Check, checks
from irreduce.source.numeric.dialect import Dialect
from irreduce.source.numeric.effects import Effect, Effects
from irreduce.source.parsed import Parsed, Rule
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node


class Kept(NamedTuple):
    """A comparison that fails in the input."""

    place: Place
    failure: Failure
    measurement: Measurement | None = None
    is_steady: bool = False
    """Each run gives the same values."""


class Site(NamedTuple):
    """A check's text, which is known even where the program has no trees."""

    label: int
    failing: Span
    watched: Mapping[str, Span]
    shorthands: frozenset[str]
    """Those that are a keyword and its value at once, as in Julia's `isapprox(a, b; rtol)`."""


@dataclass(frozen=True, eq=False)
class SameComparison(Rule):
    dialect: Dialect
    kept: Mapping[int, Kept]
    """By label."""
    seed: int | None = None
    inputs: Hashable = None
    """Shared by the programs that must give the same values."""
    earlier_inputs: Hashable = None
    has_new_inputs: bool = False
    """The last edit was one that may change the values."""
    is_settled: bool = False
    """A side's own code was trimmed for these inputs, so they must stay."""
    seen: dict[tuple[int, Hashable], Measurement] = field(default_factory=dict)
    """By label and inputs, what the first run gave. The programs of one search share it."""
    outlined: tuple[Parsed, Sequence[Site]] | None = None
    """An earlier program with its sites, for those that are too large to parse."""

    def after(self, before: Parsed, edits: Sequence[Edit], result: Parsed) -> Self:
        effect = max((self.effect(before, edit) for edit in edits), default=Effect.ASIDE)
        # Of two edits, each might change one side.
        is_free = effect is Effect.SHARED and len(edits) == 1 and not self.is_settled
        if is_free and all(one.is_steady for one in self.kept.values()):
            texts = hash(tuple(document.data for document in result.documents.values()))
            return replace(self, inputs=texts, earlier_inputs=self.inputs, has_new_inputs=True)
        is_settled = self.is_settled or effect >= Effect.TRIMS
        return replace(self, has_new_inputs=False, is_settled=is_settled)

    def before_growth(self, program: Parsed) -> Self:
        return replace(self, outlined=(program, self.sites(program)), is_settled=True)

    def watched(self, program: Parsed) -> Candidate:
        changes = []
        for site in self.sites(program):
            for key, span in site.watched.items() if self.kept[site.label].measurement else ():
                changes.append(self._watching(site, key, span, program))
        return self._steadied(program, changes)

    def measuring(self, program: Parsed) -> Candidate:
        """As `watched`, before anything has been measured."""
        pairs = ((site, *pair) for site in self.sites(program) for pair in site.watched.items())
        return self._steadied(program, [self._watching(*pair, program) for pair in pairs])

    def _steadied(self, program: Parsed, changes: list[Change]) -> Candidate:
        for file in filter(program.is_code, program.documents if self.seed else ()):
            data = program.documents[file].data
            found = self.dialect.steadying(data, file == program.entry, self.seed or 0)
            changes += (Change(Span(file, start, end), (text,)) for start, end, text in found)
        # The engine remembers a rejection by this text, and the same text may yet be accepted
        # when it is reached by one edit.
        if self.has_new_inputs and changes:
            file = changes[0].span.file
            end = len(program.documents[file].data)
            changes.append(Change(Span(file, end, end), (b"\n",)))
        return program.edited(changes).candidate

    def allows(self, label: int, measured: Measurement) -> bool:
        kept = self.kept[label]
        if kept.measurement and not measured.is_like(kept.measurement):
            return False
        if not kept.is_steady:
            return True
        if known := self.seen.get((label, self.inputs)):
            return not measured.changed_sides(known)
        earlier = self.seen.get((label, self.earlier_inputs))
        if not earlier or measured.changed_sides(earlier) == 1:
            return False
        self.seen[label, self.inputs] = measured
        return True

    def effect(self, program: Parsed, edit: Edit) -> Effect:
        return Effect.ASIDE if program.is_outlined else _effects(program, self).of(edit)

    def checks(self, program: Parsed) -> list[Check]:
        return [check for check in _checks(program, self.dialect) if check.label in self.kept]

    def sites(self, program: Parsed) -> list[Site]:
        if not (program.is_outlined and self.outlined):
            return [site_of(check) for check in self.checks(program)]
        earlier, sites = self.outlined
        return [moved for site in sites for moved in _followed(site, earlier, program)]

    def _watching(self, site: Site, key: str, span: Span, program: Parsed) -> Change:
        before, after = self.dialect.watcher(site.label, key)
        keyword = program.text(span) + b" = " if key in site.shorthands else b""
        return Change(span, (keyword + before, span, after))


def site_of(check: Check) -> Site:
    (first, second), tolerances = check.comparison.sides, check.comparison.tolerances
    nodes: dict[str, Node] = {"first": first, "second": second}
    nodes |= {f"tolerance{index}": node for index, node in enumerate(tolerances)}
    shorthands = (key for key, n in nodes.items() if n.parent and n.parent.kind == "keywords")
    spans = {key: node.span for key, node in nodes.items()}
    return Site(check.label, check.failing.span, spans, frozenset(shorthands))


def _followed(site: Site, earlier: Parsed, program: Parsed) -> Iterator[Site]:
    """An outline's cuts take whole statements, so what survives of a site has only moved."""

    def moved(span: Span) -> Span | None:
        document = program.documents.get(span.file)
        at = document and document.marks.find(earlier.documents[span.file].marks[span.start])
        return None if at is None else Span(span.file, at, at + span.end - span.start)

    watched = {key: now for key, span in site.watched.items() if (now := moved(span))}
    if (failing := moved(site.failing)) and len(watched) == len(site.watched):
        yield site._replace(failing=failing, watched=watched)


@functools.lru_cache(maxsize=8)
def _checks(program: Parsed, dialect: Dialect) -> list[Check]:
    return list(checks(program, dialect))


@functools.lru_cache(maxsize=4)
def _effects(program: Parsed, rule: SameComparison) -> Effects:
    kept = ((check, rule.kept[check.label]) for check in rule.checks(program))
    found = {check: one.measurement if one.is_steady else None for check, one in kept}
    return Effects(program, found)
