"""Messages between irreduce and a supervisor."""

import marshal
import socket
from collections.abc import Sequence
from typing import Any

HEADER_BYTES = 8
MOST_DESCRIPTORS = 5


def send(channel: socket.socket, message: Any, descriptors: Sequence[int] = ()) -> None:
    body = marshal.dumps(message)
    socket.send_fds(channel, [len(body).to_bytes(HEADER_BYTES, "little")], descriptors)
    channel.sendall(body)


def receive(channel: socket.socket) -> tuple[Any, list[int]]:
    """Raises `EOFError` once the other side is gone."""
    header, descriptors, _, _ = socket.recv_fds(channel, HEADER_BYTES, MOST_DESCRIPTORS)
    body = bytearray()
    while missing := int.from_bytes(header, "little") - len(body):
        if not (more := channel.recv(missing, socket.MSG_WAITALL)):
            break
        body += more
    return marshal.loads(body), descriptors
