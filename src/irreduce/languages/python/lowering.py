"""`--emit-ir`: the IR that a reduced Python program hands to a verifier."""

from dataclasses import replace

from irreduce.core.input import Input
from irreduce.core.language import Context
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Probe, Probing
from irreduce.core.reduction import Reduction
from irreduce.languages.python.findings import read_findings
from irreduce.languages.python.oracle import PythonOracle, watched_seconds


def emitted(reduction: Reduction, context: Context) -> Probing[tuple[Input, Options] | None]:
    source, oracle = reduction.input, reduction.task.oracle
    assert isinstance(oracle, PythonOracle)
    call = Call(reduction.program.candidate, watched_seconds(reduction.seconds), probe="ir")
    outcome = yield Probe(oracle if oracle.warm else replace(oracle, preload=()), call)
    rows = read_findings(outcome.data)
    if not rows:
        context.note("--emit-ir has nothing to reduce: neither LLVM nor NVVM rejected any IR.")
        return None
    verifier, text, *architecture = rows[-1]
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
