"""The user's own JuliaSyntax, as a process that parses text."""

from collections.abc import Sequence
from pathlib import Path

from irreduce.core.errors import UsageError
from irreduce.core.oracle import Containment
from irreduce.oracles.host import Host

PARSER = Path(__file__).with_name("parser.jl")
# JuliaSyntax is compiled into Julia already, so optimizing the rest would only delay the start.
FLAGS = ("--startup-file=no", "--history-file=no", "-O0", "--threads=1")


class JuliaParser:
    def __init__(self, launcher: Sequence[str]) -> None:
        self._name = " ".join(launcher)
        self._host = Host(Containment())
        self._process = self._host.serve([*launcher, *FLAGS, str(PARSER)], Path.cwd())

    def __call__(self, text: bytes) -> bytes:
        """The tree, in the form that parser.jl describes."""
        outcome = self._process.ask(text, None)
        if self._process.alive:
            return outcome.data
        if "JuliaSyntax" in outcome.output:
            raise UsageError(
                f"{self._name} is older than Julia 1.10: name a newer one with --julia"
            )
        said = outcome.output.strip().partition("\n")[0] or f"exit status {outcome.status}"
        raise UsageError(f"{self._name} does not run as Julia ({said}): name another with --julia")

    def close(self) -> None:
        self._host.close()
