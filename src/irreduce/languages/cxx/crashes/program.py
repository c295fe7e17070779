"""A source file together with the `-cc1` command that crashes on it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from irreduce.core.candidate import Candidate, Files
from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, SortKey
from irreduce.languages.cxx.crashes.command import Cc1Command, Flag
from irreduce.languages.cxx.program import CxxProgram

# Most crashes need some of these, so they are bisected apart from the many that none needs.
LIKELY_NEEDED = ("-emit-", "-S", "-O", "-std=", "-x", "-fopenmp", "-fcuda", "-debug-info-kind")


@dataclass(frozen=True)
class DropFlag(Edit):
    flag: Flag


class SourceWithFlags(CxxProgram):
    def __init__(self, files: Files, entry: str, command: Cc1Command, kept: Sequence[str]) -> None:
        """`kept` are the flags that stay though the crash may not need them."""
        super().__init__(files, entry)
        self.command, self.kept = command, kept

    @property
    def keeps_layout(self) -> bool:
        return False

    @cached_property
    def candidate(self) -> Candidate:
        return replace(super().candidate, command=self.command.text)

    def apply(self, edits: Sequence[Edit]) -> Self:
        result = super().apply(edits)
        result.command = self.command.without({e.flag for e in edits if isinstance(e, DropFlag)})
        return result

    @cached_property
    def sort_key(self) -> SortKey:
        return *super().sort_key, len(self.command.flags)


def flags(program: SourceWithFlags, hints: Hints) -> Iterator[Edit]:
    """Remove a flag of the command."""
    for flag in sorted(program.command.flags, key=lambda flag: flag[0].startswith(LIKELY_NEEDED)):
        if flag[0] not in program.kept:
            yield DropFlag(flag, flag)


FLAGS = Pass("flags", flags)
