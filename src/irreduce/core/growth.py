"""Growing in order to shrink: a larger program is reduced on trial, and kept if it ends simpler."""

from collections.abc import Callable
from typing import NamedTuple

from irreduce.core.failure import Failure, Goal
from irreduce.core.program import Program
from irreduce.core.task import Task


class Best(NamedTuple):
    """A result, with the task and the goal that it was found under."""

    task: Task
    goal: Goal
    program: Program
    failure: Failure


class Growth(NamedTuple):
    task: Task
    """Its program is the grown one."""
    note: str
    """What the user is told as its reduction begins."""
    is_simpler: Callable[[Program], bool]
    """Whether what it has shrunk to is worth more than the best so far."""


class Rejected(NamedTuple):
    why: str
    fails_otherwise: bool = False


Trial = Callable[[Best, Growth], Best | Rejected]
"""Reduces a growth of the best program."""
