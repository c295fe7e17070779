"""In a notebook an error ends only its own cell, so the failure asked for may come after one."""

from collections.abc import Callable
from dataclasses import replace

from irreduce.core.oracle import Probing
from irreduce.core.task import Reference, Task
from irreduce.source.notebook import Notebook
from irreduce.source.parsed import Parsed


def past_failed_cells(
    task: Task,
    own: Reference,
    notebook: Notebook,
    reload: Callable[[], Probing[Parsed]],
    timeout: float | None,
) -> Probing[tuple[Task, Reference]]:
    """Leaves out what such errors kept from running. If that is no help, returns what it got."""
    tried, ran, script = task, own, notebook.script
    while task.wanted and not ran.failure and ran.outcome.status:
        error = next(iter(tried.read(ran.outcome, tried.program)), None)
        program = tried.program
        assert isinstance(program, Parsed)
        lines = [p.line for p in error.hints.places if p.file == program.entry] if error else []
        # What a statement calls was defined above it.
        if not (error and lines and notebook.cut_cell(_statement_start(program, max(lines)))):
            break
        cell = notebook.cell_at(max(lines))
        note = f"Cell {cell} stops at another error, so its rest is left out: {error.message}"
        tried = replace(tried, program=(yield from reload())).noting(note)
        ran = yield from tried.first_run(timeout)
    if ran.failure:
        return tried, ran
    notebook.script = script
    return task, own


def _statement_start(program: Parsed, line: int) -> int:
    """The first line of the top-level statement that holds this one."""
    data, root = program.documents[program.entry].data, program.trees.get(program.entry)
    starts = (data.count(b"\n", 0, node.span.start) + 1 for node in (root.parts if root else ()))
    return max((start for start in starts if start <= line), default=line)
