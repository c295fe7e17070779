"""Which candidate to test next, given the verdicts so far. It makes no deciding call itself.

Several trials may be out at once, each built on the assumption that the others are rejected. Their
verdicts are learnt in the order of the trials, so nothing depends on which call ends first.

If `a`, `b` and `c` are all accepted, the program becomes the simplest of them, and the others
queue for merging. The next trials build on `a + b + c` at once, beside a trial of that merge
itself. If that is rejected, what was planned on it is forgotten, the longest prefix that holds is
taken, and the rest is tried again.
"""

import copy
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from contextlib import suppress
from itertools import groupby
from typing import Any, NamedTuple, TypeVar

from irreduce.core.failure import Failure
from irreduce.core.program import Edit, Pass, Program
from irreduce.engine.chunks import Chunk
from irreduce.engine.confirmation import State
from irreduce.engine.scheduler import Scheduler
from irreduce.engine.version import StudyNeededError, Unstudied, Version

T = TypeVar("T")


class Trial(NamedTuple):
    version: Version
    parent: Version
    """What it was built on: its base, or a merge on that."""
    base: Version
    merged: tuple[Chunk, ...]
    """What it takes from the merge queue."""
    chunk: Chunk | None
    """What else it tries."""
    wave: int
    """How many calls in a row came before it. The trials of one wave end at about one time."""

    @property
    def chunks(self) -> tuple[Chunk, ...]:
        return (*self.merged, self.chunk) if self.chunk else self.merged


class Merge(NamedTuple):
    chunks: tuple[Chunk, ...]
    untried: int
    """The length of the longest prefix that has had no trial."""
    held: int = 0
    """That of the longest that was accepted."""
    is_rejected: bool = False


def detached(original: T) -> T:
    """A copy with containers of its own. What they hold is immutable, or else only a cache."""
    twin = copy.copy(original)
    for name, value in vars(original).items():
        if isinstance(value, set | dict | list | deque):
            setattr(twin, name, value.copy())
    return twin


