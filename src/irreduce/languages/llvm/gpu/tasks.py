"""A valid module against the GPU checks: the InvalidIR scan, an LLVM back end, or libNVVM."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from irreduce.core.errors import NotReproducedError, UsageError
from irreduce.core.failure import Failure, Hints
from irreduce.core.oracle import Call, Outcome
from irreduce.core.task import Input, Task
from irreduce.failures import invalid_ir
from irreduce.failures.julia_frames import frame
from irreduce.languages.context import Context
from irreduce.languages.llvm import modules as ir
from irreduce.languages.llvm.gpu import failures as gpu
from irreduce.languages.llvm.gpu import scan as gpu_rules
from irreduce.languages.llvm.gpu import toolkit
from irreduce.languages.llvm.gpu.compilers import BackendOracle, GpuOracle, NvvmOracle
from irreduce.languages.llvm.gpu.rules import RulesOracle
from irreduce.languages.llvm.gpu.scan import Rule
from irreduce.languages.llvm.model.dialect import has_typed_pointers
from irreduce.languages.llvm.model.lexer import ENCODING
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.oracles import installs
from irreduce.languages.llvm.oracles.installs import Llvm
from irreduce.languages.llvm.oracles.verifier import VerifierOracle
from irreduce.report import refusals

TARGET = re.compile(r"rules|(?:nvvm:)?sm_\d+[a-z]?|gfx\d[-\w]*")
WORDING = {
    Rule.UNDEFINED_NAME: invalid_ir.UNDEFINED_NAME,
    Rule.DYNAMIC_CALL: invalid_ir.DYNAMIC_CALL,
    Rule.C_CALL: invalid_ir.C_CALL,
    Rule.UNKNOWN_CALL: invalid_ir.UNKNOWN_CALL,
    Rule.POINTER_CALL: invalid_ir.POINTER_CALL,
    Rule.LAZY_CALL: invalid_ir.LAZY_CALL,
    Rule.DOUBLE: "use of double value",
    Rule.I128: "use of i128 value",
}
# The last PTX version that each LLVM can write. Its default is too old for most real kernels.
NEWEST_PTX = {0: 63, 11: 70, 13: 72, 14: 75, 16: 78, 17: 81, 18: 83, 19: 85, 20: 86, 22: 90}
UNKNOWN_TARGET = re.compile(
    r"is not a recognized processor|is not defined for option 'gpu-name'|is an unsupported option"
    r"|does not support target|cannot open shared object|No available targets|unable to get target"
)
INSTALL = "pip install nvidia-cuda-nvcc-cu12, or install the CUDA toolkit"


class Family(NamedTuple):
    triple: str
    architecture: str
    """How its triples begin."""
    processor: str
    """How the names of its processors begin."""
    default: str


NVIDIA = Family("nvptx64-nvidia-cuda", "nvptx", "sm_", "sm_80")
AMD = Family("amdgcn-amd-amdhsa", "amdgcn", "gfx", "gfx90a")


def check_options(context: Context) -> None:
    options = context.options
    if options.gpu is not None and not TARGET.fullmatch(options.gpu):
        raise UsageError(
            f"--gpu {options.gpu} is not a target: give one such as sm_80, gfx90a, nvvm:sm_80 "
            "or rules"
        )
    if options.gpu and options.has_command:
        raise UsageError("--gpu and a command both decide the failure: drop --gpu, or the command")


def chosen(verified: Task, source: Input, context: Context) -> Task:
    """The verifier's task, or else that of the GPU check which was asked for or fits."""
    options, module = context.options, verified.program
    if options.has_command or not isinstance(module, Module):
        return verified
    complaints = context.failures(verified)
    if verified.matching(complaints) and not (options.gpu and _is_readable(verified, context)):
        if options.gpu:
            context.note(f"{source.label} is not valid IR, so the verifier's failure is kept.")
        return verified
    if options.gpu:
        return _explicit(options.gpu, verified, module, source, context)
    targets = [*_likely_targets(module)]
    for target in targets if options.oracle else ():
        task = _task(target, verified, module, context)
        if task.matching(context.failures(task)):
            context.note(f"The verifier does not show that failure, but --gpu {target} does.")
            return task
    if not targets:
        return verified
    flags = " or ".join(f"--gpu {target}" for target in targets)
    advice = f"Nor does {flags} show it." if options.oracle else f"For a GPU's checks, add {flags}."
    return replace(verified, advice=f"{verified.advice}\n{advice}")


