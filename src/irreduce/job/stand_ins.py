"""Refuses a failure that comes from what we put between the user's input and their command."""

import re

from irreduce.core.errors import NotReproducedError, UsageError
from irreduce.core.input import Input
from irreduce.core.language import Context
from irreduce.core.oracle import Outcome
from irreduce.core.task import Task
from irreduce.failures.gpu_absence import NO_GPU
from irreduce.job.writes import refuse_a_failure_of_confinement
from irreduce.report.refusals import SHOWN_COLUMNS
from irreduce.report.summary import message
from irreduce.report.wording import clipped


def refuse_our_own_failure(task: Task, outcome: Outcome, source: Input, context: Context) -> None:
    """`outcome` is that of the input under the chosen task."""
    failures = task.read(outcome, task.program)
    shown, options, label = task.matching(failures), context.options, source.label
    if outcome.is_out_of_memory:
        limit = "--memory-limit" if options.memory_limit else "3/4 of this machine's memory"
        raise UsageError(
            f"the check of {label} outgrew {limit} and was killed by irreduce, so it shows no "
            "failure of its own: raise the memory limit with --memory-limit SIZE"
        )
    refuse_a_failure_of_confinement(outcome, shown, label, context)
    if not shown and task.stand_in and task.reference and (own := task.reference.failure):
        instead = f'with "{_quoted(message(failures[0]))}"' if failures else "not at all"
        raise UsageError(
            f'{label} fails with "{_quoted(message(own))}", but {task.stand_in} it fails '
            f"{instead}, so it cannot be reduced. {task.advice}".rstrip()
        )
    absence = re.search(NO_GPU, shown[0].message) if shown and shown[0].kind != "test" else None
    if absence and not (task.wanted and task.wanted.search(shown[0].message)):
        remedy = (
            "drop --sandbox, which hides it" if options.sandbox else "run this where there is one"
        )
        raise NotReproducedError(
            f"{label} stops for want of a GPU ({_quoted(message(shown[0]))}), before it gets to "
            f"any failure of yours: {remedy}."
        )


def _quoted(text: str) -> str:
    return clipped(text, SHOWN_COLUMNS)
