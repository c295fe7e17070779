"""The kinds of input. Adding a language is one row here."""

import importlib
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from typing import NamedTuple

from irreduce.core.errors import UsageError
from irreduce.core.options import Options
from irreduce.core.task import Input, Task
from irreduce.job.inputs import as_plain_text
from irreduce.languages.context import Context

BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
LOOKS_LIKE_IR = re.compile(
    rb"""\b(?:define|declare)\ [^\n@]{0,400}@[-\w."$] | target\ (?:triple|datalayout)\ =
    | \ =\ (?:phi|getelementptr|icmp|alloca|load|call)\ [^\n]{0,200}[%@] | ;\ ModuleID\ =
    | ^[@!][-\w.$"]+\ =\ | Reason:\ unsupported | InvalidIRError | not\ dominate\ all\ uses
    | br\ label\ % | function\ failed\ verification | Broken\ (?:module|function)\ found
    | m(?:define|getelementptr|icmp|phi)\x1b""",
    re.VERBOSE | re.MULTILINE,
)
C_SUFFIXES = (".cu", ".cuh", ".hip", ".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".i", ".ii")
# These hold something like IR, but no module that LLVM's parser would read.
TEXT_SUFFIXES = (".mir", ".mlir", ".ttir", ".ttgir", ".ptx", ".s")


def _suffix(source: Input, options: Options) -> str:
    return PurePosixPath(options.entry or "" if source.is_folder else source.name).suffix.lower()


def _is_julia(source: Input, options: Options) -> bool:
    suffix = _suffix(source, options)
    if suffix == ".ipynb":
        notebook = source.files.get(options.entry or source.name, b"")
        return bool(re.search(rb'"(?:language|name)":\s*"julia', notebook))
    return suffix == ".jl" or (not suffix and _runs(source, options, "julia"))


def _is_python(source: Input, options: Options) -> bool:
    suffix = _suffix(source, options)
    if suffix or source.is_folder:
        return suffix in (".py", ".ipynb") or (
            not suffix and _runs(source, options, "python|pytest")
        )
    return bool(re.match(rb"#!.*python", source.data))


def _runs(source: Input, options: Options, programs: str) -> bool:
    return source.is_folder and bool(re.search(rf"\b(?:{programs})[\d.]*\b", options.run or ""))


def _is_c(source: Input, options: Options) -> bool:
    return _suffix(source, options) in C_SUFFIXES


def _is_ir(source: Input, options: Options) -> bool:
    """A module, bitcode, or a log with IR in it."""
    if source.is_folder or _suffix(source, options) in TEXT_SUFFIXES:
        return False
    if source.data.startswith(BITCODE_MAGIC) or _suffix(source, options) == ".ll":
        return True
    return bool(LOOKS_LIKE_IR.search(as_plain_text(source.data)))


class Kind(NamedTuple):
    module: str
    """Has `prepare(source, context) -> Task`. It is imported only when it is needed."""
    claims: Callable[[Input, Options], bool]
    flags: tuple[str, ...]
    """Which of the options in `SPECIAL` it understands."""


SPECIAL = ("llvm", "gpu", "python", "julia", "reduce_passes", "emit_ir")
KINDS = (
    Kind("irreduce.languages.julia.tasks", _is_julia, ("julia",)),
    Kind("irreduce.languages.python.tasks", _is_python, ("python", "gpu", "emit_ir", "llvm")),
    Kind("irreduce.languages.cxx.tasks", _is_c, ("gpu",)),
    Kind(
        "irreduce.languages.llvm.tasks", _is_ir, ("llvm", "gpu", "julia", "python", "reduce_passes")
    ),
    Kind("irreduce.languages.text.tasks", lambda source, options: True, ()),
)


def prepare(source: Input, context: Context) -> Task:
    options = context.options
    if options.entry and not (source.is_folder and options.entry in source.files):
        raise UsageError(
            f"--entry {options.entry} is not a file in {source.label}: "
            "give a folder, and the entry's path inside it"
        )
    kind = next(kind for kind in KINDS if kind.claims(source, options))
    for name in SPECIAL:
        if getattr(options, name) and name not in kind.flags:
            flag = "--" + name.replace("_", "-")
            raise UsageError(f"{flag} does not apply to {source.label}: drop it, or check the file")
    task: Task = importlib.import_module(kind.module).prepare(source, context)
    return task
