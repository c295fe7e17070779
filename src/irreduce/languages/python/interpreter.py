"""The user's Python, and the command lines that plainly run it."""

import json
import os
import re
import shutil
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from irreduce.core import shell
from irreduce.core.errors import UsageError
from irreduce.languages.python.frameworks.registry import DISTRIBUTIONS, FORMAT_1
from irreduce.oracles.host import query_tool

GUEST = Path(__file__).with_name("guest")
PYTHON = re.compile(r"(?:python|pypy)[\d.]*t?")
# Not -c, and none of those that change how modules are found: -E, -I, -P, -S.
FLAG = re.compile(r"-[bBdOqsuv]+|-[WX].+")


@dataclass(frozen=True)
class Interpreter:
    path: str
    version: str
    packages: tuple[tuple[str, str], ...]
    has_gpu: bool
    roots: tuple[Path, ...]
    """The folders that it imports from."""
    more_packages: tuple[tuple[str, str], ...] = field(default=(), compare=False)
    """Those by which a saved run does not know it."""

    @classmethod
    def survey(cls, name: str | None, modules: Iterable[str] = ()) -> "Interpreter":
        found = shutil.which(name) if name else shutil.which("python") or shutil.which("python3")
        if not found:
            raise UsageError(f"{name or 'python'} was not found: name yours with --python PATH")
        argv = [os.path.abspath(found), str(GUEST / "survey.py"), " ".join(DISTRIBUTIONS), *modules]
        said = query_tool(argv, Path.cwd()).output.strip().rpartition("\n")[2]
        if not said.startswith('{"'):
            raise UsageError(f"{found} is not a working Python ({said[:200]}): check --python")
        facts = json.loads(said)
        if "packages" not in facts:
            raise UsageError(f"{found} is Python {facts['version']}: give --python 3.9 or later")
        roots = tuple(Path(root).resolve() for root in facts["roots"] if root)
        packages = tuple(one for one in facts["packages"].items() if one[0] in FORMAT_1)
        more = tuple(one for one in facts["packages"].items() if one not in packages)
        return cls(facts["path"], facts["version"], packages, facts["has_gpu"], roots, more)


@dataclass(frozen=True)
class PythonCommand:
    """`[NAME=VALUE...] python [FLAG...] (SCRIPT | -m MODULE) [ARGUMENT...]`"""

    python: str
    arguments: tuple[str, ...] = ("{}",)
    flags: tuple[str, ...] = ()
    settings: tuple[tuple[str, str], ...] = ()

    @classmethod
    def parse(cls, command: str) -> "PythonCommand | None":
        """None if the command is anything else."""
        plain = shell.parse(command).plain
        if not plain or any(re.search(r"^~|[=:]~", w.text) for w in plain.settings + plain.words):
            return None
        words, flags = [word.value for word in plain.words], []
        if words[:1] == ["pytest"] and (python := _interpreter_of("pytest")):
            words[:1] = [python, "-m", "pytest"]
        if not words or not PYTHON.fullmatch(os.path.basename(words[0])):
            return None
        python = words.pop(0)
        while words and (FLAG.fullmatch(words[0]) or (words[0] in ("-W", "-X") and words[1:])):
            flag = words.pop(0)
            flags.append(flag + words.pop(0) if flag in ("-W", "-X") else flag)
        if not words or (words[0].startswith("-") and (words[0] != "-m" or len(words) < 2)):
            return None
        return cls(python, tuple(words), tuple(flags), plain.environment)

    @property
    def module(self) -> str | None:
        return self.arguments[1] if self.arguments[0] == "-m" else None

    @property
    def names_candidate(self) -> bool:
        return any("{}" in argument for argument in self.arguments)


def _interpreter_of(script: str) -> str | None:
    if not (path := shutil.which(script)):
        return None
    with open(path, "rb") as stream:
        found = re.match(rb"#!(/\S*python[\d.]*)\s*$", stream.readline(500))
    return os.fsdecode(found[1]) if found else None
