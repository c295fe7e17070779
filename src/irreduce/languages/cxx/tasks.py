"""CUDA C++, HIP, C and C++."""

import contextlib
import os
import re
import shutil
from dataclasses import replace

from irreduce.core.errors import UsageError
from irreduce.core.failure import Hints
from irreduce.core.options import Options
from irreduce.core.task import Input, Task
from irreduce.job.inputs import as_plain_text
from irreduce.languages.context import Context
from irreduce.languages.cxx.passes import PASSES
from irreduce.languages.cxx.passes.preprocessor import includes, merge_includes
from irreduce.languages.cxx.program import CudaProgram
from irreduce.oracles.command_task import command_task
from irreduce.source.passes import ANONYMIZE

INSTALL = {"nvcc": "the CUDA toolkit", "hipcc": "ROCm"}
UNKNOWN_TARGET = re.compile(r"nvcc fatal *: (.*)|error: (unsupported HIP gpu arch.*)")


def prepare(source: Input, context: Context) -> Task:
    options, files = context.options, dict(source.files)
    entry = (options.entry or "") if source.is_folder else source.name
    if b"\0" in files[entry]:
        files[entry] = as_plain_text(files[entry])
    if options.has_command and options.gpu:
        raise UsageError("--gpu and --run or --test both say how to compile: keep one")
    if not options.has_command:
        options = replace(options, run=_compile_command(source.label, entry, options))
    passes = (*PASSES, *(ANONYMIZE if options.anonymize else ()))
    task = command_task(
        CudaProgram(files, entry), passes, source, options, context.options.has_command
    )
    if not context.options.has_command:
        _refuse_an_unknown_target(task, context)
    return task if source.is_folder or options.hang else _with_headers(source, task, context)


def _compile_command(label: str, entry: str, options: Options) -> str:
    """Compiles the device code alone, which needs no GPU."""
    suffix, target = os.path.splitext(entry)[1].lower(), options.gpu or ""
    if target and not re.fullmatch(r"sm_\d+[a-z]?|gfx\w+(?::\w+[+-])*", target):
        raise UsageError(f"--gpu {target} does not apply to {label}: give one like sm_80 or gfx90a")
    if target.startswith("gfx") or (suffix == ".hip" and not target):
        architecture = [f"--offload-arch={target}"] if target else []
        words = ["hipcc", *architecture, "--offload-device-only", "-c", "-x", "hip"]
    elif target or suffix in (".cu", ".cuh"):
        architecture = [f"-arch={target}"] if target else []
        words = ["nvcc", *architecture, "-cubin", *([] if suffix == ".cu" else ["-x", "cu"])]
    else:
        raise UsageError(f"say how {label} fails to compile, as in --run 'clang -O2 -c {{}}'")
    if not shutil.which(words[0]):
        raise UsageError(
            f"{words[0]} was not found: install {INSTALL[words[0]]} and put it on PATH, "
            "or name another compiler with --run 'COMMAND {}'"
        )
    return " ".join([*words, "-o", os.devnull, "{}"])


def _refuse_an_unknown_target(task: Task, context: Context) -> None:
    """A compiler that refuses its options would fail alike on any file."""
    for failure in context.failures(task):
        if said := UNKNOWN_TARGET.search(failure.message):
            raise UsageError(f"the compiler says {said[1] or said[2]}: check --gpu")


def _with_headers(source: Input, task: Task, context: Context) -> Task:
    """A result is one file, so the headers beside the input are merged into it first."""
    files, known = dict(task.program.candidate.files), 0
    while len(files) > known:
        known, program = len(files), CudaProgram(files, source.name)
        for _, name in includes(program):
            with contextlib.suppress(OSError):
                files.setdefault(name, (source.path.parent / name).read_bytes())
    expected = task.matching(context.failures(task))[:1] if known > 1 else []
    if not expected:
        return task
    while merge := next(merge_includes(program, Hints()), None):
        program = program.edited(merge.changes, merge.removes)
    merged = replace(task, program=program.edited([], program.documents.keys() - {source.name}))
    signatures = [failure.signature for failure in context.failures(merged)]
    # Which names count as the program's own differs, now that it holds the headers.
    if any(_unpinned(s) == _unpinned(expected[0].signature) for s in signatures):
        return merged
    context.note(
        f"{source.label} fails differently with its headers merged in, so they stay as they are. "
        "To reduce them too, give their folder, with --entry."
    )
    return task


def _unpinned(signature: tuple[str, ...]) -> str:
    return re.sub("[«»]", "", "\n".join(signature))
