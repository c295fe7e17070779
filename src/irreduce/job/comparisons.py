"""Under `--good`, refuses an input on which the commands cannot be compared."""

from collections.abc import Sequence
from dataclasses import replace

from irreduce.core.failure import Run
from irreduce.core.language import Context
from irreduce.core.oracle import Call, Outcome
from irreduce.core.task import Task
from irreduce.failures.masks import without_scratch
from irreduce.failures.wrong_output import ALIKE, runs_of
from irreduce.oracles.comparing import alone, as_run
from irreduce.report import comparison

# Beyond the first calls, and only while they are quick.
MORE_RUNS, MORE_SECONDS = 6, 1.5


def check(task: Task, outcomes: Sequence[Outcome], label: str, context: Context) -> None:
    """`outcomes` are the input's. They end with the first that showed a failure, if one did."""
    last, good = outcomes[-1], context.options.good[0]
    if last.status is None:
        is_bad = len(runs_of(last)) == 1
        raise comparison.is_endless(label, is_bad)
    if not (runs := runs_of(last)):
        return
    goods = [run for ran in outcomes for run in runs_of(ran) if run.command in context.options.good]
    if failed := next((run for run in goods if run.status), None):
        raise comparison.good_fails(label, failed)
    call = Call(task.program.candidate, context.options.timeout)
    count = max(last.status == ALIKE, min(MORE_RUNS, int(MORE_SECONDS / (last.seconds + 0.01))))
    again = (_run(task, good, replace(call, attempt=attempt), context) for attempt in range(count))
    for run in (*(run for run in goods if run.command == good), *filter(None, again)):
        if not run.agrees_with(runs[0]):
            raise comparison.is_unsteady(label, runs[0], run)
    if other := next((run for run in goods if not run.agrees_with(runs[0])), None):
        raise comparison.goods_disagree(label, runs[0], other)
    if last.status == ALIKE:
        raise comparison.are_alike(label, *runs)
    # A compiler that rejects one of its options fails on any program, and prints no output.
    if (bad := runs[1]).status and bad.errors.strip() and not bad.output:
        empty = _run(task, bad.command, replace(call, candidate=call.candidate.emptied()), context)
        if empty and without_scratch(empty.errors) == without_scratch(bad.errors):
            raise comparison.bad_is_broken(bad)


def _run(task: Task, command: str, call: Call, context: Context) -> Run | None:
    ran = context.ask(task.oracle, replace(call, probe=alone(command)))
    return None if ran.is_cut_off else as_run(command, ran)
