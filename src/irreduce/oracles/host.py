"""The scratch folder of one worker, and the processes that it starts."""

import contextlib
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from irreduce.core.errors import UsageError
from irreduce.core.oracle import Confinement, Containment, Outcome, Writes
from irreduce.oracles import caches
from irreduce.oracles.confinement.plan import CACHE, TMP, Means, Plan
from irreduce.oracles.process import SUPERVISOR_KILLED, LaidFiles, Process, SupervisorLink

# The default memory limit leaves the machine enough to stay usable.
MEMORY_SHARE = 0.75
# The view learns one thing from each attempt at a call; see `MountTree.adopt`.
MOST_ATTEMPTS = 12
QUERY_SECONDS = 120


class Host:
    """A scratch folder and the processes that work in it. Neither outlives irreduce."""

    def __init__(self, containment: Containment, plan: Plan | None = None) -> None:
        """With a plan, or under `--sandbox`, the processes are confined."""
        self._containment = containment
        self._lock, self._closed = threading.Lock(), False
        self._running: dict[SupervisorLink, Process | None] = {}
        self._files: LaidFiles | None = None
        self._wrapper: Sequence[str] = ()
        self._means = Means()
        if containment.sandbox and not plan:
            plan = Plan(sandbox=True, writable=containment.writable)
        self.scratch = _new_scratch()
        self._plan = plan and plan._replace(scratch=str(self.scratch))
        with contextlib.ExitStack() as if_it_fails:
            if_it_fails.callback(self.close)
            self._new_supervisor()
            if self._plan and not self.has_overlays:
                from irreduce.oracles.confinement.wrappers import wrapper

                self._wrapper = wrapper(self._plan)
            if_it_fails.pop_all()
        self.cache = self.scratch / CACHE
        """It lasts from call to call."""
        is_confined = self.confinement in (Confinement.DISCARDS, Confinement.DENIES)
        self._settings = caches.settings(self.cache) if is_confined else {}

    @property
    def has_overlays(self) -> bool:
        return self._means.overlays

    @property
    def confinement(self) -> Confinement | None:
        if not (self._plan and self._plan.confines):
            return None
        if self.has_overlays:
            return Confinement.DISCARDS
        return (
            Confinement.DENIES if self._means.landlock or self._wrapper else Confinement.UNAVAILABLE
        )

    def call(self, attempt: Callable[[], Outcome], files: LaidFiles) -> Outcome:
        """Make one call, with these files in its view, and undo its writes afterwards."""
        for _ in range(MOST_ATTEMPTS):
            self._files = files if self._plan else None
            for supervisor in list(self._running):
                supervisor.files = self._files
            outcome = attempt()
            writes, is_stale = self._end_call()
            if not is_stale:
                break
        return replace(outcome, writes=writes)

    def _end_call(self) -> tuple[Writes, bool]:
        writes, is_stale = Writes(self.confinement, is_watched=self._means.watcher), False
        self._files = None
        for supervisor in list(self._running):
            if supervisor.is_in_call:
                discarded, denied, hit_input, is_stale = supervisor.request(None)
                writes = writes._replace(
                    discarded=tuple(discarded), denied=tuple(denied), hit_input=hit_input
                )
            supervisor.files, supervisor.is_in_call = None, False
        return writes, is_stale

    def run(
        self,
        argv: Sequence[str],
        timeout: float | None,
        cwd: Path | None = None,
        env: Mapping[str, str] | None = None,
    ) -> Outcome:
        """Run a command. `env` adds to our own environment."""
        return self._start(argv, cwd, env, server=False).wait(timeout)

    def serve(
        self, argv: Sequence[str], cwd: Path | None = None, env: Mapping[str, str] | None = None
    ) -> Process:
        return self._start(argv, cwd, env, server=True)

    def close(self) -> None:
        with self._lock:
            self._closed = True
            while self._running:  # The first supervisor removes the folder, so it goes last.
                self._running.popitem()[0].close()
            if self.scratch.exists():  # That supervisor was killed, or never started.
                shutil.rmtree(self.scratch, ignore_errors=True)

    def _start(
        self,
        argv: Sequence[str],
        cwd: Path | None,
        env: Mapping[str, str] | None,
        server: bool,
    ) -> Process:
        folder = str(cwd or self.scratch)
        ours = {"TMPDIR": str(self.scratch / TMP), "PWD": folder}
        environment = {**os.environ, **ours, **self._settings, **(env or {})}
        request = {"argv": [*self._wrapper, *argv], "cwd": folder, "env": environment}
        with self._lock:
            if self._closed:
                raise InterruptedError("the run has ended")
            idle = (k for k, process in self._running.items() if not (process and process.alive))
            supervisor = next(idle, None) or self._new_supervisor()
            supervisor.prepare()
            self._running[supervisor] = process = Process(supervisor, request, server)
        return process

    def _new_supervisor(self) -> SupervisorLink:
        physical = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
        memory = self._containment.memory or int(MEMORY_SHARE * physical)
        is_first = not self._running
        removes = str(self.scratch) if is_first else ""
        try:
            supervisor = SupervisorLink.started(memory, removes, bool(self._plan))
        except ConnectionError:
            raise UsageError(SUPERVISOR_KILLED) from None
        except OSError as error:
            raise UsageError(
                f"cannot start a helper process ({error}): lower -j, or raise the limits on "
                "processes and open files"
            ) from None
        self._running[supervisor], supervisor.files = None, self._files
        if self._plan:
            means = Means(*supervisor.request(tuple(self._plan)))
            if not is_first and means != self._means:
                self._running.pop(supervisor)
                supervisor.close()
                raise UsageError("this machine no longer confines calls as it did: run this again")
            self._means = means
        return supervisor


def _new_scratch() -> Path:
    try:
        scratch = Path(tempfile.mkdtemp(prefix="irreduce-")).resolve()
        (scratch / TMP).mkdir()
    except OSError as error:
        raise UsageError(
            f"cannot make a scratch folder ({error.strerror}): free some space, or set TMPDIR"
        ) from None
    return scratch


def query_tool(argv: Sequence[str], cwd: Path, env: Mapping[str, str] | None = None) -> Outcome:
    """Ask a tool about itself. This must run none of the user's code."""
    with contextlib.closing(Host(Containment())) as host:
        return host.run(argv, QUERY_SECONDS, cwd, env)
