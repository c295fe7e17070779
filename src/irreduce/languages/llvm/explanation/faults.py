"""The verifier's complaints about control flow, worked out again so that they can be shown."""

from collections import Counter
from collections.abc import Collection, Iterator
from typing import NamedTuple

from irreduce.languages.llvm.model.body import Block, Body
from irreduce.languages.llvm.model.instruction import Instruction


class Undominated(NamedTuple):
    definition: Instruction
    home: Block
    use: Instruction
    site: Block
    path: tuple[str, ...]
    """Labels from the entry to `site`, along which the value is not defined before the use."""


class Mismatch(NamedTuple):
    """A phi's entries and the edges into its block, each counted by the block it comes from."""

    phi: Instruction
    site: Block
    entries: Counter[str]
    edges: Counter[str]


def undominated(body: Body, among: Collection[Instruction]) -> Iterator[Undominated]:
    """The pairs of these instructions in which a use is not dominated by its definition."""
    placed = [(i, block) for block in body.blocks for i in block.instructions if i in among]
    for definition, home in placed:
        for use, site in placed:
            if any(operand.value == definition.name for operand in use.operands) or (
                definition.name and use.callee == definition.name
            ):
                for path in filter(None, _evasions(body, definition, home, use, site)):
                    yield Undominated(definition, home, use, site, path)


def mismatched(body: Body, among: Collection[Instruction]) -> Iterator[Mismatch]:
    for block in body.blocks:
        for phi in (i for i in block.instructions if i.opcode == "phi" and i in among):
            entries = Counter(entry.label for entry in phi.incoming)
            edges = Counter(body.predecessors[block.label])
            if entries != edges:
                yield Mismatch(phi, block, entries, edges)


def _evasions(
    body: Body, definition: Instruction, home: Block, use: Instruction, site: Block
) -> Iterator[tuple[str, ...] | None]:
    # An invoke's result exists only on its normal edge, which is its first.
    exits = home.successors[1:] if definition.opcode == "invoke" else ()
    paths = _paths(body, home, exits)
    if use.opcode == "phi":  # It uses the value at the end of the block that the entry names.
        for value, label, _ in use.incoming:
            is_open = label != home.label or site.label in exits
            if value.value == definition.name and label in paths and is_open:
                yield (*paths[label], site.label)
    elif site is not home or home.instructions.index(use) <= home.instructions.index(definition):
        yield paths.get(site.label)


def _paths(body: Body, home: Block, exits: tuple[str, ...]) -> dict[str, tuple[str, ...]]:
    """A shortest path to each block that can be reached if `home` is left only by `exits`."""
    paths: dict[str, tuple[str, ...]] = {"": ()}
    for label, before in body.paths({home.label: exits}).items():
        paths[label] = (*paths[before], label)
    return paths
