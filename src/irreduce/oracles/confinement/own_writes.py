"""Tells the writes that the user asked for, such as a script's log, from a candidate's.

A write is the user's own if two things hold. Its path is absolute, and begins with one that the
command or a script names. And no process between the command and the writer may be running the
candidate. So in `cd /data; python "$1"; echo done >> /data/log`, only `echo` writes to /data.
"""

import os

from irreduce.oracles.confinement.plan import Plan
from irreduce.oracles.tools import Tool, traits

SHELLS = frozenset("sh bash dash zsh ksh".split())
UTILITIES = frozenset(
    """awk cat cp dd diff egrep env flock gawk grep gzip head install ln mawk mkdir mktemp mv nice
    rm rmdir rsync sed sort stdbuf tail tar tee time timeout touch xargs xz""".split()
)
COPIERS = frozenset("cp install mkdir mv rm rsync".split())


def is_named(path: str, plan: Plan) -> bool:
    """To name a folder above the working directory is not to name what is in that directory."""
    near = [home for home in plan.homes if path.startswith(f"{home}/")]
    if path.startswith(plan.input):  # Such as "$1.out".
        near.append(plan.input)
    return any(
        f"{path}/".startswith(name) and all(map(name.startswith, near)) for name in plan.named
    )


def absolute_operands(pid: int) -> list[str]:
    """`cp a /logs/` and `mkdir -p /logs/a` go there first, and then use a relative path."""
    program, *words = _arguments(pid)
    operands = (word for word in words if word.startswith("/"))
    return [*map(os.path.realpath, operands)] if os.path.basename(program) in COPIERS else []


def _arguments(pid: int) -> list[str]:
    with open(f"/proc/{pid}/cmdline", "rb") as line:
        return os.fsdecode(line.read()).split("\0")


def is_the_users(pid: int, leader: int, plan: Plan) -> bool:
    """Whether this process and all above it, up to the call's first, are the user's own."""
    while pid > 1 and _runs_no_candidate(_arguments(pid), plan):
        if pid == leader:
            return True
        with open(f"/proc/{pid}/stat", "rb") as status:
            pid = int(status.read().rpartition(b")")[2].split()[1])
    return False


def _runs_no_candidate(argv: list[str], plan: Plan) -> bool:
    program = os.path.basename(argv[0])
    script = next((word for word in argv[1:] if not word.startswith("-")), "")
    reads_a_script = program.endswith(("awk", "sed")) and "-f" in argv
    return (
        (program in UTILITIES and not reads_a_script)
        or Tool.TRANSLATES in traits(program)
        or (program in SHELLS and argv[1] == "-c")
        or os.path.basename(script) in plan.scripts
    )
