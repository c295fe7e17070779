"""Which edits to try next. The scheduler runs nothing: it is told how each chunk fared.

A pass's edits are tried all at once, and then by halves. Say that the failure needs `d`:

    a b c d    rejected, so a culprit is among them
    a b        accepted, so the culprit is in `c d`, which is split without a call
    c          accepted, so `d` is the culprit, and is rejected without a call

With more slots, a chunk is split more ways, its parts do not wait for its own verdict, and the
slots that are still free go to the next passes.
"""

from collections import deque
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from irreduce.core.program import Edit, Pass, Stage
from irreduce.engine.chunks import Chunk, Menu

# So few new edits, in a pass that has met needed ones, are likely to be needed too.
FEW_EDITS = 4
# Listing a later pass's edits can mean parsing all of a program. For a larger one, that waits until
# the coarse passes have shown how much of it goes.
SMALL_BYTES = 1 << 15


class Record(NamedTuple):
    """How a pass has fared so far."""

    mean_run: float = 0
    """Of accepted edits between rejected ones."""
    run: int = 0
    """Edits accepted since the last rejection."""
    has_rejections: bool = False
    gain: float = 0
    """The shares of the program that its chunks removed, added up."""
    calls: int = 0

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
        self._records: dict[str, Record] = {}
        self._queue: deque[Chunk] = deque()
        self._out: list[Chunk] = []
        self._guilty: set[Chunk] = set()
        """Queued chunks that are known to hold an edit which loses the failure."""
        self._settled: set[Chunk] = set()
        """Chunks that are out, and need no splitting: they are accepted, or split already."""
        self._rejected: set[Edit] = set()
        self._tried_on: dict[Edit, Hashable] = {}
        """The stamp of the program for which each was last rejected alone, the earliest first."""
        self._sweep: deque[Chunk] = deque()
        self._swept: Hashable = None
        """The stamp of the program that the sweep is for."""

    def take(self, menu: Menu, free_slots: int) -> Chunk | None:
        """The next chunk, assuming that those which are out will all be rejected."""
        while self._queue or self._plan(menu, free_slots):
            queued = self._next()
            chunk, is_guilty = queued.relisted(menu), queued in self._guilty
            self._guilty.discard(queued)
            if not chunk.edits:
                continue
            if len(chunk.edits) == 1 and is_guilty:
                self._reject(chunk)
            elif is_guilty or len(chunk.edits) > self._record(chunk.source).longest_chunk:
                self._split(chunk, free_slots, is_guilty)
            else:
                self._out.append(chunk)
                return chunk
        return None

    def accepted(self, chunk: Chunk, gain: float) -> None:
        """It stays out until it is `done`, so that its edits are not offered meanwhile."""
        was = self._record(chunk.source)
        run = was.run + len(chunk.edits)
        self._update(chunk.source, run=run, gain=was.gain + gain, calls=was.calls + 1)
        self._settled.add(chunk)
        if chunk.rest and chunk.rest in self._queue:
            self._guilty.add(chunk.rest)

    def rejected(self, chunk: Chunk, stamp: Hashable, calls: int = 1) -> None:
        """`stamp` is that of the program that it was tried on."""
        self._update(chunk.source, calls=self._record(chunk.source).calls + calls)
        if len(chunk.edits) == 1:
            self._reject(chunk)
            self._tried_on.pop(chunk.edits[0], None)
            self._tried_on[chunk.edits[0]] = stamp
        elif chunk not in self._settled:
            self._guilty.add(chunk)
            self._queue.appendleft(chunk)
        self.done(chunk)

    def done(self, chunk: Chunk) -> None:
        self._out.remove(chunk)
        self._settled.discard(chunk)

    def retry(self, chunks: Sequence[Chunk]) -> None:
        """For chunks whose verdicts turn out to say nothing of the current program."""
        for chunk in reversed(chunks):
            self.done(chunk)
            self._queue.appendleft(chunk)

    def rewind(self, to: Pass[Any]) -> None:
        """Forget what is planned for the passes after this one, as a merge was rejected.

        That merge may have had nothing left for the passes in between, which are not to be skipped.
        """
        self._current = to
        self._queue = deque(chunk for chunk in self._queue if not self._is_ahead(chunk))
        self._guilty.intersection_update(self._queue)
        self._records = {name: was for name, was in self._records.items() if was.calls}

    def void(self, chunk: Chunk) -> None:
        """For a chunk that was tried on such a merge."""
        if self._is_ahead(chunk):
            self.done(chunk)
        else:
            self.retry([chunk])

    def without(self, chunk: Chunk, useless: Sequence[Edit], stamp: Hashable) -> Chunk:
        """Take edits out of a chunk that were rejected without a call."""
        struck = dict.fromkeys(useless, stamp)
        self._rejected.update(struck)
        self._tried_on |= struck
        left = replace(chunk, edits=tuple(edit for edit in chunk.edits if edit not in struck))
        self._out[self._out.index(chunk)] = left
        return left

    def _is_ahead(self, chunk: Chunk) -> bool:
        return self._passes.index(chunk.source) > self._passes.index(self._current)

    def _record(self, source: Pass[Any]) -> Record:
        return self._records.get(source.name, Record())

    def _update(self, source: Pass[Any], **changes: Any) -> None:
        self._records[source.name] = self._record(source)._replace(**changes)

    def _next(self) -> Chunk:
        chunk = self._queue[0]
        if chunk.source.holds_the_bug:
            peers = (other for other in self._queue if other.source is chunk.source)
            heaviest = max(peers, key=lambda other: sum(other.weights))
            # The other half of this chunk waits, since accepting this one would save its call.
            is_due = (
                heaviest is not chunk.rest and sum(heaviest.weights) > 2 * sum(chunk.weights) + 1
            )
            chunk = heaviest if is_due else chunk
        self._queue.remove(chunk)
        return chunk

    def _reject(self, single: Chunk) -> None:
        self._rejected.add(single.edits[0])
        was = self._record(single.source)
        mean_run = (was.mean_run + was.run) / 2
        self._update(single.source, mean_run=mean_run, run=0, has_rejections=True)

    def _split(self, chunk: Chunk, slots: int, is_guilty: bool) -> None:
        count = len(chunk.edits)
        # Halving three edits saves a call only if the pair works, which it seldom does.
        parts = chunk.parts(3 if count == 3 else min(count, max(2, slots - len(self._queue))))
        if is_guilty and len(parts) == 2:
            parts[0] = replace(parts[0], rest=parts[1])
        self._queue.extendleft(reversed(parts))

    def _plan(self, menu: Menu, free_slots: int) -> bool:
        """Queue more work, if there is any that need not wait for the chunks which are out."""
        coarse = [c for c in self._out if len(c.edits) > 1 and c.source.stage <= Stage.COARSE]
        if self._anticipate(coarse, free_slots):
            return True
        if coarse and menu.size > SMALL_BYTES:
            return False
        busy = {edit for chunk in self._out for edit in chunk.edits}
        is_sweeping = self._sweep and self._swept == menu.stamp
        return (
            (not is_sweeping and self._plan_pass(menu, busy))
            or self._anticipate(self._out, free_slots)
            or self._plan_sweep(menu, busy)
        )

    def _anticipate(self, among: Sequence[Chunk], slots: int) -> bool:
        """Queue the parts of a chunk that is out. If it is accepted, they come to nothing."""
        whole = [c for c in among if len(c.edits) > 1 and c not in self._settled]
        if whole:
            self._settled.add(chunk := max(whole, key=lambda chunk: len(chunk.edits)))
            self._split(chunk, slots, is_guilty=False)
        return bool(whole)

    def _plan_pass(self, menu: Menu, busy: set[Edit]) -> bool:
        """Queue the first untried edit of each target, for the next pass that has any."""
        for source in self._upcoming():
            by_target: dict[Hashable, Edit] = {}
            for edit in menu.listing(source, is_starting=True):
                if edit not in self._rejected and edit not in busy:
                    by_target.setdefault(edit.target, edit)
            if by_target:
                record = self._records.setdefault(
                    source.name, Record(len(by_target) * source.batch)
                )
                if len(by_target) <= FEW_EDITS and record.has_rejections:
                    self._update(source, mean_run=0, run=0)
                self._queue.append(chunk := Chunk(source, tuple(by_target.values())))
                self._guilty.update([chunk] if source.holds_the_bug else ())
                self._current = source
                return True
        return False

    def _plan_sweep(self, menu: Menu, busy: set[Edit]) -> bool:
        """Each success means another sweep, so the likeliest go first: those longest untried."""
        if self._swept != menu.stamp or not self._sweep:
            listed = [(p, menu.listing(p, is_starting=True)) for p in self._passes]
            singles = {edit: Chunk(p, (edit,)) for p, edits in reversed(listed) for edit in edits}
            due = (e for e in singles if self._tried_on.get(e) != menu.stamp and e not in busy)
            ages = {edit: age for age, edit in enumerate(self._tried_on)}
            self._sweep = deque(singles[e] for e in sorted(due, key=lambda e: ages.get(e, -1)))
            self._swept = menu.stamp
        if self._sweep:
            self._queue.append(self._sweep.popleft())
            self._current = self._passes[0]
        return bool(self._queue)

    def _upcoming(self) -> Iterator[Pass[Any]]:
        """The rest of the current stage, and then each stage's passes by their gain per call."""
        start = self._passes.index(self._current)
        yield from (p for p in self._passes[start:] if p.stage == self._current.stage)
        yield from sorted(self._passes, key=lambda p: (p.stage, -self._record(p).gain_per_call))
