"""`--good` with `--run`: several commands run a candidate, and what they print is compared."""

import re
import shlex
import shutil
import signal
from dataclasses import dataclass, replace
from functools import lru_cache

from irreduce.core import shell
from irreduce.core.candidate import Candidate
from irreduce.core.failure import Run
from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Recipe, Session
from irreduce.core.task import CANNOT_START
from irreduce.failures.masks import SHELL_SIGNAL_BASE
from irreduce.failures.wrong_output import ALIKE, DIFFERENT, NO_ANSWER, packed
from irreduce.oracles.command import CommandOracle, CommandSession
from irreduce.oracles.execution import built_programs

ERROR_BYTES = 16 << 10
# As in `./a.out | head`, where nothing has gone wrong.
READER_LEFT = SHELL_SIGNAL_BASE + signal.SIGPIPE
IN_A_COPY = """copy=$(mktemp -d) && trap 'rm -rf "$copy"' EXIT && cp -R . "$copy" && cd "$copy" \
|| exit; """
SHOWN = re.compile(
    r"(?s)Good output:\n(.*?)\[exit status (\d+)\]\n\nBad output:\n(.*)\[exit status (\d+)\]\n"
)


@dataclass(frozen=True)
class ComparingOracle(CommandOracle):
    """`command` is the bad one. The outcome's `data` holds the runs, its output is what the last
    of them printed on standard error, and its seconds are those of the slowest, since the timeout
    is for each."""

    good: tuple[str, ...] = ()
    repeats_good: bool = True
    repeats_bad: bool = True
    """What is random or depends on the time always differs, so each must agree with itself."""

    def start(self, containment: Containment) -> Session:
        return _Session(self, containment)

    def symbolizing(self) -> Oracle | None:
        return None

    def recipe(self, candidate: Candidate) -> Recipe:
        """For any POSIX shell. It prints both outputs, and exits as `diff` would."""
        bad, plain = super().recipe(candidate), replace(candidate, command=None)
        goods = [self._alone(command).recipe(plain).command or "" for command in self.good]
        lines = [
            self._captured("good", goods[0]),
            self._captured("bad", bad.command or ""),
            r'''printf 'Good output:\n%s\n\nBad output:\n%s\n' "$good" "$bad"''',
            f"""case $good in *' 0]') [ "$good" = "$bad" ] ;; *) (exit {NO_ANSWER}) ;; esac""",
        ]
        # What a command builds is not among the files that it needs.
        built = {name.removeprefix("./") for c in (self.command, *goods) for name in _built(c)}
        files = {name: data for name, data in bad.files.items() if name not in built}
        script = "\n".join(["{", *(f"  {line}" for line in lines), "}"])
        return Recipe(script, files, compared=(bad.command or "", *goods))

    def tools(self) -> tuple[str, ...]:
        named = (self._alone(command).tools() for command in (self.command, *self.good))
        return tuple(dict.fromkeys(tool for tools in named for tool in tools))

    def _alone(self, command: str) -> CommandOracle:
        return CommandOracle(command, self.workspace)

    def _captured(self, name: str, command: str) -> str:
        """Inside a folder, `make` would take the other command's objects for its own."""
        is_inside = self.workspace.holds_folder and "{}" not in command
        command = IN_A_COPY + command if is_inside else _afresh(command)
        end = "\n" if re.search("[#\n]", command) else " "
        return f'{name}=$( ( {command}{end}); echo "[exit status $?]" )'


def as_compared(ran: Outcome, runs: tuple[Run, Run]) -> Outcome:
    """What a recipe has printed, as the outcome of the oracle that made these runs."""
    shown = SHOWN.search(ran.output)
    if not shown or ran.status != DIFFERENT:
        return replace(ran, data=b"")
    good = runs[0]._replace(output=shown[1], status=int(shown[2]))
    bad = runs[1]._replace(output=shown[3], status=int(shown[4]))
    return replace(ran, data=packed([good, bad, good, bad]))


def alone(command: str) -> str:
    """A probe whose output is only the standard one, and whose data is the end of the errors.

    Those are not compared, since a compiler's warnings depend on its options.
    """
    strict = "set -o pipefail; " if shutil.which("bash") else ""
    errors = f'tail -c {ERROR_BYTES} > "$PROBE"'
    return f"{strict}{{ ( {_afresh(command)}\n) 2>&1 >&3 3>&- | {errors}; }} 3>&1"


def as_run(command: str, ran: Outcome) -> Run:
    """From the outcome of that probe."""
    status = ran.status if ran.status and ran.status != READER_LEFT else 0
    return Run(command, ran.output, ran.data.decode(errors="replace"), status)


def _afresh(command: str) -> str:
    """If the build in `cc {}; ./a.out` fails, an earlier program may not run in its place."""
    built = _built(command)
    return f"rm -f -- {shlex.join(built)}; {command}" if built else command


@lru_cache(maxsize=16)
def _built(command: str) -> list[str]:
    return built_programs(shell.parse(command))


class _Session(CommandSession):
    """Each command has a call of its own, and so sees nothing that another has written."""

    def __init__(self, oracle: ComparingOracle, containment: Containment) -> None:
        super().__init__(oracle, containment)
        self._comparing = oracle

    def run(self, call: Call) -> Outcome:
        if call.probe:
            return super().run(call)
        oracle = self._comparing
        (good, *others), bad = oracle.good, call.candidate.command or oracle.command
        runs: list[Run] = []
        seconds, status = 0.0, DIFFERENT
        commands = (good, bad, *others, *[good] * oracle.repeats_good, *[bad] * oracle.repeats_bad)
        for index, command in enumerate(commands):
            ran = super().run(replace(call, probe=alone(command)))
            seconds = max(seconds, ran.seconds)
            if ran.is_cut_off:
                return replace(ran, seconds=seconds, data=packed(runs))
            runs.append(run := as_run(command, ran))
            if run.status in CANNOT_START:
                status = run.status
            elif index == 1:
                status = ALIKE if run.agrees_with(runs[0]) else DIFFERENT
            elif command != bad and (run.status or not run.agrees_with(runs[0])):
                status = NO_ANSWER
            if status != DIFFERENT:
                break
        return replace(ran, output=run.errors, status=status, seconds=seconds, data=packed(runs))
