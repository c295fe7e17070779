"""What a run tells whoever is watching."""

from collections.abc import Callable
from dataclasses import dataclass

from irreduce.core.candidate import Size
from irreduce.core.program import Program


@dataclass(frozen=True)
class Note:
    """Something that irreduce decided or skipped, which the user should know."""

    text: str


@dataclass(frozen=True)
class Progress:
    pass_name: str
    size: Size
    calls: int


@dataclass(frozen=True)
class Checkpoint:
    """The best program that is known to fail under the real command."""

    program: Program


Event = Note | Progress | Checkpoint
Observer = Callable[[Event], None]
