"""What runs on a Dask worker: one oracle's sessions, kept warm from call to call."""

import pickle
import threading
import time
from dataclasses import replace
from enum import Enum, auto
from typing import Any

from distributed import get_worker

from irreduce.core.candidate import Files
from irreduce.core.oracle import Call, Confinement, Containment, Oracle, Outcome, Session

LEASE_POLL_SECONDS = 0.2

_leased: dict[str, "Sessions"] = {}
"""By lease: the key of the task that opened it, which Dask drops however its client ends."""


class Retry(Enum):
    """Why a task gave no result, and must be made again."""

    NOT_RUN = auto()
    """The scheduler moved it from its worker or cancelled it, or it went wrong there."""
    NO_SESSIONS = auto()
    """They are gone, as they are from a worker that was restarted."""


class Sessions:
    def __init__(self, oracle: Oracle, containment: Containment, files: Files) -> None:
        self._oracle, self._containment, self._files = oracle, containment, files
        self._sessions = [oracle.start(containment)]
        self._idle = self._sessions.copy()
        self.confinement = self._sessions[0].confinement
        self._lock, self._closed = threading.Lock(), False

    def run(self, call: Call, names: list[str]) -> Outcome:
        """The candidate has the files `names`, of which `call` brings only the changed ones."""
        known = {**self._files, **call.candidate.files}
        candidate = replace(call.candidate, files={name: known[name] for name in names})
        session = self._session()
        try:
            return session.run(replace(call, candidate=candidate))
        finally:
            self._idle.append(session)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            for session in self._sessions:
                session.close()

    def _session(self) -> Session:
        with self._lock:
            if self._closed:
                raise InterruptedError("the run has ended")
            if self._idle:
                return self._idle.pop()
            self._sessions.append(self._oracle.start(self._containment))
            return self._sessions[-1]


def open_sessions(shipment: bytes, lease: str) -> Confinement | None:
    """None where no edited code is executed."""
    _leased[lease] = sessions = Sessions(*pickle.loads(shipment))
    threading.Thread(target=_close_after, args=(get_worker(), lease, sessions), daemon=True).start()
    return sessions.confinement


def run_call(lease: str, call: Call, names: list[str]) -> Outcome | Retry:
    sessions = _leased.get(lease)
    return sessions.run(call, names) if sessions else Retry.NO_SESSIONS


def serve(request: bytes, *shipment: bytes) -> bytes:
    """Call one of the above, if the task is on the worker that it was meant for."""
    address, function, *arguments = pickle.loads(request)
    is_here = get_worker().address == address
    return pickle.dumps(function(*shipment, *arguments) if is_here else Retry.NOT_RUN)


def _close_after(worker: Any, lease: str, sessions: Sessions) -> None:
    while lease in worker.state.tasks and worker.status.name not in ("closing", "closed"):
        time.sleep(LEASE_POLL_SECONDS)
    _leased.pop(lease, None)
    sessions.close()
