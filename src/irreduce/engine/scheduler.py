"""Which edits to try next. The scheduler runs nothing: it is told how each chunk fared.

A pass's edits are tried all at once, and then by halves. Say that the failure needs `d`:

    a b c d    rejected, so a culprit is among them
    a b        accepted, so the culprit is in `c d`, which is split without a call
    c          accepted, so `d` is the culprit, and is rejected without a call
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from irreduce.core.program import Edit, Pass, Stage

# So few new edits, in a pass that has met needed ones, are likely to be needed too.
FEW_EDITS = 4


@dataclass(eq=False)
class Chunk:
    """Edits of one pass, to be tried together."""

    source: Pass[Any]
    edits: list[Edit]
    holds_culprit: bool = False
    """Known to hold an edit that loses the failure."""
    rest: "Chunk | None" = None
    """The other half of a rejected chunk. If this half works, the culprit is in that one."""


@dataclass
class ChunkLimit:
    """How many of a pass's edits are worth trying at once.

    Where most edits are rejected, bisection pays two calls for each. So a chunk that is much longer
    than the recent runs of accepted edits is split without a test.
    """

    mean_run: float
    run: int = 0
    """Edits accepted since the last rejection."""
    has_rejections: bool = False

    @property
    def size(self) -> float:
        return max(1, 2 * self.run, 1.5 * self.mean_run)

    def rejected(self) -> None:
        self.mean_run, self.run = (self.mean_run + self.run) / 2, 0
        self.has_rejections = True


class Scheduler:
    """Hands out chunks, and learns from their fate.

    An edit that was rejected alone is not offered again until nothing else is left. Then comes the
    sweep, which retries each one that was rejected for an earlier program.
    """

    def __init__(
        self,
        passes: Sequence[Pass[Any]],
        listing: Callable[[Pass[Any], bool], dict[Edit, Edit]],
        slots: int,
    ) -> None:
        """`listing(pass, starting)` gives the current program's edits, each keyed by itself."""
        self._passes = sorted(passes, key=lambda p: p.stage)
        self._listing, self._slots = listing, slots
        self._current = self._passes[0]
        self._queue: deque[Chunk] = deque()
        self._out: list[Chunk] = []
        self._limits: dict[str, ChunkLimit] = {}
        self._rejected: set[Edit] = set()
        self._rejected_now: set[Edit] = set()

    def take(self, busy: int) -> Chunk | None:
        """The next chunk, assuming that the `busy` ones under test will all be rejected."""
        while self._queue or self._plan():
            chunk = self._next()
            listed = self._listing(chunk.source, False)
            chunk.edits = [listed[edit] for edit in chunk.edits if edit in listed]
            if not chunk.edits:
                continue
            if len(chunk.edits) == 1 and chunk.holds_culprit:
                self._reject(chunk.source, chunk.edits[0])
            elif chunk.holds_culprit or len(chunk.edits) > self._limits[chunk.source.name].size:
                self._split(chunk, self._slots - busy)
            else:
                self._out.append(chunk)
                return chunk
        return None

    def accepted(self, chunk: Chunk) -> None:
        self._out.remove(chunk)
        self._limits[chunk.source.name].run += len(chunk.edits)
        if chunk.rest:
            chunk.rest.holds_culprit = True

    def rejected(self, chunk: Chunk) -> None:
        if len(chunk.edits) == 1:
            self._out.remove(chunk)
            self._reject(chunk.source, chunk.edits[0])
            self._rejected_now.add(chunk.edits[0])
        else:
            chunk.holds_culprit = True
            self.put_back(chunk)

    def put_back(self, chunk: Chunk) -> None:
        self._out.remove(chunk)
        self._queue.appendleft(chunk)

    def retry(self, chunks: Sequence[Chunk]) -> None:
        """Queue chunks that were accepted, but whose edits were not made after all."""
        self._queue.extendleft(reversed(chunks))

    def strike(self, chunk: Chunk, edits: Sequence[Edit]) -> None:
        """Take edits out of a chunk that were found useless without a call."""
        struck = set(edits)
        chunk.edits = [edit for edit in chunk.edits if edit not in struck]
        self._rejected |= struck
        self._rejected_now |= struck

    def program_changed(self) -> None:
        self._rejected_now.clear()

    def _next(self) -> Chunk:
        chunk = self._queue[0]
        if chunk.source.holds_the_bug:
            peers = (other for other in self._queue if other.source is chunk.source)
            longest = max(peers, key=lambda other: len(other.edits))
            # Twice as long, so that it is never the half that the first one's fate may settle.
            chunk = longest if len(longest.edits) > 2 * len(chunk.edits) + 1 else chunk
        self._queue.remove(chunk)
        return chunk

    def _reject(self, source: Pass[Any], edit: Edit) -> None:
        self._rejected.add(edit)
        self._limits[source.name].rejected()

    def _split(self, chunk: Chunk, free_slots: int) -> None:
        count = len(chunk.edits)
        # Halving three edits saves a call only if the pair works, which it seldom does.
        ways = 3 if count == 3 else min(count, max(2, free_slots - len(self._queue)))
        cuts = (count * i // ways for i in range(ways + 1))
        parts = [Chunk(chunk.source, chunk.edits[a:b]) for a, b in pairwise(cuts)]
        if chunk.holds_culprit and ways == 2:
            parts[0].rest = parts[1]
        self._queue.extendleft(reversed(parts))

    def _plan(self) -> bool:
        """Queue more work, if there is any that cannot wait for the chunks under test."""
        if any(len(chunk.edits) > 1 and chunk.source.stage <= Stage.COARSE for chunk in self._out):
            # Much may be about to go, and listing a later pass's edits can mean parsing it all.
            return False
        busy = {edit for chunk in self._out for edit in chunk.edits}
        for source in self._upcoming():
            wave: dict[Hashable, Edit] = {}
            for edit in self._listing(source, True):
                if edit not in self._rejected and edit not in busy:
                    wave.setdefault(edit.target, edit)
            if wave:
                limit = self._limits.setdefault(
                    source.name, ChunkLimit(len(wave) if source.batch else 0)
                )
                if len(wave) <= FEW_EDITS and limit.has_rejections:
                    limit.mean_run = limit.run = 0
                self._queue.append(Chunk(source, [*wave.values()], source.holds_the_bug))
                self._current = source
                return True
        return self._plan_sweep(busy)

    def _plan_sweep(self, busy: set[Edit]) -> bool:
        start = self._passes.index(self._current)
        for source in self._passes[start:] + self._passes[:start]:
            for edit in self._listing(source, True):
                if edit not in self._rejected_now and edit not in busy:
                    self._limits.setdefault(source.name, ChunkLimit(0))
                    self._queue.append(Chunk(source, [edit]))
            if self._queue:
                self._current = source
                return True
        return False

    def _upcoming(self) -> Iterator[Pass[Any]]:
        """The rest of the current stage, and then every pass from the top."""
        start = self._passes.index(self._current)
        yield from (p for p in self._passes[start:] if p.stage == self._current.stage)
        yield from self._passes
