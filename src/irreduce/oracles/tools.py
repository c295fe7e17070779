"""What is known of the programs that a command may start."""

import os
import re
import subprocess
from enum import Flag, auto

NO_PYC_FILES = {"PYTHONDONTWRITEBYTECODE": "1"}
# Symbolizing makes a crashing call three times dearer.
ENVIRONMENT = {"LLVM_DISABLE_SYMBOLIZATION": "1", **NO_PYC_FILES}


class Tool(Flag):
    UNKNOWN = 0
    COMPILER = auto()
    """It answers --version, and a report has a variable for it."""
    TRANSLATES = auto()
    """It never runs its input."""
    LINKS = auto()
    """Unless an option stops it sooner."""
    RUNS = auto()
    """It runs native code."""
    BUILDS = auto()
    INTERPRETS = auto()
    HAS_PACKAGES = auto()
    """Which of its installations runs matters, so a report has a variable for it."""


# By name, since a script of the user's may be called `run-opt`.
MLIR_PROJECTS = "triton|triton-shared|iree|torch-mlir|onnx-mlir|stablehlo|mlir-hlo|tf|circt|fir"
# By file name, without a version. The first row that fits counts.
TOOLS = (
    (r"lli|llvm-jitlink|mlir-[\w-]*runner", Tool.COMPILER | Tool.RUNS),
    (r"llubi|iree-run\S*|qemu\S*|wasmtime", Tool.RUNS),
    (r"opt|llc|llvm-\w+|mlir-\w+|ptxas|rustc", Tool.COMPILER | Tool.TRANSLATES),
    (rf"(?:{MLIR_PROJECTS})-(?:opt|translate)|iree-compile", Tool.COMPILER | Tool.TRANSLATES),
    (r"clang(?:\+\+)?|gcc|g\+\+|nvcc|hipcc", Tool.COMPILER | Tool.TRANSLATES | Tool.LINKS),
    (r"clang\S+", Tool.COMPILER | Tool.TRANSLATES),
    (r"cc|c\+\+|(?:\w+-)+(?:clang(?:\+\+)?|gcc|g\+\+|cc|c\+\+)", Tool.TRANSLATES | Tool.LINKS),
    (r"cc1\S+|as|ld(?:\.\w+)?", Tool.TRANSLATES),
    (r"make|ninja|cmake|cargo", Tool.BUILDS),
    (r"julia", Tool.BUILDS | Tool.HAS_PACKAGES),
    (r"python|jupyter", Tool.INTERPRETS | Tool.HAS_PACKAGES),
    (r"(?:ba|da|z|k)?sh|perl|ruby|node|lua|Rscript|sqlite|source|eval", Tool.INTERPRETS),
)


def name_of(program: str) -> str:
    """`clang++` for `/usr/bin/clang++-19`."""
    return os.path.basename(program).rstrip("-.0123456789")


def traits(program: str) -> Tool:
    name = name_of(program)
    return next((tool for pattern, tool in TOOLS if re.fullmatch(pattern, name)), Tool.UNKNOWN)


def is_compiler(program: str) -> bool:
    """Only these are asked for their version: a user's script might take --version for input."""
    return Tool.COMPILER in traits(program)


def version_of(program: str) -> str | None:
    """The line of `program --version` that holds the number."""
    try:
        said = subprocess.run(
            [program, "--version"], capture_output=True, stdin=subprocess.DEVNULL, timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    line = re.search(rb"(?m)^.*\d+\.\d+.*$", said.stdout + said.stderr)
    return line[0].decode(errors="replace").strip() if line else None
