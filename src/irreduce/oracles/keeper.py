"""A process that runs one command at a time for irreduce, and leaves nothing behind.

It adopts every orphan of its commands, so that even a daemon can be found and killed. When its
socket closes, as it does however irreduce ends, it kills what is running and removes the scratch
folder. It is run as a script and imports little, because each worker waits for it to start.
"""

import contextlib
import marshal
import os
import resource
import select
import signal
import socket
import sys
from typing import Any

PR_SET_PDEATHSIG, PR_SET_CHILD_SUBREAPER = 1, 36
MEMORY_POLL_SECONDS = 0.25
HEADER_BYTES = 8
DESCRIPTORS = 5


def prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        import ctypes

        ctypes.pythonapi.prctl(option, value, 0, 0, 0)


def receive(channel: socket.socket) -> tuple[dict[str, Any], list[int]] | None:
    """The next request, or None once irreduce is gone. An empty one means "kill"."""
    header, descriptors, _, _ = socket.recv_fds(channel, HEADER_BYTES, DESCRIPTORS)
    if not header:
        return None
    size = int.from_bytes(header, "little")
    return marshal.loads(channel.recv(size, socket.MSG_WAITALL)), descriptors


def spawn(request: dict[str, Any], descriptors: list[int]) -> int:
    if pid := os.fork():
        for descriptor in descriptors:
            os.close(descriptor)
        return pid
    try:
        os.setsid()
        prctl(PR_SET_PDEATHSIG, signal.SIGKILL)  # In case it is the keeper that gets kill -9.
        signal.set_wakeup_fd(-1)
        for ignored in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
            signal.signal(ignored, signal.SIG_DFL)
        # Two steps, since a descriptor's number may be another's destination.
        above = max(DESCRIPTORS, *descriptors) + 1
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
    with contextlib.suppress(ChildProcessError):
        while True:
            if not os.waitpid(-1, os.WNOHANG)[0]:
                for process in descendants():
                    with contextlib.suppress(OSError):
                        os.kill(process.pid, signal.SIGKILL)
                select.select([], [], [], 0.001)


def supervise(pid: int, channel: socket.socket, wakeup: int, memory: int) -> tuple[int, bool]:
    """Wait until the command ends or must. Return its status, and whether it outgrew `memory`."""
    while True:
        ended, status = os.waitpid(-1, os.WNOHANG)
        if ended == pid:
            return os.waitstatus_to_exitcode(status), False
        if ended:
            continue
        ready = select.select([channel.fileno(), wakeup], [], [], MEMORY_POLL_SECONDS)[0]
        if wakeup in ready:
            os.read(wakeup, 4096)
        elif ready or resident_bytes() > memory:
            return -signal.SIGKILL, not ready


def serve(channel: socket.socket, memory: int) -> None:
    wakeup, notify = os.pipe()
    os.set_blocking(notify, False)
    signal.set_wakeup_fd(notify, warn_on_full_buffer=False)
    signal.signal(signal.SIGCHLD, lambda number, frame: None)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(1))
    while message := receive(channel):
        if message[0]:
            pid = spawn(*message)
            try:
                status, outgrew = supervise(pid, channel, wakeup, memory)
            finally:
                kill_all(pid)
            channel.sendall(status.to_bytes(2, "little", signed=True) + bytes([outgrew]))


def remove(folder: str) -> None:
    import shutil

    for parent, folders, _ in os.walk(folder):  # A command may leave read-only folders.
        for name in folders:
            if not os.path.islink(path := os.path.join(parent, name)):
                with contextlib.suppress(OSError):
                    os.chmod(path, 0o700)
    shutil.rmtree(folder, ignore_errors=True)


def main(descriptor: str, memory: str, scratch: str) -> None:
    os.set_inheritable(int(descriptor), False)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    prctl(PR_SET_CHILD_SUBREAPER, 1)
    try:
        with contextlib.suppress(ConnectionError, EOFError):
            serve(socket.socket(fileno=int(descriptor)), int(memory))
    finally:
        if scratch:
            try:
                os.rmdir(os.path.join(scratch, "tmp"))
                os.rmdir(scratch)
            except OSError:
                remove(scratch)


if __name__ == "__main__":
    main(*sys.argv[1:])
