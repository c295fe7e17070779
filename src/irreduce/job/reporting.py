"""Explains a result, and has its report written."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from irreduce.core.explanation import Explanation
from irreduce.core.language import Language
from irreduce.core.oracle import Call
from irreduce.core.reduction import Reduction
from irreduce.job.input_guard import InputGuard
from irreduce.job.runners import containment_for
from irreduce.oracles.host import Host

if TYPE_CHECKING:
    from irreduce.report.contents import Report


def explain(reduction: Reduction, language: Language) -> Explanation:
    explanation = language.explain(reduction)
    return (
        explanation
        if reduction.has_origin
        else replace(explanation.anonymous(), packages=explanation.packages)
    )


def report(
    reduction: Reduction,
    language: Language,
    folder: Path,
    explanation: Explanation,
    ir: "Report | None" = None,
) -> tuple[list[str], "Report"]:
    """The result is an edited copy like any other, so its script runs confined as they did."""
    from irreduce.oracles.dependencies import workspaces
    from irreduce.report import writing
    from irreduce.report.bundles import SCRIPT

    containment = containment_for(reduction.input, reduction.options)
    workspace = next(workspaces(reduction.task.oracle), None)
    if plan := workspace.plan(containment) if workspace else None:
        absent = () if plan.confines else plan.absent
        plan = plan._replace(absent=absent, scripts=(*plan.scripts, SCRIPT))
    guard = InputGuard(reduction.input, lambda event: None)
    try:
        with closing(Host(containment, plan)) as host:
            return writing.write(reduction, language, explanation, folder, host, ir)
    finally:
        guard.check([Call(reduction.program.candidate)], ())
