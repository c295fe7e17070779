"""Which edits to try next. The scheduler runs nothing: it is told how each chunk fared.

A pass's edits are tried all at once, and then by halves. Say that the failure needs `d`:

    a b c d    rejected, so a culprit is among them
    a b        accepted, so the culprit is in `c d`, which is split without a call
    c          accepted, so `d` is the culprit, and is rejected without a call

With more slots, a chunk is split more ways, and its parts do not wait for its own verdict.
"""

import copy
import os
from bisect import bisect_left
from collections import deque
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple, Self

from irreduce.core.program import Edit, Pass, Stage

# So few new edits, in a pass that has met needed ones, are likely to be needed too.
FEW_EDITS = 4
X = os.environ.get("X", "")

Listing = Callable[[Pass[Any], bool], Mapping[Edit, Edit]]
"""A pass's edits of the current program, each keyed by itself. True when the pass is starting."""


@dataclass(frozen=True, eq=False)
class Chunk:
    """Edits of one pass, to be tried together."""

    source: Pass[Any]
    edits: tuple[Edit, ...]
    rest: "Chunk | None" = None
    """The other half of a rejected chunk. If this half works, the culprit is in that one."""

    @property
    def saves(self) -> int:
        return sum(edit.saves for edit in self.edits)

    def relisted(self, listing: Listing) -> "Chunk":
        """Those of its edits that the current program still has."""
        listed = listing(self.source, False)
        return replace(self, edits=tuple(listed[edit] for edit in self.edits if edit in listed))

    def parts(self, ways: int) -> list["Chunk"]:
        """Of about equal weight, since a culprit is likelier to be in what is large."""
        weights = [0, *accumulate(max(edit.saves, 1) for edit in self.edits)]
        if "count" in X:
            weights = list(range(len(weights)))
        cuts = [0]
        for left in range(ways, 1, -1):
            share = weights[cuts[-1]] + (weights[-1] - weights[cuts[-1]]) / left
            cut = bisect_left(weights, share)
            cut -= share - weights[cut - 1] <= weights[cut] - share
            cuts.append(min(max(cut, cuts[-1] + 1), len(self.edits) - left + 1))
        return [Chunk(self.source, self.edits[a:b]) for a, b in pairwise([*cuts, len(self.edits)])]


class Record(NamedTuple):
    """How a pass has fared so far."""

    mean_run: float
    """Of accepted edits between rejected ones."""
    run: int = 0
    """Edits accepted since the last rejection."""
    has_rejections: bool = False
    gain: float = 0.0
    """The shares of the program that its chunks removed, added up."""
    calls: int = 0
    wins: int = 0

    @property
    def longest_chunk(self) -> float:
        """Where most edits are rejected, bisection pays two calls for each. So a chunk that is much
        longer than the recent runs is split without a test."""
        return max(1, 2 * self.run, 1.5 * self.mean_run)

    @property
    def gain_per_call(self) -> float:
        return self.gain / self.calls if self.calls else float("inf")


