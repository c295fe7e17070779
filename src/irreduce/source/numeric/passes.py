"""A language's passes, held to what leaves a comparison its meaning."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Stage
from irreduce.source.numeric.effects import Effect
from irreduce.source.numeric.rule import SameComparison
from irreduce.source.parsed import Parsed
from irreduce.source.spans import Change

TRIMMING = frozenset(
    {"unused", "statements", "hoist", "loops", "parameters", "definitions", "annotations", "fold"}
    | {"inline-functions", "inline-arguments", "inline-variables"}
)
# These shrink the inputs, which takes one edit at a time, before any side is trimmed.
SHRINKING = ("hoist", "loops", "expressions", "items", "equal-numbers", "literals")
EARLY = (Effect.SHARED, Effect.ASIDE)


def held(passes: Sequence[Pass[Any]], trimming: Collection[str]) -> Iterator[Pass[Any]]:
    for row in passes:
        if row.name in SHRINKING:
            row = replace(row, stage=min(row.stage, Stage.FINE), batch=False)
        is_renaming = row.name.startswith("anonymize")
        yield row if is_renaming else replace(row, edits=partial(_only, EARLY, row.edits))
    for row in passes:
        if row.name == "statements":
            shared = partial(_only, [Effect.SHARED], row.edits)
            yield Pass("input-statements", shared, Stage.FINE, batch=False)
        if row.name in TRIMMING or row.name in trimming:
            trims = partial(_only, [Effect.TRIMS], row.edits)
            # Values that each fit on a line may not fit on it together.
            batch = row.batch and row.name != "inline-variables"
            yield replace(
                row, name=f"side-{row.name}", edits=trims, stage=Stage.POLISH, batch=batch
            )


def remarks(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Remove the message of an assertion."""
    rule = program.rule
    if program.is_outlined or not isinstance(rule, SameComparison):
        return
    for check in rule.checks(program):
        *before, last = check.failing.parts
        if before and last.kind == "string" and last.span.end == check.failing.span.end:
            span = last.span._replace(start=before[-1].span.end)
            yield program.edit("remark", last, [Change(span)])


def _only(
    effects: Collection[Effect],
    edits: Callable[[Any, Hints], Iterable[Edit]],
    program: Parsed,
    hints: Hints,
) -> Iterator[Edit]:
    rule = program.rule
    for edit in edits(program, hints):
        effect = rule.effect(program, edit) if isinstance(rule, SameComparison) else Effect.ASIDE
        if effect in effects:
            yield edit
