"""The keeper's side of confinement: the strongest kind that this machine allows."""

import contextlib
import os
import select
import socket
import sys
from collections.abc import Iterator, Mapping

from irreduce.oracles.channel import receive, send
from irreduce.oracles.confinement import landlock, linux, seccomp
from irreduce.oracles.confinement.paths import is_under
from irreduce.oracles.confinement.plan import LAYERS, MIRROR, VIEW, Means, Plan
from irreduce.oracles.confinement.view import SHARED_MEMORY, View
from irreduce.oracles.confinement.watcher import (
    LandlockWatcher,
    OverlayWatcher,
    RelativeWriteWatcher,
    Watcher,
)

# A child hands over its listener at once, unless it has been killed.
START_SECONDS = 30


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
        self._from_child, self._to_keeper = socket.socketpair()
        self._listeners: list[int] = []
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
        return self._view.held_bytes() if self._view else 0

    def enter(self) -> None:
        """In the child that is about to run the command."""
        if self._view and self._plan.confines:
            os.chroot(".")
        if self._rules is not None:
            landlock.restrict(self._rules)
        if self.watcher:
            listeners = []
            try:
                if not self._view:
                    linux.forbid_new_privileges()
                listeners.append(seccomp.install(self._filter))
            finally:
                socket.send_fds(self._to_keeper, [b"."], listeners)
        if self._view and self._plan.sandbox:
            linux.drop_capabilities()

    @contextlib.contextmanager
    def watching(self, leader: int, events: "select.poll") -> Iterator[None]:
        """While a command runs, its paused writes are among the events."""
        if self.watcher and select.select([self._from_child], [], [], START_SECONDS)[0]:
            self.watcher.real.leader = leader
            self._listeners = socket.recv_fds(self._from_child, 1, 1)[1]
        for listener in self._listeners:
            seccomp.hasten(listener)
            events.register(listener, select.POLLIN)
        try:
            yield
        finally:
            while self._listeners:
                events.unregister(listener := self._listeners.pop())
                os.close(listener)

    def attend(self, ready: Mapping[int, int]) -> None:
        for listener in self._listeners:
            if self.watcher and ready.get(listener, 0) & select.POLLIN:
                self.watcher.attend(listener)

    def obey(self, control: socket.socket) -> None:
        """A call begins, with these files, or ends, with None."""
        files = receive(control)[0]
        if files is None:
            send(control, self._findings())
        try:
            if files is None:  # While irreduce makes the next candidate.
                self._reset()
            elif self._view:
                self._view.lay(files)
        except OSError as error:
            self._trouble = self._trouble or str(error)
        if files is not None:
            send(control, self._trouble)

    def _findings(self) -> tuple[list[str], list[str], bool, bool]:
        """As in `Writes`, and then whether the call must be repeated."""
        if not (watcher := self.watcher):
            return [], [], False, False
        discarded = [p for p in watcher.discarded if not is_under(p, self._plan.scratch)]
        lasting = filter(self._is_or_was_there, discarded)
        return [*lasting], [*watcher.denied], watcher.hit_input, watcher.is_spoilt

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
