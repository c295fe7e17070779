"""The scripts that a command names."""

import contextlib
import os
import re
import shlex
import shutil
from collections.abc import Callable, Iterator
from pathlib import Path

SCRIPT_BYTES = 64 << 10
WORD = re.compile(r"""[^\s"'`=,;:|&<>(){}$]+""")
FIRST_WORD = re.compile(
    r"(?m)(?:^|[;&|(`])[ \t]*"
    r"(?:(?:\w+=\S*|!|if|then|else|do|exec|env|time|timeout[ \t]+[\d.]+\w?)[ \t]+)*"
    rf"""["']?({WORD.pattern})"""
)
COMMENT = re.compile(r"(?m)^\s*#.*")
SHELL_SUFFIXES = (".sh", ".bash")
SYSTEM_FOLDERS = ("/bin", "/usr/bin")


def words(text: str) -> list[str]:
    found = WORD.findall(text)
    with contextlib.suppress(ValueError):
        found += shlex.split(text, comments=True)  # These may hold spaces.
    return [word for word in found if word and "\0" not in word]


def programs(text: str) -> set[str]:
    """The file names of what a shell would start."""
    return set(map(os.path.basename, FIRST_WORD.findall(text)))


def scripts(command: str, cwd: Path) -> Iterator[str]:
    """The command, and the text of each script that it names, directly or through others."""
    yield command
    yield from (text for _, text in _named(command, cwd, SHELL_SUFFIXES, words))


def own_scripts(command: str, cwd: Path) -> dict[Path, str]:
    """By path and without comments. Also those on PATH, under `~`, or given to an interpreter."""
    named = _named(command, cwd, (*SHELL_SUFFIXES, ".py", ".pl"), _expanded_words)
    return {path: COMMENT.sub("", text) for path, text in named}


def _expanded_words(text: str) -> list[str]:
    text = os.path.expandvars(COMMENT.sub("", text))
    found = filter(None, map(shutil.which, set(FIRST_WORD.findall(text))))
    installed = sorted(path for path in found if os.path.dirname(path) not in SYSTEM_FOLDERS)
    return [*map(os.path.expanduser, words(text)), *installed]


def _named(
    command: str,
    cwd: Path,
    suffixes: tuple[str, ...],
    split: Callable[[str], list[str]],
    depth: int = 3,
) -> Iterator[tuple[Path, str]]:
    for word in dict.fromkeys(split(command)) if depth else ():
        with contextlib.suppress(OSError, ValueError):
            path = cwd / word
            if path.is_file() and path.stat().st_size < SCRIPT_BYTES:
                text = path.read_text(errors="replace")
                if text.startswith("#!") or path.suffix in suffixes:
                    yield path.parent.resolve() / path.name, text
                    yield from _named(text, cwd, suffixes, split, depth - 1)
