"""Calls on a Dask cluster.

Each worker keeps sessions of each oracle (worker.py), and each call is a task that prefers one
worker. Where that worker is lost, the scheduler moves its calls, and nothing else is repeated.
"""

import contextlib
import importlib
import logging
import pickle
import queue
import time
import uuid
import warnings
from collections import Counter, deque
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError
from dataclasses import replace
from typing import Any

import cloudpickle  # type: ignore[import-untyped]
import distributed

from irreduce.core.candidate import Files
from irreduce.core.errors import IrreduceError, UsageError
from irreduce.core.events import Note, Observer
from irreduce.core.oracle import Call, Confinement, Containment, Oracle, Outcome
from irreduce.engine.cluster import worker
from irreduce.engine.cluster.worker import Retry
from irreduce.engine.workers import Workers

CONNECT_SECONDS = 5
# How often to look for workers that came or went.
CENSUS_SECONDS = 1.0

Pack = Callable[[Oracle, Files], Oracle]
"""Makes an oracle independent of this machine's files, given those of the input."""


class ClusterSite:
    def __init__(
        self,
        address: str,
        slots: int | None,
        containment: Containment,
        pack: Pack,
        observe: Observer,
    ) -> None:
        self.address, self.containment, self.pack = address, containment, pack
        self._observe = observe
        self._said: set[str] = set()
        self._threads: dict[str, int] = {}
        self._counted_at = -CENSUS_SECONDS
        with contextlib.ExitStack() as stack:
            # Dask logs a traceback for each lost connection, and we explain those ourselves.
            # It may do so after the client is closed, so the level is not put back.
            for name in ("distributed", "distributed.client"):  # Each has a level of its own.
                logging.getLogger(name).setLevel(logging.CRITICAL + 1)
            # Made in two steps, since a client that fails to connect must be closed too.
            self._client: Any = object.__new__(distributed.Client)
            stack.callback(self._disconnect)
            self._connect()
            while not self.threads():
                time.sleep(CENSUS_SECONDS)
            self.slots = slots or sum(self.threads().values())
            self._cleanup = stack.pop_all()

    def start(self, oracle: Oracle) -> Workers:
        return ClusterWorkers(self, oracle)

    def close(self) -> None:
        self._cleanup.close()

    def threads(self, fresh: bool = False) -> dict[str, int]:
        """Of each worker that is there now, by its address."""
        if fresh or time.monotonic() - self._counted_at >= CENSUS_SECONDS:
            with self.connection():
                threads = self._client.nthreads()
            for address in self._threads.keys() - threads.keys():
                self.note(f"Lost the worker {address}; its calls go to the others.")
            if not threads:
                self.note(f"The cluster at {self.address} has no workers: waiting for one.")
            self._threads, self._counted_at = dict(sorted(threads.items())), time.monotonic()
        return self._threads

    def submit(self, function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        with self.connection(), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            return self._client.submit(function, *arguments, pure=False, **options)

    @contextlib.contextmanager
    def connection(self) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if self._client.status == "running" and not isinstance(error, OSError):
                raise
            raise UsageError(
                f"lost the scheduler at {self.address}: start it again, or drop --scheduler"
            ) from None

    def note(self, text: str) -> None:
        if text not in self._said:
            self._said.add(text)
            self._observe(Note(text))

    def _connect(self) -> None:
        try:
            self._client.__init__(self.address, timeout=CONNECT_SECONDS, set_as_default=False)
        except Exception as error:  # Dask has no one class for a bad address or certificate.
            why = str(error.__cause__ or error).partition("\n")[0].rpartition(">: ")[2]
            raise UsageError(
                f"cannot reach a Dask scheduler at {self.address} ({why}): "
                "check the address and any certificates, or start one with `dask scheduler`"
            ) from None

    def _disconnect(self) -> None:
        with contextlib.suppress(OSError, AttributeError):
            self._client.close(timeout=CONNECT_SECONDS)


def _entry() -> Callable[..., Any]:
    """A nested function travels by value, so the scheduler need not have irreduce installed."""

    def irreduce(request: bytes, *shipment: bytes) -> Any:
        return importlib.import_module("irreduce.engine.cluster.worker").serve(request, *shipment)

    return irreduce


class ClusterWorkers:
    def __init__(self, site: ClusterSite, oracle: Oracle) -> None:
        self._site, self._oracle = site, oracle
        self._shipment: Any = None
        self._files: Files = {}
        """The first candidate's, which travel with the oracle and are left out of later calls."""
        self._leases: dict[str, Any] = {}
        self._ready: list[str] = []
        self._left_out: dict[str, str] = {}
        self._waiting: deque[Call] = deque()
        self._running: dict[Any, tuple[Call, str]] = {}
        self._news: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def submit(self, call: Call) -> None:
        if self._shipment is None:
            self._ship(call.candidate.files)
        self._waiting.append(call)

    def ended(self, seconds: float | None) -> list[tuple[Call, Outcome]]:
        self._enrol()
        while self._waiting and (address := self._free_worker()):
            self._send(self._waiting.popleft(), address)
        with contextlib.suppress(queue.Empty):
            self._news.get(
                timeout=CENSUS_SECONDS if seconds is None else min(seconds, CENSUS_SECONDS)
            )
        ended = []
        for future in [future for future in self._running if future.done()]:
            call, address = self._running.pop(future)
            outcome = self._result(future, address)
            if isinstance(outcome, Retry):
                self._waiting.appendleft(call)
            else:
                ended.append((call, outcome))
        return ended

    def close(self) -> None:
        for future in (*self._running, *self._leases.values(), self._shipment):
            if future is not None:
                future.release()

    def _ship(self, files: Files) -> None:
        self._files, oracle = files, self._site.pack(self._oracle, files)
        try:
            shipment = cloudpickle.dumps((oracle, self._site.containment, files))
        except (pickle.PicklingError, TypeError) as error:
            raise UsageError(
                f"the test cannot be sent to a cluster ({error}): use a script, or no scheduler"
            ) from None
        self._shipment = self._site.submit(bytes, shipment)

    def _enrol(self) -> None:
        """Open sessions on each new worker, and see how the earlier openings went."""
        threads = self._site.threads()
        for address in self._leases.keys() - threads.keys():
            self._dismiss(address)
        for address in [a for a in threads if a not in self._left_out and a not in self._ready]:
            if address not in self._leases:
                lease = f"irreduce-lease-{uuid.uuid4().hex}"
                request = worker.open_sessions, lease
                self._leases[address] = self._submit(request, address, self._shipment, key=lease)
            elif self._leases[address].done():
                self._admit(address)
        if threads and threads.keys() <= self._left_out.keys() and not self._running:
            address = next(iter(threads))
            raise UsageError(
                f"no worker can run the check ({address}: {self._left_out[address]}): "
                "give the workers the same irreduce and tools as here, or send files with --with"
            )

    def _admit(self, address: str) -> None:
        confinement = self._result(self._leases[address], address)
        if not isinstance(confinement, Retry):
            self._ready.append(address)
        if confinement is Confinement.UNAVAILABLE:
            self._site.note(
                f"Edited copies run UNCONFINED on the worker {address}, and may change any file "
                "that it can."
            )

    def _dismiss(self, address: str) -> None:
        if address in self._leases:
            self._leases.pop(address).release()
        if address in self._ready:
            self._ready.remove(address)

    def _free_worker(self) -> str | None:
        """The least busy. Among equals always the first, whose sessions are the warmest."""
        threads = self._site.threads()
        busy = Counter(address for _, address in self._running.values())
        free = (address for address in self._ready if busy[address] < threads.get(address, 0))
        return min(free, key=lambda address: busy[address] / threads[address], default=None)

    def _send(self, call: Call, address: str) -> None:
        files = call.candidate.files
        changed = {name: data for name, data in files.items() if self._files.get(name) != data}
        slim = replace(call, candidate=replace(call.candidate, files=changed))
        future = self._submit((worker.run_call, self._leases[address].key, slim, [*files]), address)
        self._running[future] = call, address

    def _submit(self, request: tuple[Any, ...], address: str, *more: Any, **options: Any) -> Any:
        options |= {"workers": [address], "allow_other_workers": True}
        future = self._site.submit(_entry(), pickle.dumps((address, *request)), *more, **options)
        future.add_done_callback(self._news.put)
        return future

    def _result(self, future: Any, address: str) -> Any:
        """What the worker's function returned, or else a `Retry`."""
        try:
            result = pickle.loads(future.result())
        except CancelledError:
            result = Retry.NOT_RUN
        except Exception as error:  # Whatever went wrong there, the other workers may do better.
            result = Retry.NOT_RUN
            if address in self._site.threads(fresh=True):
                self._leave_out(address, error)
        if isinstance(result, Retry):
            self._site.threads(fresh=True)
            if result is Retry.NO_SESSIONS or address not in self._ready:
                self._dismiss(address)
        return result

    def _leave_out(self, address: str, error: Exception) -> None:
        why = str(error) if isinstance(error, IrreduceError) else f"{type(error).__name__}: {error}"
        self._left_out[address] = why
        if address in self._ready:
            self._ready.remove(address)
        self._site.note(f"Leaving out the worker {address}: {why}.")
