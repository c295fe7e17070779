"""Passes on branches and blocks. Each new path stands for an old one, so dominance holds."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.mlir.model import lists
from irreduce.languages.mlir.model.draft import Draft, UnbuildableError
from irreduce.languages.mlir.model.lexer import Range, closing
from irreduce.languages.mlir.model.module import Module
from irreduce.languages.mlir.model.tree import Block, Operation, Region


class Edge(NamedTuple):
    branch: Operation
    label: Range
    target: Block

    @property
    def whole(self) -> Range:
        """In custom syntax, with what it passes on."""
        code, end = self.branch.tree.code, self.label.end
        return Range(self.label.start, closing(code, end) if code[end : end + 1] == "(" else end)


def branches(module: Module, hints: Hints) -> Iterator[Edit]:
    """Make a conditional branch jump straight to one of its successors."""
    for region, edges in _graphs(module):
        for edge in edges:
            branch = edge.branch
            is_written = not (branch.is_generic and edge.target.arguments)
            if len(branch.successors) > 1 and is_written:
                make = partial(_jump, region=region, edges=edges, edge=edge)
                yield module.rewrite("branch", branch.span, make, edge.target.label)


def unreachable(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove the blocks of a region that nothing leads to."""
    for region, edges in _graphs(module):
        if dead := _unreachable(region, edges):
            make = partial(_remove, blocks=dead)
            yield module.rewrite("unreachable", dead[0].span, make)


def merge_blocks(module: Module, hints: Hints) -> Iterator[Edit]:
    """Append a block to its only predecessor; or let the predecessors of a mere jump skip it."""
    for region, edges in _graphs(module):
        for block in region.blocks[1:]:
            into = [edge for edge in edges if edge.target is block]
            out = [edge for edge in edges if edge.branch.block is block]
            if not block or any(edge.target is block for edge in out):
                continue
            is_jump = len(out) == len(block.operations) == 1
            if len(into) == 1 and len(into[0].branch.successors) == 1:
                yield module.rewrite("block", block.span, partial(_merge, edge=into[0]))
            elif is_jump and not (block.arguments or out[0].target.arguments):
                make = partial(_skip, into=into, target=out[0].target, block=block)
                yield module.rewrite("block", block.span, make)


def block_arguments(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an argument of a block. Its uses get an argument of the function."""
    for region, edges in _graphs(module):
        for block in region.blocks[1:]:
            for index, value in enumerate(block.arguments):
                make = partial(_drop_argument, edges=edges, block=block, index=index)
                yield module.rewrite("block-argument", Range(value.at, value.at), make)


def _graphs(module: Module) -> Iterator[tuple[Region, list[Edge]]]:
    for region in (region for op in module.tree.operations for region in op.regions):
        if len(region.blocks) > 1:
            blocks = {block.label: block for block in region.blocks}
            ends = filter(None, (block.terminator for block in region.blocks))
            found = ((end, at, at.of(module.tree.code)) for end in ends for at in end.successors)
            yield region, [Edge(end, at, blocks[name]) for end, at, name in found if name in blocks]


def _unreachable(region: Region, edges: list[Edge]) -> list[Block]:
    targets: dict[Block, list[Block]] = {}
    for edge in edges:
        targets.setdefault(edge.branch.block, []).append(edge.target)
    reached = [region.blocks[0]]
    for block in reached:
        reached += targets.pop(block, ())
    alive = set(reached)
    return [block for block in region.blocks if block not in alive]


def _remove(draft: Draft, blocks: list[Block]) -> None:
    for block in blocks:
        draft.cut(draft.tree.lines_of(block.span))


def _jump(draft: Draft, region: Region, edges: list[Edge], edge: Edge) -> None:
    branch = edge.branch
    dialect = branch.name.partition(".")[0]
    name = "spirv.Branch" if dialect == "spirv" else f"{dialect}.br"
    draft.cut(Range(branch.span.start, edge.whole.start), f"{name} ")
    draft.cut(Range(edge.whole.end, branch.span.end))
    # With the other jumps of this candidate, whose labels are cut already.
    _remove(draft, _unreachable(region, [e for e in edges if not draft.is_cut(e.label.start)]))


def _merge(draft: Draft, edge: Edge) -> None:
    block, passed = edge.target, [use.value for use in edge.branch.uses]
    if len(passed) == len(block.arguments):
        pairs = zip(block.arguments, passed, strict=True)
        draft.substitutes |= {argument: value for argument, value in pairs if value}
    draft.cut(block.header)
    body = Range(block.operations[0].lines.start, block.operations[-1].lines.end)
    draft.cut(edge.branch.lines, body)
    draft.replace(draft.tree.lines_of(block.span))


def _skip(draft: Draft, into: list[Edge], target: Block, block: Block) -> None:
    if draft.is_cut(target.header.start) or any(draft.is_cut(e.label.start) for e in into):
        raise UnbuildableError
    for edge in into:
        draft.replace(edge.label, target.label)
    _remove(draft, [block])


def _drop_argument(draft: Draft, edges: list[Edge], block: Block, index: int) -> None:
    code = draft.tree.code
    draft.drop(lists.arguments(code, block, is_entry=False), index)
    for edge in (edge for edge in edges if edge.target is block):
        branch = edge.branch
        if not branch.is_generic:
            passed = lists.operands_in(code, Range(edge.label.end, edge.whole.end))
            draft.drop_operand(branch, passed, index)
            continue
        # The successors' operands come last, in their order.
        rest = (e for e in edges if e.branch is branch and e.label.start >= edge.label.start)
        later = sum(len(other.target.arguments) for other in rest)
        if "case_operand_segments" in branch.head:
            raise UnbuildableError
        draft.drop_operand(branch, lists.operands(branch), index - later)
