"""What `--gpu` can name."""

import re
from typing import NamedTuple

from irreduce.core.errors import UsageError

TARGET = re.compile(r"(sm_\d{2,3}[af]?|gfx(?:\d[\da-f]{2,3}|\d+(?:-\d)?-generic))((?::\w+[+-])*)")


class GpuTarget(NamedTuple):
    processor: str
    features: tuple[str, ...]
    """As in AMD's `gfx90a:xnack-`."""

    @classmethod
    def parse(cls, text: str, examples: str = "sm_80 or gfx90a") -> "GpuTarget":
        if not (found := TARGET.fullmatch(text)):
            raise UsageError(f"--gpu {text} is not a target here: give one such as {examples}")
        return cls(found[1], tuple(found[2].split(":")[1:]))

    @property
    def is_nvidia(self) -> bool:
        return self.processor.startswith("sm_")
