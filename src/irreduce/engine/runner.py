"""Makes calls, and never makes one twice."""

import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Protocol

from irreduce.core.oracle import Call, Oracle, Outcome
from irreduce.engine.deadline import uninterrupted
from irreduce.engine.workers import Site, Workers

if TYPE_CHECKING:
    from irreduce.engine.saved.journal import Journal


class Watch(Protocol):
    """Hears of the calls of each oracle that is not quick."""

    def is_disturbed(self) -> bool:
        """If so, the calls in flight end before `check` is told of any."""

    def check(self, calls: Sequence[Call], outcomes: Sequence[Outcome]) -> None:
        """Abandoned calls have no outcomes."""


class Runner:
    def __init__(
        self,
        local: Site,
        remote: Site | None,
        open_journal: Callable[[int], "Journal"] | None,
        watch: Watch,
        is_width_given: bool,
    ) -> None:
        self._watch, self._is_width_given = watch, is_width_given
        self.calls = 0
        """Runs of a deciding check, replayed ones included; not probes or cache hits."""
        self.journal: Journal | None = None
        """Opened at the first slow call, so that a quick oracle's run pays nothing for it."""
        self._local, self._main, self._open_journal = local, remote or local, open_journal
        self._workers: dict[tuple[Site, Oracle], Workers] = {}
        self._outcomes: dict[tuple[Oracle, str], Outcome] = {}
        self._in_flight: dict[tuple[Oracle, str], Call] = {}
        self._unsaved: set[tuple[Oracle, str]] = set()
        """Submitted calls that the journal could not answer, until their outcomes are asked for."""

    def slots(self, oracle: Oracle) -> int:
        # With a quick oracle, making candidates is the bottleneck and speculation only adds to it.
        if oracle.quick or (oracle.holds_a_gpu and not self._is_width_given):
            return 1
        return (self._opened() or self._main).slots

    def submit(self, oracle: Oracle, call: Call) -> None:
        """It starts, at the latest, when someone waits for a call of this oracle."""
        key = oracle, call.key
        if key in self._outcomes or key in self._in_flight:
            return
        self.calls += not call.probe
        journal = None if oracle.quick else self._opened()
        if journal and (saved := journal.recall(oracle, call)):
            self._outcomes[key] = saved
            return
        self._unsaved.update([key] if journal else ())
        self._in_flight[key] = call
        self._workers_for(oracle, call).submit(call)

    def wait(self, oracle: Oracle, call: Call, seconds: float | None) -> bool:
        """Whether the outcome of a submitted call is there within that time."""
        key, end = (oracle, call.key), time.monotonic() + (seconds or 0)
        while key in self._in_flight:
            self._collect(oracle, call, None if seconds is None else max(0, end - time.monotonic()))
            if seconds is not None and time.monotonic() >= end:
                break
        return key in self._outcomes

    @uninterrupted()
    def ask(self, oracle: Oracle, call: Call) -> Outcome:
        self.submit(oracle, call)
        key = oracle, call.key
        if self.journal and key in self._unsaved:
            self._unsaved.remove(key)
            self.journal.leave_the_saved_path()
        self.wait(oracle, call, None)
        return self._outcomes[key] if oracle.cached else self._outcomes.pop(key)

    def run(self, oracle: Oracle, calls: Sequence[Call]) -> list[Outcome]:
        for call in calls:
            self.submit(oracle, call)
        return [self.ask(oracle, call) for call in calls]

    def stop(self) -> None:
        """Abandon the calls in flight. A later call starts fresh workers."""
        while self._workers:
            self._workers.popitem()[1].close()
        abandoned = [call for (oracle, _), call in self._in_flight.items() if not oracle.quick]
        self._in_flight.clear()
        if abandoned:
            self._watch.check(abandoned, ())

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self._main.close()

    def _collect(self, oracle: Oracle, like: Call, seconds: float | None) -> None:
        ended = self._ended(oracle, like, seconds)
        if ended and not oracle.quick:
            while self._watch.is_disturbed() and (slow := self._slow_call()):
                ended += self._ended(*slow, None)
            self._watch.check(*zip(*ended, strict=True))

    def _slow_call(self) -> tuple[Oracle, Call] | None:
        calls = [*self._in_flight.items()]
        return next(((oracle, call) for (oracle, _), call in calls if not oracle.quick), None)

    def _ended(
        self, oracle: Oracle, like: Call, seconds: float | None
    ) -> list[tuple[Call, Outcome]]:
        ended = self._workers_for(oracle, like).ended(seconds)
        for call, outcome in ended:
            self._outcomes[oracle, call.key] = outcome
            del self._in_flight[oracle, call.key]
            if self.journal and not oracle.quick:
                self.journal.record(oracle, call, outcome)
        return ended

    def _opened(self) -> "Journal | None":
        if self._open_journal and not self.journal:
            self.journal = self._open_journal(self._main.slots)
        return self.journal

    def _workers_for(self, oracle: Oracle, call: Call) -> Workers:
        # A screen takes less time than the trip to a cluster.
        site = self._local if oracle.quick and call.probe else self._main
        if (site, oracle) not in self._workers:
            self._workers[site, oracle] = site.start(oracle)
        return self._workers[site, oracle]
