"""Passes over blocks and branches."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.mir.model import flow, physical
from irreduce.languages.mir.model.block import Block
from irreduce.languages.mir.model.edits import Change, Cut, DropBlock, Merge
from irreduce.languages.mir.model.function import Function
from irreduce.languages.mir.model.program import MirFile


def blocks(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove a block, other than the entry."""
    for function in program.functions:
        for block in reversed(function.blocks[1:]):
            yield DropBlock(block.line, function.line, block.line)


def merge_blocks(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Append a block to its only predecessor."""
    for function in program.functions:
        for _, block in flow.mergeable(function):
            yield Merge(block.line, function.line, block.line)


def branches(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove a branch, so that its block takes the other, or falls through."""
    for function in program.functions:
        for found in reversed(flow.branches(function).values()):
            yield from (Cut(branch.id, function.line, branch.id) for branch in found)


def headings(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove a block's name, an attribute, an unread live-in, or successors that llc can guess."""
    for function in program.functions:
        for block in function.blocks:
            for what, change in _details(function, block):
                in_block = partial(_in_block, block.line, change)
                yield Change((block.line, what), function.line, in_block)


def _details(function: Function, block: Block) -> Iterator[tuple[str, Callable[[Block], Block]]]:
    if block.lists_successors:
        yield "successors", lambda block: replace(block, lists_successors=False)
    if block.name:
        yield "name", lambda block: replace(block, name="")
    for word in (*physical.unread_liveins(function, block), *block.attributes):
        yield word, partial(_without, word)


def _without(word: str, block: Block) -> Block:
    liveins, attributes = (
        tuple(other for other in words if other != word)
        for words in (block.liveins, block.attributes)
    )
    return replace(block, liveins=liveins, attributes=attributes)


def _in_block(line: int, change: Callable[[Block], Block], function: Function) -> Function:
    return function.holding(change(b) if b.line == line else b for b in function.blocks)
