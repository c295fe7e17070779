"""Anything with LLVM IR in it: is it a module or a log, and which check decides?"""

import re
from contextlib import suppress

from irreduce.core.candidate import Candidate
from irreduce.core.errors import NotReproducedError, UsageError
from irreduce.core.failure import Failure
from irreduce.core.oracle import Call
from irreduce.core.task import Input, Task
from irreduce.failures import verifier
from irreduce.job.inputs import as_plain_text
from irreduce.languages.context import Context
from irreduce.languages.llvm import modules as ir
from irreduce.languages.llvm.model.limits import check_limits
from irreduce.languages.llvm.oracles import readers as dialects
from irreduce.languages.llvm.oracles.verifier import SCREEN, VerifierOracle
from irreduce.languages.registry import BITCODE_MAGIC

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
    if context.options.gpu is not None:
        from irreduce.languages.llvm.gpu import tasks as gpu

        gpu.check_options(context)
    if source.data.startswith(BITCODE_MAGIC):
        return _module_task(source, context)
    data = as_plain_text(source.data)
    if context.options.has_command and source.path.suffix == ".txt" and _is_beyond_llvm(data):
        return _text_task(source, context)
    sample = data if len(data) < 2 * SAMPLE_BYTES else data[:SAMPLE_BYTES] + data[-SAMPLE_BYTES:]
    code = COMMENT_OR_BLANK.sub(b"", sample).rstrip()
    last = code.rpartition(b"\n")[2]
    has_clean_ends = not code or bool(FIRST_LINE.match(code) and LAST_LINE.match(last))
    has_signs = bool(SIGNS_OF_A_LOG.search(sample))
    is_whole = has_clean_ends and not has_signs and bool(MODULE_LEVEL.search(sample))
    is_declared = source.path.suffix == ".ll" and not has_signs
    if is_whole:
        module = ir.prepare(source, context)
        errors = _unwanted_parse_errors(module, context)
        is_printed_twice = any("redefinition" in error.message for error in errors)
        if not errors or (is_declared and not (is_printed_twice and context.options.oracle)):
            return _checked_by(module, source, context)
    elif has_clean_ends or is_declared:
        check_limits(data, source.label)
        if _is_a_module(data, source, context):
            return _module_task(source, context)
    if not is_declared:
        return _log_task(data, source, context)
    # It calls itself a module, so unless it fails as a fragment, its parse error is the failure.
    with suppress(NotReproducedError):
        return _log_task(data, source, context)
    return _module_task(source, context)


def _is_beyond_llvm(data: bytes) -> bool:
    try:
        check_limits(data, "")
    except UsageError:
        return True
    return False


def _is_a_module(data: bytes, source: Input, context: Context) -> bool:
    """Whether some LLVM reads it as it is, or its parse error is the failure asked for."""
    options = context.options
    call = Call(Candidate({source.name: data}, source.name), probe=SCREEN)
    for llvm in dialects.readers(data, options):
        failures = verifier.read(context.ask(VerifierOracle(llvm), call).output)
        errors = [failure.text for failure in failures if failure.kind == "parse"]
        if not errors or (options.wanted and options.wanted.search(errors[0])):
            return True
    return False


def _unwanted_parse_errors(task: Task, context: Context) -> list[Failure]:
    errors = [failure for failure in context.failures(task) if failure.kind == "parse"]
    return [] if context.options.oracle and task.matching(errors) else errors


def _checked_by(task: Task, source: Input, context: Context) -> Task:
    """This task or a GPU check's. Those are loaded only when the main job may not be enough."""
    options = context.options
    if options.has_command or (not options.gpu and task.matching(context.failures(task))):
        return task
    from irreduce.languages.llvm.gpu import tasks as gpu

    return gpu.chosen(task, source, context)


def _text_task(source: Input, context: Context) -> Task:
    from irreduce.languages.text import tasks as text

    return text.prepare(source, context)


def _module_task(source: Input, context: Context) -> Task:
    return _checked_by(ir.prepare(source, context), source, context)


def _log_task(data: bytes, source: Input, context: Context) -> Task:
    from irreduce.languages.llvm.logs.tasks import Paste

    def task_for(module: bytes, context: Context) -> Task:
        return _checked_by(ir.module_task(module, source, context), source, context)

    paste = Paste(data, source, context)
    if context.options.has_command and not paste.log.dumps and source.path.suffix != ".ll":
        return _text_task(source, context)  # It only mentions IR.
    return paste.task(task_for)
