"""Chooses how a Python program is run: its interpreter, its GPU, and what to load ahead."""

import os
import re
import shlex
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from irreduce.core.errors import UsageError
from irreduce.core.input import Input
from irreduce.core.language import Context
from irreduce.languages.python.frameworks.registry import FRAMEWORKS
from irreduce.languages.python.interpreter import Interpreter, PythonCommand
from irreduce.languages.python.model.program import PythonProgram
from irreduce.languages.python.oracle import FRONT_ENDS, PythonOracle, tools_of
from irreduce.languages.python.packages.loaded import Installed
from irreduce.oracles.gpu_target import GpuTarget
from irreduce.oracles.workspace import Workspace

DEFAULT_TARGET = "sm_80"
# Slow to import, and known to be safe to fork after. TensorFlow starts threads.
LIBRARIES = ("numpy", "scipy", "pandas", "sympy", "matplotlib.pyplot")
KNOWN = (*LIBRARIES, *(module for framework in FRAMEWORKS for module in framework.preload))
INTERPRET = "TRITON_INTERPRET"
SETS_INTERPRET = re.compile(rf"""(?m)^os\.environ\W+(?:setdefault\W+)?{INTERPRET}\W+1""".encode())
PRETENDING = (
    f"There is no GPU here, so kernels are compiled for {DEFAULT_TARGET} and not run. "
    "Choose another architecture with --gpu."
)


def oracle_for(
    source: Input, program: PythonProgram, command: PythonCommand, context: Context
) -> PythonOracle:
    options = context.options
    own = {name.partition(".")[0] for name in program.modules.files} if source.is_folder else set()
    interpreter = Interpreter.survey(command.python, sorted(filter(str.isidentifier, own)))
    folder = source.path
    homes = {home for name in program.python_files for home in (folder / name).parents}
    installed = [
        root for root in interpreter.roots if root in homes and root.is_relative_to(folder)
    ]
    roots = [*installed, *([folder.parent] if program.package else [])]
    roots += (
        [folder / "src"] if any(name.startswith("src/") for name in program.python_files) else []
    )
    return PythonOracle(
        interpreter,
        command,
        Workspace.around(source, options, shlex.join(command.arguments), program.candidate.files),
        runs_inside=source.is_folder and not (options.run and command.names_candidate),
        target=_target(program, command, interpreter, context),
        preload=_preload(program, command),
        may_launch=program.may_use_gpu,
        roots=tuple(dict.fromkeys(roots)),
        originals=tuple(
            str(Path(folder, name)) for name in program.python_files if source.is_folder
        ),
    )


def _target(
    program: PythonProgram, command: PythonCommand, interpreter: Interpreter, context: Context
) -> str | None:
    if gpu := context.options.gpu:
        if GpuTarget.parse(gpu).features or gpu.endswith("generic"):
            raise UsageError(f"--gpu {gpu} is no one device: give one such as sm_80 or gfx942")
        return gpu
    if (interpreter.has_gpu and not context.options.sandbox) or not program.uses_gpu:
        return None
    is_set = {**os.environ, **dict(command.settings)}.get(INTERPRET) == "1"
    if program.uses_module("triton") and (is_set or _turns_on_the_interpreter(program)):
        return None  # Triton then runs kernels on the CPU.
    context.note(PRETENDING)
    return DEFAULT_TARGET


def _turns_on_the_interpreter(program: PythonProgram) -> bool:
    return any(SETS_INTERPRET.search(program.documents[f].data) for f in program.python_files)


def _loadable(program: PythonProgram, modules: Iterable[str]) -> tuple[str, ...]:
    """Triton reads its setting as it is imported."""
    is_too_early = _turns_on_the_interpreter(program)
    return tuple(name for name in modules if not (is_too_early and name.startswith("triton")))


def may_load_more(oracle: PythonOracle, program: PythonProgram) -> bool:
    """Whether only a run can tell what the program loads."""
    is_plain = program.is_open and not program.third_parties
    return not is_plain or bool({"torch", "jax"} & {*(oracle.preload or ())})


def preloads(
    oracle: PythonOracle, program: PythonProgram, loaded: Mapping[str, Installed]
) -> list[tuple[str, ...] | None]:
    """What a server may import ahead, the quickest choice first. None is for no server."""
    if sys.platform == "darwin":
        return [(), None]
    modules = {module for package in loaded.values() for module in package.modules}
    imported = [
        i.module for i in program.imports if i.module.split(".")[0] in program.third_parties
    ]
    found = [name for name in (*KNOWN, *imported) if name in modules]
    most = _loadable(program, dict.fromkeys([*found, *(oracle.preload or ())]))
    front_ends = [(*most, FRONT_ENDS)] if {"torch._dynamo", "warp"} & {*most} else []
    return list(dict.fromkeys([*front_ends, most, tools_of(most), (), None]))


def _preload(program: PythonProgram, command: PythonCommand) -> tuple[str, ...]:
    if sys.platform == "darwin":
        return ()  # Its system libraries do not survive a fork.
    wanted = list(filter(program.uses_module, KNOWN))
    wanted += ["pytest"] if command.module == "pytest" else []
    return _loadable(program, wanted)
