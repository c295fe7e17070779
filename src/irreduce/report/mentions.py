"""What a command and its scripts say of the files beside them, read without running anything."""

import os
import re
from collections.abc import Iterable, Iterator

from irreduce.core import shell
from irreduce.core.candidate import Files

NEGATION = re.compile(r"(?<![^\s;(])!\s+(?!-)|!=|\s-ne\s|\b(?:cmp|diff)\b|\bgrep\b.*\s-\w*v")


def lines_naming(command: str, files: Files) -> dict[str, list[str]]:
    """By file, the lines of code that lead to it from the command. Comments do not count."""
    found: dict[str, list[str]] = {}
    waiting = [command]
    while waiting:
        for line in shell.parse(waiting.pop()).without_comments().splitlines():
            for name in _named(line, files):
                is_script = files[name].startswith(b"#!") or name.endswith((".sh", ".bash"))
                if is_script and name not in found:
                    waiting.append(os.fsdecode(files[name]))
                found.setdefault(name, []).append(line)
    return found


def is_negated(lines: Iterable[str]) -> bool:
    """As in `! cmp -s out expected`, which also succeeds when a file is missing."""
    return any(map(NEGATION.search, lines))


def _named(line: str, names: Iterable[str]) -> Iterator[str]:
    words = line.replace("\\ ", " ")
    return (name for name in names if re.search(rf"(?<![\w.-]){re.escape(name)}(?![\w.-])", words))
