"""Test scripts that were written for llvm-reduce, and so expect a module as LLVM prints it."""

from dataclasses import replace

from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Probe, Probing
from irreduce.core.task import Execution, Task
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.oracles import readers
from irreduce.languages.llvm.oracles.converting import PrintingOracle
from irreduce.languages.llvm.oracles.installs import Respelling
from irreduce.languages.llvm.oracles.verifier import VerifierOracle

# Laying out every function of a larger module would take longer than many a reduction.
LARGEST_BYTES = 2 << 20
# In case the test is only flaky.
LAYOUT_RUNS = 4


def minds_our_layout(task: Task, options: Options) -> Probing[bool]:
    """Whether a test accepts the input, but not once its functions are written our way.

    Only one that starts no compiler is asked, since it must be reading the text.
    """
    module = task.program
    is_textual = task.execution is not Execution.OUTPUT_MATTERS and not readers.tools_named(options)
    if not (is_textual and isinstance(module, Module)) or len(module.text) > LARGEST_BYTES:
        return False
    own = yield from task.first_run(options.timeout)
    if not own.failure or options.hang:
        return False
    laid_out = Probe(task.oracle, Call(module.reprinted().candidate, options.timeout))
    return (yield from task.runs(laid_out, LAYOUT_RUNS))[-1].status != 0


def as_llvm_prints_it(task: Task, source: Input, context: Context) -> Proposals[None]:
    module = task.program
    assert isinstance(module, Module)
    data = module.candidate.files[module.name]
    for llvm in readers.readers(data, context.options):
        if isinstance(llvm, Respelling) or (yield from readers.parse_error(llvm, data)):
            continue
        oracle = PrintingOracle(task.oracle, VerifierOracle(llvm))
        yield replace(
            task,
            program=replace(module, is_as_written=True),
            oracle=oracle,
            export=oracle.export(context, module.name),
        ).noting(f"The test depends on how {source.label} is written, so {llvm} prints each step.")
        return
