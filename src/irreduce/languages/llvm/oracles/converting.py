"""Gives a command each candidate as LLVM writes it: as bitcode, or printed afresh."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial

from irreduce.core.candidate import Candidate, Files
from irreduce.core.language import Context
from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Recipe, Session
from irreduce.core.program import Ask, Program
from irreduce.languages.llvm.oracles.verifier import ASSEMBLE, DISASSEMBLE, VerifierOracle

NAMES_NO_FILE = re.compile(rb'\A; ModuleID = .*\n(?:source_filename = "(?:<\w+>|input.ll)"\n)?')


@dataclass(frozen=True)
class AssemblingOracle(Oracle):
    inner: Oracle
    assembler: VerifierOracle

    def start(self, containment: Containment) -> Session:
        return _Session(self, self.inner.start(containment), self.assembler.start(containment))

    def converted(self, candidate: Candidate, ask: Ask) -> Outcome:
        """`ask` calls the assembler. The outcome's `data` is what the command gets."""
        return ask(Call(candidate, probe=ASSEMBLE))

    def export(self, context: Context, name: str) -> Callable[[Program], Files]:
        ask = partial(context.ask, self.assembler)
        return lambda program: {name: self.converted(program.candidate, ask).data}

    def symbolizing(self) -> Oracle | None:
        inner = self.inner.symbolizing()
        return inner and replace(self, inner=inner)

    def forking(self) -> Oracle | None:
        inner = self.inner.forking()
        return inner and replace(self, inner=inner)

    def recipe(self, candidate: Candidate) -> Recipe:
        return self.inner.recipe(candidate)

    def tools(self) -> tuple[str, ...]:
        return (*self.inner.tools(), *self.assembler.tools())

    def versions(self) -> Mapping[str, str]:
        return self.inner.versions()


@dataclass(frozen=True)
class PrintingOracle(AssemblingOracle):
    """llvm-reduce's scripts never see any other text."""

    def converted(self, candidate: Candidate, ask: Ask) -> Outcome:
        printed = ask(Call(candidate, probe=DISASSEMBLE))
        return replace(printed, data=NAMES_NO_FILE.sub(b"", printed.data).lstrip(b"\n"))


@dataclass
class _Session(Session):
    oracle: AssemblingOracle
    inner: Session
    assembler: Session

    def __post_init__(self) -> None:
        self.confinement = self.inner.confinement

    def run(self, call: Call) -> Outcome:
        assembled = self.oracle.converted(call.candidate, self.assembler.run)
        if assembled.status:
            return assembled
        candidate = replace(call.candidate, files={call.candidate.entry: assembled.data})
        return self.inner.run(replace(call, candidate=candidate))

    def close(self) -> None:
        self.inner.close()
        self.assembler.close()
