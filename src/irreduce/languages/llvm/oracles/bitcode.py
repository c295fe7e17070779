"""Gives a command bitcode, where that is what the user gave it."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from irreduce.core.candidate import Candidate
from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Recipe, Session
from irreduce.languages.llvm.oracles.verifier import ASSEMBLE, VerifierOracle


@dataclass(frozen=True)
class AssemblingOracle(Oracle):
    inner: Oracle
    assembler: VerifierOracle

    def start(self, containment: Containment) -> Session:
        return _AssemblingSession(self.inner.start(containment), self.assembler.start(containment))

    def recipe(self, candidate: Candidate) -> Recipe:
        return self.inner.recipe(candidate)

    def tools(self) -> tuple[str, ...]:
        return (*self.inner.tools(), *self.assembler.tools())

    def versions(self) -> Mapping[str, str]:
        return self.inner.versions()


@dataclass
class _AssemblingSession(Session):
    inner: Session
    assembler: Session

    def __post_init__(self) -> None:
        self.confinement = self.inner.confinement

    def run(self, call: Call) -> Outcome:
        assembled = self.assembler.run(Call(call.candidate, probe=ASSEMBLE))
        if assembled.status:
            return assembled
        candidate = replace(call.candidate, files={call.candidate.entry: assembled.data})
        return self.inner.run(replace(call, candidate=candidate))

    def close(self) -> None:
        self.inner.close()
        self.assembler.close()
