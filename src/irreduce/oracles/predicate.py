"""A Python function as the check. It runs in our process, and shares our working directory."""

import os
import threading
import time
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from irreduce.core.candidate import Candidate
from irreduce.core.oracle import (
    Call,
    Confinement,
    Containment,
    Oracle,
    Outcome,
    Recipe,
    Session,
    Writes,
)
from irreduce.oracles.workplace import Workplace
from irreduce.oracles.workspace import Workspace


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


@dataclass(frozen=True)
class PredicateOracle(Oracle):
    """A function of the candidate's path, called in this process. True is exit status 0."""

    predicate: Callable[[Path], object]
    workspace: Workspace

    @property
    def shares_our_core(self) -> bool:
        return True

    def start(self, containment: Containment) -> Session:
        return _PredicateSession(self, containment)

    def recipe(self, candidate: Candidate) -> Recipe:
        return Recipe(None, needs="The failure was decided by a Python function given as `test`.")


class _PredicateSession(Session):
    def __init__(self, oracle: PredicateOracle, containment: Containment) -> None:
        self._predicate = oracle.predicate
        self._place = Workplace(oracle.workspace, replace(containment, unconfined=True))
        is_exposed = oracle.workspace.needs.executes and not containment.unconfined
        self.confinement = Confinement.UNAVAILABLE if is_exposed else None

    def run(self, call: Call) -> Outcome:
        ran = self._place.run(call.candidate, self._decide)
        return replace(ran, writes=Writes(self.confinement))

    def _decide(self, path: Path) -> Outcome:
        start = time.monotonic()
        return Outcome("", 0 if self._predicate(path) else 1, time.monotonic() - start)

    def close(self) -> None:
        self._place.close()
