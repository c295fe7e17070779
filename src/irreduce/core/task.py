"""An input, and all that the engine needs to reduce it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irreduce.core.candidate import Files
from irreduce.core.failure import Failure
from irreduce.core.options import Options
from irreduce.core.oracle import Oracle, Outcome
from irreduce.core.program import Pass, Program

Reader = Callable[[Outcome, Any], list[Failure]]
"""The failures that a program's outcome shows. The first is the default one."""


@dataclass(frozen=True)
class Input:
    """What the user gave, read and decompressed."""

    label: str
    """What to call it in messages."""
    path: Path
    """Absolute, without `.xz` or `.gz`. For standard input, a name in the working directory."""
    files: Files
    is_folder: bool = False
    real_path: Path | None = None
    """What was read, with links resolved."""
    inode: tuple[int, int] | None = None
    """Its device and number, which also tell it under another name, or as standard input."""

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def data(self) -> bytes:
        """The content of an input that is one file."""
        return self.files[self.name]


@dataclass(frozen=True, kw_only=True)
class Task:
    program: Program
    passes: Sequence[Pass[Any]]
    oracle: Oracle
    read: Reader
    wanted: re.Pattern[str] | None
    """`Options.wanted`, unless the language knows better."""
    eligible: Callable[[Failure], bool] = lambda failure: True
    """Narrows which failure of the original may be chosen, such as the one a log reports."""
    screen: Callable[[Any], bool] = lambda program: True
    """False for a program that is not worth a call."""
    export: Callable[[Any], Files] = lambda program: program.candidate.files
    """What the user gets for a program."""
    suffix: str | None = None
    """The result's extension, where it is not the input's."""
    advice: str = ""
    """The next step to suggest when the input does not show the failure."""
    listing: Callable[[Sequence[Failure]], str] | None = None
    """What `--list` prints, where the language can do better than one row for each failure."""
    sequel: Callable[[Any, Failure], tuple[Input, Options] | None] | None = None
    """From the result, another input to reduce, such as the IR that it emits."""

    def matching(self, failures: Sequence[Failure]) -> list[Failure]:
        """Those of the original's failures that the user may mean."""
        wanted = self.wanted
        return [f for f in failures if self.eligible(f) and (not wanted or wanted.search(f.text))]
