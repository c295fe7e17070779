"""What the scheduler hands out, and what it chooses from."""

from bisect import bisect_left
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, Protocol

from irreduce.core.program import Edit, Pass

# Edits that save less than this are all alike, and are split by count.
GRAIN_BYTES = 64


class Menu(Protocol):
    """All that the scheduler knows of a program."""

    @property
    def stamp(self) -> Hashable:
        """Tells it from the other programs."""

    @property
    def size(self) -> int:
        """In bytes."""

    def listing(self, source: Pass[Any], is_starting: bool) -> Mapping[Edit, Edit]:
        """A pass's edits, each keyed by itself."""


@dataclass(frozen=True, eq=False)
class Chunk:
    """Edits of one pass, to be tried together."""

    source: Pass[Any]
    edits: tuple[Edit, ...]
    rest: "Chunk | None" = None
    """The other half of a rejected chunk. If this half works, the culprit is in that one."""

    @property
    def weights(self) -> list[int]:
        return [1 + edit.saves // GRAIN_BYTES for edit in self.edits]

    def relisted(self, menu: Menu) -> "Chunk":
        """Those of its edits that a later program still has."""
        listed = menu.listing(self.source, is_starting=False)
        return replace(self, edits=tuple(listed[edit] for edit in self.edits if edit in listed))

    def parts(self, ways: int) -> list["Chunk"]:
        """Of about equal weight, since a culprit is likelier to be in what is large."""
        weights = [0, *accumulate(self.weights)]
        cuts = [0]
        for left in range(ways, 1, -1):
            even = weights[cuts[-1]] + (weights[-1] - weights[cuts[-1]]) / left
            cut = bisect_left(weights, even)
            if even - weights[cut - 1] <= weights[cut] - even:
                cut -= 1
            cuts.append(min(max(cut, cuts[-1] + 1), len(self.edits) - left + 1))
        return [Chunk(self.source, self.edits[a:b]) for a, b in pairwise([*cuts, len(self.edits)])]
