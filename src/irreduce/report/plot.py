"""The geometry of the plot of size against calls."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from irreduce.core.reduction import Step

WIDTH, HEIGHT = 1120, 230
LEFT, RIGHT, TOP, BOTTOM = 64, 1100, 12, 190
UNITS = ("B", "kB", "MB", "GB")
MOST_NAMED, MOST_TICKS = 3, 10


class Win(NamedTuple):
    x: float
    y: float
    step: Step
    is_named: bool


class Plot(NamedTuple):
    path: str
    wins: list[Win]
    x_ticks: list[tuple[float, str]]
    y_ticks: list[tuple[float, str]]


def plot(steps: Sequence[Step]) -> Plot:
    """Sizes are on a logarithmic scale, since the first calls remove nearly everything."""
    logs = [math.log10(max(step.size.bytes, 1)) for step in steps]
    low = math.floor(min(logs))
    high = max(math.ceil(max(logs)), low + 1)
    calls = max(steps[-1].calls, 1)

    def x(call: int) -> float:
        return round(LEFT + (RIGHT - LEFT) * call / calls, 1)

    def y(log: float) -> float:
        return round(BOTTOM - (BOTTOM - TOP) * (log - low) / (high - low), 1)

    drops = {i: before - after for i, (before, after) in enumerate(pairwise(logs), 1)}
    changed = [i for i, drop in drops.items() if drop]
    named = sorted(changed, key=lambda i: -drops[i])[:MOST_NAMED]
    wins = [Win(x(steps[i].calls), y(logs[i]), steps[i], i in named) for i in changed]
    path = f"M{LEFT},{y(logs[0])} {' '.join(f'H{w.x} V{w.y}' for w in wins)} H{RIGHT}"
    strides = (digit * 10**power for power in range(12) for digit in (1, 2, 5))
    stride = next(stride for stride in strides if calls / stride <= MOST_TICKS)
    return Plot(
        path,
        wins,
        [(x(call), f"{call:,}") for call in range(0, calls + 1, stride)],
        [(y(n), f"{10 ** (n % 3)} {UNITS[n // 3]}") for n in range(low, high + 1)],
    )
