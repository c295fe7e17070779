"""What a watched run prints about the two sides of a numeric comparison."""

import re
from enum import IntEnum
from typing import NamedTuple

# The line end before it is the watcher's own, in case the program had left a line unfinished.
LINE = re.compile(r"\nirreduce measured (\d+) (\S+) (.*)\n")
BEGUN = "begun"
# Fewer or other values move an error by a few times. Another cause moves it by far more.
ERROR_FACTOR = 10


class Variety(IntEnum):
    BLANK = 0
    """Nothing but zeros, infinities and NaNs, which code that does nothing gives too."""
    UNIFORM = 1
    VARIED = 2


class Side(NamedTuple):
    type: str
    """Of its elements, and the number of its dimensions."""
    shape: str
    is_finite: bool
    variety: Variety
    digest: str


class Measurement(NamedTuple):
    sides: tuple[Side, Side]
    tolerances: tuple[str, ...]
    error: float
    """The greatest difference between two finite elements."""
    scale: float
    """The greatest finite magnitude on either side."""

    def is_like(self, original: "Measurement") -> bool:
        """Whether this may be the same disagreement, on other inputs."""
        pairs = list(zip(self.sides, original.sides, strict=True))
        is_same_kind = (
            all((now.type, now.is_finite) == (was.type, was.is_finite) for now, was in pairs)
            and all(now.variety >= was.variety for now, was in pairs)
            and self._shapes_match == original._shapes_match
            and self.tolerances == original.tolerances
        )
        return is_same_kind and (
            not original.has_size
            or (
                _is_near(self.error, original.error)
                and _is_near(self.error / self.scale, original.error / original.scale)
            )
        )

    def changed_sides(self, before: "Measurement") -> int:
        return sum(now != was for now, was in zip(self.sides, before.sides, strict=True))

    @property
    def has_size(self) -> bool:
        """False where the failure is a NaN, an infinity, a shape or a type."""
        return self.error > 0 and all(side.is_finite for side in self.sides)

    @property
    def _shapes_match(self) -> bool:
        return self.sides[0].shape == self.sides[1].shape


def rows(output: str, label: int) -> dict[str, str]:
    """What was last printed for one comparison. Empty if nothing watched it, or it never ran."""
    found: dict[str, str] = {}
    for number, key, text in LINE.findall(output):
        if int(number) == label:
            if key == BEGUN:
                found = {key: text for key, text in found.items() if key.startswith("tolerance")}
            found[key] = text
    return found


def measurement(rows: dict[str, str]) -> Measurement | None:
    """None if a side raised an exception, or holds something other than numbers."""
    if not rows.keys() >= {"first", "second", "error"}:
        return None
    error, scale = map(float, rows["error"].split())
    tolerances = (text for key, text in sorted(rows.items()) if key.startswith("tolerance"))
    return Measurement((_side(rows["first"]), _side(rows["second"])), (*tolerances,), error, scale)


def _side(row: str) -> Side:
    kind, shape, is_finite, variety, digest = row.split("|")
    return Side(kind, shape, is_finite == "1", Variety(int(variety)), digest)


def _is_near(now: float, was: float) -> bool:
    return was / ERROR_FACTOR <= now <= was * ERROR_FACTOR
