"""What a check needs of its confinement, as read from the input and the user's scripts."""

import os
import re
import sys
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from irreduce.core import shell
from irreduce.core.input import Input
from irreduce.core.oracle import Containment
from irreduce.oracles.confinement.named_paths import named_paths
from irreduce.oracles.confinement.plan import Plan
from irreduce.oracles.scripts import SHELL_SUFFIXES, Source, sources

# With these, a script may run the candidate in its own process.
LOADS_CODE = re.compile(
    r"""\b(?:exec|eval|include|__import__)\( | ^using[ ]
    | ^\s*(?:import|from)\ .*\b(?:runpy|importlib|ctypes|cffi|unittest|doctest|llvmlite)\b
    | (?:\b(?:eval|source|sh\ -c)|(?:^|[;&|])\s*\.)\ [^;&|\n]*(?:\$\{?[1@]|\{\})""",
    re.VERBOSE | re.MULTILINE,
)
IMPORT = re.compile(r"(?m)^\s*(?:import ([\w., ]+)|from ([\w.]+) import)")
# Any variable may hold the candidate's path.
LOADS_SHELL = re.compile(r"(?m)(?:\b(?:eval|source|sh -c)|(?:^|[;&|])\s*\.) [^;&|\n]*\$")
# What these start does not see our mounts, or they need their setuid bit.
REMOTE = frozenset({"docker", "ssh", "srun", "sbatch"})
PRIVILEGED = frozenset({"podman", "sudo", "doas", "singularity", "apptainer"})
QUOTED_PATH = re.compile(rb"""["']([\w./~-]{2,200})["']""")
MOST_MENTIONED = 1000


@dataclass(frozen=True, kw_only=True)
class Needs:
    """Made on the user's machine. A worker makes its own plan from it."""

    executes: bool
    """The check runs its candidate, and does not only read or compile it."""
    input: Path
    absent: tuple[Path, ...]
    """What the candidate replaces. Empty where it cannot stand at the input's own path."""
    mentioned: tuple[str, ...]
    """The strings that may be paths, in an input that is executed."""
    texts: tuple[str, ...]
    """The command and its scripts, whose absolute paths may be written to."""
    scripts: tuple[str, ...]
    """The file names of those that never run the candidate in their own process."""
    real_mounts: bool
    privileges: bool
    began: float

    @classmethod
    def of(
        cls,
        source: Input,
        names: Iterable[str],
        command: str,
        executes: bool,
        writable: Iterable[Path],
    ) -> "Needs":
        """`names` are those of a candidate's files."""
        cwd, path = Path.cwd(), source.path
        _, *scripts = sources(command, cwd, everywhere=True)
        own = {s.path: s for s in scripts if s.path and not s.path.is_relative_to(path)}
        texts = (Source.of(privately(command, cwd, "$PWD")), *own.values())
        programs = {os.path.basename(program) for text in texts for program in text.programs}
        code = [*source.files.values()] if executes else []
        # A script may compare with the input. And only in a mirror can it be noticed that a
        # project imports its own original. A build folder's paths had better lead to the candidate.
        modules = (data for name, data in source.files.items() if name.endswith((".py", ".jl")))
        is_named = (executes and any(str(path) in text.text for text in texts)) or (
            source.is_folder and any(bytes(path) in data for data in modules)
        )
        is_movable = not is_named and _can_be_replaced(source, names, writable)
        mentioned = dict.fromkeys(found for data in code for found in QUOTED_PATH.findall(data))
        harmless = (p.name for p, script in own.items() if not _may_load(script.text, source))
        namesakes = set(map(os.path.basename, source.files))
        return cls(
            executes=executes,
            input=path if source.is_folder else source.real_path or path,
            absent=tuple(_cover(source)) if is_movable else (),
            mentioned=tuple(map(os.fsdecode, mentioned))[:MOST_MENTIONED],
            texts=() if LOADS_CODE.search(command) else tuple(text.as_shell for text in texts),
            scripts=tuple(name for name in harmless if name not in namesakes),
            real_mounts=not REMOTE.isdisjoint(programs),
            privileges=not PRIVILEGED.isdisjoint(programs),
            began=time.time(),
        )

    def plan(self, homes: Iterable[Path], containment: Containment) -> Plan | None:
        """None where calls run as they are."""
        confines = self.executes or containment.sandbox
        if containment.unconfined or (self.privileges and not confines):
            return None
        texts = self.texts if confines and not containment.sandbox else ()
        scripts = [shell.parse(text) for text in texts]
        named = tuple(sorted(set(named_paths(word for s in scripts for word in s.words))))
        commands = (command for script in scripts for command in script.started())
        logs = named_paths(word for c in commands for word in (*c.settings, *c.logs()))
        usual = (os.path.expanduser("~"), "/tmp", tempfile.gettempdir())
        places = (*usual, *filter(os.path.isabs, self.mentioned), *containment.writable, *named)
        folders = dict.fromkeys(map(_nearest_folder, places))
        can_mount = not (self.real_mounts or self.privileges) and (confines or bool(self.absent))
        return Plan(
            confines=confines,
            sandbox=containment.sandbox,
            overlays=can_mount or containment.sandbox,
            input=str(self.input),
            homes=tuple(map(str, homes)),
            absent=tuple(map(str, self.absent)),
            anchors=tuple(folder for folder in folders if os.access(folder, os.W_OK)),
            writable=containment.writable,
            named=named,
            scripts=self.scripts,
            began=self.began,
            logs=tuple(log for log in logs if not (log.endswith("/") or os.path.isdir(log))),
        )


