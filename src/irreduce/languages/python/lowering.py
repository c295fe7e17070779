"""`--emit-ir`: the IR that a Python program hands to llvmlite, libNVVM or Triton."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from irreduce.core.lowering import Above, Lowered, Lowering
from irreduce.core.oracle import Call, Probe
from irreduce.languages.python.findings import read_findings
from irreduce.languages.python.oracle import PythonOracle

COMPILE_TTIR = (
    "import sys, triton; from triton.backends.compiler import GPUTarget; "
    "triton.compile(sys.argv[1], GPUTarget{target}, {options})"
)
# An autotuner goes on after a compile that fails, and the failure is mostly its last.
MOST_KERNELS = 3
NOT_REJECTED = (
    "llvmlite, libNVVM and Triton rejected none, so the failure is above the IR or in another "
    "compiler"
)


def lower(above: Above) -> Lowering:
    oracle = above.task.oracle
    assert isinstance(oracle, PythonOracle)
    call = Call(above.task.program.candidate, above.probe_seconds, probe="ir")
    outcome = yield Probe(oracle if oracle.warm else replace(oracle, preload=()), call)
    rows, python = read_findings(outcome.data), oracle.interpreter.path
    compiled = {row[1] for row in rows if row[0] == "triton compiled"}
    failed = [row[2:] for row in rows if row[0] == "triton" and row[1] not in compiled]
    for stage, text, target, options in failed[::-1][:MOST_KERNELS]:
        yield Lowered(text.encode(), f".{stage}", _triton(python, target, options))
    rejected = [row for row in rows if row[0] in ("llvm", "nvvm")]
    for verifier, text, *architecture in rejected[-1:]:
        # The program may have caught that error, and failed later for another reason.
        is_of_it = bool(re.search("(?i)llvm|nvvm", above.failure.text))
        module = Lowered(text.encode(), infix=".reduced", was_rejected=is_of_it)
        if verifier == "nvvm":
            gpu = f"nvvm:{architecture[0].replace('compute', 'sm')}"
            module = replace(module, gpu=gpu, python=python)
        yield module
    return "" if failed or rejected else NOT_REJECTED


def _triton(python: str, target: list[Any], options: Mapping[str, Any]) -> str:
    """Triton's wheels have no triton-opt, but `triton.compile` takes a file of IR."""
    code = COMPILE_TTIR.format(target=tuple(target), options=dict(options))
    is_on_path = shutil.which(name := os.path.basename(python)) == python
    code = re.sub(r", \{\}\)$", ")", code).replace("'", '"')
    return f"{name if is_on_path else shlex.quote(python)} -c {shlex.quote(code)} {{}}"
