"""Larger programs that may end simpler."""

from collections.abc import Iterator

from irreduce.core.growth import Best, Trial
from irreduce.core.language import Context
from irreduce.languages.python.growth import packages, texts
from irreduce.languages.python.oracle import PythonOracle


def regrow(best: Best, trial: Trial, context: Context) -> Iterator[Best]:
    """Only a server can watch what a run loads, and keep an installed package from a candidate."""
    if not isinstance(best.task.oracle, PythonOracle) or not best.task.oracle.warm:
        return
    for step in (packages.without_packages, texts.with_rendered_texts):
        for best in step(best, trial, context):  # noqa: B020
            yield best
