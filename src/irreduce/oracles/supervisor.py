"""A process that runs one command at a time for irreduce, and leaves nothing behind.

It adopts every orphan of its commands, so that even a daemon can be found and killed. When its
socket closes, as it does however irreduce ends, it kills what is running and removes the scratch
folder. Given a second socket, it also confines its commands, and is told there when calls begin
and end. It is run as a script and imports little, because each worker waits for it to start.
"""

import contextlib
import importlib
import os
import resource
import select
import signal
import socket
import sys
import time
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if __name__ == "__main__":  # irreduce may not be on this path, and its API takes time to import.
    sys.modules["irreduce"] = types.ModuleType("irreduce")
    sys.modules["irreduce"].__path__ = [os.path.dirname(os.path.dirname(__file__))]

from irreduce.oracles.channel import MOST_DESCRIPTORS, receive

if TYPE_CHECKING:
    from irreduce.oracles.confinement.enclosure import Enclosure

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
MEMORY_POLL_SECONDS = 0.25
DYING_SECONDS = 0.02
NO_OVERLAYS = 75


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.pythonapi.prctl(option, value, 0, 0, 0)


def become(request: dict[str, Any], descriptors: list[int], confine: Callable[[], None]) -> None:
    """In a child: turn into the command."""
    try:
        os.setsid()
        signal.set_wakeup_fd(-1)
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
            signal.signal(ignored, signal.SIG_DFL)
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # In case it is the supervisor that gets kill -9.
        confine()
        # Two steps, since a descriptor's number may be another's destination.
        above = max(MOST_DESCRIPTORS, *descriptors) + 1
        moved = [os.dup2(descriptor, above + i) for i, descriptor in enumerate(descriptors)]
        for number, descriptor in enumerate(moved):
            os.dup2(descriptor, number)
        os.closerange(len(moved), moved[-1] + 1)
        os.chdir(request["cwd"])
        os.execvpe(request["argv"][0], request["argv"], request["env"])
    except OSError as error:
        os.write(2, f"{request['argv'][0]}: {error.strerror}\n".encode(errors="replace"))
        os._exit(127 if isinstance(error, FileNotFoundError) else 126)
    finally:
        os._exit(126)


def descendants() -> list[Any]:
    import psutil

    return psutil.Process().children(recursive=True)


def resident_bytes() -> int:
    import psutil

    total = 0
    for process in descendants():
        with contextlib.suppress(psutil.Error):
            total += process.memory_info().rss
    return total


def kill_all(leader: int) -> None:
    with contextlib.suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    # Looking for those that have left the group takes far longer than the group takes to die.
    patience = time.monotonic() + DYING_SECONDS
    with contextlib.suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for process in descendants() if time.monotonic() > patience else ():
                    with contextlib.suppress(OSError):
                        os.kill(process.pid, signal.SIGKILL)
                select.select([], [], [], 0.001)


class Supervisor:
    def __init__(self, channel: socket.socket, memory: int, enclosure: "Enclosure | None") -> None:
        self._channel, self._memory, self._enclosure = channel, memory, enclosure
        self._wakeup, notify = os.pipe()
        os.set_blocking(notify, False)
        signal.set_wakeup_fd(notify, warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda number, frame: None)
        signal.siginterrupt(signal.SIGCHLD, False)  # Our own system calls may be paused, too.
        self._events = select.poll()
        for source in (channel.fileno(), self._wakeup):
            self._events.register(source, select.POLLIN)

    def serve(self) -> None:
        """Until irreduce is gone. An empty request means "kill", which may come too late."""
        with contextlib.suppress(ConnectionError, EOFError):
            while True:
                if self._has_request(None) and (message := receive(self._channel))[0]:
                    status, outgrew = self._run(*message)
                    self._channel.sendall(
                        status.to_bytes(2, "little", signed=True) + bytes([outgrew])
                    )

    def _run(self, request: dict[str, Any], descriptors: list[int]) -> tuple[int, bool]:
        enclosure = self._enclosure
        if not (pid := enclosure.fork() if enclosure else os.fork()):
            become(request, descriptors, enclosure.enter if enclosure else lambda: None)
        for descriptor in descriptors:
            os.close(descriptor)
        try:
            return self._supervise(pid)
        finally:
            kill_all(pid)

    def _supervise(self, pid: int) -> tuple[int, bool]:
        """Wait until the command ends or must. Return its status, and whether it outgrew memory."""
        weighed = time.monotonic()
        while True:
            ended, status = os.waitpid(-1, os.WNOHANG)
            if ended == pid:
                return os.waitstatus_to_exitcode(status), False
            if not ended and self._has_request(MEMORY_POLL_SECONDS):
                return -signal.SIGKILL, False
            if time.monotonic() - weighed >= MEMORY_POLL_SECONDS:
                written = self._enclosure.held_bytes() if self._enclosure else 0
                if resident_bytes() + written > self._memory:
                    return -signal.SIGKILL, True
                weighed = time.monotonic()

    def _has_request(self, seconds: float | None) -> bool:
        """Wait for one, or for a child to end."""
        ready = dict(self._events.poll(seconds and 1000 * seconds))
        if self._wakeup in ready:
            os.read(self._wakeup, 4096)
        return self._channel.fileno() in ready


