"""Stops a computation at `--time-limit`, however long it would have taken."""

import ctypes
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Self

_computing: ContextVar["Deadline | None"] = ContextVar("computing", default=None)


class OutOfTime(BaseException):
    """Like Ctrl-C, it must get past the handlers of ordinary errors."""


class Deadline:
    """A timer raises `OutOfTime` in our thread. An alarm signal would reach only the main one.

    That can happen between any two bytecodes, so it is allowed only in code that holds no lock,
    file or process: inside `computing`, and outside `uninterrupted`.
    """

    def __init__(self, at: float | None) -> None:
        self._at, self._thread = at, threading.get_ident()
        self._lock, self._is_armed = threading.Lock(), False
        self._timer = threading.Timer(min(self.left or 0, threading.TIMEOUT_MAX), self._interrupt)
        self._timer.daemon = True

    @property
    def left(self) -> float | None:
        return None if self._at is None else max(0, self._at - time.monotonic())

    def __enter__(self) -> Self:
        if self._at is not None:
            self._timer.start()
        return self

    def __exit__(self, *error: object) -> None:
        self._timer.cancel()

    @contextmanager
    def computing(self) -> Iterator[None]:
        try:
            self.arm()
            yield
        finally:
            self.disarm()

    def arm(self) -> None:
        _computing.set(self)
        self._is_armed = True
        if self.left == 0:
            raise OutOfTime

    def disarm(self) -> None:
        with self._lock:
            self._is_armed = False
        _computing.set(None)

    def _interrupt(self) -> None:
        with self._lock:
            if self._is_armed:
                thread, error = ctypes.c_ulong(self._thread), ctypes.py_object(OutOfTime)
                ctypes.pythonapi.PyThreadState_SetAsyncExc(thread, error)


@contextmanager
def uninterrupted() -> Iterator[None]:
    """For a probe that a computation makes. If time runs out meanwhile, that is raised after it."""
    if deadline := _computing.get():
        deadline.disarm()
    yield
    if deadline:
        deadline.arm()
