"""What a language says about its numeric comparisons."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from irreduce.core.failure import Failure
from irreduce.core.oracle import Outcome
from irreduce.core.task import Reader
from irreduce.source.parsed import Parsed


@dataclass(frozen=True, kw_only=True)
class Dialect:
    kind: str
    """Of the failures that are exceptions."""
    asserting: frozenset[str]
    """The kinds of node that may be an assertion."""
    assertion: re.Pattern[bytes]
    branching: frozenset[str]
    """The kinds of node that may hold a `throw`."""
    throw: re.Pattern[bytes]
    watcher: Callable[[int, str], tuple[bytes, bytes]]
    """The text to put before and after an expression, so that it is measured under these labels."""
    steadying: Callable[[bytes, bool, int], Iterable[tuple[int, int, bytes]]]
    """Replacements in a file, the entry or another, that start random numbers from a seed and fill
    new memory with ones. It might otherwise hold the very values that a removed store wrote."""
    trimming: frozenset[str]
    """Its own passes that remove or move code, and never turn a formula into another."""
    failed_tests: Callable[[Reader, Outcome, Parsed], list[Failure]] = lambda *_: []
    """Assertions that fail and let the program go on."""
    tally: re.Pattern[str] | None = None
    """The message of the exception that reports those at the end."""
