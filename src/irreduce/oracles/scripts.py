"""The scripts that a command names."""

import contextlib
import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from irreduce.core import shell

SCRIPT_BYTES = 64 << 10
SHELL_SUFFIXES = (".sh", ".bash")
SYSTEM_FOLDERS = ("/bin", "/usr/bin")
# In any language, and inside any word: `a.txt` in `--flags=a.txt`.
PATH_LIKE = re.compile(r"""[^\s"'`=,;:|&<>(){}$]+""")
STRING_LITERAL = re.compile(r"""(["'])(.*?)\1""")


class Source(NamedTuple):
    """A command, or a script in any language."""

    text: str
    """Without comments."""
    as_shell: str
    """In another language, each line's strings are taken for a command."""
    path: Path | None = None

    @classmethod
    def of(cls, text: str, path: Path | None = None) -> "Source":
        shebang = re.match(r"#!(.*)", text)
        is_shell = not path or path.suffix in SHELL_SUFFIXES
        if is_shell or (shebang and re.search(r"\b(?:ba|da|z|k)?sh\b", shebang[1])):
            text = shell.parse(text).without_comments()
            return cls(text, text, path)
        text = re.sub(r"(?m)^\s*#.*", "", text)
        lines = map(STRING_LITERAL.findall, text.replace("Path.home()", '"~"').split("\n"))
        return cls(text, "\n".join(" ".join(q + s + q for q, s in line) for line in lines), path)

    @property
    def script(self) -> shell.Script:
        return shell.parse(self.as_shell)

    @property
    def programs(self) -> list[str]:
        return [command.program for command in self.script.started() if command.program]

    @property
    def mentions(self) -> list[str]:
        """All that may be a file's name."""
        found = [*PATH_LIKE.findall(self.text), *(word.value for word in self.script.words)]
        return [word for word in dict.fromkeys(found) if word and "\0" not in word]


def sources(command: str, cwd: Path, everywhere: bool = False) -> list[Source]:
    """The command, and each script that it names, directly or through others.

    With `everywhere`, also those on PATH, under `~`, or given to an interpreter.
    """
    return list(dict.fromkeys(_with_named(Source.of(command), cwd, everywhere, depth=3)))


def _with_named(source: Source, cwd: Path, everywhere: bool, depth: int) -> Iterator[Source]:
    yield source
    names, suffixes = source.mentions, [*SHELL_SUFFIXES]
    if everywhere:
        expanded = Source(os.path.expandvars(source.text), os.path.expandvars(source.as_shell))
        found = filter(None, map(shutil.which, set(expanded.programs)))
        installed = sorted(path for path in found if os.path.dirname(path) not in SYSTEM_FOLDERS)
        names = [*map(os.path.expanduser, expanded.mentions), *installed]
        suffixes += [".py", ".pl"]
    for path in (cwd / name for name in names) if depth else ():
        with contextlib.suppress(OSError, ValueError):
            if path.is_file() and path.stat().st_size < SCRIPT_BYTES:
                text = path.read_text(errors="replace")
                if text.startswith("#!") or path.suffix in suffixes:
                    named = Source.of(text, path.parent.resolve() / path.name)
                    yield from _with_named(named, cwd, everywhere, depth - 1)
