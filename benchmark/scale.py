"""Time and peak memory as the input grows, beside one run of the tool that fails on it.

    python benchmark/scale.py [NAME ...]

Needs opt-19, g++ and julia. Memory is the peak of the sum over all processes. "Own CPU" is that of
irreduce's main process, so without the calls.
"""

import contextlib
import json
import lzma
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil

CASE = Path(__file__).parent.parent / "corpus/ll-dom-cxx-invoke-g/ledger.ll.xz"
OPT = ["opt-19", "-passes=verify", "-disable-output"]
GXX = ["g++", "-w", "-fsyntax-only"]
DOMINANCE = ["--oracle", "does not dominate"]


def copies(count: int) -> str:
    """Renamed copies of a case in one module, each with the fault and its own debug info."""
    text = lzma.decompress(CASE.read_bytes()).decode()
    nodes = 1 + max(map(int, re.findall(r"(?m)^!(\d+) =", text)))
    shared = r"(?m)^(?:%|attributes|target|source_filename|![a-z]|declare .*@llvm\.).*\n"
    units = re.search(r"!llvm.dbg.cu = !\{!(\d+)\}", text)
    assert units
    rest = re.sub(shared, "", text)
    parts = [text.replace(units[0], "")]
    for copy in range(1, count):
        named = re.sub(r'(?<![\w"])([@$]"?)(?=[\w.])(?!llvm\.)', rf"\1c{copy}.", rest)
        parts.append(re.sub(r"!(\d+)", lambda n, by=copy * nodes: f"!{int(n[1]) + by}", named))
    listed = ", ".join(f"!{int(units[1]) + copy * nodes}" for copy in range(count))
    return "".join(parts) + f"!llvm.dbg.cu = !{{{listed}}}\n"


