"""Tells the writes that the user asked for, such as a script's log, from a candidate's.

A write is the user's own if two things hold. Its path is absolute, and begins with one that the
command or a script names. And no process between the command and the writer may be running the
candidate. So in `cd /data; python "$1"; echo done >> /data/log`, only `echo` writes to /data.
"""

import os
import re
from collections.abc import Iterable, Iterator, Mapping

from irreduce.oracles.confinement.plan import Plan

COMPILER = re.compile(r"(opt|llc|lli|llvm-\w+|clang\S*|mlir-\w+|ptxas|nvcc|hipcc|rustc|g(cc|\+\+))")
SHELLS = frozenset("sh bash dash zsh ksh".split())
UTILITIES = frozenset(
    """awk cat cp dd diff egrep env flock gawk grep gzip head install ln mawk mkdir mktemp mv nice
    rm rmdir rsync sed sort stdbuf tail tar tee time timeout touch xargs xz""".split()
)
COPIERS = frozenset("cp install mkdir mv rm rsync".split())
COMPILES = re.compile(rf"(?!lli|mlir-\w*runner)(?:{COMPILER.pattern}|c[c+]\S*|as|ld\S*)[-\d.]*")
WORD = re.compile(r"""(?:\\.|'[^'\n]*'|"[^"\n]*"|[^\s;&|()<>,\[\]'"\\])+""")
VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?[-=]([^{}]*))?\}")
ABSOLUTE = re.compile(r"(?:^|(?<=[\s=>]))/[^\s$*?{%`;]*")
# In a call, these lead to its own private folders.
PRIVATE_VARIABLES = ("PWD", "OLDPWD", "TMPDIR", "PATH")


def named_paths(texts: Iterable[str], environment: Mapping[str, str]) -> Iterator[str]:
    """The absolute paths in commands or scripts, each as far as it can be known beforehand."""
    values = {k: v for k, v in environment.items() if k not in PRIVATE_VARIABLES}

    def value(found: re.Match[str]) -> str:
        return values.get(found[1] or found[2]) or found[3] or "$"

    for text in texts:
        text = re.sub(r"\bPath\.home\(\)", "~", text)
        for word in WORD.findall(text):
            word = re.sub(r"""\\(.)|\b[rf](?=["'])|["']""", r"\1", word)
            word = VARIABLE.sub(value, re.sub(r"(?:^|(?<==))~(?=/|$)", "$HOME", word))
            name, is_set, rest = word.partition("=")
            if is_set and name.isidentifier():
                values[name] = word = rest
            else:
                word = values.get(word, word)  # As in os.environ["LOG"].
            whole = re.findall(r"^/[^$*?{%`]*", word)
            for path in {*whole, *ABSOLUTE.findall(word)}:
                if path.strip("/") and not _is_no_log(path):
                    yield os.path.realpath(path) + ("/" if path.endswith("/") else "")


def _is_no_log(path: str) -> bool:
    is_program = os.path.isfile(path) and os.access(path, os.X_OK)
    return is_program or bool(re.match(r"/(?:dev(?!/shm)|proc|sys)\b", path))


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
        or bool(COMPILES.fullmatch(program))
        or (program in SHELLS and argv[1] == "-c")
        or os.path.basename(script) in plan.scripts
    )
