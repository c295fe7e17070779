"""Passes over blocks and branches."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model import hinted
from irreduce.languages.llvm.model.body import Block
from irreduce.languages.llvm.model.edits import Bypass, Chain, Cut, Merge
from irreduce.languages.llvm.model.flow import can_merge
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.syntax import HOLE
from irreduce.languages.llvm.passes.rewrites import Rewrites


def blocks(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a block, and lead the edges into it on to the blocks after it."""
    for key, body in module.bodies():
        spared = hinted.spared(module, body, hints)
        for block in reversed(body.blocks[1:]):
            if spared.isdisjoint(block.instructions):
                yield Bypass((key, block.id), key, block.id)


def merge_blocks(module: Module, hints: Hints) -> Iterator[Edit]:
    """Join a block to its only predecessor."""
    for key, body in module.bodies():
        by_label = {block.label: block for block in body.blocks}
        for block in body.blocks:
            if can_merge(body, block, by_label):
                yield Merge((key, block.id, "merge"), key, block.id)


def branches(module: Module, hints: Hints) -> Iterator[Edit]:
    """Cut an edge, turn an invoke into a call, or make a terminator a plain jump or a return."""
    for key, body in module.bodies():
        below: set[str] = set()
        for block in reversed(body.blocks):
            loops_back = below.isdisjoint(block.successors)
            below.add(block.label)
            last, edges = block.terminator, tuple(range(len(block.successors)))
            if not last or last.opcode in ("ret", "unreachable"):
                continue
            target = (key, block.id, "branch")
            if last.opcode in ("switch", "indirectbr", "callbr"):
                for edge in edges[1:]:
                    yield Cut((*target, block.successors[edge]), key, block.id, (edge,))
            if last.opcode in ("catchswitch", "cleanupret"):
                handlers = len(edges) - ("unwind label" in last.text)
                for edge in edges[handlers == 1 :]:
                    yield Cut((*target, block.successors[edge]), key, block.id, (edge,))
            if last.opcode == "catchswitch":
                continue
            if last.opcode == "invoke":
                yield Cut(target, key, block.id, (1,))
            for kept in edges[:2] if last.opcode == "br" and len(edges) > 1 else ():
                yield Cut(target, key, block.id, (1 - kept,))
            if last.opcode != "br":
                yield Cut(target, key, block.id, edges[1:], plain=True)
            if last.opcode == "br" and loops_back:
                yield Cut(target, key, block.id, edges, plain=True)


def chain_branches(module: Module, hints: Hints) -> Iterator[Edit]:
    """Where both ways of a branch are needed, run one after the other."""
    for key, body in module.bodies():
        by_label = {block.label: block for block in body.blocks}
        for block in body.blocks:
            ways = [by_label.get(label) for label in block.successors]
            if not (_jumps(block) and all(ways) and len({block, *ways}) == 3):
                continue
            for first, way in enumerate(filter(None, ways)):
                # A join can seldom come first, unless it is the verifier that fails.
                if _jumps(way) and (module.is_broken or len(body.predecessors[way.label]) == 1):
                    yield Chain((key, block.id, "chain"), key, block.id, first)


def _jumps(block: Block) -> bool:
    return bool(block.terminator and block.terminator.opcode in ("br", "ret", "unreachable"))


def phi_entries(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove one entry of a phi that is wrong already."""
    for key, body in module.bodies():
        for block in body.blocks:
            for phi in (i for i in block.instructions if len(i.incoming) > 1):
                if sorted(e.label for e in phi.incoming) != sorted(body.predecessors[block.label]):
                    rewrites = Rewrites(module.entities[key], phi)
                    for entry in phi.incoming:
                        yield from rewrites.of(entry.span, HOLE)
