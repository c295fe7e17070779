"""The scripts that a command names."""

import contextlib
import re
import shlex
from collections.abc import Iterator
from pathlib import Path

SCRIPT_BYTES = 64 << 10
WORD = re.compile(r"""[^\s"'`=,;:|&<>(){}$]+""")
COMMENT = re.compile(r"(?m)^\s*#.*")
SHELL_SUFFIXES = (".sh", ".bash")


def words(text: str) -> list[str]:
    found = WORD.findall(text)
    with contextlib.suppress(ValueError):
        found += shlex.split(text, comments=True)  # These may hold spaces.
    return [word for word in found if word and "\0" not in word]


def scripts(command: str, cwd: Path) -> Iterator[str]:
    """The command, and the text of each script that it names, directly or through others."""
    yield command
    yield from (text for _, text in _named(command, cwd, SHELL_SUFFIXES))


def own_scripts(command: str, cwd: Path) -> dict[Path, str]:
    """The same scripts by their paths, without comments, and those given to an interpreter too."""
    named = _named(command, cwd, (*SHELL_SUFFIXES, ".py", ".pl"))
    return {path: COMMENT.sub("", text) for path, text in named}


def _named(
    command: str, cwd: Path, suffixes: tuple[str, ...], depth: int = 3
) -> Iterator[tuple[Path, str]]:
    for word in dict.fromkeys(words(command)) if depth else ():
        with contextlib.suppress(OSError, ValueError):
            path = cwd / word
            if path.is_file() and path.stat().st_size < SCRIPT_BYTES:
                text = path.read_text(errors="replace")
                if text.startswith("#!") or path.suffix in suffixes:
                    yield path.parent.resolve() / path.name, text
                    yield from _named(text, cwd, suffixes, depth - 1)
