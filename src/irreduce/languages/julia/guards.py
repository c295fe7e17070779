"""Under `--good`, guards against a false `@inbounds`, and a read of what was never written."""

import os
import re
from dataclasses import replace

from irreduce.core import shell
from irreduce.core.candidate import Candidate
from irreduce.languages.julia.oracles.command import JULIA
from irreduce.oracles.guards import Guard

NUMBER = rb"(?:U?Int\d*|Float\d+|ComplexF\d+|Bool)"
UNWRITTEN = re.compile(rb"\b(?:Vector|Matrix|Array)\{(%s)(?:, *\d)?\}\(undef *," % NUMBER)
SIMILAR = re.compile(rb"(?<![\w.])similar\((\w+)\)")
UNCHECKED = "To get one, start julia by that name in --good, and not from a script."


def choices(candidate: Candidate, good: str) -> list[list[Guard]]:
    """One more run of the good command."""
    commands = shell.parse(good).commands
    julias = [c for c in commands if JULIA.fullmatch(os.path.basename(c.program))]
    for command in reversed(julias):
        channel = [word for word in command.argv[1:2] if word.value.startswith("+")]
        at = [command.argv[0], *channel][-1].end
        rest = re.sub(r" --check-bounds[= ]\w+", "", good[at:], count=1)
        good = f"{good[:at]} --check-bounds=yes{rest}"
    name = "julia --check-bounds=yes"
    guards = [Guard(name, "", good, compares=True)]
    if _filled(candidate) != candidate:
        name += " with ones in place of undef arrays"
        guards.insert(0, Guard(name, "", good, _filled, compares=True))
    return [guards] if julias else []


def _filled(candidate: Candidate) -> Candidate:
    def filled(data: bytes) -> bytes:
        return SIMILAR.sub(rb"fill!(similar(\1), 1)", UNWRITTEN.sub(rb"ones(\1,", data))

    return replace(candidate, files={name: filled(data) for name, data in candidate.files.items()})
