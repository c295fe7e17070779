"""The check that goes with the InvalidIR scan."""

from dataclasses import dataclass

from irreduce.core.candidate import Candidate
from irreduce.core.oracle import Recipe
from irreduce.languages.llvm.oracles.verifier import VerifierOracle


@dataclass(frozen=True)
class RulesOracle(VerifierOracle):
    """Only verifies. The reader makes the scan, on the module that is already parsed."""

    def recipe(self, candidate: Candidate) -> Recipe:
        return Recipe(
            None,
            needs="The module is valid IR. The error is that of `check_ir` in GPUCompiler.jl, "
            "as irreduce's scan (`--gpu rules`) predicts it.",
        )
