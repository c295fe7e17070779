"""Explains an InvalidIRError: its usual cause, and its reasons by line of the user's code."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace
from itertools import takewhile

from irreduce.core.explanation import Explanation, Sentence
from irreduce.core.reduction import Reduction
from irreduce.failures import invalid_ir
from irreduce.failures.julia_frames import Frame

MOST_SITES, MOST_REASONS = 6, 3


def with_reasons(found: Explanation, reduction: Reduction) -> Explanation:
    if reduction.goal.failure.kind != "invalid-ir":
        return found
    reasons = tuple(_reasons(reduction))
    return replace(found, why=_cause(reduction), why_in_input=reasons, heading="Reasons")


def _cause(reduction: Reduction) -> tuple[Sentence, ...]:
    errors = invalid_ir.read(reduction.goal.failure.text)  # The result may have lost its frames.
    # Behind a bare address may be anything, an allocation as well as a C library.
    reasons = (reason for error in errors for reason in error.reasons)
    causes = [r.cause for r in reasons if r.callee or r.cause is not invalid_ir.Cause.HOST_LIBRARY]
    return tuple(Sentence(f"The usual cause is {_advice(c.value)}.") for c in causes[:1])


def _reasons(reduction: Reduction) -> Iterator[Sentence]:
    """All of the input's reasons by source line: the user has to mend each of them."""
    reasons = []
    for failure in reduction.original_failures:
        # A program's failure has its trace already mapped to lines of the input, cells and all.
        places = reduction.places_in_input(failure)
        own = tuple(Frame(p.function, p.file, p.line, "Main") for p in places)
        for error in invalid_ir.read(failure.text):
            for reason in error.reasons:
                inner = takewhile(lambda frame: not frame.is_users, reason.frames)
                is_placed = own and reason.site()
                reasons.append(reason._replace(frames=(*inner, *own)) if is_placed else reason)
    groups = invalid_ir.by_site(dict.fromkeys(reasons))
    for site, group in list(groups.items())[:MOST_SITES]:
        names = list(dict.fromkeys(reason.callee or reason.kind for reason in group))
        listed = ", ".join(["{}"] * len(names[:MOST_REASONS]) + ["…"] * (len(names) > MOST_REASONS))
        yield Sentence(
            f"{'At {}' if site else 'With no line of yours'}, {len(group)} "
            f"reason{'s' * (len(group) > 1)} ({listed}): "
            f"usually {_braced(invalid_ir.likeliest_cause(group).description)}",
            (*([posixpath.normpath(site.where)] if site else []), *names[:MOST_REASONS]),
        )
    if more := len(list(groups)[MOST_SITES:]):
        yield Sentence(f"{more} more line{'s have' if more > 1 else ' has'} reasons: see --list")


def _advice(words: tuple[str, str]) -> str:
    return _braced("; ".join(words))


def _braced(text: str) -> str:
    """As a template, since advice may mention a type such as Union{}."""
    return text.replace("{", "{{").replace("}", "}}")
