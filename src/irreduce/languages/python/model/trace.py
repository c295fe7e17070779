"""What one traced run has shown."""

from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Any

Plan = Mapping[str, Any]
"""A script that makes one launch; see recording/replay.py."""


@dataclass(frozen=True)
class Trace:
    digest: str
    size: int
    was_open: bool
    unrun: frozenset[Hashable]
    """Statements, by identity; or what `outline.idle` gives."""
    zeros: Mapping[Hashable, tuple[list[int], str]]
    """The shape and the element type of what each statement of a Triton kernel assigns."""
    plans: tuple[Plan, ...]
    """The compilations that failed, innermost first. Their lines are those of the traced text."""