class Search:
    def __init__(
        self,
        start: Version,
        passes: Sequence[Pass[Any]],
        slots: int,
        is_rejected: Callable[[Program], bool],
    ) -> None:
        """`is_rejected` knows the candidates that have been judged already."""
        self.base = self._head = start
        """The last accepted version. Trials build on the head, which may add a merge to it."""
        self.out: deque[Trial] = deque()
        self._scheduler, self._slots, self._is_rejected = Scheduler(passes), slots, is_rejected
        self._wave = 0
        self._wins: list[tuple[Trial, Failure]] = []
        self._unmerged: list[Chunk] = []
        """Accepted, but not part of the base."""
        self._merge: Merge | None = None
        self._bad_merge: Version | None = None
        """The last one rejected with trials out on it, whose own rejections so mean nothing."""
        self._is_forecast = False

    def next(self) -> Trial | None:
        """None if a verdict must come first. With no trial out, the search is then over."""
        if len(self.out) >= self._slots or self._wins:
            return None
        trial = self._next_merge() or self._next_chunk() or self._next_merge(is_spare=True)
        if trial:
            self.out.append(trial)
        return trial

    def learn(self, failure: Failure | None) -> State | None:
        """Take the verdict of the oldest trial. Returns the new base, if there is one."""
        trial = self.out.popleft()
        self._wave = trial.wave
        if failure:
            self._wins.append((trial, failure))
        if trial.chunk:
            self._learn_of_chunk(trial, trial.chunk, bool(failure))
        else:
            self._learn_of_merge(trial, bool(failure))
        # The rest of this wave is about to end too, and may hold a better one.
        return None if self.out and self.out[0].wave == trial.wave else self.advance()

    def advance(self) -> State | None:
        """Make the simplest of the trials that were accepted on this base the next one."""
        wins, self._wins = [win for win in self._wins if win[0].base is self.base], []
        if not wins:
            return None
        trial, failure = min(wins, key=lambda win: win[0].version.program.sort_key)
        self.base = trial.version.with_hints(failure.hints)
        for chunk in [chunk for chunk in trial.chunks if chunk in self._unmerged]:
            self._unmerged.remove(chunk)
            self._scheduler.done(chunk)
        self._close_merge()
        return State(self.base.program, failure)

    def forecast(self, failure: Failure | None) -> None:
        """Build the trial that would follow this verdict, so that it is ready."""
        twin = detached(self)
        twin._scheduler, twin._is_forecast = detached(self._scheduler), True
        twin.learn(failure)
        with suppress(StudyNeededError):
            twin.next()

    def _next_chunk(self) -> Trial | None:
        head, scheduler = self._head, self._scheduler
        merged = self._merge.chunks if self._merge and head is not self.base else ()
        menu = Unstudied(head) if self._is_forecast else head
        while chunk := scheduler.take(menu, self._slots - len(self.out)):
            version = head.edited(chunk.edits)
            if not version and (useless := head.unbuildable(chunk.edits)):
                chunk = scheduler.without(chunk, useless, head.stamp)
                version = head.edited(chunk.edits) if chunk.edits else None
            if version and not self._is_rejected(version.program):
                return Trial(version, head, self.base, merged, chunk, self._wave + 1)
            scheduler.rejected(chunk, head.stamp, calls=0)
        return None

    def _learn_of_chunk(self, trial: Trial, chunk: Chunk, is_accepted: bool) -> None:
        if is_accepted:
            before, after = trial.parent.size, trial.version.size
            self._scheduler.accepted(chunk, gain=max(0, before - after) / max(before, 1))
            self._unmerged.append(chunk)
        elif trial.parent is self._bad_merge:
            self._scheduler.void(chunk)
        else:
            self._scheduler.rejected(chunk, trial.parent.stamp)

    def _next_merge(self, is_spare: bool = False) -> Trial | None:
        """The whole queue. Its prefixes get a slot once that is rejected, or if one is spare."""
        while (merge := self._open_merge()) and merge.untried:
            chunks, is_whole = merge.chunks[: merge.untried], merge.untried == len(merge.chunks)
            if not (is_whole or merge.is_rejected or is_spare):
                break
            self._merge = merge._replace(untried=merge.untried - 1)
            if (version := self._union(chunks)) and not self._is_rejected(version.program):
                self._head = version if is_whole else self._head
                return Trial(version, self.base, self.base, chunks, None, self._wave + 1)
            self._merge = self._merge._replace(is_rejected=merge.is_rejected or is_whole)
        return None

    def _open_merge(self) -> Merge | None:
        merge = self._merge
        is_prefix_out = any(not trial.chunk for trial in self.out)
        if merge and merge.is_rejected and not (merge.untried or is_prefix_out):
            self._close_merge()
        if self._unmerged and not self._merge:
            self._merge = Merge(tuple(self._unmerged), untried=len(self._unmerged))
        return self._merge

    def _close_merge(self) -> None:
        merge, self._merge, self._head = self._merge, None, self.base
        if merge and merge.is_rejected:
            doubtful = [chunk for chunk in merge.chunks[merge.held :] if chunk in self._unmerged]
            self._unmerged = [chunk for chunk in self._unmerged if chunk not in doubtful]
            self._scheduler.retry(doubtful)

    def _union(self, chunks: Sequence[Chunk]) -> Version | None:
        """Without the edits that the ones before them have made moot."""
        version = self.base
        for _, group in groupby(chunks, key=lambda chunk: chunk.source):
            by_target: dict[Hashable, Edit] = {}
            for edit in (e for chunk in group for e in chunk.relisted(version).edits):
                by_target.setdefault(edit.target, edit)
            version = (by_target and version.edited([*by_target.values()])) or version
        return None if version is self.base else version

    def _learn_of_merge(self, trial: Trial, is_accepted: bool) -> None:
        merge = self._merge if trial.base is self.base else None
        if merge and is_accepted:
            self._merge = merge._replace(held=max(merge.held, len(trial.merged)))
        elif merge and trial.version is self._head:
            self._merge, self._head = merge._replace(is_rejected=True), self.base
            self._scheduler.rewind(merge.chunks[-1].source)
        if not is_accepted and any(other.parent is trial.version for other in self.out):
            self._bad_merge = trial.version
