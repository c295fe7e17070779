"""The `.sh` that a crashing clang leaves beside its source. It is read, and never run."""

import os
import re
from typing import NamedTuple

from irreduce.core.input import plain_text

# clang quotes every word, and escapes only these three characters.
WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|[^\s"'])+""")
QUOTED = re.compile(r""""((?:\\.|[^"\\])*)"|'([^']*)'""")
ESCAPE = re.compile(r'\\(["\\$])')
HEADER = re.compile(rb"\s*(?:#!.*\s*)?# Crash reproducer for (.*)")
# Its comments may be lost on the way to a bug report.
BARE_COMMAND = re.compile(rb'\s*"[^"\n]*clang[^"\n]*" "-cc1" ')
CLANG = re.compile(r"(?:[\w.]+-)*(?:amd)?clang(?:\+\+|-cl)?(?:-[\d.]+\w*)?(?:\.real|\.exe)?")
HEAD_BYTES = 4096


def is_crash_script(data: bytes) -> bool:
    head = plain_text(data[:HEAD_BYTES])
    return bool(HEADER.match(head) or BARE_COMMAND.match(head))


class CrashScript(NamedTuple):
    version: str
    """As in "Debian clang version 16.0.6 (15~deb12u1)". May be empty."""
    clang: str
    arguments: tuple[str, ...]
    """Those after `-cc1`, without the source."""
    source: str

    @classmethod
    def parse(cls, data: bytes) -> "CrashScript | None":
        """None unless it is such a script, with one `-cc1` command."""
        if not is_crash_script(data):
            return None
        text = plain_text(data)
        lines = os.fsdecode(text).replace("\\\n", " ").split("\n")
        found = ([*map(_unquoted, WORD.findall(line))] for line in lines if line[:1] != "#")
        commands = [words for words in found if words[1:2] == ["-cc1"] and words[2:]]
        if len(commands) != 1:
            return None
        clang, _, *words = commands[0]
        at = min(words.index("-x") + 2 if "-x" in words else len(words), len(words) - 1)
        at = len(words) - 1 if words[at].startswith("-") else at
        header = HEADER.match(text)
        version = os.fsdecode(header[1]).strip() if header else ""
        return cls(version, clang, (*words[:at], *words[at + 1 :]), words[at])


def file_name(path: str) -> str:
    """The script may have been written on Windows."""
    return re.split(r"[/\\]", path)[-1]


def _unquoted(word: str) -> str:
    return QUOTED.sub(lambda part: part[2] or ESCAPE.sub(r"\1", part[1] or ""), word)
