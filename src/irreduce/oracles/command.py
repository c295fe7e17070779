"""The user's own check: `--run`, `--test`, or a Python predicate."""

import os
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path

from irreduce.core.candidate import Candidate
from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Recipe, Session
from irreduce.core.shell import fill
from irreduce.oracles.host import Host
from irreduce.oracles.mirror import Mirror
from irreduce.oracles.workspace import WORD, WRITTEN, Workspace, scripts

LONE_SCRIPT = re.compile(r"([\w.-]*/[\w./-]+) \{\}")
COMPILER = re.compile(r"(opt|llc|lli|llvm-\w+|clang\S*|mlir-\w+|ptxas|nvcc|hipcc|rustc|g(cc|\+\+))")
COMMENT = re.compile(r"(?m)^\s*#.*")
FIRST_WORD = re.compile(
    r"(?m)(?:^|[;&|(`])[ \t]*"
    r"(?:(?:\w+=\S*|!|if|then|else|do|exec|env|time|timeout[ \t]+[\d.]+\w?)[ \t]+)*"
    rf"""["']?({WORD.pattern})"""
)
# Symbolizing makes a crashing call three times dearer.
ENVIRONMENT = {"LLVM_DISABLE_SYMBOLIZATION": "1", "PYTHONDONTWRITEBYTECODE": "1"}


def is_compiler(program: str) -> bool:
    """Only these are asked for their version: a user's script might take --version for input."""
    return bool(re.fullmatch(rf"(.*/)?{COMPILER.pattern}[-\d]*", program))


def version_of(program: str) -> str | None:
    """The line of `program --version` that holds the number."""
    try:
        said = subprocess.run(
            [program, "--version"], capture_output=True, stdin=subprocess.DEVNULL, timeout=30
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    line = re.search(rb"(?m)^.*\d+\.\d+.*$", said.stdout + said.stderr)
    return line[0].decode(errors="replace").strip() if line else None


def _with_placeholder(command: str, path: Path, cwd: Path) -> str:
    """`{}` for the input's own name, which means the candidate in a mirror and nowhere else."""
    relative = os.path.relpath(path, cwd)
    names = (str(path), relative, f"./{relative}")
    if set(names) & set(WRITTEN.findall(command)):
        return command  # With `{}` there, it would write over the result.
    spellings = "|".join(re.escape(s) for name in names for s in (name, name.replace(" ", "\\ ")))
    return re.sub(rf"""(?<![^\s"'=<(;&|])(?:{spellings})(?![^\s"');&|<>])""", "{}", command)


@dataclass(frozen=True)
class CommandOracle(Oracle):
    """A shell command. A probe's name is a command to run in its place, which writes `$PROBE`."""

    command: str
    workspace: Workspace
    is_test: bool = False
    """The candidate is also in the working directory, by the input's name, as under C-Vise."""

    def start(self, containment: Containment) -> Session:
        return CommandSession(self, containment)

    def recipe(self, candidate: Candidate) -> Recipe:
        command, cwd = candidate.command or self.command, self.workspace.cwd
        if "{}" not in command and not self.workspace.holds_folder:
            named = _with_placeholder(command, self.workspace.slot / candidate.entry, cwd)
            command = named if "{}" in named else f"( {command} ) < {{}}"
        files = {
            path.relative_to(cwd).as_posix(): path.read_bytes()
            for path in self.workspace.named
            if cwd in path.parents and path.is_file() and path.stat().st_size < 1 << 20
        }
        return Recipe(command, files)

    def tools(self) -> tuple[str, ...]:
        text = COMMENT.sub("", "\n".join(scripts(self.command, self.workspace.cwd)))
        first = set(FIRST_WORD.findall(text))
        named = (w for w in WORD.findall(text) if w in first or COMPILER.match(os.path.basename(w)))
        return tuple(word for word in dict.fromkeys(named) if shutil.which(word))

    def versions(self) -> Mapping[str, str]:
        compilers = filter(is_compiler, self.tools())
        return {os.path.basename(t): version for t in compilers if (version := version_of(t))}


def _has_shebang(path: Path) -> bool:
    try:
        with path.open("rb") as file:
            return file.read(2) == b"#!"
    except OSError:
        return False


class CommandSession(Session):
    def __init__(self, oracle: CommandOracle, containment: Containment) -> None:
        self._oracle = oracle
        self._host = Host(containment)
        self._mirror = Mirror(oracle.workspace, self._host.scratch)
        self._shell = shutil.which("bash") or "/bin/sh"

    def run(self, call: Call) -> Outcome:
        candidate, mirror = call.candidate, self._mirror
        path = mirror.lay(candidate)
        command = call.probe or candidate.command or self._oracle.command
        home = str(self._oracle.workspace.cwd)
        if home != "/":
            inside = rf"(?<![\w./-]){re.escape(home)}(?![^/\s'\"])"
            command = re.sub(inside, lambda _: str(mirror.cwd), command)
        if self._oracle.is_test and path.is_file() and path.parent != mirror.cwd:
            mirror.write(mirror.cwd / path.name, candidate.files[candidate.entry])
        cwd, stdin = mirror.cwd, None
        if "{}" not in command:
            is_folder = self._oracle.workspace.holds_folder
            cwd, stdin = (mirror.slot, None) if is_folder else (cwd, path)
        found = self._host.scratch / "probe"
        found.unlink(missing_ok=True)
        argv = [self._shell, "-c", fill(command, shlex.quote(str(path)))]
        if (script := LONE_SCRIPT.fullmatch(command)) and _has_shebang(cwd / script[1]):
            argv = [script[1], str(path)]  # The shell would add a twentieth to a short call.
        env = {**ENVIRONMENT, "PROBE": str(found)} if call.probe else ENVIRONMENT
        ran = self._host.run(argv, call.timeout, cwd, env, stdin)
        data = found.read_bytes() if found.exists() else b""
        return Outcome(mirror.unmask(ran.output), ran.status, ran.seconds, data)

    def close(self) -> None:
        self._host.close()


@dataclass(frozen=True)
class PredicateOracle(Oracle):
    """A function of the candidate's path, called in this process. True is exit status 0."""

    predicate: Callable[[Path], object]
    workspace: Workspace

    def start(self, containment: Containment) -> Session:
        return _PredicateSession(self, containment)

    def recipe(self, candidate: Candidate) -> Recipe:
        return Recipe(None, needs="The failure was decided by a Python function given as `test`.")


class _PredicateSession(Session):
    def __init__(self, oracle: PredicateOracle, containment: Containment) -> None:
        self._predicate = oracle.predicate
        self._host = Host(containment)
        self._mirror = Mirror(oracle.workspace, self._host.scratch)

    def run(self, call: Call) -> Outcome:
        path, start = self._mirror.lay(call.candidate), time.monotonic()
        return Outcome("", 0 if self._predicate(path) else 1, time.monotonic() - start)

    def close(self) -> None:
        self._host.close()
