"""The llc in a user's command, or in a file's own `# RUN:` line."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from irreduce.core import shell
from irreduce.core.options import Options
from irreduce.oracles.scripts import sources
from irreduce.oracles.tools import name_of

TARGET = re.compile(r"--?(?:mtriple|march|mcpu|mattr|target-abi)(=.*)?")
RUN_LINE = re.compile(r"^#\s*RUN:((?:.*\\\n#\s*RUN:)*.*)", re.MULTILINE)


def verifying(options: Options) -> Iterator[str]:
    """For each llc that the check runs, a command that only reads a file and verifies it."""
    for source in sources(options.command, Path.cwd()):
        for words in filter(None, map(_from_llc, source.script.started())):
            flags = [
                word
                for before, word in pairwise(words)
                if TARGET.fullmatch(word) or ((flag := TARGET.fullmatch(before)) and not flag[1])
            ]
            yield shlex.join([words[0], *flags]) + " -x mir -run-pass=none -o /dev/null {}"


def names_a_target(options: Options) -> bool:
    found = sources(options.command, Path.cwd())
    return any(re.search(r"-m(?:triple|arch)\b", source.text) for source in found)


def is_alone(options: Options) -> bool:
    """The check is llc itself, so that we see whatever its verifier says of a candidate."""
    command = shell.parse(options.run or "").plain
    return bool(command and name_of(command.program) == "llc")


def suggested(text: str) -> str | None:
    """From the first `# RUN:` line that has an llc. A file's own commands are never run unasked."""
    for line in RUN_LINE.findall(text):
        script = shell.parse(re.sub(r"\\\n#\s*RUN:", " ", line))
        for words in filter(None, map(_from_llc, script.commands)):
            command = re.sub(r" -o[ =]\S+| %s\b", "", shlex.join(words))
            return f"{command} -o /dev/null {{}}"
    return None


def _from_llc(command: shell.Command) -> list[str]:
    """Its words from llc on, since `not` or `timeout` may come first."""
    words = [word.value for word in command.words]
    return next((words[at:] for at, word in enumerate(words) if name_of(word) == "llc"), [])
