"""A machine basic block."""

from collections.abc import Container, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

from irreduce.languages.mir.model.instruction import Id, Instruction


@dataclass(frozen=True)
class Block:
    line: int
    """In the input. It identifies the block, whose number may change."""
    number: int
    name: str = ""
    """That of its IR block, with the dot before it."""
    attributes: tuple[str, ...] = ()
    successors: tuple[int, ...] = ()
    weights: tuple[str, ...] = ()
    """For each successor or for none, with their brackets."""
    lists_successors: bool = False
    """Even where llc would guess them."""
    liveins: tuple[str, ...] = ()
    instructions: tuple[Instruction, ...] = ()

    @property
    def is_pad(self) -> bool:
        return any(word in ("landing-pad", "ehfunclet-entry") for word in self.attributes)

    @property
    def last(self) -> Instruction | None:
        """Of a bundle, its branch or return, which a delay slot may follow."""
        bundle = []
        for instruction in (i for i in reversed(self.instructions) if not i.is_debug):
            bundle.append(instruction)
            if not instruction.is_bundled:
                break
        return max(bundle, key=lambda i: bool(i.targets or i.is_return), default=None)

    def without(self, ids: Container[Id]) -> "Block":
        """A bundle that loses its first instruction comes apart."""
        held, is_headless = [], False
        for this in self.instructions:
            is_headless = is_headless if this.is_bundled else this.id in ids
            if this.id not in ids:
                held.append(this.unbundled() if is_headless else this)
        return replace(self, instructions=tuple(held))

    def holding(self, instructions: Iterable[Instruction]) -> "Block":
        """PHIs come first, whatever has taken the place of one."""
        held = list(instructions)
        was_in_order = not any(b.is_phi and not a.is_phi for a, b in pairwise(self.instructions))
        if was_in_order:  # Otherwise that may be the failure.
            held.sort(key=lambda instruction: not instruction.is_phi)
        return replace(self, instructions=tuple(held))

    def guessed_successors(self, following: int | None) -> tuple[int, ...]:
        """As llc has them where none are listed."""
        targets = [target for i in self.instructions for target in i.targets]
        falls = following is not None and not (self.last and self.last.is_barrier)
        return tuple(dict.fromkeys([*targets, *([following or 0] if falls else [])]))

    def heading(self, following: int | None) -> Iterator[str]:
        attributes = f" ({', '.join(self.attributes)})" if self.attributes else ""
        yield f"bb.{self.number}{self.name}{attributes}:"
        if self.lists_successors or {*self.successors} != {*self.guessed_successors(following)}:
            weights = self.weights or [""] * len(self.successors)
            edges = (
                f" %bb.{n}{weight}" for n, weight in zip(self.successors, weights, strict=True)
            )
            yield f"  successors:{','.join(edges)}"
        if self.liveins:
            yield f"  liveins: {', '.join(self.liveins)}"
