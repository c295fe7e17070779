"""The compile in a user's command, which can be run again with other flags."""

import re
import shlex
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from irreduce.core import shell
from irreduce.core.lowering import Above
from irreduce.core.oracle import Call, Probe, Probing
from irreduce.core.shell import Word
from irreduce.failures.levels import is_same_below
from irreduce.oracles.tools import name_of

OUTPUT = '"$PROBE"'


class Capture(NamedTuple):
    data: bytes
    """Empty if the command failed."""
    obstacle: str = ""
    """What it failed with, unless that is the program's own failure."""

    def why_none(self, compiler: str, level: str = "IR") -> str:
        if self.obstacle:
            return f"{compiler} failed in another way when it was asked for it ({self.obstacle})"
        return f"the failure is above the {level}, as {compiler} stops before it has made any"


class Compile(NamedTuple):
    above: Above
    settings: Sequence[Word]
    program: Word
    arguments: Sequence[Word]

    @property
    def name(self) -> str:
        return name_of(self.program.value)

    @property
    def values(self) -> list[str]:
        return [word.value for word in self.arguments]

    def without(self, flags: str, with_values: str) -> "Compile":
        """Both are patterns. What the second matches takes the next word along."""
        kept, words = [], iter(self.arguments)
        for word in words:
            if re.fullmatch(with_values, word.value):
                next(words, None)
            elif not re.fullmatch(flags, word.value):
                kept.append(word)
        return self._replace(arguments=kept)

    def found(self, pattern: str) -> list[str]:
        """The first group of each match among the arguments, which are joined by newlines."""
        return re.findall(rf"(?m)^(?:{pattern})$", "\n".join(self.values))

    def line(self, *first: str) -> str:
        """Those flags go before the user's, but after a `-cc1` or a toolchain's name."""
        words = [word.text for word in self.arguments]
        at = any(value == "-cc1" or value.startswith("+") for value in self.values[:1])
        lead = (word.text for word in (*self.settings, self.program))
        return " ".join([*lead, *words[:at], *first, *words[at:]])

    def emitted(self, *flags: str) -> Probing[Capture]:
        """What it writes to `OUTPUT` with these flags."""
        return self.probed(self.line(*flags))

    def probed(self, line: str) -> Probing[Capture]:
        task = self.above.task
        outcome = yield Probe(
            task.oracle, Call(task.program.candidate, self.above.probe_seconds, probe=line)
        )
        if outcome.status == 0:
            return Capture(outcome.data, "" if outcome.data else "it wrote nothing")
        shown, own = task.read(outcome, task.program), self.above.failure
        if any(own.is_like(failure) or is_same_below(own, failure) for failure in shown):
            return Capture(b"")
        return Capture(b"", shown[0].message if shown else "it did not end")


def compiles(above: Above) -> Iterator[Compile]:
    """Each simple command that is given the candidate."""
    command = above.task.oracle.recipe(above.task.program.candidate).command
    for simple in shell.parse(command or "").commands:
        argv = simple.argv
        if name_of(simple.program) in ("ccache", "sccache"):
            argv = argv[1:]
        if any("{}" in word.text for word in argv[1:]):
            yield Compile(above, simple.settings, argv[0], argv[1:])


def stock(tool: str, *flags: str) -> str:
    return shlex.join([tool, *flags]) + " {}"
