"""`--good` with `--run`: several commands run a candidate, and what they print is compared."""

import shutil
from dataclasses import dataclass, replace

from irreduce.core.candidate import Candidate
from irreduce.core.failure import Run
from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Recipe, Session
from irreduce.core.task import CANNOT_START
from irreduce.failures.wrong_output import packed
from irreduce.oracles.command import CommandOracle, CommandSession

ALIKE, DIFFERENT, NO_ANSWER = 0, 1, 2
"""The exit statuses, as those of `diff`."""
ERROR_BYTES = 16 << 10


@dataclass(frozen=True)
class ComparingOracle(CommandOracle):
    """`command` is the bad one. The outcome's `data` holds the runs, as far as they were made."""

    good: tuple[str, ...] = ()

    def start(self, containment: Containment) -> Session:
        return _Session(self, containment)

    def symbolizing(self) -> Oracle | None:
        return None

    def recipe(self, candidate: Candidate) -> Recipe:
        bad = super().recipe(candidate)
        good = self._alone(self.good[0]).recipe(replace(candidate, command=None))
        lines = [
            "set -o pipefail",
            f"good=$( {good.command}\n) || exit {NO_ANSWER}",
            f'bad=$( {bad.command}\n) || bad="$bad[exit status $?]"',
            'printf \'Good output:\\n%s\\nBad output:\\n%s\\n\' "$good" "$bad"',
            '[ "$good" = "$bad" ]',
        ]
        return replace(bad, command="\n".join(lines))

    def tools(self) -> tuple[str, ...]:
        named = (self._alone(command).tools() for command in (self.command, *self.good))
        return tuple(dict.fromkeys(tool for tools in named for tool in tools))

    def _alone(self, command: str) -> CommandOracle:
        return CommandOracle(command, self.workspace)


class _Session(CommandSession):
    """Each command has a call of its own, so a failed build never runs another's `a.out`."""

    def __init__(self, oracle: ComparingOracle, containment: Containment) -> None:
        super().__init__(oracle, containment)
        self._good, self._bad = oracle.good, oracle.command

    def run(self, call: Call) -> Outcome:
        if call.probe:
            return super().run(call)
        first, bad = self._good[0], call.candidate.command or self._bad
        runs: list[Run] = []
        seconds = 0.0
        # The first comes again, since what is random or depends on the time always differs.
        for command in (first, bad, *self._good[1:], first):
            ran = super().run(replace(call, probe=_with_errors_apart(command)))
            seconds += ran.seconds
            if ran.status is None or ran.is_out_of_memory:
                return replace(ran, seconds=seconds, data=b"")
            runs.append(
                run := Run(command, ran.output, ran.data.decode(errors="replace"), ran.status)
            )
            if ran.status in CANNOT_START:
                return replace(ran, output=run.errors, seconds=seconds, data=b"")
            is_bad = len(runs) == 2
            if run.status and not is_bad:
                status = NO_ANSWER
            elif len(runs) > 1 and run.agrees_with(runs[0]) == is_bad:
                status = ALIKE if is_bad else NO_ANSWER
            else:
                continue
            return replace(ran, status=status, seconds=seconds, data=packed(runs))
        return replace(ran, status=DIFFERENT, seconds=seconds, data=packed(runs))


def _with_errors_apart(command: str) -> str:
    """Only standard output is compared: a compiler's warnings depend on its options."""
    strict = "set -o pipefail; " if shutil.which("bash") else ""
    return f'{strict}{{ ( {command}\n) 2>&1 >&3 3>&- | tail -c {ERROR_BYTES} > "$PROBE"; }} 3>&1'
