"""What a language may use while it prepares its task."""

from contextlib import ExitStack
from dataclasses import dataclass

from irreduce.core.events import Note, Observer
from irreduce.core.failure import Failure
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Oracle, Outcome
from irreduce.core.task import Task
from irreduce.engine.runner import Runner


@dataclass(frozen=True)
class Context:
    options: Options
    runner: Runner
    observe: Observer
    cleanup: ExitStack
    """Closed when the run ends, for whatever a language keeps open."""

    def note(self, text: str) -> None:
        self.observe(Note(text))

    def ask(self, oracle: Oracle, call: Call) -> Outcome:
        """Run a call, or recall its outcome. The oracle stays started until the run ends."""
        return self.runner.ask(oracle, call)

    def failures(self, task: Task) -> list[Failure]:
        """What the task's input shows. If that task is then chosen, this run is not repeated."""
        call = Call(task.program.candidate, self.options.timeout, task.oracle.warm)
        return task.read(self.ask(task.oracle, call), task.program)
