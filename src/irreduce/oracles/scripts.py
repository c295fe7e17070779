"""The scripts that a command names."""

import contextlib
import os
import re
import shlex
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
STRING_OR_NEWLINE = re.compile(r"""("{3}|'{3})((?s:.*?))\1|(["'])(.*?)\3|\n""")


class Source(NamedTuple):
    """A command, or a script in any language."""

    text: str
    """Without comments."""
    as_shell: str
    """In another language, each line's strings are taken for a command."""
    path: Path | None = None

    @classmethod
    def of(cls, text: str, path: Path | None = None) -> "Source":
        shebang = re.findall(r"\w+", text.partition("\n")[0]) if text.startswith("#!") else ()
        if not path or path.suffix in SHELL_SUFFIXES or shell.SHELLS.intersection(shebang):
            text = shell.parse(text).without_comments()
            return cls(text, text, path)
        text = re.sub(r"(?m)^\s*#.*", "", text)
        found = STRING_OR_NEWLINE.finditer(text.replace("Path.home()", '"~"'))
        words = (one[0] if one[0] == "\n" else shlex.quote(one[2] or one[4] or "") for one in found)
        return cls(text, " ".join(words), path)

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
