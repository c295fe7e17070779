"""Keeps invalid modules from a slow check."""

import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from importlib import import_module

from irreduce.core.errors import IrreduceError
from irreduce.core.language import Context
from irreduce.core.oracle import Call
from irreduce.core.program import Program
from irreduce.failures import verifier
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.oracles.installs import Llvm
from irreduce.languages.llvm.oracles.readers import readers
from irreduce.languages.llvm.oracles.verifier import SCREEN, VerifierOracle


class ValidityScreen:
    """Rejects a module that the verifier complains of in a way that it did not of the input.

    It uses the first LLVM that can read the input, and looks for it only when one complains.
    """

    def __init__(
        self, original: Module, context: Context, llvms: Iterator[Llvm] | None = None
    ) -> None:
        self._original, self._context = original, context
        self._readers = llvms or readers(original.candidate.files[original.name], context.options)
        self._reader = next(self._readers, None)
        self._preparing: list[threading.Thread] = []

    def get_ready(self) -> None:
        """Load LLVM and look through the module, on other cores, while the input is first run."""
        empty = Module.read(self._original.name, b"")
        for work in (lambda: self._complaints(empty), self._look_ahead):
            self._preparing.append(threading.Thread(target=_quietly, args=[work], daemon=True))
            self._preparing[-1].start()
        self._context.cleanup.callback(self._preparing[0].join)

    def _look_ahead(self) -> None:
        """Also loads what the search and the summary will need."""
        if self._original.roots:
            import_module("concurrent.futures.thread")
            import_module("irreduce.languages.llvm.explanation.sources")

    def __call__(self, program: Program) -> bool:
        while self._preparing:
            self._preparing.pop().join()
        if not self._complaints(program):
            return True
        return self._tolerated >= self._complaints(program)

    @cached_property
    def _tolerated(self) -> set[tuple[str, str | None]]:
        """The input's own complaints. Settling them also settles the reader."""
        first = self._reader, self._complaints(self._original)
        while found := self._complaints(self._original):
            self._reader = next(self._readers, None)
        if self._reader is None and all(kind == "verifier" for kind, _ in first[1]):
            self._reader, found = first  # The input is broken in every dialect.
        elif self._reader is None:
            self._context.note("No LLVM here reads the input, so candidates are not screened.")
        return found

    def _complaints(self, program: Program) -> set[tuple[str, str | None]]:
        if not self._reader:
            return set()
        candidate = replace(program.candidate, command=None)
        outcome = self._context.ask(VerifierOracle(self._reader), Call(candidate, probe=SCREEN))
        return {(f.kind, f.complaint) for f in verifier.read_own(outcome, program)}


def _quietly(work: Callable[[], object]) -> None:
    with suppress(IrreduceError):  # It comes up again where it can be reported.
        work()
