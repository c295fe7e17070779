"""A child of a supervisor: a command that runs once, or a server that answers requests."""

import contextlib
import os
import selectors
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from irreduce.core.errors import UsageError
from irreduce.core.oracle import OUT_OF_MEMORY, Outcome
from irreduce.oracles import channel
from irreduce.oracles.channel import HEADER_BYTES

SUPERVISOR = Path(__file__).with_name("supervisor.py")
# Of longer output, this much is kept from each end: crashes print last, verifiers first.
OUTPUT_CAP = 1 << 20
SUPERVISOR_KILLED = "a helper process of irreduce was killed: run the command again"

LaidFiles = Mapping[str, tuple[bytes, bool]]
"""By absolute path: the content, and whether it is executable."""


class _Output:
    def __init__(self) -> None:
        self._head, self._tail, self._cut = bytearray(), bytearray(), False

    def add(self, data: bytes) -> None:
        room = OUTPUT_CAP - len(self._head)
        self._head += data[:room]
        self._tail += data[room:]
        if len(self._tail) > OUTPUT_CAP:
            del self._tail[:-OUTPUT_CAP]
            self._cut = True

    def text(self) -> str:
        if self._cut:  # Half a line could be taken for a new message.
            self._head = self._head[: self._head.rfind(b"\n") + 1 or None]
            self._tail = self._tail[self._tail.find(b"\n") + 1 :]
        return (self._head + self._tail).decode(errors="replace")


class SupervisorLink:
    """Our end of a supervisor process; see supervisor.py."""

    def __init__(self, confines: bool) -> None:
        pairs = [socket.socketpair() for _ in range(1 + confines)]
        self.channel, self._control = pairs[0][0], pairs[-1][0]
        descriptors = [theirs.fileno() for _, theirs in pairs]
        with pairs[0][1], pairs[-1][1]:
            self._process = subprocess.Popen(
                [sys.executable, "-P", SUPERVISOR, *map(str, descriptors)],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                pass_fds=descriptors,
                start_new_session=True,
            )
        self.files: LaidFiles | None = None
        """Of a call that has begun, until this supervisor takes part in it."""
        self.is_in_call = False

    @classmethod
    def started(cls, memory: int, removes: str, confines: bool) -> "SupervisorLink":
        """`removes` is a folder for it to remove at the end, if any."""
        try:
            link = _spares[confines].pop()
        except IndexError:
            link = cls(confines)
        channel.send(link.channel, (memory, removes))
        return link

    def send(self, request: Mapping[str, object], descriptors: Sequence[int] = ()) -> None:
        channel.send(self.channel, dict(request), descriptors)

    def request(self, message: object) -> Any:
        """About confinement; see `Enclosure._obey`."""
        try:
            channel.send(self._control, message)
            return channel.receive(self._control)[0]
        except (OSError, EOFError):
            raise UsageError(SUPERVISOR_KILLED) from None

    def prepare(self) -> None:
        if (files := self.files) is not None:
            self.files, self.is_in_call = None, True
            if trouble := self.request(dict(files)):
                raise UsageError(
                    f"cannot confine a call ({trouble}): free some memory, or add --unconfined"
                )

    def ending(self) -> tuple[int, bool]:
        reply = b""
        with contextlib.suppress(OSError):
            reply = self.channel.recv(3, socket.MSG_WAITALL)
        if len(reply) < 3:
            raise UsageError(SUPERVISOR_KILLED)
        return int.from_bytes(reply[:2], "little", signed=True), bool(reply[2])

    def close(self) -> None:
        with contextlib.suppress(OSError):
            self.channel.shutdown(socket.SHUT_RDWR)  # This also wakes a thread that waits on it.
        self._process.wait()
        self.channel.close()
        self._control.close()


_spares: dict[bool, list[SupervisorLink]] = {False: [], True: []}


def start_spare(confines: bool, cleanup: contextlib.ExitStack) -> None:
    """A supervisor that loads on another core, for the first host that needs one."""
    _spares[confines].insert(0, link := SupervisorLink(confines))
    cleanup.callback(_dismiss, link, _spares[confines])


def _dismiss(link: SupervisorLink, spares: list[SupervisorLink]) -> None:
    if link in spares:
        spares.remove(link)
        link.close()


