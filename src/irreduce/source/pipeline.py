"""A pipeline of passes, as LLVM's and MLIR's tools write it, and edits to it."""

import re
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from irreduce.core.program import Edit

NESTING_LIMIT = 100
# LLVM has a pass's options in `<>`, and MLIR in `{}`.
_PART = re.compile(
    r"(?:<[^<>]*(?:<[^<>]*>[^<>]*)*>|\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}|[^,()<{])+|[,()<{]"
)
# Each way to move the input forward costs a run of the tool, so only short pipelines are tried.
FEW_PASSES = 12
PROBE_SECONDS = 600


class Step(NamedTuple):
    """A pass, or an adaptor such as `function(...)` around some."""

    id: int
    name: str
    """With its options."""
    children: "tuple[Step, ...] | None" = None


Pipeline = tuple[Step, ...]


def parse(text: str) -> Pipeline | None:
    """None if the brackets do not match."""
    levels: list[list[Step]] = [[]]
    previous = ","
    for number, part in enumerate(_PART.findall(text.strip())):
        if part == "(" and previous not in ",()" and len(levels) < NESTING_LIMIT:
            levels.append([])
        elif part == ")" and len(levels) > 1:
            children = tuple(levels.pop())
            levels[-1][-1] = levels[-1][-1]._replace(children=children)
        elif part in ("(", ")", "<", "{"):
            return None
        elif part != "," and part.strip():
            levels[-1].append(Step(number, part.strip()))
        previous = part
    return tuple(levels[0]) if len(levels) == 1 else None


def printed(pipeline: Pipeline) -> str:
    return ",".join(
        step.name if step.children is None else f"{step.name}({printed(step.children)})"
        for step in pipeline
    )


def walk(pipeline: Pipeline) -> Iterator[Step]:
    for step in pipeline:
        yield step
        yield from walk(step.children or ())


def leaves(pipeline: Pipeline) -> list[Step]:
    return [step for step in walk(pipeline) if step.children is None]


def without(pipeline: Pipeline, ids: Container[int]) -> Pipeline:
    """Without these passes, and with the children of these adaptors in their place."""
    kept: list[Step] = []
    for step in pipeline:
        children = without(step.children or (), ids)
        if step.id in ids:
            kept += children
        elif step.children is None or children:
            kept.append(step._replace(children=children or None))
    return tuple(kept)


def renamed(pipeline: Pipeline, names: dict[int, str]) -> Pipeline:
    return tuple(
        Step(s.id, names.get(s.id, s.name), s.children and renamed(s.children, names))
        for s in pipeline
    )


@dataclass(frozen=True)
class DropStep(Edit):
    step: int


@dataclass(frozen=True)
class RenameStep(Edit):
    step: int
    name: str


@dataclass(frozen=True)
class Advance(Edit):
    """Take as the input what these passes make of it, and drop them."""

    steps: tuple[int, ...]


def edited(pipeline: Pipeline, edits: Sequence[Edit]) -> Pipeline:
    names = {edit.step: edit.name for edit in edits if isinstance(edit, RenameStep)}
    dropped = {edit.step for edit in edits if isinstance(edit, DropStep)}
    return without(renamed(pipeline, names), dropped)
