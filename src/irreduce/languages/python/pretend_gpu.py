"""Tells the user's failure from one that compile-only launches cause.

A compiler's error is the real one. Any other comes from host code that has met a pretend device,
and perhaps the garbage that a skipped launch leaves.
"""

import re
from dataclasses import replace

from irreduce.core.candidate import Candidate, Files
from irreduce.core.errors import UsageError
from irreduce.core.failure import Failure
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Probe, Probing
from irreduce.core.task import Reference, Task
from irreduce.failures.gpu_absence import NO_GPU
from irreduce.languages.python.frameworks.registry import FRAMEWORKS
from irreduce.languages.python.guest.compile_only.hooks import MISFIT
from irreduce.languages.python.model.program import PythonProgram
from irreduce.languages.python.oracle import WARM_UP_SECONDS, PythonOracle, watched_seconds

# Raised in the runner, or about one of its objects. Every torch call passes through `call`.
IN_THE_RUNNER = re.compile(
    r'compile_only\.py", line \d+, in (?!call\n|entered\n).*\n(?:    .*\n)*\w'
    r"|^\w+Error: .*(?:TritonDriver|NumbaContext|'(?:Device|Queue)' object)",
    re.MULTILINE,
)
ASKS_THE_DEVICE = re.compile(r'File ".*/(?:torch/(?:cuda|accelerator)/|cudadrv/(?:driver|runtime))')
CHECKS_RESULTS = re.compile(r"(?:Assertion|ZeroDivision|FloatingPoint|Overflow|LinAlg)Error")
MAY_CHECK_RESULTS = re.compile(
    r"(?i)\b(?:nan|inf|infinity)\b|converge|mismatch|differ|not (?:close|equal)|incorrect|wrong"
)
ABOUT_DEVICES = re.compile("cuda|[cg]pu|device", re.IGNORECASE)
NO_KERNEL = "This failure does not come from compiling a kernel."
REMEDY = "run it on a GPU, without --gpu"


def may_be_missed(oracle: PythonOracle, own: Reference, options: Options) -> bool:
    """Whether a program that imports no GPU compiler itself may yet need a GPU to fail."""
    interpreter = oracle.interpreter
    if oracle.target or options.hang or (interpreter.has_gpu and not options.sandbox):
        return False
    if own.failure:
        absence = re.search(NO_GPU, own.failure.message)
        return bool(absence) and not (options.wanted and options.wanted.search(own.failure.message))
    return bool(
        oracle.may_launch and {"torch", "triton", "numba-cuda"} & dict(interpreter.packages).keys()
    )


def was_missed(own: Reference, there: Reference) -> bool:
    """A program that falls back on the CPU says nothing, but fails to compile once it has a GPU."""
    if own.failure and there.failure and own.failure.message == there.failure.message:
        return False
    return bool(
        re.search(NO_GPU, own.outcome.output)
        or (there.failure and _is_compilers(there.outcome.output))
    )


def _last_traceback(output: str) -> str:
    return output.rpartition("Traceback (most recent call last):")[2]


def _is_compilers(output: str) -> bool:
    last = _last_traceback(output)
    return any(one.compiling and re.search(one.compiling, last) for one in FRAMEWORKS)


def vouched_for(task: Task, oracle: PythonOracle, own: Reference, label: str) -> Probing[Task]:
    """`own` is the input's run on the pretend GPU. Refuses what that GPU may have caused."""
    output = own.outcome.output
    failure = own.failure or next(iter(task.read(own.outcome, task.program)), None)
    if not failure or own.outcome.is_cut_off:
        return task
    last, is_compilers = _last_traceback(output), _is_compilers(output)
    is_devices = ASKS_THE_DEVICE.search(last) and not is_compilers
    if is_devices or IN_THE_RUNNER.search(last) or re.search(NO_GPU, failure.message):
        raise UsageError(f"{MISFIT} what {label} asks of its GPU ({failure.message}): {REMEDY}")
    if is_compilers or failure.kind == "crash":
        return task
    limit = watched_seconds(own.outcome.seconds)
    real = yield Probe(replace(oracle, target=None), task.first_call(limit))
    if any(map(failure.is_like, task.read(real, task.program))):
        return task.noting(f"{NO_KERNEL} The program fails so before it needs a GPU.")
    yield from _refuse_a_misfit(task, oracle)
    is_check = failure.kind == "status" or CHECKS_RESULTS.match(failure.message)
    if is_check or (not task.wanted and MAY_CHECK_RESULTS.search(failure.message)):
        raise UsageError(
            f"{label} fails with {failure.message}, which is no compiler's error. No kernel was "
            f"run, so that may only be for want of their results: {REMEDY}"
        )
    if not task.wanted and _is_about_devices(failure, task.program.candidate.files):
        raise UsageError(
            f"{label} fails with {failure.message}, which is no compiler's error, and may come "
            f"from the pretend GPU, which only imitates one: {REMEDY}, or, if you saw it "
            "on a real one, name it with --oracle"
        )
    return task.noting(
        f"{NO_KERNEL} It comes from host code, on a pretend GPU that runs no kernel: "
        "check that it is the one you saw."
    )


def _is_about_devices(failure: Failure, files: Files) -> bool:
    """By its words, or by those of the line that raises it and the one above, often its guard."""
    said = [failure.message]
    for file, line, _ in failure.hints.places[:1]:
        lines = files[file].decode(errors="replace").split("\n")[:line]
        said += lines[-2:] if lines[-1].lstrip().startswith("raise") else lines[-1:]
    return any(map(ABOUT_DEVICES.search, said))


def _refuse_a_misfit(task: Task, oracle: PythonOracle) -> Probing[None]:
    """A launch that is known to be sound must work."""
    program = task.program
    assert isinstance(program, PythonProgram)
    plain = replace(oracle, command=replace(oracle.command, arguments=("{}",)))
    name = program.main or program.python_files[0]
    for framework in FRAMEWORKS:
        if framework.sound_launch and program.uses_module(framework.gpu_module):
            candidate = Candidate({name: framework.sound_launch.encode()}, name)
            ran = yield Probe(plain, Call(candidate, WARM_UP_SECONDS, cold=True, probe="control"))
            if ran.status != 0:
                version = dict(oracle.interpreter.packages).get(framework.distributions[-1], "")
                said = ran.output.strip().rpartition("\n")[2]
                raise UsageError(
                    f"{MISFIT} {framework.gpu_module} {version}, where even an empty kernel "
                    f"fails ({said}): {REMEDY}"
                )
