"""Time and peak memory of the main job as the input grows, beside one run of `opt`.

    python benchmark/scale.py

Needs opt-19. Memory is the peak of the sum over all processes.
"""

import contextlib
import lzma
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil

CASE = Path(__file__).parent.parent / "corpus/ll-dom-cxx-invoke-g/ledger.ll.xz"
OPT = ["opt-19", "-passes=verify", "-disable-output"]
IRREDUCE = [sys.executable, "-m", "irreduce", "--oracle", "does not dominate"]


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


def measure(command: list[str]) -> tuple[float, float, int]:
    """Seconds, megabytes and the exit status."""
    start, peak = time.perf_counter(), 0
    child = psutil.Popen(command, stderr=subprocess.DEVNULL)
    while child.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [child, *child.children(recursive=True)]
            peak = max(peak, sum(process.memory_info().rss for process in family))
        time.sleep(0.02)
    return time.perf_counter() - start, peak / 1e6, child.returncode


def main() -> None:
    print("| Input | Lines | opt | irreduce | Result |\n|---|---:|---:|---:|---:|")
    sizes = {
        copies: (1, 6, 22),
        instructions: (25_000, 50_000, 100_000),
        blocks: (2500, 5000, 10_000),
    }
    with tempfile.TemporaryDirectory() as scratch:
        given, result = Path(scratch, "big.ll"), Path(scratch, "big.reduced.ll")
        for make, counts in sizes.items():
            for count in counts:
                given.write_text(text := make(count))
                theirs, ours = (measure([*command, str(given)]) for command in (OPT, IRREDUCE))
                if ours[2]:
                    sys.exit(f"irreduce exits {ours[2]} on {count} {make.__name__}")
                cells = [f"{count:,} {make.__name__}", f"{text.count(chr(10)):,}"]
                cells += [f"{seconds:.1f} s, {size:.0f} MB" for seconds, size, _ in (theirs, ours)]
                print("|", " | ".join(cells), f"| {len(result.read_text().splitlines())} lines |")


if __name__ == "__main__":
    main()
