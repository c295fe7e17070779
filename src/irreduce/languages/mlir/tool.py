"""The user's `mlir-opt`, `triton-opt` or the like, as their command runs it."""

import os
import re
import shlex
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from irreduce.core import shell
from irreduce.core.options import Options
from irreduce.oracles.scripts import sources
from irreduce.oracles.tools import name_of

# How a file is read. All else that an `opt` is given says what to do with it.
READS = re.compile(
    r"--?(?:allow-unregistered-dialect|split-input-file|no-implicit-module|irdl-file"
    r"|load-dialect-plugin|load-pass-plugin|iree-plugin)(?:=.*)?"
)
TAKES_A_WORD = re.compile(r"--?(?:o|irdl-file|load-\w+-plugin|iree-plugin)")
# These read MLIR, and come with an `opt` of the same dialects.
SIBLING = re.compile(r"-(?:translate|compile|(?:cpu-)?runner)(?=[-.\d]*$)")
# The first whose dialects a module has.
USUAL_TOOLS = (
    (r"\b(?:tt|ttg|ttng|triton_gpu)\.\w", "triton-opt"),
    (r"\b(?:hal|flow|stream|util|vm|iree_\w+)\.\w", "iree-opt"),
    (r"\btorch\.\w", "torch-mlir-opt"),
    (r"\b(?:stablehlo|chlo)\.\w", "stablehlo-opt"),
    (r"\b(?:hw|firrtl|comb|seq)\.\w", "circt-opt"),
    (r"\b(?:hl)?fir\.\w", "fir-opt"),
)


def is_opt(program: str) -> bool:
    return name_of(program).endswith("-opt") or bool(re.fullmatch(r"\$\{?\w+_OPT\}?", program))


class Opt(NamedTuple):
    words: tuple[str, ...]
    """Its name and how it reads a file, as shell words."""

    @classmethod
    def of(cls, command: shell.Command) -> "Opt":
        words, kept = command.argv, [word.text for word in command.settings]
        kept.append(words[0].text)
        for word, following in zip(words[1:], [*words[2:], None], strict=False):
            if READS.fullmatch(word.value):
                has_operand = following and TAKES_A_WORD.fullmatch(word.value)
                kept += [word.text, following.text] if following and has_operand else [word.text]
        return cls(tuple(kept))

    def printing(self, *flags: str) -> str:
        """A probe that gives the module, if it is valid."""
        return " ".join([*self.words, *flags, '{} -o "$PROBE"'])


def opts(options: Options) -> Iterator[Opt]:
    """Those that may be able to read the input, likeliest first."""
    for source in sources(options.command, Path.cwd()):
        for command in source.script.started():
            program = command.program
            if is_opt(program) and (not source.path or shutil.which(program)):
                opt = Opt.of(command)
                # A script's variables are not ours to expand.
                yield Opt(tuple(w for w in opt.words if not source.path or "$" not in w))
            elif SIBLING.search(program) and shutil.which(opt_name := SIBLING.sub("-opt", program)):
                yield Opt((shlex.quote(opt_name),))


def on_one_thread(text: str) -> str:
    """The command with threading turned off in each `opt` that it starts itself."""
    started = [command.argv[0] for command in shell.parse(text).commands if is_opt(command.program)]
    for word in reversed(started) if "disable-threading" not in text else ():
        text = f"{text[: word.end]} --mlir-disable-threading{text[word.end :]}"
    return text


def usual_tool(text: str) -> str:
    """The name of the tool for a module's dialects: with a version, if only that is installed."""
    name = next((tool for dialects, tool in USUAL_TOOLS if re.search(dialects, text)), "mlir-opt")
    folders = [] if shutil.which(name) else os.get_exec_path()
    found = [path.name for folder in folders for path in Path(folder).glob(f"{name}-[0-9]*")]
    return max(found, key=lambda one: (len(one), one), default=name)
