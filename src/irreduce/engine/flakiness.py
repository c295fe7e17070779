"""How often to repeat a call, given how often the failure shows."""

import math
from dataclasses import dataclass

# A result is confirmed by this many runs. With the input's own run and the first confirmation,
# a 3-in-10 failure is then taken for a steady one 0.2% of the time.
CONFIRMING_RUNS = 2
# After a disagreement, the input is steady if it fails this many times running.
STEADY_RUNS = 8
# Where a test may accept a candidate by chance, it must do so this many times more. For one that
# errs once in 50, fewer would still let one of some hundreds of bad candidates through.
REPEATED_RUNS = 3
# Runs that a reported rate rests on.
SAMPLE_RUNS = 20
# Missing a good candidate costs little, since its edits come round again. Wrongly giving up the
# best result costs all the work since the last checkpoint.
MISS_A_CANDIDATE = 0.1
MISS_THE_BEST = 0.002


@dataclass
class Rate:
    """How often programs that have the bug show it."""

    hits: int = 0
    runs: int = 0

    @property
    def flaky(self) -> bool:
        return self.hits < self.runs

    def add(self, hits: int, runs: int) -> None:
        self.hits += hits
        self.runs += runs

    def tries(self, risk: float) -> int:
        """Runs after which a program that has the bug has hidden it with only this probability."""
        if not self.flaky:
            return 1
        rate = max(self.hits, 1) / (self.runs + 1)
        return math.ceil(math.log(risk) / math.log(1 - rate))