class Process:
    """A running command, with all that it starts.

    A server reads requests from descriptor 3 and writes replies to descriptor 4, each preceded by
    its length as 8 little-endian bytes. What it prints is collected apart from that.
    """

    def __init__(self, link: SupervisorLink, request: Mapping[str, object], server: bool) -> None:
        self.alive = True
        self._link = link
        self._output, printed = os.pipe()
        theirs = [os.open(os.devnull, os.O_RDONLY), printed, os.dup(printed)]
        self._ours = [self._output]
        if server:
            (requests, self._requests), (self._replies, replies) = os.pipe(), os.pipe()
            theirs += [requests, replies]
            self._ours += [self._requests, self._replies]
        try:
            link.send(request, theirs)
        except ConnectionError:
            raise UsageError(SUPERVISOR_KILLED) from None
        finally:
            for descriptor in theirs:
                os.close(descriptor)
        for descriptor in self._ours:
            os.set_blocking(descriptor, False)

    def wait(self, timeout: float | None) -> Outcome:
        """Let the command run to its end."""
        return self._exchange(None, timeout)

    def ask(self, request: bytes, timeout: float | None) -> Outcome:
        """Send a server one request. Its reply is the outcome's `data`, with status 0.

        If the server dies or times out first, `alive` turns false and the status says which.
        """
        self._link.prepare()
        return self._exchange(request, timeout)

    def kill(self) -> None:
        if self.alive:
            self._exchange(None, 0)

    def _exchange(self, request: bytes | None, timeout: float | None) -> Outcome:
        start, output, reply = time.monotonic(), _Output(), bytearray()
        unsent: list[memoryview] = []
        with selectors.PollSelector() as selector:
            selector.register(self._output, selectors.EVENT_READ)
            selector.register(self._link.channel, selectors.EVENT_READ)
            if request is not None:
                header = len(request).to_bytes(HEADER_BYTES, "little")
                unsent = [memoryview(header), memoryview(request)]
                selector.register(self._requests, selectors.EVENT_WRITE)
                selector.register(self._replies, selectors.EVENT_READ)
            while True:
                left = None if timeout is None else start + timeout - time.monotonic()
                ready = {key.fd for key, _ in selector.select(left and min(left, 3600))}
                if self._output in ready and not _read_into(output.add, self._output):
                    selector.unregister(self._output)
                if request is not None:
                    if self._requests in ready and not _write_from(unsent, self._requests):
                        selector.unregister(self._requests)
                    if self._replies in ready and not _read_into(reply.extend, self._replies):
                        selector.unregister(self._replies)
                    if len(reply) == HEADER_BYTES + int.from_bytes(reply[:HEADER_BYTES], "little"):
                        _read_into(output.add, self._output)
                        seconds = time.monotonic() - start
                        return Outcome(output.text(), 0, seconds, bytes(reply[HEADER_BYTES:]))
                if self._link.channel.fileno() in ready or self._link.channel.fileno() < 0:
                    return self._ended(output, start, timed_out=False)
                # Only after a last look, since it may be we who were held up, as by Ctrl-Z.
                if left is not None and left <= 0:
                    with contextlib.suppress(OSError):  # If it is gone, `_ended` says so.
                        self._link.send({})
                    return self._ended(output, start, timed_out=True)

    def _ended(self, output: _Output, start: float, timed_out: bool) -> Outcome:
        seconds, self.alive = time.monotonic() - start, False
        try:
            status, outgrew = self._link.ending()
            _read_into(output.add, self._output)
        finally:
            self.release()
        text = output.text() + (f"\n{OUT_OF_MEMORY}\n" if outgrew else "")
        return Outcome(text, None if timed_out else status, seconds)

    def release(self) -> None:
        while self._ours:
            os.close(self._ours.pop())

    __del__ = release


def _read_into(sink: Callable[[bytes], object], descriptor: int) -> bool:
    """Read what is waiting, which a pipe's capacity bounds. False at the end of the stream."""
    try:
        data = os.read(descriptor, 1 << 20)
    except BlockingIOError:
        return True
    sink(data)
    return bool(data)


def _write_from(unsent: list[memoryview], descriptor: int) -> bool:
    """Write what fits. False when nothing more can or need be written."""
    try:
        while unsent:
            unsent[0] = unsent[0][os.write(descriptor, unsent[0]) :]
            if not unsent[0]:
                del unsent[0]
    except BlockingIOError:
        return True
    except BrokenPipeError:
        pass
    return False
