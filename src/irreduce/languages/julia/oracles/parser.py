"""The user's own JuliaSyntax, as a probe that parses text."""

from dataclasses import dataclass
from pathlib import Path

from irreduce.core.candidate import Candidate
from irreduce.core.errors import UsageError
from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Recipe, Session
from irreduce.oracles.host import Host
from irreduce.oracles.server import Server

PARSER = Path(__file__).with_name("parser.jl")
# JuliaSyntax is compiled into Julia already, so optimizing the rest would only delay the start.
FLAGS = ("--startup-file=no", "--history-file=no", "-O0", "--threads=1")


@dataclass(frozen=True)
class JuliaParser(Oracle):
    """An outcome's `data` is the tree, in the form that parser.jl describes."""

    launcher: tuple[str, ...]
    quick, cached = True, False

    def start(self, containment: Containment) -> Session:
        return _Session(self.launcher)

    def recipe(self, candidate: Candidate) -> Recipe:
        return Recipe(None)


class _Session(Session):
    def __init__(self, launcher: tuple[str, ...]) -> None:
        self._name, self._host = " ".join(launcher), Host(Containment())
        self._server = Server(self._host, [*launcher, *FLAGS, str(PARSER)], Path.cwd())

    def run(self, call: Call) -> Outcome:
        outcome = self._server.ask(call.candidate.files[call.candidate.entry], None)
        if self._server.is_running:
            return outcome
        if "JuliaSyntax" in outcome.output:
            remedy = "name a newer one with --julia"
            raise UsageError(f"{self._name} is older than Julia 1.10: {remedy}")
        said = outcome.output.strip().partition("\n")[0] or f"exit status {outcome.status}"
        raise UsageError(f"{self._name} does not run as Julia ({said}): name another with --julia")

    def close(self) -> None:
        self._host.close()
