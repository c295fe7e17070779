"""What confinement adds to one call.

    python benchmark/confinement.py [--calls 25] [--rounds 60]

Each check is called in turn with and without --unconfined, from a directory of 20 files. A call's
time runs until the worker is ready for the next, so it includes undoing the writes. Run this as a
user who is not root.
"""

import argparse
import contextlib
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

from irreduce.core.candidate import Candidate
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Containment
from irreduce.job import inputs
from irreduce.languages.python.interpreter import Interpreter, PythonCommand
from irreduce.languages.python.oracle import PythonOracle
from irreduce.oracles.command import CommandOracle
from irreduce.oracles.workspace import Workspace

WRITES = """\
for path in ("results/0", "out.txt", "../log"):
    open(path, "w").write("x")
"""
# What the row is called, the input, the command (none for the warm server), and whether it is run.
CHECKS = [
    ("A command on IR", "a.ll", "; x", "grep -q x {}", False),
    ("...that writes a file", "a.ll", "; x", "cat {} > out.txt", False),
    ("A command on a program", "a.sh", "true", "sh {}", True),
    ("...that writes a file", "a.sh", "echo > out.txt", "sh {}", True),
    ("The warm Python server", "a.py", "x = 1", None, True),
    ("...with three files written", "a.py", WRITES, None, True),
    ("...with twenty", "a.py", 'for n in range(20): open(f"results/{n}", "w")', None, True),
]


def oracle_for(name: str, command: str | None, executes: bool):
    workspace = Workspace.around(inputs.read(name), Options(), command or "", executes=executes)
    if command:
        return CommandOracle(command, workspace)
    interpreter = Interpreter.survey(sys.executable, [])
    return PythonOracle(interpreter, PythonCommand(sys.executable), workspace)


def milliseconds(session, call: Call, calls: int) -> float:
    start = time.perf_counter()
    for _ in range(calls):
        if output := session.run(call).output:
            sys.exit(output)
    return 1000 * (time.perf_counter() - start) / calls


def measure(oracle, call: Call, calls: int, rounds: int) -> list[str]:
    """In short rounds that take turns, since a virtual machine's speed drifts."""
    with (
        contextlib.closing(oracle.start(Containment(unconfined=True))) as free,
        contextlib.closing(oracle.start(Containment())) as confined,
    ):
        pairs = [[milliseconds(s, call, calls) for s in (free, confined)] for _ in range(rounds)]
    level = confined.confinement.name.lower() if confined.confinement else "relative only"
    series = [before for before, _ in pairs], [after - before for before, after in pairs]
    return [level, *(f"{statistics.median(values):.1f} ms" for values in series)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--calls", type=int, default=25, help="in each round")
    parser.add_argument("--rounds", type=int, default=60)
    asked = parser.parse_args()
    print("| Check | Writes | `--unconfined` | Added |\n|---|---|---:|---:|")
    with tempfile.TemporaryDirectory() as home, contextlib.chdir(home):
        os.environ["HOME"] = home
        os.makedirs("work/results")
        os.chdir("work")
        for number in range(20):
            Path(f"results/{number}").touch()
        for title, name, text, command, executes in CHECKS:
            Path(name).write_text(text)
            oracle = oracle_for(name, command, executes)
            call = Call(Candidate({name: text.encode()}, name))
            print("|", " | ".join([title, *measure(oracle, call, asked.calls, asked.rounds)]), "|")


if __name__ == "__main__":
    main()
