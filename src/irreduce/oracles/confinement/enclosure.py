"""The supervisor's side of confinement: the strongest kind that this machine allows."""

import _thread  # `threading` would add to the cost of each fork.
import contextlib
import os
import select
import signal
import socket
import sys
from collections.abc import Callable

from irreduce.oracles.channel import receive, send
from irreduce.oracles.confinement import landlock, linux, seccomp
from irreduce.oracles.confinement.mount_tree import SHARED_MEMORY
from irreduce.oracles.confinement.paths import is_under
from irreduce.oracles.confinement.plan import LAYERS, MIRROR, VIEW, Means, Plan
from irreduce.oracles.confinement.view import View
from irreduce.oracles.confinement.watcher import (
    LandlockWatcher,
    OverlayWatcher,
    RelativeWriteWatcher,
    Watcher,
)


def enter_namespaces(plan: Plan) -> None:
    """This cannot be undone, so a process that fails at it must give way to another."""
    for path in (*plan.anchors, *os.get_exec_path()):
        os.path.exists(f"{path}/.")  # An automounter can no longer act for us afterwards.
    isolating = linux.CLONE_NEWNET | linux.CLONE_NEWIPC | linux.CLONE_NEWPID
    linux.unshare(linux.CLONE_NEWNS | (isolating if plan.sandbox else 0))
    propagation = linux.MS_PRIVATE if plan.confines else linux.MS_SLAVE
    linux.mount("", "/", flags=linux.MS_REC | propagation)
    for name in (VIEW, LAYERS):
        os.makedirs(f"{plan.scratch}/{name}", exist_ok=True)


class Enclosure:
    def __init__(self, plan: Plan, has_namespaces: bool) -> None:
        self._plan = plan
        self._view: View | None = None
        self._rules: int | None = None
        self._lock = _thread.allocate_lock()
        self._trouble = ""
        if has_namespaces and plan.sandbox:
            linux.mount("proc", "/proc", "proc", sum(linux.LOCKED_FLAGS.values()))
            linux.start_loopback()
        # Without namespaces --sandbox is left to bubblewrap, which could not start under ours.
        is_ours = sys.platform == "linux" and (has_namespaces or not plan.sandbox)
        is_watched = is_ours and seccomp.works()
        if not is_watched:
            plan = plan._replace(writable=(*plan.writable, *filter(_can_append_to, plan.logs)))
        kind: type[Watcher] = RelativeWriteWatcher
        if has_namespaces:
            self._view = View(plan, is_watched)
            kind = OverlayWatcher if plan.confines else kind
        elif is_ours and plan.confines:
            with contextlib.suppress(OSError):
                self._rules = landlock.ruleset([plan.scratch, SHARED_MEMORY, *plan.writable])
                kind = LandlockWatcher
        self.watcher = kind(plan, self._view) if is_watched else None
        self._filter = seccomp.program(entering=kind is not OverlayWatcher)

    @property
    def means(self) -> Means:
        return Means(bool(self._view), self._rules is not None, bool(self.watcher))

    def held_bytes(self) -> int:
        """The memory that a call's writes take."""
        return self._view.tree.held_bytes() if self._view else 0

    def open(self, control: socket.socket) -> None:
        """Leave the files to a new thread, and pause the writes of this one and of its children.

        A filter takes a millisecond to install, so each command inherits this one.
        """
        listeners: list[int] = []
        with self._lock:
            _thread.start_new_thread(self._serve, (control, listeners))
            if self.watcher:
                if not self._view:
                    linux.forbid_new_privileges()
                listeners.append(seccomp.install(self._filter))

    def fork(self) -> int:
        """The child is confined once it has called `enter`."""
        with self._lock:
            pid = os.fork()
            if self.watcher:
                self.watcher.real.leader = pid
        return pid

    def enter(self) -> None:
        if self._view and self._plan.confines:
            os.chroot(".")
        if self._rules is not None:
            landlock.restrict(self._rules)
        if self._view and self._plan.sandbox:
            linux.drop_capabilities()

    def _serve(self, control: socket.socket, listeners: list[int]) -> None:
        signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
        events = select.poll()
        try:
            with self._lock:
                for source in (control.fileno(), *listeners):
                    events.register(source, select.POLLIN)
            for listener in listeners:
                seccomp.hasten(listener)
            with contextlib.suppress(ConnectionError):
                send(control, tuple(self.means))
            while True:
                for source, _ in events.poll():
                    with self._lock:
                        if self.watcher and source in listeners:
                            self.watcher.attend(source)
                        elif not self._obey(control):
                            events.unregister(source)  # Clearing up may still be paused.
        finally:  # So that nobody waits for this thread.
            control.close()
            for listener in listeners:
                os.close(listener)

    def _obey(self, control: socket.socket) -> bool:
        """A call begins, with these files, or ends, with None. False once irreduce is gone."""
        try:
            if (files := receive(control)[0]) is None:
                send(control, self._findings())
                self._attempt(self._reset)  # While irreduce makes the next candidate.
            else:
                if view := self._view:
                    self._attempt(lambda: view.lay(files))
                send(control, self._trouble)
        except (ConnectionError, EOFError):
            return False
        return True

    def _attempt(self, work: Callable[[], object]) -> None:
        try:
            work()
        except OSError as error:
            self._trouble = self._trouble or str(error)

    def _findings(self) -> tuple[list[str], list[str], bool, bool]:
        """As in `Writes`, and then whether the call must be repeated."""
        if not (watcher := self.watcher):
            return [], [], False, False
        discarded = [p for p in watcher.discarded if not is_under(p, self._plan.scratch)]
        lasting = filter(self._is_or_was_there, discarded)
        return [*lasting], [*watcher.denied], watcher.hit_input, watcher.is_stale

    def _reset(self) -> None:
        if self.watcher:
            self.watcher.begin()
        if self._view:
            self._view.reset()

    def _is_or_was_there(self, path: str) -> bool:
        """Not so for a temporary file."""
        places = (path, f".{path}" if self._view else "", f"{self._plan.scratch}/{MIRROR}{path}")
        return any(map(os.path.lexists, places))


def _can_append_to(log: str) -> bool:
    """It is made if it is missing, since only what exists can be let through."""
    try:
        os.close(os.open(log, os.O_WRONLY | os.O_CREAT | os.O_NONBLOCK, 0o666))
    except OSError:
        return False
    return True
