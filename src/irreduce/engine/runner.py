"""Makes calls, and never makes one twice."""

from collections.abc import Sequence
from typing import Protocol

from irreduce.core.oracle import Call, Oracle, Outcome
from irreduce.engine.workers import Site, Workers


class Journal(Protocol):
    """Outcomes that outlive the process. The search is deterministic, so they replay a run."""

    def recall(self, oracle: Oracle, call: Call) -> Outcome | None: ...

    def record(self, oracle: Oracle, call: Call, outcome: Outcome) -> None: ...


class Runner:
    def __init__(self, local: Site, remote: Site | None = None, journal: Journal | None = None):
        self.calls = 0
        """Runs of a deciding check, replayed ones included; not probes or cache hits."""
        self._local, self._remote, self._journal = local, remote, journal
        self._workers: dict[Oracle, Workers] = {}
        self._outcomes: dict[Oracle, dict[str, Outcome]] = {}

    def slots(self, oracle: Oracle) -> int:
        # With a quick oracle, making candidates is the bottleneck and speculation only adds to it.
        return 1 if oracle.quick else self._site(oracle).slots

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
        if missing:
            if oracle not in self._workers:
                self._workers[oracle] = self._site(oracle).start(oracle)
            for call, outcome in self._workers[oracle].run(missing):
                outcomes[call.key] = outcome
                if journal:
                    journal.record(oracle, call, outcome)
        return [outcomes[call.key] for call in calls]

    def ask(self, oracle: Oracle, call: Call) -> Outcome:
        return self.run(oracle, [call])[0]

    def stop(self) -> None:
        """Abandon the calls in flight. A later call starts fresh workers."""
        while self._workers:
            self._workers.popitem()[1].close()

    def close(self) -> None:
        self.stop()
        if self._remote:
            self._remote.close()

    def _site(self, oracle: Oracle) -> Site:
        return self._remote or self._local
