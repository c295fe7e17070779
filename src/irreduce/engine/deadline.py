"""Stops irreduce's own work at `--time-limit`, however long a pass would have computed."""

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager


class OutOfTime(BaseException):
    """Like Ctrl-C, it must get past the handlers of ordinary errors."""


def has_passed(deadline: float | None) -> bool:
    return deadline is not None and time.monotonic() >= deadline


@contextmanager
def interrupted_at(deadline: float | None) -> Iterator[None]:
    """Raises `OutOfTime` in the block. An alarm signal would do so only on the main thread."""
    if deadline is None:
        yield
        return
    if has_passed(deadline):
        raise OutOfTime
    thread, raise_in = (
        ctypes.c_ulong(threading.get_ident()),
        ctypes.pythonapi.PyThreadState_SetAsyncExc,
    )
    seconds = min(deadline - time.monotonic(), threading.TIMEOUT_MAX)
    timer = threading.Timer(seconds, raise_in, [thread, ctypes.py_object(OutOfTime)])
    timer.daemon = True
    try:
        timer.start()
        yield
    finally:
        timer.cancel()
        timer.join()
