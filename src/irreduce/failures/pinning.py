"""Failures that a careless edit can cause anywhere, so that their line is part of the bug."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Protocol

from irreduce.core.candidate import Candidate
from irreduce.core.failure import Failure, Place

WHOLE_LINE = slice(None)


class Traceable(Protocol):
    @property
    def candidate(self) -> Candidate: ...

    def identities(self) -> Mapping[str, str]: ...

    def original_lines(self, place: Place, columns: slice) -> list[Place]:
        """The lines of the input that this part of a line is made of."""


def at_its_line(
    failure: Failure, program: Traceable, site: Place | None, columns: slice = WHOLE_LINE
) -> list[Failure]:
    """One failure for each line of the input that inlining has brought to the failing place."""
    lines = program.original_lines(site, columns) if site else []
    pins = (f"«{line.file}:{line.line}»" for line in lines)
    return [replace(failure, signature=(*failure.signature, pin)) for pin in pins] or [failure]