def instructions(count: int) -> str:
    """One block, with a use before its definition in the middle."""
    lines = [f"  %{i + 1} = add i64 %{i - 1 if i == 1 else i}, {i}" for i in range(1, count)]
    lines[count // 2] = f"  %{count // 2 + 2} = mul i64 %{count - 5}, 3"
    return "define i64 @f(i64 %0) {\n" + "\n".join(lines) + f"\n  ret i64 %{count}\n}}\n"


def blocks(count: int) -> str:
    """A chain of diamonds; the last block uses a value from one arm in the middle."""
    lines = ["define i64 @f(i64 %x, i1 %c) {", "  br label %top0"]
    for i in range(count // 2):
        lines += [f"top{i}:", f"  br i1 %c, label %arm{i}, label %top{i + 1}", f"arm{i}:"]
        lines += [f"  %sum{i} = add i64 %x, {i}", f"  br label %top{i + 1}"]
    return "\n".join([*lines, f"top{count // 2}:", f"  ret i64 %sum{count // 4}", "}\n"])


def initializer(kilobytes: int) -> str:
    """A table that the faulty function reads."""
    count = kilobytes * 1000 // len("i32 10000, ")
    items = ", ".join(f"i32 {10_000 + i * 7919 % 90_000}" for i in range(count))
    return (
        f"@table = constant [{count} x i32] [{items}]\n\n"
        "define i32 @f(ptr %p) {\n  %sum = add i32 %late, 1\n"
        "  %late = load i32, ptr @table\n  ret i32 %sum\n}\n"
    )


def preprocessed(lines: int) -> str:
    """Standard headers, filled up with code that uses them. One line copies a `unique_ptr`."""
    source = "".join(f"#include <{name}>\n" for name in ("memory", "vector"))
    command = ["g++", "-E", "-x", "c++", "-"]
    text = subprocess.run(command, input=source, capture_output=True, text=True, check=True).stdout
    count = max(1, (lines - text.count("\n")) // 10)
    classes = [
        f"template <class T> struct Store{i} {{\n  std::vector<T> items;\n  T total() const {{\n"
        f"    T sum = {i};\n    for (const T &item : items)\n      sum += item;\n"
        "    return sum;\n  }\n};\n\n"
        for i in range(count)
    ]
    classes.insert(count // 2, "void share(std::unique_ptr<int> &p) { auto q = p; }\n")
    return text.replace("<stdin>", "store.cpp") + "".join(classes)


def julia(lines: int) -> str:
    """Functions in chains of ten, of which every tenth is called. The middle one throws."""
    count = lines // 11
    functions = (
        f"function step{i}(x, k = {i % 7 + 1})\n    total = 0\n    for j in 1:k\n"
        f"        if isodd(j)\n            total += x * j\n        end\n    end\n"
        f"    return {f'step{i - 1}(total)' if i % 10 else 'isqrt(total)'}\nend\n\n\n"
        for i in range(count)
    )
    called = range(9, count, 100)
    calls = (f"step{i}({-1 if i == called[len(called) // 2] else 0})\n" for i in called)
    return "".join((*functions, *calls))


def project(modules: int) -> dict[str, str]:
    """Python modules of eight functions, all imported and called. The last call raises."""
    functions = "".join(
        f'def f{i}(x, k={i + 1}):\n    """Step {i}."""\n    total = 0\n    for j in range(k):\n'
        "        if j % 2:\n            total += x * j\n        else:\n"
        f"            total -= j + {i}\n    return total\n\n"
        for i in range(8)
    )
    files = {"pkg/__init__.py": ""}
    for i in range(modules):
        files[f"pkg/m{i}.py"] = f"from pkg import m{(i - 1) // 2}\n" * (i > 0) + functions
    files[f"pkg/m{modules - 1}.py"] += "def lookup(key):\n    return {}[key]\n"
    script = [f"from pkg import m{i}\n" for i in range(modules)]
    script += [f"m{i}.f1(2)\n" for i in range(modules)]
    return files | {"run.py": "".join(script) + f"m{modules - 1}.lookup('needle')\n"}


class Series(NamedTuple):
    make: Callable[[int], str | dict[str, str]]
    counts: tuple[int, ...]
    unit: str
    name: str = "big.ll"
    tool: list[str] = OPT
    options: list[str] = DOMINANCE


SERIES = (
    Series(copies, (1, 6, 22), "copies"),
    Series(instructions, (25_000, 50_000, 100_000), "instructions"),
    Series(blocks, (2500, 5000, 10_000), "blocks"),
    Series(initializer, (350, 3500), "kB initializer"),
    Series(
        preprocessed,
        (40_000, 400_000),
        "lines of preprocessed C++",
        "big.ii",
        GXX,
        ["--run", " ".join([*GXX, "{}"])],
    ),
    Series(julia, (2000, 20_000), "lines of Julia", "big.jl", ["julia", "--startup-file=no"], []),
    Series(project, (50, 500), "Python modules", "big", [sys.executable], ["--entry", "run.py"]),
)


class Cost(NamedTuple):
    seconds: float
    megabytes: float
    own_seconds: float
    status: int

    def __str__(self) -> str:
        return f"{self.seconds:.1f} s, {self.megabytes:.0f} MB"


def measure(command: list[str], folder: Path) -> Cost:
    start, peak, own = time.perf_counter(), 0, 0.0
    child = psutil.Popen(command, cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    while child.poll() is None:
        with contextlib.suppress(psutil.Error):
            own = sum(child.cpu_times()[:2])
            family = [child, *child.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        time.sleep(0.02)
    return Cost(time.perf_counter() - start, peak / 1e6, own, child.returncode)


def write(series: Series, count: int, folder: Path) -> Path:
    """Returns the file that the tool is run on."""
    made, given = series.make(count), folder / series.name
    if isinstance(made, str):
        given.write_text(made)
        return given
    for name, text in made.items():
        (given / name).parent.mkdir(parents=True, exist_ok=True)
        (given / name).write_text(text)
    return given / "run.py"


def lines_in(path: Path) -> int:
    files = [path] if path.is_file() else filter(Path.is_file, path.rglob("*"))
    return sum(len(file.read_bytes().splitlines()) for file in files)


def row(series: Series, count: int, folder: Path) -> list[str]:
    entry, given = write(series, count, folder), folder / series.name
    lines = lines_in(given)
    command = [sys.executable, "-m", "irreduce", series.name, "--json", "facts.json"]
    command += series.options
    ours, theirs = measure(command, folder), measure([*series.tool, str(entry)], folder)
    if ours.status:
        sys.exit(f"irreduce exits {ours.status} on {count} {series.unit}")
    calls = json.loads((folder / "facts.json").read_text())["oracle_calls"]
    result = lines_in(given.with_name(f"big.reduced{given.suffix}"))
    costs = [str(theirs), str(ours), f"{ours.own_seconds:.1f} s"]
    return [f"{count:,} {series.unit}", f"{lines:,}", *costs, f"{calls:,}", f"{result} lines"]


def main() -> None:
    known = {series.make.__name__: series for series in SERIES}
    if unknown := set(sys.argv[1:]) - known.keys():
        sys.exit(f"there is no {min(unknown)}: choose from {', '.join(known)}")
    print("| Input | Lines | One run | irreduce | Own CPU | Calls | Result |")
    print("|---|---:|---:|---:|---:|---:|---:|")
    for series in map(known.__getitem__, sys.argv[1:] or known):
        if not shutil.which(series.tool[0]):
            sys.exit(f"{series.make.__name__} needs {series.tool[0]}")
        for count in series.counts:
            with tempfile.TemporaryDirectory() as scratch:
                print("|", " | ".join(row(series, count, Path(scratch))), "|", flush=True)


if __name__ == "__main__":
    main()
