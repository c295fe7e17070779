"""Where calls run."""

import os
import queue
from typing import TYPE_CHECKING, Protocol

from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Session

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor


class Workers(Protocol):
    """Started copies of one oracle."""

    def submit(self, call: Call) -> None:
        """It starts at the next `ended`, or when a slot is free."""

    def ended(self, seconds: float | None) -> list[tuple[Call, Outcome]]:
        """Wait at most that long for a call to end, and give each that has since the last time."""

    def close(self) -> None: ...


class Site(Protocol):
    """A place that can start workers: this machine, or a cluster."""

    @property
    def slots(self) -> int:
        """How many calls to make at once. It shapes the search, so it never changes in a run."""

    def start(self, oracle: Oracle) -> Workers: ...

    def close(self) -> None: ...


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


class LocalSite:
    def __init__(self, slots: int, containment: Containment) -> None:
        self.slots = slots
        self._containment = containment

    def start(self, oracle: Oracle) -> Workers:
        return LocalWorkers(oracle, self.slots, self._containment)

    def close(self) -> None:
        """This machine needs no closing."""


class LocalWorkers:
    """Sessions on threads. One is started only when all the others are busy."""

    def __init__(self, oracle: Oracle, slots: int, containment: Containment) -> None:
        self._oracle, self._slots, self._containment = oracle, slots, containment
        self._sessions: list[Session] = []
        self._idle: queue.LifoQueue[Session] = queue.LifoQueue()
        self._threads: ThreadPoolExecutor | None = None
        self._waiting: list[Call] = []
        self._running: set[Future[tuple[Call, Outcome]]] = set()
        self._is_closed = False

    def submit(self, call: Call) -> None:
        self._waiting.append(call)

    def ended(self, seconds: float | None) -> list[tuple[Call, Outcome]]:
        is_alone = len(self._waiting) == 1 and not self._running and seconds is None
        if is_alone or (self._oracle.shares_our_core and self._slots == 1) or self._oracle.quick:
            return [self._run(self._waiting.pop(0))]
        from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait

        self._threads = self._threads or ThreadPoolExecutor(self._slots)
        while self._waiting:
            self._running.add(self._threads.submit(self._run, self._waiting.pop(0)))
        done, self._running = wait(self._running, seconds, FIRST_COMPLETED)
        return [future.result() for future in done]

    def _run(self, call: Call) -> tuple[Call, Outcome]:
        try:
            session = self._idle.get_nowait()
        except queue.Empty:  # On this thread, so that workers start side by side.
            self._sessions.append(session := self._oracle.start(self._containment))
        try:
            if self._is_closed:
                session.close()
            return call, session.run(call)
        finally:
            self._idle.put(session)

    def close(self) -> None:
        self._is_closed = True
        if self._threads:
            self._threads.shutdown(wait=False, cancel_futures=True)
        for session in self._sessions:
            session.close()
        if self._threads:
            self._threads.shutdown()
            for session in self._sessions:  # A call that was just beginning may have laid files.
                session.close()
