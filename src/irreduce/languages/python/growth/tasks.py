"""The task of a grown program."""

from dataclasses import replace

from irreduce.core.growth import Best
from irreduce.core.task import Task
from irreduce.languages.python.failures import PythonReader
from irreduce.languages.python.model.program import PythonProgram
from irreduce.languages.python.oracle import GrownOracle, PythonOracle

PROBE_SECONDS = 600


def parts(best: Best) -> tuple[PythonProgram, GrownOracle]:
    assert isinstance(best.program, PythonProgram) and isinstance(best.task.oracle, PythonOracle)
    return best.program, GrownOracle.like(best.task.oracle)


def task_for(program: PythonProgram, best: Best, hiding: tuple[str, ...] = ()) -> Task:
    oracle, read = parts(best)[1], best.task.read
    assert isinstance(read, PythonReader)
    hidden = (*oracle.hidden, *hiding)
    preload = tuple(name for name in oracle.preload or () if name.partition(".")[0] not in hidden)
    return replace(
        best.task,
        program=program,
        oracle=replace(oracle, hidden=hidden, preload=preload),
        read=replace(read, own_names=read.own_names.union(program.identities())),
    )