def _is_readable(verified: Task, context: Context) -> bool:
    """libNVVM has a dialect of its own, so only it can say."""
    is_nvvm = (context.options.gpu or "").startswith("nvvm:")
    return is_nvvm and all(failure.kind == "parse" for failure in context.failures(verified))


def _likely_targets(module: Module) -> Iterator[str]:
    triple = gpu_rules.triple(module)
    family = next((f for f in (NVIDIA, AMD) if triple.startswith(f.architecture)), None)
    if not family:
        yield from ["rules"] * gpu_rules.is_julias(module)
        return
    named = re.search(rf'"target-cpu"="({family.processor}\w+)"', module.text)
    cpu = named[1] if named else family.default
    is_nvvm = "!nvvmir.version" in module.entities and has_typed_pointers(module.source or b"")
    if is_nvvm and toolkit.libnvvm(None):
        yield f"nvvm:{cpu}"
    yield cpu


def _explicit(target: str, verified: Task, module: Module, source: Input, context: Context) -> Task:
    task = _task(target, verified, module, context)
    if context.options.hang:
        return task
    failures, outcome = context.failures(task), _outcome(task, context)
    if task.matching(failures):
        return task
    if failures and failures[0].kind == "parse" and isinstance(task.oracle, NvvmOracle):
        raise UsageError(
            f"libNVVM cannot read line {failures[0].hints.places[0].line} of {source.label} "
            f"({failures[0].message}). Below sm_100 it reads the IR of LLVM 7: for newer IR use "
            f"--gpu {task.oracle.cpu}, or keep this error with --oracle"
        )
    if failures or outcome.status is None:
        # Said here, because a compile that did not fail will not do so when it is run again.
        raise refusals.not_shown(source, context.options, task, outcome, failures)
    passed = "passes the InvalidIR scan" if target == "rules" else f"compiles cleanly for {target}"
    raise NotReproducedError(
        f"{source.label} {passed}. If your own compiler refuses it, add that command in place of "
        "--gpu: --run 'COMMAND {}'."
    )


def _task(target: str, verified: Task, module: Module, context: Context) -> Task:
    assert isinstance(verified.oracle, VerifierOracle)
    reader, module = verified.oracle.llvm, replace(module, is_broken=False)
    task = replace(verified, program=module, advice="", listing=_listing)
    if target == "rules" or gpu_rules.is_julias(module):
        scan = replace(task, oracle=RulesOracle(reader), read=_read_scan, eligible=_is_reason)
        scan = replace(scan, wanted=_wanted(scan, module, context))
        if target == "rules" or (scan.wanted and scan.matching(_scanned(module))):
            return scan
        if _scanned(module):
            context.note("GPUCompiler would refuse this IR, so a back end's errors may mislead.")
    wanted = context.options.wanted
    task = replace(
        task,
        read=_read_both if gpu_rules.is_julias(module) else gpu.read,
        screen=ir.ValidityScreen(module, context),
        eligible=lambda failure: failure.kind != "parse" or bool(wanted),
    )
    if target.startswith("nvvm:"):
        return _compiled_by(_nvvm(target.removeprefix("nvvm:"), context), task, context)
    llvm = _with_llc(reader, context) if context.options.llvm else installs.bundled()
    task = _compiled_by(_backend(target, llvm, module, context), task, context)
    if reader.folder and llvm != reader and any(f.kind == "parse" for f in context.failures(task)):
        return _compiled_by(_backend(target, reader, module, context), task, context)
    return task


