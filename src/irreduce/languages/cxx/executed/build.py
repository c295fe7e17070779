"""How the user's check builds and starts the program, so that another compiler can do the same."""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from irreduce.core import shell
from irreduce.core.input import Input
from irreduce.core.options import Options
from irreduce.core.shell import Command, Word
from irreduce.oracles.execution import linked_file
from irreduce.oracles.scripts import sources
from irreduce.oracles.tools import Tool, name_of, traits

PROGRAM = '"$PROBE.out"'
# The flags that say what the program means, and not how well it is compiled.
DIALECT = re.compile(
    r"-(?:-?std=|stdlib=|[DUILlx]|i(?:system|nclude|quote)|ansi|pthread|fopenmp|m(?!llvm)|arch"
    r"|f(?:un)?signed-char|f(?:no-)?(?:exceptions|rtti|common)|fms-|fpermissive|fshort-|rdc|ccbin"
    r"|-?(?:expt|extended)-)"
)
# This makes overflow defined only if each build has it.
WRAPS = re.compile("-fwrapv|-fno-strict-overflow")
TAKES_A_VALUE = re.compile(
    r"-(?:[DUILlxo]|i(?:system|nclude|quote)|mllvm|X\w+|target|M[FTQ]|arch|ccbin|gencode|-?std)"
)
SOURCE = re.compile(r".*\.(?:c|cc|cpp|cxx|C|cu|ii?|[sS])")
LIBRARY = re.compile(r".*\.(?:o|a|so)")
CXX = re.compile(r".*\.(?:cc|cpp|cxx|C|cu|ii|hpp)")
STANDS_FOR_ONE = re.compile(r"s?ccache|\$\{?(?:CC|CXX|CLANG)\b.*")
IN_A_MAKEFILE = re.compile(r"(?<![^\s=])-(?:std=|[DIl])[\w./=+-]+(?!\S)")


class Build(NamedTuple):
    compiler: str
    """The user's own, if it is named."""
    is_cxx: bool
    arguments: tuple[str, ...]
    """Shell words: the dialect, the sources and the libraries."""
    run: str
    """A shell command that starts `PROGRAM` as the check starts its own."""
    folder: str = "."
    """A shell word for where the compiler runs."""

    @property
    def is_cuda(self) -> bool:
        return name_of(self.compiler) == "nvcc"

    def command(self, compiler: Sequence[str]) -> str:
        words = " ".join([shlex.join(compiler), *self.arguments, "-lm -o", PROGRAM])
        return words if self.folder == "." else f"( cd {self.folder} && {words} )"


def of_the_check(source: Input, options: Options) -> Build:
    command = options.good[0] if options.good else options.command
    script = shell.parse(command)
    compiles = list(filter(_compiles, script.commands))
    named = [c for found in sources(command, Path.cwd()) for c in found.script.possible()]
    folder = "."
    if compiles:
        built = {word for c in compiles for word in _outputs(c)}
        arguments = [w for c in compiles for w in _arguments(c.argv[1:], built)]
        before = script.commands[: script.commands.index(compiles[0])]
        folder = next((c.argv[1].text for c in before if c.program == "cd" and c.argv[1:]), folder)
    else:
        compiles = list(filter(_compiles, named))[:1]
        arguments = _guessed(source, command, compiles, named)
    compiler = compiles[0].program if compiles else ""
    files = source.files if source.is_folder else [source.name]
    is_cxx = "++" in compiler or any(CXX.fullmatch(name) for name in files)
    run = _in_place(script) or _as_in_a_script(named)
    arguments += ["-fwrapv"] * _always_wraps(options)
    return Build(compiler, is_cxx, tuple(dict.fromkeys(arguments)), run, folder)


def _compiles(command: Command) -> bool:
    """The compiler may come after a launcher, or be in a variable such as $CC."""
    return Tool.LINKS in traits(command.program) or bool(STANDS_FOR_ONE.fullmatch(command.program))


