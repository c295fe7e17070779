"""Printing that outlives its reader: a terminal may close, and so may a pipe."""

import contextlib
import errno
import os
import sys
from collections.abc import Iterator
from typing import TextIO

from irreduce.core.errors import UsageError

READER_HAS_GONE = (errno.EPIPE, errno.EIO, errno.EBADF, errno.ECONNRESET)


def ensure_open() -> None:
    """After `2>&-` or the like, the next file to be opened would be taken for that stream."""
    for descriptor, stream in enumerate((sys.stdin, sys.stdout, sys.stderr)):
        if stream is None:
            _discard(descriptor)
    if sys.stderr is None:
        sys.stderr = os.fdopen(2, "w")


@contextlib.contextmanager
def dispensable(stream: TextIO) -> Iterator[None]:
    """For progress and summaries, which are never worth the run."""
    try:
        yield
        stream.flush()
    except OSError:
        _discard(stream.fileno())


def print_answer(text: str) -> None:
    """To standard output, where a full disk is an error and `| head` is none."""
    try:
        print(text, flush=True)
    except OSError as error:
        _discard(sys.stdout.fileno())
        if error.errno not in READER_HAS_GONE:
            raise UsageError(
                f"cannot write to standard output ({error.strerror}): make room, or redirect it"
            ) from None


def _discard(descriptor: int) -> None:
    """Python flushes again as it exits, and would turn a failure there into status 120."""
    null = os.open(os.devnull, os.O_RDWR)
    if null == descriptor:
        os.set_inheritable(null, True)
    else:
        os.dup2(null, descriptor)
        os.close(null)
