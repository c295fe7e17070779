"""`--emit-ir`: the IR that a reduced Python program hands to a verifier."""

import json
from dataclasses import replace

from irreduce.core.failure import Failure
from irreduce.core.options import Options
from irreduce.core.oracle import Call
from irreduce.core.task import Input
from irreduce.languages.context import Context
from irreduce.languages.python.model.program import PythonProgram
from irreduce.languages.python.oracle import PythonOracle


def emitted(
    source: Input,
    oracle: PythonOracle,
    seconds: float,
    context: Context,
    program: PythonProgram,
    failure: Failure,
) -> tuple[Input, Options] | None:
    server = oracle if oracle.warm else replace(oracle, preload=())
    rows = context.ask(server, Call(program.candidate, seconds, probe="ir")).data.split(b"\n")[:-1]
    if not rows:
        context.note("--emit-ir has nothing to reduce: neither LLVM nor NVVM refused any IR.")
        return None
    verifier, text, *architecture = json.loads(rows[-1])
    gpu = f"nvvm:{architecture[0].replace('compute', 'sm')}" if verifier == "nvvm" else None
    path = source.path.with_name(f"{source.path.stem}.ll")
    # The words that chose the program's failure may be Python's. The IR has only the one.
    options = replace(
        context.options,
        oracle=None,
        run=None,
        python=oracle.interpreter.path if gpu else None,
        entry=None,
        output=None,
        regex=False,
        emit_ir=False,
        gpu=gpu,
    )
    return Input(f"the IR of {source.label}", path, {path.name: text.encode()}), options
