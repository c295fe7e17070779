"""For a program of which one printed value matters."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass
from irreduce.source.parsed import Parsed

PRINTS = re.compile(rb"(?:@|std::)?(?:f?printf|print(?:ln)?|f?puts|show|display|cout|cerr)\b")


def other_prints(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Remove a statement that prints something else. What only that needs goes with it."""
    named = set(map(program.statement_at, hints.places))
    for statement in reversed(program.statements):
        if statement not in named and PRINTS.match(program.text(statement.span)):
            yield program.edit("print", statement, drops=[statement])


def with_prints(passes: Sequence[Pass[Any]]) -> list[Pass[Any]]:
    """As soon as the program is open."""
    at = [row.name for row in passes].index("open") + 1
    return [*passes[:at], Pass("other-prints", other_prints), *passes[at:]]
