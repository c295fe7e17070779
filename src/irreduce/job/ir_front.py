"""Anything with LLVM IR in it: is it a module or a log, and which check decides?"""

import re
from contextlib import suppress

from irreduce.core.errors import NotReproducedError
from irreduce.core.task import Input, Task
from irreduce.job import gpu, ir
from irreduce.job.context import Context
from irreduce.job.inputs import as_plain_text
from irreduce.job.kinds import BITCODE_MAGIC

# Only this much of each end is looked at, so that a huge module costs nothing.
SAMPLE_BYTES = 1 << 16
COMMENT_OR_BLANK = re.compile(rb"^[ \t]*(?:;.*)?(?:\n|\Z)", re.MULTILINE)
ENTITY = rb"""[ \t]*(?:(?:define|declare|attributes|target|module|uselistorder\w*)\ |source_filename
    |[@$!^](?:[-\w.$\\]+|"[^"\n]*")\s*=|%.*=\s*type\b)"""
FIRST_LINE = re.compile(ENTITY, re.VERBOSE)
LAST_LINE = re.compile(ENTITY + rb"|.*\}\s*(?:;.*)?$", re.VERBOSE)
# What a whole module has beside its functions.
MODULE_LEVEL = re.compile(rb"^(?:; ModuleID|target |declare |attributes |[@!$][^ ]+ = )", re.M)
SIGNS_OF_A_LOG = re.compile(
    rb"^(?:julia> |```|Stacktrace:|(?:LLVM )?ERROR: |(?:; )?\*\*\* IR Dump|[A-Z][^;\n]*!$)"
    rb"|\x1b\[|^[^;\n]*<badref>",
    re.MULTILINE,
)


def prepare(source: Input, context: Context) -> Task:
    gpu.check_options(context)
    if source.data.startswith(BITCODE_MAGIC):
        return _module_task(source, context)
    data = as_plain_text(source.data)
    sample = data if len(data) < 2 * SAMPLE_BYTES else data[:SAMPLE_BYTES] + data[-SAMPLE_BYTES:]
    code = COMMENT_OR_BLANK.sub(b"", sample).rstrip()
    last = code.rpartition(b"\n")[2]
    has_clean_ends = not code or bool(FIRST_LINE.match(code) and LAST_LINE.match(last))
    may_be_a_log = source.path.suffix != ".ll" or bool(SIGNS_OF_A_LOG.search(sample))
    module = None
    if has_clean_ends or (not may_be_a_log and context.options.oracle):
        module = ir.prepare(source, context)
        errors = [failure for failure in context.failures(module) if failure.kind == "parse"]
        is_wanted = context.options.oracle and module.matching(errors)
        is_whole = has_clean_ends and not may_be_a_log and MODULE_LEVEL.search(sample)
        if not errors or is_wanted or is_whole:
            return gpu.chosen(module, source, context)
    if may_be_a_log:
        return _log_task(data, source, context)
    # It calls itself a module, so unless it fails as a fragment, its parse error is the failure.
    with suppress(NotReproducedError):
        return _log_task(data, source, context)
    return gpu.chosen(module or ir.prepare(source, context), source, context)


def _module_task(source: Input, context: Context) -> Task:
    return gpu.chosen(ir.prepare(source, context), source, context)


def _log_task(data: bytes, source: Input, context: Context) -> Task:
    from irreduce.job.logs import Paste

    def task_for(module: bytes, context: Context) -> Task:
        return gpu.chosen(ir.module_task(module, source, context), source, context)

    paste = Paste(data, source, context)
    if context.options.has_command and not paste.log.dumps and source.path.suffix != ".ll":
        from irreduce.job import text

        return text.prepare(source, context)  # It only mentions IR.
    return paste.task(task_for)
