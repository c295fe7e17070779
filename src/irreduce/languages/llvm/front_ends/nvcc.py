"""nvcc. It gives no LLVM IR, so its lowest level that a stock tool reads is PTX."""

import os
import re
import shutil
from collections.abc import Iterator

from irreduce.core.failure import Place
from irreduce.core.lowering import Lowered, Lowering
from irreduce.core.reduction import Reduction
from irreduce.languages.llvm.front_ends.compiles import OUTPUT, Compile, stock

ACTIONS = r"--?(?:c|compile|cubin|fatbin|ptx|dc|device-c)|--output-file=.*"


def lower(compile_: Compile) -> Lowering:
    is_relocatable = bool(compile_.found(r"-dc|--device-c|-rdc[=\n]true"))
    flags = ["-ptx", "-o", OUTPUT, *["-lineinfo"] * (not compile_.found("-G|-lineinfo"))]
    bare = compile_.without(ACTIONS, "-o|--output-file")
    captured = yield from bare.emitted(*flags, *["-rdc=true"] * is_relocatable)
    if not (target := re.search(rb"(?m)^\.target (\w+)", ptx := captured.data)):
        return captured.why_none("nvcc", "PTX")
    beside = os.path.join(os.path.dirname(compile_.program.value), "ptxas")
    given = ",".join(compile_.found(r"(?:-Xptxas|--ptxas-options)[=\n](.*)"))
    passed = [f"-arch={target[1].decode()}", *re.findall("[^, ]+", given), *["-c"] * is_relocatable]
    run = stock(beside if shutil.which(beside) else "ptxas", *passed, "-o", os.devnull)
    yield Lowered(ptx, ".ptx", run, places=lambda reduction: [*_places(ptx, reduction)])
    return ""


def _places(ptx: bytes, reduction: Reduction) -> Iterator[Place]:
    """An instruction is of the last `.loc` before it."""
    files = dict(re.findall(rb'(?m)^\s*\.file\s+(\d+) "(.*?)"', ptx))
    kept = {line for lines in reduction.program.origin().lines.values() for line in lines}
    place = None
    for number, line in enumerate(ptx.split(b"\n"), 1):
        if at := re.match(rb"\s*\.loc\s+(\d+) (\d+)", line):
            place = Place(os.fsdecode(files.get(at[1], b"")), int(at[2]))
        elif line.startswith(b"}"):
            place = None
        elif place and number in kept:
            yield place
