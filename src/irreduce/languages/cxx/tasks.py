"""How C and its kin are compiled: by the user's command, or by nvcc or hipcc."""

import contextlib
import os
import re
import shutil
from dataclasses import replace
from typing import Any

from irreduce.core.errors import UsageError
from irreduce.core.failure import Hints
from irreduce.core.input import Input
from irreduce.core.language import Proposals
from irreduce.core.options import Options
from irreduce.core.program import Pass
from irreduce.core.task import Execution, Reference, Task
from irreduce.languages.cxx import preprocessing, validity
from irreduce.languages.cxx.passes import PASSES
from irreduce.languages.cxx.passes.preprocessor import includes, merge_includes
from irreduce.languages.cxx.program import CxxProgram
from irreduce.oracles import execution
from irreduce.oracles.command_task import command_task
from irreduce.oracles.gpu_target import GpuTarget
from irreduce.source.passes import ANONYMIZE

INSTALL = {"nvcc": "the CUDA toolkit", "hipcc": "ROCm"}
UNKNOWN_TARGET = re.compile(r"nvcc fatal *: (.*)|error: (unsupported HIP gpu arch.*)")


def passes(options: Options) -> tuple[Pass[Any], ...]:
    return (*PASSES, *(ANONYMIZE if options.anonymize else ()))


def propose(source: Input, options: Options, preprocessor: str | None = None) -> Proposals[None]:
    """The input with its headers merged in, since a result is one file; and then as it is.

    `preprocessor` is a probe for the text that a crashing clang leaves.
    """
    entry, runs = source.entry(options.entry), Execution.NEVER
    if options.has_command and options.gpu:
        raise UsageError("--gpu and --run or --test both say how to compile: keep one")
    if options.has_command:
        runs = execution.declared(options, None)
    else:
        options = replace(options, run=_compile_command(source.label, entry, options))
    program = CxxProgram(source.with_text_of(entry), entry)
    task = command_task(program, passes(options), source, options, runs)
    own = yield from task.first_run(options.timeout)
    if runs is Execution.OUTPUT_MATTERS and not own.failure:  # A race needs guards all the more.
        own = task.as_reference((yield from task.original_runs(options))[-1])
    # A compiler that rejects its options would fail alike on any file.
    if runs is Execution.NEVER and (said := UNKNOWN_TARGET.search(own.outcome.output)):
        raise UsageError(f"the compiler says {said[1] or said[2]}: check --gpu")

    def checked(task: Task, probe: str | None) -> Proposals[None]:
        if runs is Execution.OUTPUT_MATTERS and own.failure:
            from irreduce.languages.cxx.executed.tasks import well_defined

            yield (yield from well_defined(task, own, source, options))
        else:
            yield from variants(task, own, options, probe)

    is_open = own.failure and not source.is_folder and preprocessing.REWRITTEN not in source.data
    if is_open and (merged := _with_headers(program, source)):
        yield from checked(replace(task, program=merged, reference=own), None)
        task = task.noting(
            f"{source.label} fails differently with its headers merged in, so they stay as they "
            "are. To reduce them too, give their folder, with --entry."
        )
    probe = preprocessing.probe_for(options.run) or preprocessor
    yield from checked(task, None if callable(options.test) else probe)


def variants(task: Task, own: Reference, options: Options, probe: str | None) -> Proposals[None]:
    """The task on the preprocessed text, where a crash has left that half done; then as it is."""
    argv = [word.value for word in preprocessing.clang_words(options.run)]
    files = task.program.candidate.files
    is_rewritten = len(files) == 1 and preprocessing.REWRITTEN in next(iter(files.values()))
    if probe and is_rewritten and (own.failure or options.hang):
        if flat := (yield from preprocessing.preprocessed(task, probe, options)):
            yield (yield from validity.checked(replace(flat, reference=own), own, argv, options))
        task = task.noting("The source fails differently once preprocessed, so this will be slow.")
    yield (yield from validity.checked(task, own, argv, options))


def _compile_command(label: str, entry: str, options: Options) -> str:
    """Compiles the device code alone, which needs no GPU."""
    suffix, target = os.path.splitext(entry)[1].lower(), options.gpu
    if not GpuTarget.parse(target).is_nvidia if target else suffix == ".hip":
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


def _with_headers(program: CxxProgram, source: Input) -> CxxProgram | None:
    """None if it includes no header from beside it."""
    if not re.search(rb"#\s*include", program.documents[program.entry].data):
        return None  # As in preprocessed text, which takes seconds to parse.
    files, known = dict(program.candidate.files), 0
    while len(files) > known:
        known, program = len(files), CxxProgram(files, source.name)
        for _, name in includes(program):
            with contextlib.suppress(OSError):
                files.setdefault(name, (source.path.parent / name).read_bytes())
    while merge := next(merge_includes(program, Hints()), None):
        program = program.edited(merge.changes, merge.removes)
    return program.edited([], program.documents.keys() - {source.name}) if known > 1 else None
