"""A Python predicate runs in our process, and so shares our working directory."""

import os
import threading
from collections.abc import Callable
from contextlib import nullcontext
from pathlib import Path
from typing import Any


class DirectoryKeeping:
    """A predicate after which the working directory is what it was before.

    Threads have one directory between them, so once it is seen to move, its calls take turns.
    """

    def __init__(self, predicate: Callable[[Path], object]) -> None:
        self._predicate, self._directory = predicate, os.getcwd()
        self._turn, self._moves = threading.Lock(), False
        # A saved run knows its predicate by these.
        self.__qualname__ = getattr(predicate, "__qualname__", type(predicate).__qualname__)
        self.__code__ = getattr(predicate, "__code__", None)

    def __call__(self, path: Path) -> object:
        with self._turn if self._moves else nullcontext():
            try:
                return self._predicate(path)
            finally:
                if self._has_moved():
                    self._moves = True
                    os.chdir(self._directory)

    def __reduce__(self) -> tuple[Any, ...]:
        """A cluster's worker has a directory and a lock of its own."""
        return type(self), (self._predicate,)

    def _has_moved(self) -> bool:
        try:
            return os.getcwd() != self._directory
        except FileNotFoundError:  # Into a temporary folder, which is gone.
            return True
