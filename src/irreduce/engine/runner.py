"""Makes calls, and never makes one twice."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from irreduce.core.oracle import Call, Oracle, Outcome
from irreduce.engine.workers import Site, Workers

if TYPE_CHECKING:
    from irreduce.engine.saved.journal import Journal

AfterCalls = Callable[[Sequence[Call], Sequence[Outcome]], None]
"""Hears of each round of an oracle that is not quick. An abandoned round has no outcomes."""


class Runner:
    def __init__(
        self,
        local: Site,
        remote: Site | None = None,
        open_journal: Callable[[int], "Journal"] | None = None,
        after_calls: AfterCalls = lambda calls, outcomes: None,
        is_width_given: bool = True,
    ) -> None:
        self._after_calls, self._is_width_given = after_calls, is_width_given
        self._unfinished: Sequence[Call] = ()
        self.calls = 0
        """Runs of a deciding check, replayed ones included; not probes or cache hits."""
        self.journal: Journal | None = None
        """Opened at the first slow call, so that a quick oracle's run pays nothing for it."""
        self._local, self._main, self._open_journal = local, remote or local, open_journal
        self._workers: dict[tuple[Site, Oracle], Workers] = {}
        self._outcomes: dict[Oracle, dict[str, Outcome]] = {}

    def slots(self, oracle: Oracle) -> int:
        # With a quick oracle, making candidates is the bottleneck and speculation only adds to it.
        if oracle.quick or (oracle.holds_a_gpu and not self._is_width_given):
            return 1
        return (self._opened() or self._main).slots

    def knows(self, oracle: Oracle, call: Call) -> bool:
        return call.key in self._outcomes.get(oracle, ())

    def run(self, oracle: Oracle, calls: Sequence[Call]) -> list[Outcome]:
        outcomes = self._outcomes.setdefault(oracle, {}) if oracle.cached else {}
        journal = None if oracle.quick else self._opened()
        missing: list[Call] = []
        for key, call in {call.key: call for call in calls if call.key not in outcomes}.items():
            if journal and (saved := journal.recall(oracle, call)):
                outcomes[key] = saved
            else:
                missing.append(call)
            self.calls += not call.probe
        if not oracle.quick:
            self._unfinished = calls
        if missing:
            for call, outcome in self._workers_for(oracle, missing).run(missing):
                outcomes[call.key] = outcome
                if journal:
                    journal.record(oracle, call, outcome)
        results = [outcomes[call.key] for call in calls]
        if not oracle.quick:
            self._unfinished = ()
            self._after_calls(calls, results)
        return results

    def ask(self, oracle: Oracle, call: Call) -> Outcome:
        return self.run(oracle, [call])[0]

    def stop(self) -> None:
        """Abandon the calls in flight. A later call starts fresh workers."""
        while self._workers:
            self._workers.popitem()[1].close()
        if calls := self._unfinished:
            self._unfinished = ()
            self._after_calls(calls, ())

    def close(self) -> None:
        try:
            self.stop()
        finally:
            self._main.close()

    def _opened(self) -> "Journal | None":
        if self._open_journal and not self.journal:
            self.journal = self._open_journal(self._main.slots)
        return self.journal

    def _workers_for(self, oracle: Oracle, calls: Sequence[Call]) -> Workers:
        # A screen takes less time than the trip to a cluster.
        is_screen = oracle.quick and all(call.probe for call in calls)
        site = self._local if is_screen else self._main
        if (site, oracle) not in self._workers:
            self._workers[site, oracle] = site.start(oracle)
        return self._workers[site, oracle]
