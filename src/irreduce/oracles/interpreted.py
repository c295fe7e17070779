"""`--good` for a program that an interpreter runs, as in Python and Julia."""

import re
from collections.abc import Iterable
from dataclasses import replace

from irreduce.core.options import Options
from irreduce.core.oracle import Probing
from irreduce.core.task import Reader, Task
from irreduce.failures.wrong_output import WrongOutputReader
from irreduce.oracles.comparing import ComparingOracle
from irreduce.oracles.guards import Guard, guarded

# Without a generator or threads, the bad output cannot vary alone, and needs no second run.
CHANCE = re.compile(rb"(?i)rand|seed|thread|parallel|prange|spawn|atomic")


def compared(
    task: Task, errors: Reader, choices: Iterable[Iterable[Guard]], unchecked: str, options: Options
) -> Probing[Task]:
    """`errors` reads how the bad command fails. `unchecked` is said if no guard is used."""
    assert isinstance(task.oracle, ComparingOracle)
    may_vary = any(map(CHANCE.search, task.program.candidate.files.values()))
    oracle = replace(task.oracle, repeats_bad=may_vary)
    task = replace(task, oracle=oracle, read=WrongOutputReader(options.wanted, errors))
    own = task.as_reference((yield from task.original_runs(options))[-1])
    if own.failure:
        task = yield from guarded(task, own.outcome, choices)
    return replace(task, unguarded="" if task.guards else unchecked)
