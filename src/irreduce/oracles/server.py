"""A warm server: a process that answers many requests, and is started again when it dies."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from irreduce.core.errors import UsageError
from irreduce.core.oracle import Outcome
from irreduce.oracles.host import Host
from irreduce.oracles.process import Process


@dataclass
class Server:
    host: Host
    argv: Sequence[str]
    cwd: Path | None = None
    env: Mapping[str, str] | None = None
    greeting: bytes | None = None
    """The first request to each process, which keeps its start out of a call's time."""
    if_dead: tuple[str, str] = ("", "")
    """What it means if that goes unanswered, and the next step."""
    _process: Process | None = field(default=None, init=False)
    _is_greeted: bool = field(default=False, init=False)

    @property
    def is_running(self) -> bool:
        return bool(self._process and self._process.alive)

    def start(self) -> Process:
        """Unless it is running. This does not wait for it."""
        if not (self._process and self._process.alive):
            self._process, self._is_greeted = self.host.serve(self.argv, self.cwd, self.env), False
        return self._process

    def ask(self, request: bytes, timeout: float | None) -> Outcome:
        """The reply is the outcome's `data`, if the server is still running afterwards."""
        process = self.start()
        if self.greeting is not None and not self._is_greeted:
            why = process.ask(self.greeting, None).output.strip().rpartition("\n")[2]
            if not process.alive:
                raise UsageError(f"{self.if_dead[0]} ({why}): {self.if_dead[1]}")
            self._is_greeted = True
        return process.ask(request, timeout)

    def stop(self) -> None:
        if self._process:
            self._process.kill()
