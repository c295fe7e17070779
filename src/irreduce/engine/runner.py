"""Makes calls, and never makes one twice."""

from collections.abc import Callable, Sequence
from typing import Protocol

from irreduce.core.candidate import Files
from irreduce.core.oracle import Call, Oracle, Outcome
from irreduce.engine.workers import Site, Workers

AfterCalls = Callable[[Sequence[Call], Sequence[Outcome]], None]
"""Hears of each round of an oracle that is not quick. An abandoned round has no outcomes."""


class Journal(Protocol):
    """Outcomes that outlive the process. The search is deterministic, so they replay a run."""

    @property
    def slots(self) -> int:
        """The width of a round, which a replay must keep."""

    def recall(self, oracle: Oracle, call: Call) -> Outcome | None: ...

    def record(self, oracle: Oracle, call: Call, outcome: Outcome) -> None: ...

    def save_best(self, files: Files) -> bool: ...


class Runner:
    def __init__(
        self,
        local: Site,
        remote: Site | None = None,
        journal: Journal | None = None,
        after_calls: AfterCalls = lambda calls, outcomes: None,
    ) -> None:
        self._after_calls = after_calls
        self._unfinished: Sequence[Call] = ()
        self.calls = 0
        """Runs of a deciding check, replayed ones included; not probes or cache hits."""
        self._local, self._main, self._journal = local, remote or local, journal
        self._workers: dict[tuple[Site, Oracle], Workers] = {}
        self._outcomes: dict[Oracle, dict[str, Outcome]] = {}

    def slots(self, oracle: Oracle) -> int:
        # With a quick oracle, making candidates is the bottleneck and speculation only adds to it.
        return 1 if oracle.quick else (self._journal or self._main).slots

    def knows(self, oracle: Oracle, call: Call) -> bool:
        return call.key in self._outcomes.get(oracle, ())

    def run(self, oracle: Oracle, calls: Sequence[Call]) -> list[Outcome]:
        outcomes = self._outcomes.setdefault(oracle, {})
        journal = None if oracle.quick else self._journal
        missing: list[Call] = []
        for key, call in {call.key: call for call in calls if call.key not in outcomes}.items():
            self.calls += not call.probe
            if journal and (saved := journal.recall(oracle, call)):
                outcomes[key] = saved
            else:
                missing.append(call)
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

    def save_best(self, files: Files) -> bool:
        """False while a resumed run is still short of the result that it had reached."""
        return not self._journal or self._journal.save_best(files)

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

    def _workers_for(self, oracle: Oracle, calls: Sequence[Call]) -> Workers:
        # A screen takes less time than the trip to a cluster.
        is_screen = oracle.quick and all(call.probe for call in calls)
        site = self._local if is_screen else self._main
        if (site, oracle) not in self._workers:
            self._workers[site, oracle] = site.start(oracle)
        return self._workers[site, oracle]
