"""irreduce beside whichever other reducers are installed, on the corpus.

    python benchmark/compare.py [--cap SECONDS] [--only TOOL,...] [GROUP-OR-CASE ...]

Every tool gets one job. The others get the case's check.sh as their test, and so does
"irreduce --test"; plain "irreduce" gets the case's own options. Calls are counted from outside
where a script is the test. A result counts only if check.sh accepts it.
"""

import argparse
import json
import lzma
import os
import re
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import tomllib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

CORPUS = Path(__file__).resolve().parent.parent / "corpus"
IRREDUCE = [sys.executable, "-m", "irreduce"]
COMMENTS = {
    ".ll": rb";",
    ".py": rb"\#",
    ".jl": rb"\#",
    ".cu": rb"//",
    ".cpp": rb"//",
    ".ii": rb"//",
}
GRACE_SECONDS = 3
NO_GRAMMARS = """
class Error(Exception): ...
def downloaded_languages(): return []
def get_language(name): raise Error("grammars are off")
download = get_language
"""
Case = dict[str, Any]


class Run(NamedTuple):
    command: list[str]
    result: str
    """Where the tool leaves its best result."""
    env: dict[str, str] | None = None


def irreduce(case: Case, name: str, test: str) -> Run | None:
    result = "../reduced.ll" if case["kind"] == "log" else f"../{name}"
    return Run([*IRREDUCE, name, *case["args"], "-j1", "-o", result, "--json", "../facts"], result)


def irreduce_test(case: Case, name: str, test: str) -> Run | None:
    is_source = case["group"] == "clang"
    result = f"../{name}" if is_source else "../out.ll"
    command = [*IRREDUCE, name, "--test", test, "-j1", "-o", result]
    return Run(command, result) if is_source or "rival" in case else None


def llvm_reduce(case: Case, name: str, test: str) -> Run | None:
    """Of the version that the case's tools have: it reprints the module in its own dialect."""
    version = next((n.rpartition("-")[2] for n in case["needs"] if re.search(r"-\d+$", n)), None)
    command = [f"llvm-reduce-{version}", name, "--test", test, "-j", "1", "-o", "../out.ll"]
    return Run(command, "../out.ll") if case["kind"] == "llvm" else None


def shrinkray(case: Case, name: str, test: str) -> Run | None:
    """It downloads a model and grammars by default. A flag stops one, and a stub the other."""
    stubs = Path(test).parent
    (stubs / "tree_sitter_language_pack.py").write_text(NO_GRAMMARS)
    flags = ["--no-llm", "--parallelism=1", "--ui=basic", "--input-type=arg", "--no-history"]
    command = ["shrinkray", *flags, test, name]
    return Run(command, name, {"PYTHONPATH": str(stubs)}) if case["kind"] != "log" else None


def cvise(case: Case, name: str, test: str) -> Run | None:
    is_file = case["kind"] != "log" and "." in name
    return Run(["cvise", "--n", "1", test, name], name) if is_file else None


def pysource_minimize(case: Case, name: str, test: str) -> Run | None:
    command = [
        "pysource-minimize",
        "--file",
        name,
        "--track",
        "STILL FAILS",
        "-w",
        "--",
        test,
        name,
    ]
    return Run(command, name) if name.endswith(".py") else None


TOOLS: dict[str, Callable[[Case, str, str], Run | None]] = {
    "irreduce": irreduce,
    "irreduce --test": irreduce_test,
    "llvm-reduce": llvm_reduce,
    "shrinkray": shrinkray,
    "C-Vise": cvise,
    "pysource-minimize": pysource_minimize,
}


def tokens(path: Path) -> int:
    """Size without comments or layout. A long name or string counts once for each 16 bytes."""
    if path.is_dir():
        return sum(tokens(p) for p in path.rglob("*") if p.is_file() and p.suffix != ".pyc")
    text, suffix = path.read_bytes(), path.suffix
    if suffix == ".ipynb":
        cells = json.loads(text)["cells"]
        text, suffix = "\n".join("".join(cell["source"]) for cell in cells).encode(), ".py"
    word = rb"[-\w.$@%!\#]+" if suffix == ".ll" else rb"\w+"
    found = re.findall(
        rb'%s[^\n]*|("[^"\n]*"|%s|\S)' % (COMMENTS.get(suffix, rb"(?!)"), word), text
    )
    return sum((len(token) + 15) // 16 for token in found)


def timed(run: Run, home: Path, cap: float) -> tuple[float, bool]:
    """Seconds, and whether it ended by itself."""
    quiet = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.DEVNULL)
    start = time.perf_counter()
    child = subprocess.Popen(
        run.command, cwd=home, env=os.environ | (run.env or {}), start_new_session=True, **quiet
    )
    for stop, patience in ((signal.SIGINT, cap), (signal.SIGKILL, GRACE_SECONDS)):
        with suppress(subprocess.TimeoutExpired):
            child.wait(patience)
            break
        os.killpg(child.pid, stop)
    child.wait()
    seconds = time.perf_counter() - start
    return min(seconds, cap), seconds < cap


def measure(folder: Path, case: Case, tool: str, scratch: Path, cap: float) -> str | None:
    home = shutil.copytree(
        folder, scratch / "home", ignore=shutil.ignore_patterns("floor*", "truth*")
    )
    name, counter, test = case["input"].removesuffix(".xz"), scratch / "calls", scratch / "test.sh"
    run = TOOLS[tool](case, name, str(test))
    if not run or not shutil.which(run.command[0]):
        return None
    if name != case["input"]:
        (home / name).write_bytes(lzma.decompress((home / case["input"]).read_bytes()))
    if "prepare" in case:  # System headers are no part of the corpus.
        subprocess.run(case["prepare"], shell=True, cwd=home, check=True)
    check = home / "check.sh"
    test.write_text(
        f'#!/bin/sh\nprintf x >> "{counter}"\n"{check}" "${{1:-{name}}}" && echo STILL FAILS\n'
    )
    test.chmod(0o755)
    counter.touch()
    seconds, finished = timed(run, home, case.get("cap", 120) if tool == "irreduce" else cap)
    result, facts = home / run.result, scratch / "facts"
    calls = (
        json.loads(facts.read_text())["oracle_calls"] if facts.exists() else counter.stat().st_size
    )
    checked = subprocess.run([check, result], cwd=home, capture_output=True)
    size = f"{tokens(result):,}" if result.exists() and not checked.returncode else "no result"
    return f"{seconds:.1f}{'' if finished else ' (cap)'} | {calls:,} | {size}"


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--cap", type=float, default=150, help="for the tools that get a script")
    parser.add_argument("--only", default=",".join(TOOLS))
    parser.add_argument("cases", nargs="*")
    options = parser.parse_args()
    print("| Case | Tool | Seconds | Calls | Tokens |\n|---|---|---:|---:|---:|")
    for path in sorted(CORPUS.glob("*/case.toml")):
        folder, case = path.parent, tomllib.loads(path.read_text())
        if options.cases and not {folder.name, case["group"]} & set(options.cases):
            continue
        if missing := [tool for tool in case["needs"] if not shutil.which(tool)]:
            print(f"{folder.name} is skipped: it needs {', '.join(missing)}", file=sys.stderr)
            continue
        for tool in options.only.split(","):
            with tempfile.TemporaryDirectory() as scratch:
                if row := measure(folder, case, tool, Path(scratch), options.cap):
                    print(f"| {folder.name} | {tool} | {row} |", flush=True)


if __name__ == "__main__":
    main()
