"""Closes off a function whose top, middle or end is missing.

LLVM prints each block's predecessors in a comment, and phis name them too. Those claims tell which
edges the missing blocks had, and betray a cut that joined the top of one block to the bottom of
another. Every edge that is made here, other than those of the new entry block, was a real one.
"""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from irreduce.languages.llvm.logs.statements import Role, Statement
from irreduce.languages.llvm.model.instruction import Instruction


@dataclass(eq=False)
class Block:
    label: str
    """Empty while it is unknown."""
    line: int = 0
    """Of its label. Zero where that was not in the log."""
    listed: tuple[str, ...] | None = None
    instructions: list[Instruction] = field(default_factory=list)
    piece: int = 0
    """Counts the cuts above it. Two pieces may come from different copies of the function."""
    gaps: list[int] = field(default_factory=list)
    """Where lines may be missing, as indices into the instructions."""
    is_doubtful: bool = False
    """Some of its instructions may belong to another block."""

    @property
    def is_terminated(self) -> bool:
        return bool(self.instructions) and self.instructions[-1].is_terminator

    @property
    def successors(self) -> tuple[str, ...]:
        return self.instructions[-1].successors if self.instructions else ()

    @property
    def claims(self) -> Sequence[str] | None:
        """Its predecessors in the whole function, where they are known."""
        if self.listed is not None or not self.line:
            return self.listed
        phi = next((i for i in self.instructions[:1] if i.opcode == "phi"), None)
        return [entry.label for entry in phi.incoming] if phi else None


def blocks_of(body: Iterable[Statement], entry: str) -> list[Block]:
    """`entry` is the name of a first block without a label; empty if the top is missing."""
    blocks: list[Block] = []
    piece = 0
    for statement in body:
        last = blocks[-1] if blocks else None
        if statement.role is Role.LABEL:
            piece += bool(last and not last.is_terminated)
            blocks.append(
                Block(statement.text, statement.line, statement.predecessors, piece=piece)
            )
        elif statement.role is Role.INSTRUCTION:
            if not last or last.is_terminated:
                piece += bool(last)
                blocks.append(Block("" if piece else entry, piece=piece))
            blocks[-1].instructions.append(statement.instruction())
        elif statement.role is not Role.CLOSE:
            piece += statement.role is Role.GAP
            if last and not last.is_terminated:
                last.gaps.append(len(last.instructions))
    return blocks


def missing_labels(blocks: Sequence[Block]) -> list[str]:
    named = [label for block in blocks for label in block.successors]
    named += (e.label for block in blocks for i in block.instructions for e in i.incoming)
    named += (label for block in blocks for label in block.listed or ())
    present = {block.label for block in blocks}
    return [label for label in dict.fromkeys(named) if label not in present]


def is_cut(blocks: Sequence[Block]) -> bool:
    return not all(b.label and b.is_terminated for b in blocks) or bool(missing_labels(blocks))


def belies_comments(blocks: Sequence[Block]) -> bool:
    """Whether its branches are not those that LLVM listed when it printed them."""
    listed = Counter((source, b.label) for b in blocks for source in b.listed or ())
    commented = {block.label for block in blocks if block.listed is not None}
    return listed != Counter((b.label, s) for b in blocks for s in b.successors if s in commented)


def closed(blocks: list[Block], entry: Block | None, fresh: Callable[[str], str]) -> list[Block]:
    """A whole control flow graph. Its first block is new, and jumps to all that may be reached."""
    if entry:
        entry.listed = ()
    claims = {b.label: b.claims for b in blocks if b.label and b.claims is not None}
    claimed: dict[str, list[str]] = {}
    for label, predecessors in claims.items():
        for predecessor in predecessors:
            claimed.setdefault(predecessor, []).append(label)

    def agrees(label: str, block: Block) -> bool:
        known = (successor for successor in block.successors if successor in claims)
        return Counter(known) == Counter(claimed.get(label, ()))

    blocks = [part for block in blocks for part in _split(block, agrees, claimed)]
    taken = {block.label for block in blocks}
    is_located = not all(block.label and block.is_terminated for block in blocks)
    is_located |= entry is None or blocks[-1].piece > 0 or not missing_labels(blocks)
    nameless = [block for block in blocks if not block.label]
    for block in blocks:
        if not block.label:
            block.instructions = [i for i in block.instructions if i.opcode != "phi"]
            _identify(block, [p for p in claimed if p not in taken and agrees(p, block)], fresh)
            taken.add(block.label)
        elif block.is_terminated and not agrees(block.label, block):
            block.instructions.pop()
            block.is_doubtful = is_located = True
    for block in blocks:
        block.is_doubtful |= not is_located
        if block.is_doubtful or block is entry:
            _drop_strange_phis(block)
        if not block.is_terminated:
            block.instructions.append(jump(claimed.get(block.label, ())))
    for block in nameless:
        if block.label not in claimed:
            _enter_phis(block, blocks)
    absent = dict.fromkeys([*missing_labels(blocks), *(p for p in claimed if p not in taken)])
    stubs = [Block(label, instructions=[jump(claimed.get(label, ()))]) for label in absent]
    reached = {label for block in (*blocks, *stubs) for label in block.successors}
    starts = [
        b for b in blocks if b is entry or b in nameless or not (b.label in reached or b.listed)
    ]
    starts = [b for b in starts if b is entry or b.claims is None]
    labels = [block.label for block in (*starts, *(stub for stub in stubs if stub.successors))]
    return [Block(fresh("%cut"), instructions=[jump(labels)]), *blocks, *stubs]


def jump(labels: Sequence[str]) -> Instruction:
    if len(labels) < 2:
        return Instruction(0, 0, None, f"br label {labels[0]}" if labels else "unreachable")
    cases = " ".join(f"i32 {i}, label {label}" for i, label in enumerate(labels[1:]))
    return Instruction(0, 0, None, f"switch i32 undef, label {labels[0]} [ {cases} ]")


def _split(
    block: Block, agrees: Callable[[str, Block], bool], claimed: dict[str, list[str]]
) -> Iterator[Block]:
    """At its gaps, unless its successors confirm that its end belongs to its label."""
    if not block.gaps or (block.label in claimed and agrees(block.label, block)):
        yield block
        return
    instructions, ends = block.instructions, [*block.gaps, len(block.instructions)]
    block.instructions = instructions[: ends[0]]
    yield block
    for start, end in zip(block.gaps, ends[1:], strict=True):
        if start < end:
            yield Block("", instructions=instructions[start:end], piece=block.piece + 1)


def _identify(block: Block, candidates: Sequence[str], fresh: Callable[[str], str]) -> None:
    is_known = len(candidates) == 1
    block.label = candidates[0] if is_known else fresh("%cut")


def _enter_phis(block: Block, blocks: Sequence[Block]) -> None:
    """The phis below a block that could not be named know it by another name."""
    for successor in (b for b in blocks if b.label in block.successors):
        entries = f", [ undef, {block.label} ]" * block.successors.count(successor.label)
        successor.instructions = [
            i.rewritten(i.text[:end] + entries + i.text[end:])
            if i.incoming and (end := i.incoming[-1].span.end)
            else i
            for i in successor.instructions
        ]


def _drop_strange_phis(block: Block) -> None:
    """Those that may have come from the top of another block."""
    claims, kept = Counter(block.claims or ()), []
    is_top = True
    for instruction in block.instructions:
        is_top = is_top and Counter(entry.label for entry in instruction.incoming) == claims
        is_top = is_top and instruction.opcode == "phi"
        kept += [instruction] if is_top or instruction.opcode != "phi" else []
    block.instructions = kept