def _compiled_by(oracle: GpuOracle, task: Task, context: Context) -> Task:
    """Makes sure that the failure is the module's, and none of our own set-up."""
    task = replace(task, oracle=oracle)
    said = _outcome(task, context).output
    if line := next(filter(UNKNOWN_TARGET.search, said.splitlines()), None):
        raise UsageError(
            f"cannot compile for {oracle.cpu} ({line.strip()}): give --gpu another target, or use "
            "a release of the tool that has this one"
        )
    if "Unresolved extern" in said and not (task.wanted and task.wanted.search(said)):
        return replace(task, oracle=replace(oracle, relocatable=True))
    return task


def _outcome(task: Task, context: Context) -> Outcome:
    return context.ask(task.oracle, Call(task.program.candidate, context.options.timeout))


def _with_llc(llvm: Llvm, context: Context) -> Llvm:
    if not llvm.folder and llvm.library:
        context.note(f"{llvm} has no llc, so llvmlite's back end compiles.")
    return llvm if llvm.folder else installs.bundled()


def _backend(cpu: str, llvm: Llvm, module: Module, context: Context) -> BackendOracle:
    family = NVIDIA if cpu.startswith(NVIDIA.processor) else AMD
    triple = "" if gpu_rules.triple(module).startswith(family.architecture) else family.triple
    if triple and gpu_rules.triple(module):
        context.note(f"The module is for {gpu_rules.triple(module)}; it is compiled for {triple}.")
    if family is AMD:
        return BackendOracle(cpu=cpu, llvm=llvm, triple=triple)
    ptx = NEWEST_PTX[max(version for version in NEWEST_PTX if version <= llvm.version)]
    if ptxas := toolkit.ptxas(context.options.python):
        ptx = min(ptx, toolkit.newest_ptx(ptxas) or ptx)
    else:
        context.note(f"ptxas is not installed, so its checks are skipped. To get it: {INSTALL}.")
    return BackendOracle(cpu=cpu, llvm=llvm, triple=triple, features=f"+ptx{ptx}", ptxas=ptxas)


def _nvvm(cpu: str, context: Context) -> NvvmOracle:
    found = toolkit.libnvvm(context.options.python)
    if not found:
        raise UsageError(f"libNVVM is not installed: {INSTALL}, or set LIBNVVM to its path")
    library, ptxas = found
    if not ptxas:
        context.note("No ptxas lies beside this libNVVM, so its checks are skipped.")
    return NvvmOracle(cpu=cpu, library=library, ptxas=ptxas)


def _wanted(scan: Task, module: Module, context: Context) -> re.Pattern[str] | None:
    """`--oracle`, as near as a file can show it."""
    options = context.options
    if not options.oracle or options.regex or scan.matching(_scanned(module)):
        return options.wanted
    pattern, has_callee = gpu.as_a_file_shows_it(options.oracle) or ("", True)
    if not pattern or not replace(scan, wanted=re.compile(pattern)).matching(_scanned(module)):
        return options.wanted
    if not has_callee:
        context.note("Only a live Julia can name that callee, so any reason of its kind is kept.")
    return re.compile(pattern)


def _scanned(module: Module) -> list[Failure]:
    found = []
    for rule, callee, function, instruction, trace in gpu_rules.scan(module):
        frames = tuple(frame(place.function, place.file, place.line) for place in trace)
        quote = str(instruction).encode(ENCODING).decode(errors="replace")
        found.append(
            (invalid_ir.Reason(WORDING[rule], callee, frames), Hints((function,), (quote,)))
        )
    return gpu.invalid_ir_failures(found)


def _is_reason(failure: Failure) -> bool:
    return failure.kind == "invalid-ir"


def _read_scan(outcome: Outcome, module: Module) -> list[Failure]:
    return _scanned(module) + ir.read_verifier(outcome, module)


def _read_both(outcome: Outcome, module: Module) -> list[Failure]:
    return _scanned(module) + gpu.read(outcome, module)


def _listing(failures: Sequence[Failure]) -> str:
    others = [failure for failure in failures if not _is_reason(failure)]
    parts = [gpu.by_source_line(gpu.reasons(failures)), refusals.listing(others)]
    return "\nThe compile:\n".join(filter(None, parts))