def privately(command: str, cwd: Path, copy: str) -> str:
    """With absolute paths into the working directory leading to its copy, except a log's.

    Workers would otherwise share the command's intermediate files.
    """

    def moved(path: re.Match[str]) -> str:
        logs = (w for c in shell.parse(command).started() for w in c.logs(appended=True))
        whole = (re.escape(log.text.lstrip("\"'")) + r"(?![^\s;&|)'\"])" for log in logs)
        return path[0] if any(re.match(log, command[path.start() :]) for log in whole) else copy

    inside = rf"(?<![\w./-]){re.escape(str(cwd))}(?![^/\s'\"])"
    return command if cwd == cwd.parent else re.sub(inside, moved, command)


def _may_load(script: str, source: Input) -> bool:
    imports = (name for found in IMPORT.findall(script) for name in "".join(found).split(","))
    packages = {re.split(r"[. ]", name.strip())[0] for name in imports}
    is_python = any(name.endswith(".py") for name in source.files)
    is_shell = any(Path(name).suffix in ("", *SHELL_SUFFIXES) for name in source.files)
    if is_shell and not source.is_folder and LOADS_SHELL.search(script):
        return True
    return bool(LOADS_CODE.search(script) or (is_python and packages - sys.stdlib_module_names))


def _can_be_replaced(source: Input, names: Iterable[str], writable: Iterable[Path]) -> bool:
    is_real = any(map(source.path.is_relative_to, writable))
    if source.is_folder:
        needed = (Path.cwd(), Path.home(), Path(tempfile.gettempdir()))
        return not is_real and not any(source.path in path.parents for path in needed)
    # In a real folder, a candidate can only be mounted over a file that is there.
    paths = (source.path.with_name(name) for name in names)
    return not is_real or all(path.is_file() and not path.is_symlink() for path in paths)


def _cover(source: Input) -> Iterator[Path]:
    """The fewest paths that hold the input's files. A virtual environment among them stays."""
    own = {source.path / name for name in source.files}
    folders = {folder for path in own for folder in path.parents}

    def cover(path: Path) -> list[Path]:
        if path not in folders:
            return [path] if path in own or path.name == "__pycache__" else []
        entries = sorted(path.iterdir())
        parts = [part for entry in entries for part in cover(entry)]
        return [path] if parts == entries and path != source.path else parts

    yield from cover(source.path) if source.is_folder else [source.path]


def _nearest_folder(path: str) -> str:
    path = os.path.realpath(path)
    while not os.path.isdir(path):
        path = os.path.dirname(path)
    return path
