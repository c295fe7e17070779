"""What confinement adds to one call.

    python benchmark/confinement.py [--calls 100] [--rounds 7]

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
from irreduce.oracles.command import CommandOracle
from irreduce.oracles.python.interpreter import Interpreter, PythonCommand
from irreduce.oracles.python.oracle import PythonOracle
from irreduce.oracles.workspace import Workspace

WRITES = """\
import os
for path in ("results/0", "out.txt", os.path.expanduser("~/log")):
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
]


def oracle_for(name: str, command: str | None, executes: bool):
    workspace = Workspace.around(inputs.read(name), Options(), command or "", executes=executes)
    if command:
        return CommandOracle(command, workspace)
    interpreter = Interpreter.survey(sys.executable, [])
    return PythonOracle(interpreter, PythonCommand(sys.executable), workspace)


def milliseconds(oracle, call: Call, unconfined: bool, calls: int) -> tuple[float, str]:
    with contextlib.closing(oracle.start(Containment(unconfined=unconfined))) as session:
        first = session.run(call)
        assert not first.output, first.output
        start = time.perf_counter()
        for _ in range(calls):
            session.run(call)
        level = session.confinement.name.lower() if session.confinement else "relative only"
        return 1000 * (time.perf_counter() - start) / calls, level


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--calls", type=int, default=100, help="in each round")
    parser.add_argument("--rounds", type=int, default=7)
    asked = parser.parse_args()
    print("| Check | Writes | `--unconfined` | Confined | Added |\n|---|---|---:|---:|---:|")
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
            free, confined = [], []
            for _ in range(asked.rounds):
                free.append(milliseconds(oracle, call, True, asked.calls)[0])
                taken, level = milliseconds(oracle, call, False, asked.calls)
                confined.append(taken)
            before, after = statistics.median(free), statistics.median(confined)
            cells = (f"{value:.1f} ms" for value in (before, after, after - before))
            print("|", " | ".join([title, level, *cells]), "|")


if __name__ == "__main__":
    main()
