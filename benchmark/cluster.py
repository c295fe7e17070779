"""How much sooner 16 Dask slots finish than one, and whether losing a worker changes the result.

    python benchmark/cluster.py [--sleep SECONDS] [CASE]

It reduces a case of the corpus that has a --run, on four worker processes of four threads, on
loopback. Each call first sleeps, as a stand-in for a slow compile.
"""

import argparse
import json
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import threading
import tomllib
from pathlib import Path

from distributed import Client, LocalCluster

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
WORKERS, THREADS = 4, 4


def reduce(address, slots, sleep, home):
    case = tomllib.loads((home / "case.toml").read_text())
    folder = home.parent
    arguments = [f"sleep {sleep}; {word}" if word == case["run"] else word for word in case["args"]]
    result, facts = folder / "result.ll", folder / "facts.json"
    command = [sys.executable, "-m", "irreduce", case["input"], *arguments, "-o", result]
    command += ["--json", facts, "--scheduler", address, "-j", str(slots)]
    done = subprocess.run(command, cwd=home, capture_output=True, text=True)
    if done.returncode or subprocess.run([home / "check.sh", result]).returncode:
        sys.exit(f"no true result:\n{done.stderr}")
    return json.loads(facts.read_text()), result.read_bytes(), done.stderr


def show(title, facts):
    size = facts["output"]["bytes"]
    print(f"{title:28}{facts['seconds']:7.1f} s{facts['oracle_calls']:6} calls{size:6} bytes")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sleep", type=float, default=1.0)
    parser.add_argument("case", nargs="?", default="ll-ptxas-shared-overflow")
    options = parser.parse_args()
    sleep, slots = options.sleep, WORKERS * THREADS
    shape = {"n_workers": WORKERS, "threads_per_worker": THREADS, "silence_logs": "CRITICAL"}
    with (
        LocalCluster(host="127.0.0.1", dashboard_address="127.0.0.1:0", **shape) as cluster,
        Client(cluster) as client,
        tempfile.TemporaryDirectory() as scratch,
    ):
        address = cluster.scheduler_address
        folder = shutil.copytree(CORPUS / options.case, Path(scratch, "home"))
        many, result, _ = reduce(address, slots, sleep, folder)
        show(f"{slots} slots", many)

        victim = min(client.run(os.getpid).values())
        threading.Timer(many["seconds"] / 2, os.kill, [victim, signal.SIGKILL]).start()
        disturbed, same_result, said = reduce(address, slots, sleep, folder)
        show(f"{slots} slots, a worker killed", disturbed)
        is_same = same_result == result and disturbed["oracle_calls"] == many["oracle_calls"]
        print(f"  loss reported: {'Lost the worker' in said}; same result and calls: {is_same}")

        one = reduce(address, 1, sleep, folder)[0]
        show("1 slot", one)
        print(f"speed-up: {one['seconds'] / many['seconds']:.1f}")
    sys.exit(not is_same)


if __name__ == "__main__":
    main()
