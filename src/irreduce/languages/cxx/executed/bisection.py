"""For `--reduce-passes`: the pass of clang's after which the output is wrong."""

import os
import re

from irreduce.core import shell
from irreduce.core.candidate import Candidate
from irreduce.core.errors import UsageError
from irreduce.core.failure import Run
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Oracle, Probe, Probing
from irreduce.oracles.comparing import alone, as_run
from irreduce.source.crash_script import CLANG

RUNNING = re.compile(r"(?m)^BISECT: running pass \((\d+)\) (.*?) on ")
NO_LIMIT = (1 << 31) - 2
PATIENCE_SECONDS = 60


def check(options: Options) -> None:
    if not (options.good and _limited(options.command, 0) != options.command):
        raise UsageError(
            "for C and C++, --reduce-passes needs --good and a clang in --run; "
            "for a crash, use --emit-ir"
        )


def guilty(oracle: Oracle, candidate: Candidate, good: Run, options: Options) -> Probing[list[str]]:
    """Empty if it is wrong with every optional pass off. The limit counts in each source file
    anew, so several may each have their own."""

    def ask(probe: str) -> Probe:
        return Probe(oracle, Call(candidate, options.timeout or PATIENCE_SECONDS, probe=probe))

    def is_right(limit: int) -> Probing[bool]:
        ran = yield ask(alone(_limited(options.command, limit)))
        return not ran.is_cut_off and as_run("", ran).agrees_with(good)

    listing = f'( {_limited(options.command, NO_LIMIT)}\n) 2>&1 | grep -a ^BISECT > "$PROBE"'
    passes = RUNNING.findall((yield ask(listing)).data.decode(errors="replace"))
    right, wrong = 0, max((int(number) for number, _ in passes), default=0)
    if not (yield from is_right(right)) or (yield from is_right(wrong)):
        return []
    while wrong - right > 1:
        middle = (right + wrong) // 2
        right, wrong = (middle, wrong) if (yield from is_right(middle)) else (right, middle)
    return list(dict.fromkeys(name for number, name in passes if int(number) == wrong))


def _limited(command: str, limit: int) -> str:
    for simple in reversed(shell.parse(command).commands):
        if CLANG.fullmatch(os.path.basename(simple.program)):
            at = simple.argv[0].end
            command = f"{command[:at]} -mllvm -opt-bisect-limit={limit}{command[at:]}"
    return command
