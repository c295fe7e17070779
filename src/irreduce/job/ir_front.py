"""Anything with LLVM IR in it: is it a module or a log, and which check decides?"""

from irreduce.core.task import Input, Task
from irreduce.job import gpu, ir
from irreduce.job.context import Context


def prepare(source: Input, context: Context) -> Task:
    gpu.check_options(context)
    return gpu.chosen(ir.prepare(source, context), source, context)
