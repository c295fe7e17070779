"""Whether a run that is killed at a random moment loses or harms anything.

    python benchmark/kills.py [--runs 50] [--seed 0] [--case NAME]

Each run reduces a corpus case and gets SIGKILL (three in five), SIGTERM or SIGINT. Its input must
be intact, its output absent or still failing, and no process left. With --resume it must then
reach the result of an undisturbed run, repeating at most the calls that were in flight.
"""

import argparse
import contextlib
import os
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from collections import Counter
from pathlib import Path

import psutil

CORPUS = Path(__file__).parent.parent / "corpus"
SIGNALS = (signal.SIGKILL, signal.SIGKILL, signal.SIGKILL, signal.SIGTERM, signal.SIGINT)
SLOTS = 2
GRACE_SECONDS = 2


class Run:
    """One reduction, with a directory, a cache and a scratch folder of its own."""

    def __init__(self, name, folder):
        self.case = CORPUS / name
        case = tomllib.loads((self.case / "case.toml").read_text())
        self.home, self.cache, self.tmp = (folder / part for part in ("home", "cache", "tmp"))
        self.log, self.output = folder / "calls", self.home / "result.ll"
        shutil.copytree(self.case, self.home)
        self.tmp.mkdir()
        self.log.touch()
        self.before = self.files()
        words = [f"echo >> $CALLS; {w}" if w == case["run"] else w for w in case["args"]]
        self.command = [sys.executable, "-m", "irreduce", case["input"], *words]
        self.command += ["-o", self.output.name, f"-j{SLOTS}"]
        ours = {"XDG_CACHE_HOME": self.cache, "TMPDIR": self.tmp, "CALLS": self.log}
        self.env = {**os.environ, **{name: str(path) for name, path in ours.items()}}

    def start(self, *more):
        return subprocess.Popen(
            [*self.command, *more],
            cwd=self.home,
            env=self.env,
            stderr=subprocess.DEVNULL,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        )

    def files(self):
        paths = (path for path in self.home.rglob("*") if path.is_file() and path != self.output)
        return {path: path.read_bytes() for path in paths}

    def calls(self):
        return len(self.log.read_text())

    def processes(self):
        """Everything that a run starts inherits its environment."""
        found = []
        for process in psutil.process_iter():
            with contextlib.suppress(psutil.Error):
                if process.environ().get("CALLS") == str(self.log):
                    found.append(process)
        return found

    def harm(self):
        deadline = time.monotonic() + GRACE_SECONDS
        while self.processes() and time.monotonic() < deadline:
            time.sleep(0.05)
        check = [self.case / "check.sh", self.output]
        return {
            "directory changed": self.files() != self.before,
            "false output": self.output.exists() and subprocess.run(check).returncode != 0,
            "process left": bool(self.processes()),
            "scratch left": any(self.tmp.iterdir()),
        }


def kill_and_resume(run, number, delay, reference):
    """What went wrong, or None if the run ended before its time."""
    process = run.start()
    with contextlib.suppress(subprocess.TimeoutExpired):
        process.wait(delay)
        return None
    process.send_signal(number)
    process.wait()
    faults = run.harm()
    has_finished = run.calls() >= reference.calls() and not any(run.cache.rglob("*.sqlite"))
    if has_finished and not any(faults.values()):
        return None
    faults["resume failed"] = run.start("--resume").wait() != 0
    result = run.output.exists() and run.output.read_bytes()
    faults["other result"] = result != reference.output.read_bytes()
    faults["calls repeated"] = run.calls() > reference.calls() + SLOTS
    faults["saved run left"] = any(run.cache.rglob("*.sqlite*"))
    return [fault for fault, happened in faults.items() if happened]


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--case", default="ll-nvptx-cannot-select", help="one that uses --run")
    options = parser.parse_args()
    dice, faults, killed = random.Random(options.seed), Counter(), 0
    with tempfile.TemporaryDirectory() as scratch:
        reference, start = Run(options.case, Path(scratch, "reference")), time.monotonic()
        if reference.start().wait() or not reference.calls():
            sys.exit(f"{options.case} does not reduce with --run")
        seconds = time.monotonic() - start
        print(f"undisturbed: {reference.calls()} calls, {seconds:.1f} s")
        while killed < options.runs:
            run = Run(options.case, Path(tempfile.mkdtemp(dir=scratch)))
            number, delay = dice.choice(SIGNALS), dice.uniform(0, seconds)
            if (found := kill_and_resume(run, number, delay, reference)) is not None:
                killed += 1
                faults.update(found)
                repeated = f"{run.calls() - reference.calls()} calls repeated"
                print(f"{number.name:8} at {delay:5.2f} s: {', '.join([repeated, *found])}")
    print(f"{killed} runs killed; faults: {dict(faults) or 'none'}")
    sys.exit(bool(faults))


if __name__ == "__main__":
    main()