class Scheduler:
    """Hands out chunks, and learns from their fate.

    An edit that was rejected alone is not offered again until nothing else is left. Then comes the
    sweep, which retries each one that was rejected for an earlier program.
    """

    def __init__(self, passes: Sequence[Pass[Any]]) -> None:
        self._passes = sorted(passes, key=lambda p: p.stage)
        self._current = self._passes[0]
        self._queue: deque[Chunk] = deque()
        self._out: list[Chunk] = []
        self._guilty: set[Chunk] = set()
        """Queued chunks that are known to hold an edit which loses the failure."""
        self._anticipated: set[Chunk] = set()
        """Chunks that are out, and whose parts have been queued already."""
        self._records: dict[str, Record] = {}
        self._rejected: set[Edit] = set()
        self._tried_on: dict[Edit, Hashable] = {}
        """The stamp of the program for which each was last rejected alone, the earliest first."""
        self._sweep: deque[Chunk] = deque()
        self._swept: Hashable = None

    def fork(self) -> Self:
        """A twin, to find out what would come next."""
        twin = copy.copy(self)
        for name, value in vars(self).items():
            setattr(
                twin, name, value.copy() if isinstance(value, set | dict | list | deque) else value
            )
        return twin

    def take(self, listing: Listing, stamp: Hashable, free_slots: int = 1) -> Chunk | None:
        """The next chunk, assuming that those which are out will all be rejected.

        `stamp` tells the current program from the others.
        """
        while self._queue or self._plan(listing, stamp, free_slots):
            queued = self._next()
            chunk, is_guilty = queued.relisted(listing), queued in self._guilty
            self._guilty.discard(queued)
            if not chunk.edits:
                continue
            if len(chunk.edits) == 1 and is_guilty:
                self._reject(chunk)
            elif is_guilty or len(chunk.edits) > self._records[chunk.source.name].longest_chunk:
                self._split(chunk, free_slots, is_guilty)
            else:
                self._out.append(chunk)
                return chunk
        return None

    def accepted(self, chunk: Chunk, gain: float) -> None:
        """It stays out until it is `done`, so that its edits are not offered meanwhile."""
        record = self._records[chunk.source.name]
        self._records[chunk.source.name] = record._replace(
            run=record.run + len(chunk.edits),
            gain=record.gain + gain,
            calls=record.calls + 1,
            wins=record.wins + 1,
        )
        self._anticipated.add(chunk)
        if chunk.rest and chunk.rest in self._queue:
            self._guilty.add(chunk.rest)

    def rejected(self, chunk: Chunk, stamp: Hashable, calls: int = 1) -> None:
        record = self._records[chunk.source.name]
        self._records[chunk.source.name] = record._replace(calls=record.calls + calls)
        if len(chunk.edits) == 1:
            self._reject(chunk)
            self._tried_on.pop(chunk.edits[0], None)
            self._tried_on[chunk.edits[0]] = stamp
        elif chunk not in self._anticipated:
            self._guilty.add(chunk)
            self._queue.appendleft(chunk)
        self.done(chunk)

    def done(self, chunk: Chunk) -> None:
        self._out.remove(chunk)
        self._anticipated.discard(chunk)

    def retry(self, chunks: Sequence[Chunk]) -> None:
        """For chunks whose verdicts turn out to say nothing of the current program."""
        for chunk in reversed(chunks):
            self.done(chunk)
            self._queue.appendleft(chunk)

    def without(self, chunk: Chunk, useless: Sequence[Edit], stamp: Hashable) -> Chunk:
        """Take edits out of a chunk that were rejected without a call."""
        struck = set(useless)
        self._rejected |= struck
        self._tried_on |= dict.fromkeys(struck, stamp)
        left = replace(chunk, edits=tuple(edit for edit in chunk.edits if edit not in struck))
        self._out[self._out.index(chunk)] = left
        return left

    def _next(self) -> Chunk:
        chunk = self._queue[0]
        if chunk.source.holds_the_bug:
            peers = (other for other in self._queue if other.source is chunk.source)
            weigh = (lambda c: len(c.edits)) if "count" in X else (lambda c: c.saves)
            heaviest = max(peers, key=weigh)
            # Twice as heavy, and never the half that the first one's fate may settle.
            is_due = heaviest is not chunk.rest and weigh(heaviest) > 2 * weigh(chunk) + 1
            chunk = heaviest if is_due else chunk
        self._queue.remove(chunk)
        return chunk

    def _reject(self, single: Chunk) -> None:
        self._rejected.add(single.edits[0])
        record = self._records[single.source.name]
        self._records[single.source.name] = record._replace(
            mean_run=(record.mean_run + record.run) / 2, run=0, has_rejections=True
        )

    def _split(self, chunk: Chunk, free_slots: int, is_guilty: bool) -> None:
        count = len(chunk.edits)
        # Halving three edits saves a call only if the pair works, which it seldom does.
        parts = chunk.parts(3 if count == 3 else min(count, max(2, free_slots - len(self._queue))))
        if is_guilty and len(parts) == 2:
            parts[0] = replace(parts[0], rest=parts[1])
        self._queue.extendleft(reversed(parts))

    def _plan(self, listing: Listing, stamp: Hashable, free_slots: int) -> bool:
        """Queue more work, if there is any that cannot wait for the chunks which are out."""
        busy = {edit for chunk in self._out for edit in chunk.edits}
        # Much may be about to go, and listing a later pass's edits can mean parsing it all.
        if any(len(chunk.edits) > 1 and chunk.source.stage <= Stage.COARSE for chunk in self._out):
            return self._anticipate(free_slots)
        is_sweeping = self._sweep and self._swept == stamp
        return (
            (not is_sweeping and self._plan_wave(listing, busy))
            or self._anticipate(free_slots)
            or self._plan_sweep(listing, stamp, busy)
        )

    def _anticipate(self, free_slots: int) -> bool:
        """Queue the parts of a chunk that is out. If it is accepted, they come to nothing."""
        whole = [c for c in self._out if len(c.edits) > 1 and c not in self._anticipated]
        if whole:
            chunk = max(whole, key=lambda chunk: len(chunk.edits))
            self._anticipated.add(chunk)
            self._split(chunk, free_slots, is_guilty=False)
        return bool(whole)

    def _plan_wave(self, listing: Listing, busy: set[Edit]) -> bool:
        for source in self._upcoming():
            wave: dict[Hashable, Edit] = {}
            for edit in listing(source, True):
                if edit not in self._rejected and edit not in busy:
                    wave.setdefault(edit.target, edit)
            if wave:
                record = self._records.setdefault(source.name, Record(len(wave) * source.batch))
                if len(wave) <= FEW_EDITS and record.has_rejections:
                    self._records[source.name] = record._replace(mean_run=0, run=0)
                self._queue.append(chunk := Chunk(source, tuple(wave.values())))
                if source.holds_the_bug:
                    self._guilty.add(chunk)
                self._current = source
                return True
        return False

    def _plan_sweep(self, listing: Listing, stamp: Hashable, busy: set[Edit]) -> bool:
        """Each success means another sweep, so the likeliest go first: those longest untried."""
        if self._swept != stamp or not self._sweep:
            sources = {edit: p for p in reversed(self._passes) for edit in listing(p, True)}
            due = (e for e in sources if self._tried_on.get(e) != stamp and e not in busy)
            ages = {edit: age for age, edit in enumerate(self._tried_on)}
            key = lambda edit: ages.get(edit, -1)
            if "gain" in X:
                key = lambda edit: (
                    -self._records.get(sources[edit].name, Record(0)).gain_per_call,
                    ages.get(edit, -1),
                )
            if "rate" in X:

                def key(edit):
                    r = self._records.get(sources[edit].name, Record(0))
                    return -(len(ages) - ages.get(edit, -1)) * (r.wins + 0.5) / (r.calls + 2)

            order = sorted(due, key=key)
            self._sweep, self._swept = deque(Chunk(sources[e], (e,)) for e in order), stamp
        if self._sweep:
            self._queue.append(chunk := self._sweep.popleft())
            self._records.setdefault(chunk.source.name, Record(0))
            self._current = self._passes[0]
        return bool(self._queue)

    def _upcoming(self) -> Iterator[Pass[Any]]:
        """The rest of the current stage, and then every pass from the top."""
        start = self._passes.index(self._current)
        yield from (p for p in self._passes[start:] if p.stage == self._current.stage)
        if "rank" in X:
            yield from sorted(
                self._passes,
                key=lambda p: (p.stage, -self._records.get(p.name, Record(0)).gain_per_call),
            )
        yield from self._passes
