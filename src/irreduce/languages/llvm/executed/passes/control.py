"""Passes over loops and branches."""

from collections.abc import Iterator
from functools import partial

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.executed.folding import Rebuild
from irreduce.languages.llvm.executed.loops import counted, counters, loops_of, once
from irreduce.languages.llvm.executed.program import ExecutedModule
from irreduce.languages.llvm.model.edits import (
    Cut,
    Together,
)

FEW_TRIPS = (2, 3, 8)


def loops(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Run a loop not at all, once, or a few times by a counter of its own."""
    for key, body in module.bodies():
        has_counter = {counter.loop.header.id for counter in counters(body)}
        for loop in sorted(loops_of(body), key=lambda loop: -loop.header.id):
            if not (test := loop.test):
                continue
            header, target = loop.header.id, (key, loop.header.id, "loop")
            onward = tuple(at for at, label in enumerate(test.successors) if label in loop.labels)
            yield Together(target, "cut", (Cut(None, key, test.id, onward),))
            if test not in loop.latches:
                yield Rebuild(target, key, 1, partial(once, header=header))
            if header not in has_counter:
                for trips in FEW_TRIPS:
                    yield Rebuild(target, key, trips, partial(counted, header=header, trips=trips))


def branches(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
    """Make a branch go one way, or an invoke a call."""
    for key, body in module.bodies():
        tests = {loop.test for loop in loops_of(body)}
        for block in (block for block in reversed(body.blocks) if block not in tests):
            last, target = block.instructions[-1], (key, block.id, "branch")
            if last.opcode == "invoke":
                yield Cut(target, key, block.id, (1,))
            edges = range(len(block.successors)) if last.condition else range(0)
            for kept in {block.successors[edge]: edge for edge in edges}.values():
                yield Cut(target, key, block.id, tuple(e for e in edges if e != kept), plain=True)
