"""Whether the user's command runs an input that is no program by its kind, such as LLVM IR."""

import os
import re
import shutil
from pathlib import Path

from irreduce.core.options import Options
from irreduce.oracles.command import is_compiler
from irreduce.oracles.command_task import shell_command
from irreduce.oracles.confinement.needs import REMOTE
from irreduce.oracles.scripts import FIRST_WORD, SYSTEM_FOLDERS, own_scripts, programs

# Text of any other kind is taken for a program in a language that irreduce does not know.
DATA_SUFFIXES = (".txt", ".log", ".json", ".mir", ".mlir", ".ttir", ".ttgir", ".ptx", ".s")
INTERPRETER = r"(?:(?:ba|da|z)?sh|python[\d.]*|perl|ruby|node|lua|Rscript|sqlite3|source|eval)"
CANDIDATE = r"""["']?(?:\{\}|\$\{?1)"""
RUNS_CODE = re.compile(
    rf"""(?i:\b(?:lli|llubi|llvm-jitlink|mlir-[\w-]*runner|iree-run|qemu|wasmtime)\b)
    | (?i:mcjit|lljit|execution_?engine|llvmcall)
    | (?:^|[;&|(])\s*(?:make|ninja|cmake|cargo|julia)\s
    # A compiler that goes on to link.
    | (?<![\w.-])(?:\w+-)*(?:clang(?:\+\+)?|gcc|g\+\+|cc|c\+\+|nvcc|hipcc|CC|CXX|CLANG)[-\d]*
      (?![\w=:/.+-])
      (?!(?:\\\n|[^;&|\n])*[\s"'](?:-[cSE]|-cc1|-fsyntax-only|-emit-llvm|-cubin|-ptx)\b)
    | (?<![\w.-]){INTERPRETER}\s+(?:-\S+\s+)*(?:<\s*)?{CANDIDATE}
    | (?:^|[;&|])\s*{CANDIDATE}\S*\s*(?:$|[|>])
    | (?:\A|\|)\s*{INTERPRETER}\s*(?:$|[|>2])""",
    re.VERBOSE | re.MULTILINE,
)
# Without one of these, there is nothing to start, and no way to reach a file.
IS_RUNNABLE = re.compile(
    rb"@(?:main|f?open|open(?:at|64)|unlink|remove|rename|rmdir|truncate|chmod|system|exec\w+)\("
)


def runs(data: bytes, options: Options) -> bool:
    """In doubt it does: the cost is only that a write which no script spells out is discarded."""
    text = _text(options)
    if RUNS_CODE.search(text):
        return True
    return any(map(_is_harness, FIRST_WORD.findall(text))) and bool(IS_RUNNABLE.search(data))


def launchers(options: Options) -> list[str]:
    """The programs in the command through which a candidate would leave its confinement."""
    return sorted(REMOTE & programs(_text(options)))


def _text(options: Options) -> str:
    command = shell_command(options)
    return "\n".join([command, *own_scripts(command, Path.cwd()).values()])


def _is_harness(word: str) -> bool:
    """A program of the user's own whose text we cannot read, or one that the command builds."""
    path = shutil.which(word := os.path.expanduser(word))
    if not path and "/" in word:
        return True
    if not path or is_compiler(word) or os.path.dirname(path) in SYSTEM_FOLDERS:
        return False
    try:
        with open(path, "rb") as program:
            return program.read(2) != b"#!" and not re.fullmatch(INTERPRETER, Path(word).name)
    except OSError:
        return True
