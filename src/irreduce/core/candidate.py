"""A program as an oracle sees it."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

Files = Mapping[str, bytes]
"""Contents by relative POSIX path."""


class Size(NamedTuple):
    bytes: int
    lines: int

    @classmethod
    def of(cls, files: Files) -> "Size":
        return cls(
            sum(map(len, files.values())),
            sum(data.count(b"\n") + (data[-1:] not in b"\n") for data in files.values()),
        )


@dataclass(frozen=True)
class Candidate:
    files: Files
    entry: str
    """The file that `{}` stands for. Empty when that is the folder itself."""
    command: str | None = None
    """Replaces the oracle's command, where the command is being reduced too."""

    def emptied(self) -> "Candidate":
        return replace(self, files=dict.fromkeys(self.files, b""))

    @cached_property
    def digest(self) -> str:
        digest = hashlib.sha256(repr((self.entry, self.command)).encode())
        for name, data in sorted(self.files.items()):
            digest.update(repr((name, len(data))).encode())
            digest.update(data)
        return digest.hexdigest()

    @cached_property
    def size(self) -> Size:
        return Size.of(self.files)
