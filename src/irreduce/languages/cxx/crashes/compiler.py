"""Which clang of this machine stands for the one that crashed."""

import os
import re
import shutil
from typing import NamedTuple

from irreduce.core.errors import UsageError
from irreduce.oracles.tools import version_of
from irreduce.source.crash_script import CLANG, CrashScript, file_name

NUMBER = re.compile(r"version ((\d+)[\d.]*)")


class Clang(NamedTuple):
    word: str
    note: str = ""


def find(script: CrashScript, label: str) -> Clang:
    """The very version; else whatever is at the script's path now; else the same major version."""
    # A script from a bug report is a stranger's, so it may start nothing else.
    if not CLANG.fullmatch(name := file_name(script.clang)):
        raise UsageError(
            f"{label} starts {name}, and only a clang is started from a script: "
            "if you trust it, give the source with --run 'COMMAND {}'"
        )
    number = NUMBER.search(script.version)
    major = number[2] if number else ""
    own = shutil.which(script.clang) if os.path.isabs(script.clang) else None
    names = [f"clang-{major}", "clang", name]
    on_path = {os.path.realpath(p): n for n in reversed(names) if (p := shutil.which(n))}
    own = own and on_path.get(os.path.realpath(own), own)
    versions: dict[str, str] = {}
    for word in dict.fromkeys(filter(None, [own, *filter(shutil.which, names)])):
        versions[word] = version_of(word) or "of an unknown version"
        if versions[word] == script.version or (word == own and not number):
            return Clang(word)
    alike = (word for word, said in versions.items() if f"version {major}." in said)
    if word := own or next(alike, ""):
        return Clang(
            word, f"Using {word}, which is {versions[word]}; {label} is from {script.version}."
        )
    others = "".join(f"; {word} is {said}" for word, said in versions.items())
    raise UsageError(
        f"{label} needs {script.version or 'its clang'}, and {script.clang} is not here{others}: "
        f"put that version on PATH as {names[0] if major else 'clang'}, "
        "or name another with --run 'clang YOUR_FLAGS -c {}'"
    )
