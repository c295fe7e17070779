"""The first guesses keep only what the diagnostic points at."""

import posixpath
import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.mlir.model import aliases
from irreduce.languages.mlir.model.locations import POSITION
from irreduce.languages.mlir.model.module import Module, Rewrite
from irreduce.languages.mlir.model.tree import Operation, Tree
from irreduce.languages.mlir.passes.operations import remove


def guesses(module: Module, hints: Hints) -> Iterator[Edit]:
    """Keep the operation; or it and its neighbours; or all that it needs; or its function."""
    if not (culprit := hinted(module, hints)):
        return
    tree, alone = module.tree, set(culprit.walk())
    users = {use.user for value in culprit.results for use in value.uses}
    needed = _needed(alone)
    choices = [alone, alone | _sources(alone) | users, needed, needed | users]
    for number, kept in enumerate([*choices, set((culprit.function or culprit).walk())]):
        make = partial(remove, operations=_all_but(tree, kept))
        yield Rewrite("guess", (number, culprit.depth), make)


def hinted(module: Module, hints: Hints) -> Operation | None:
    """A diagnostic has the position in an operation's `loc`, or else the operation's own."""
    tree = module.tree
    locations = {span.end: span.of(tree.text) for span in tree.locations}
    for file, line, column in (
        found for quote in hints.quotes for found in POSITION.findall(quote)
    ):
        wanted = re.compile(rf'{re.escape(posixpath.basename(file))}":{line}:{column}(?!\d)')
        names = aliases.leading_to(tree, wanted)
        located = [
            operation
            for operation in tree.operations
            if (text := locations.get(operation.span.end))
            and (wanted.search(text) or not names.isdisjoint(aliases.MENTION.findall(text)))
        ]
        if not located and posixpath.basename(file) in (module.entry, "stdin"):
            start = sum(len(one) + 1 for one in tree.text.split("\n", int(line))[: int(line) - 1])
            at = start + int(column) - 1
            located = [op for op in tree.operations if op.span.start <= at < op.span.end][-1:]
        if located:  # One line of a source makes many operations.
            return next((op for op in located if op.name in hints.quotes), located[0])
    named = (op for op in tree.operations if op.symbol in hints.names or op.name in hints.quotes)
    users = (user for name in hints.names for user in tree.users.get(name, ()))
    return next(chain(named, users), None)


def _sources(operations: Iterable[Operation]) -> set[Operation]:
    values = (use.value for operation in operations for use in operation.uses if use.value)
    return {inner for value in values if value.is_result for inner in value.owner.walk()}


def _needed(operations: set[Operation]) -> set[Operation]:
    needed, new = set(operations), operations
    while new := _sources({*new, *(up for op in new for up in op.ancestors())}) - needed:
        needed |= new
    return needed


def _all_but(tree: Tree, wanted: set[Operation]) -> list[Operation]:
    """What is around those operations stays too, and so do the symbols that they refer to."""
    symbols = {operation.symbol: operation for operation in tree.operations if operation.symbol}
    kept, waiting = set[Operation](), list(wanted)
    while waiting:
        if (operation := waiting.pop()) not in kept:
            kept.add(operation)
            waiting += operation.ancestors()
            named = (symbols[name] for name in operation.mentions if name in symbols)
            waiting += (inner for symbol in named for inner in symbol.walk())
    return [
        operation
        for operation in tree.operations
        if operation not in kept
        and (not operation.parent or operation.parent in kept)
        and not operation.is_terminator
    ]
