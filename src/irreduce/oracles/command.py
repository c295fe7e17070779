"""The user's own check: `--run` or `--test`."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import ClassVar

from irreduce.core import shell
from irreduce.core.candidate import Candidate
from irreduce.core.oracle import (
    Call,
    Containment,
    Oracle,
    Outcome,
    Recipe,
    Session,
)
from irreduce.oracles.confinement.needs import privately
from irreduce.oracles.forking.servers import ForkServer, relayed_tools
from irreduce.oracles.scripts import sources
from irreduce.oracles.tools import ENVIRONMENT, NO_PYC_FILES, is_compiler, version_of
from irreduce.oracles.workplace import Workplace
from irreduce.oracles.workspace import Workspace


def _with_placeholder(command: str, path: Path, cwd: Path) -> str:
    """`{}` for the input's own name, which means the candidate in a mirror and nowhere else."""
    relative = os.path.relpath(path, cwd)
    names = (str(path), relative, f"./{relative}")
    if set(names) & set(shell.parse(command).written()):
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
    environment: ClassVar[Mapping[str, str]] = ENVIRONMENT

    def start(self, containment: Containment) -> Session:
        return CommandSession(self, containment)

    def symbolizing(self) -> Oracle | None:
        return SymbolizingOracle(self.command, self.workspace, self.is_test)

    def forking(self) -> Oracle | None:
        relayed = relayed_tools(self.command, self.workspace.cwd)
        if type(self) is not CommandOracle or relayed is None:
            return None
        return ForkingOracle(self.command, self.workspace, self.is_test, relayed)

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
        found = sources(self.command, self.workspace.cwd)
        programs = {program for source in found for program in source.programs}
        named = (w for source in found for w in source.mentions if w in programs or is_compiler(w))
        return tuple(word for word in dict.fromkeys(named) if shutil.which(word))

    def versions(self) -> Mapping[str, str]:
        compilers = filter(is_compiler, self.tools())
        return {os.path.basename(t): version for t in compilers if (version := version_of(t))}


@dataclass(frozen=True)
class SymbolizingOracle(CommandOracle):
    environment: ClassVar[Mapping[str, str]] = NO_PYC_FILES


@dataclass(frozen=True)
class ForkingOracle(CommandOracle):
    relayed: tuple[str, ...] = ()
    """The tools to fork, unless the command is plainly one of them."""

    @property
    def warm(self) -> bool:
        return True

    def start(self, containment: Containment) -> Session:
        return _ForkingSession(self, containment)


class CommandSession(Session):
    def __init__(self, oracle: CommandOracle, containment: Containment) -> None:
        self._oracle = oracle
        self._place = Workplace(oracle.workspace, containment)
        self._shell = shutil.which("bash") or "/bin/sh"
        self.confinement = self._place.host.confinement

    def run(self, call: Call) -> Outcome:
        candidate, workspace, more = call.candidate, self._oracle.workspace, {}
        if workspace.original is not None:
            more[workspace.slot / candidate.entry] = workspace.original
            name = f"candidate-{candidate.entry}"
            candidate = Candidate({name: candidate.files[candidate.entry]}, name)
        elif self._oracle.is_test and candidate.entry:
            more[workspace.cwd / Path(candidate.entry).name] = candidate.files[candidate.entry]
        return self._place.run(candidate, lambda path: self._run(call, path), more)

    def _run(self, call: Call, path: Path) -> Outcome:
        place, command = self._place, self._command(call)
        argv = [self._shell, "-c", self._line(command, path)]
        script = (plain := shell.parse(command).plain) and plain.program
        if script and "/" in script and command == f"{script} {{}}" and place.has_shebang(script):
            argv = [script, str(path)]  # The shell would add a twentieth to a short call.
        found = place.host.scratch / "probe"
        found.unlink(missing_ok=True)
        env = {**self._oracle.environment, **({"PROBE": str(found)} if call.probe else {})}
        ran = place.host.run(argv, call.timeout, self._cwd(command), env)
        return replace(ran, data=found.read_bytes() if found.exists() else b"")

    def _cwd(self, command: str) -> Path:
        is_inside = "{}" not in command and self._oracle.workspace.holds_folder
        return self._place.slot if is_inside else self._place.cwd

    def _line(self, command: str, path: Path) -> str:
        if "{}" in command or self._oracle.workspace.holds_folder:
            return shell.fill(command, shlex.quote(str(path)))
        return f"exec <{shlex.quote(str(path))}; {command}"

    def _command(self, call: Call) -> str:
        command = call.probe or call.candidate.command or self._oracle.command
        return privately(command, self._oracle.workspace.cwd, str(self._place.cwd))

    def close(self) -> None:
        self._place.close()


class _ForkingSession(CommandSession):
    def __init__(self, oracle: ForkingOracle, containment: Containment) -> None:
        super().__init__(oracle, containment)
        self._server = ForkServer(self._place.host, self._shell, ENVIRONMENT, oracle.relayed)

    def _run(self, call: Call, path: Path) -> Outcome:
        command = self._command(call)
        forked = self._server.run(self._line(command, path), self._cwd(command), call.timeout)
        return forked or super()._run(call, path)
