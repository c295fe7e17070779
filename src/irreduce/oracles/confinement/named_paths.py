"""The absolute paths that a command and its scripts name. own_writes.py says what they are for."""

import os
import re
from collections.abc import Iterable, Iterator

from irreduce.core.shell import Word

VARIABLE = re.compile(r"\$(\w+)|\$\{(\w+)(?::?[-=]([^{}]*))?\}")
ABSOLUTE = re.compile(r"""(?:^|(?<=[\s=>,"']))/[^\s$*?{%`;,"']*""")
# In a call, these lead to its own private folders.
PRIVATE_VARIABLES = ("PWD", "OLDPWD", "TMPDIR", "PATH")


def named_paths(words: Iterable[Word]) -> Iterator[str]:
    """Each as far as it can be known beforehand: `/logs/run-` for `D=/logs; cp a $D/run-$$`."""
    values = {k: v for k, v in os.environ.items() if k not in PRIVATE_VARIABLES}

    def value(found: re.Match[str]) -> str:
        return values.get(found[1] or found[2]) or found[3] or "$"

    for word in words:
        text = VARIABLE.sub(value, re.sub(r"(?:^|(?<==))~(?=/|$)", "$HOME", word.value))
        name, is_set, rest = text.partition("=")
        if is_set and name.isidentifier():
            values[name] = text = rest
        else:
            text = values.get(text, text)  # As in os.environ["LOG"].
        for path in {*re.findall(r"^/[^$*?{%`]*", text), *ABSOLUTE.findall(text)}:
            if path.strip("/") and not _is_no_log(path):
                yield os.path.realpath(path) + ("/" if path.endswith("/") else "")


def _is_no_log(path: str) -> bool:
    is_program = os.path.isfile(path) and os.access(path, os.X_OK)
    return is_program or bool(re.match(r"/(?:dev(?!/shm)|proc|sys)\b", path))