def _outputs(command: Command) -> Iterator[str]:
    """The objects that one compile of several leaves for the next."""
    values = [word.value for word in command.argv]
    if "-c" in values:
        yield from (f"{Path(value).stem}.o" for value in values if SOURCE.fullmatch(value))
        yield from values[values.index("-o") + 1 :][:1] if "-o" in values else ()


def _arguments(words: Iterable[Word], built: set[str]) -> Iterator[str]:
    """As they were written, so that the shell expands `*.c` and `$CFLAGS` again."""
    rest = iter(words)
    for word in rest:
        value = next(rest, None) if TAKES_A_VALUE.fullmatch(word.value) else None
        if word.value.startswith("-") and word.value != "-":
            if DIALECT.match(word.value):
                yield f"{word.text} {value.text}" if value else word.text
        elif word.value in built or (built and word.value.endswith("*.o")):
            continue
        elif Tool.LINKS not in traits(word.value):
            yield word.text


def _guessed(
    source: Input, command: str, compiles: list[Command], named: list[Command]
) -> list[str]:
    """For a script or a Makefile, whose variables we cannot expand."""
    flags = [c.words for c in named if c.program.startswith("-") and not WRAPS.match(c.program)]
    lists = [*(c.argv[1:] for c in compiles), *flags]
    words = [w for words in lists for w in _arguments(words, set()) if not re.search("[$`]", w)]
    dialect = [word for word in words if word.startswith("-")]
    if not source.is_folder:
        others = (w for w in words if SOURCE.fullmatch(w) or LIBRARY.fullmatch(w))
        kept = (w for w in others if os.path.isfile(w) and os.path.basename(w) != source.name)
        return [*(w for w in dialect if w[1] != "l"), "{}", *kept, *dialect]
    makefile = source.files.get("Makefile") or source.files.get("makefile") or b""
    dialect += IN_A_MAKEFILE.findall(makefile.decode(errors="replace"))
    root = shlex.quote(os.path.relpath(source.path)) if "{}" in command else "."
    headers = sorted({os.path.dirname(n) for n in source.files if n.endswith((".h", ".hpp"))})
    includes = [f"-I{root}/{shlex.quote(name or '.')}" for name in headers]
    patterns = " -o ".join(f"-name '*.{suffix}'" for suffix in ("c", "cc", "cpp", "cxx", "cu"))
    # A probe runs where the check does only if it has `{}` too.
    here = " ; : {}" * ("{}" in command)
    return [f"$(find {root} {patterns} | sort{here})", *includes, *dialect]


def _in_place(script: shell.Script) -> str | None:
    """The command with its builds taken out, which keeps its arguments, input and filters."""
    builds = [c for c in script.commands if _compiles(c) or Tool.BUILDS in traits(c.program)]
    starts = _starts(script.commands) if builds else []
    swaps = [(c.words[0].start, c.words[-1].end, ":") for c in builds]
    swaps += [(c.argv[0].start, c.argv[0].end, PROGRAM) for c in starts]
    text = script.text
    for start, end, word in sorted(swaps, reverse=True):
        text = text[:start] + word + text[end:]
    return text if starts else None


def _as_in_a_script(commands: list[Command]) -> str:
    for start in _starts(commands)[:1]:
        return " ".join([PROGRAM, *start.spelled_out()])
    return PROGRAM


def _starts(commands: list[Command]) -> list[Command]:
    """Of what a compiler has linked; or else, as after `make`, of a program by a relative path."""
    linked = {os.path.normpath(name) for name in map(linked_file, commands) if name}
    started = [c for c in commands if "/" in c.program or c.program in linked]
    if linked:
        return [c for c in started if os.path.normpath(c.program) in linked]
    return [c for c in started if not os.path.isabs(c.program) and not c.program.endswith(".sh")][
        :1
    ]


def _always_wraps(options: Options) -> bool:
    found = sources(options.commands, Path.cwd())
    compiles = [c for source in found for c in source.script.commands if _compiles(c)]
    return bool(compiles) and all(any(WRAPS.fullmatch(w.value) for w in c.argv) for c in compiles)