def serve_confined(channel: socket.socket, memory: int, control: socket.socket) -> None:
    """A child makes the namespaces, so that we can go on without them if it fails halfway.

    We also stay outside them to remove the scratch folder, in which it mounts the user's files.
    """
    from irreduce.oracles.confinement.enclosure import Enclosure, enter_namespaces
    from irreduce.oracles.confinement.plan import Plan

    def serve_in(enclosure: Enclosure) -> None:
        enclosure.open(control)
        Supervisor(channel, memory, enclosure).serve()

    def in_namespaces() -> int:
        enter_namespaces(plan)
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
        # Only a child is in a new namespace of processes.
        return in_a_child(with_overlays) if plan.sandbox else with_overlays()

    def with_overlays() -> int:
        enclosure = Enclosure(plan, has_namespaces=True)
        try:
            serve_in(enclosure)
        except OSError:
            return 1  # Calls have run, so it is too late to go on in another way.
        return 0

    plan = Plan(*receive(control)[0])
    if not (plan.overlays and sys.platform == "linux") or in_a_child(in_namespaces) == NO_OVERLAYS:
        serve_in(Enclosure(plan, has_namespaces=False))


def in_a_child(work: Callable[[], int]) -> int:
    """Its exit status."""
    if not (child := os.fork()):
        status = 1
        try:
            prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
            prctl(PR_SET_CHILD_SUBREAPER, 1)
            status = work()
        except OSError:
            status = NO_OVERLAYS
        except Exception:
            sys.excepthook(*sys.exc_info())
        finally:
            os._exit(status)
    try:
        return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    finally:
        kill_all(child)


def remove(folder: str) -> None:
    import shutil

    with contextlib.suppress(OSError):
        os.chmod(folder, 0o700)
    for parent, folders, _ in os.walk(folder):  # A command may leave read-only folders.
        for name in folders:
            if not os.path.islink(path := os.path.join(parent, name)):
                with contextlib.suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(folder, ignore_errors=True)


def main(*descriptors: str) -> None:
    channel, *control = sockets = [socket.socket(fileno=int(number)) for number in descriptors]
    for one in sockets:
        one.set_inheritable(False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(1))
    if control:  # While irreduce may still be loading.
        importlib.import_module("irreduce.oracles.confinement.enclosure")
    try:
        memory, scratch = receive(channel)[0]
    except (ConnectionError, EOFError):
        return
    try:
        if control:
            with contextlib.suppress(ConnectionError, EOFError):
                serve_confined(channel, memory, *control)
        else:
            Supervisor(channel, memory, None).serve()
    finally:
        if scratch:
            try:
                os.rmdir(os.path.join(scratch, "tmp"))
                os.rmdir(scratch)
            except OSError:
                remove(scratch)


if __name__ == "__main__":
    main(*sys.argv[1:])
    os._exit(0)  # irreduce is waiting, and Python has nothing to clear up.
