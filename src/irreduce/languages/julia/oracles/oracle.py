"""Runs a Julia program: in a fresh module of a warm server, or cold with the user's command."""

import os
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from irreduce.core.candidate import Candidate
from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Recipe, Session
from irreduce.languages.julia.oracles import environment
from irreduce.languages.julia.oracles.command import JuliaCommand
from irreduce.languages.julia.oracles.environment import (
    NOTEBOOK_PROJECT,
    Package,
    ProjectFiles,
    imported_names,
)
from irreduce.oracles import caches
from irreduce.oracles.command import CommandOracle
from irreduce.oracles.server import Server
from irreduce.oracles.workplace import Workplace
from irreduce.oracles.workspace import Workspace

SERVER = Path(__file__).with_name("server.jl")
TRACE = "includes"
"""The probe whose data `included` reads."""
FRESH_MODULE = re.compile(r"(?:Main\.)?IrreduceMain\d+")
SOFT_SCOPE = ("-e", "using REPL; include(REPL.softscope, popfirst!(ARGS))")
# Until a session has seen a run end, it allows this long for loading and compiling packages.
FIRST_WARMING_SECONDS = 120.0
# Julia never frees compiled code.
RUNS_PER_PROCESS = 500


@dataclass(frozen=True)
class JuliaOracle(Oracle):
    command: JuliaCommand
    workspace: Workspace
    packages: tuple[Package, ...] = ()
    """Each after those that it depends on."""
    project: ProjectFiles = ()
    is_notebook: bool = False
    """The script stands for a Jupyter notebook, whose top-level loops can assign globals."""
    is_warm: bool = True

    @property
    def warm(self) -> bool:
        return self.is_warm

    @property
    def cwd(self) -> Path:
        return self.workspace.cwd if self.command.script == "{}" else self.workspace.slot

    def start(self, containment: Containment) -> Session:
        return _Session(self, containment)

    def recipe(self, candidate: Candidate) -> Recipe:
        if self.is_notebook:
            return Recipe("jupyter execute {}", needs="The notebook needs the IJulia kernel.")
        command, slot = self.command, self.workspace.slot
        line, project = command.shell(), command.project_folder(self.cwd)
        is_carried = b"PLUTO_PROJECT_TOML_CONTENTS" in candidate.files.get(candidate.entry, b"")
        own = {f"{NOTEBOOK_PROJECT}/{name}": data for name, data in self.project if is_carried}
        if own:
            line = command.shell(project=NOTEBOOK_PROJECT)
        elif self.workspace.holds_folder and project and project.is_relative_to(slot):
            from_entry = os.path.relpath(project, (slot / candidate.entry).parent)
            beside = f'"$(dirname {{}})"/{shlex.quote(from_entry)}'
            line = command.shell(project=beside) if command.script == "{}" else line
        files = CommandOracle(line, self.workspace).recipe(candidate).files
        return Recipe(line, {**files, **own})

    def tools(self) -> tuple[str, ...]:
        return (self.command.julia,)

    def versions(self) -> Mapping[str, str]:
        return environment.versions(self.command, self.cwd, self.project)


def included(outcome: Outcome) -> Iterator[tuple[Path, int, Path]]:
    """From a `TRACE`: each file and line that included a file, and that file."""
    for line in outcome.data.decode(errors="replace").splitlines():
        source, number, path = line.split("\t", 2)
        yield Path(source), int(number), Path(path)


class _Session(Session):
    def __init__(self, oracle: JuliaOracle, containment: Containment) -> None:
        self._place = place = Workplace(oracle.workspace, containment)
        self._oracle, self._host = oracle, place.host
        self.confinement = self._host.confinement
        command, scratch = oracle.command, self._host.scratch
        flags = (
            *map(self._mirrored, command.flags),
            *environment.project_flags(oracle.project, scratch),
        )
        arguments = tuple(map(self._mirrored, command.arguments))
        self._command = replace(command, flags=flags, arguments=arguments)
        self._cwd = place.path(oracle.cwd)
        ambient = {name: value for name, value in os.environ.items() if name.startswith("JULIA_")}
        settings = {**ambient, **dict(command.environment)}
        self._environment = {
            name: value if name == "JULIA_DEPOT_PATH" else self._mirrored(value)
            for name, value in settings.items()
        }
        if oracle.packages or command.project or oracle.project or self._host.confinement:
            depots = caches.julia_depots(settings.get("JULIA_DEPOT_PATH"), self._host.cache)
            self._environment["JULIA_DEPOT_PATH"] = depots
        argv = self._command.words([str(SERVER)])
        self._server = Server(self._host, argv, self._cwd, self._environment)
        self._runs, self._warming, self._longest = 0, 0.0, 0.0

    def run(self, call: Call) -> Outcome:
        return self._place.run(call.candidate, lambda path: self._run(call, path))

    def _run(self, call: Call, path: Path) -> Outcome:
        if call.cold or not (self._oracle.warm or call.probe):
            script = [*(SOFT_SCOPE if self._oracle.is_notebook else ()), str(path)]
            argv = self._command.words(script)
            ran = self._host.run(argv, call.timeout, self._cwd, self._environment)
        else:
            ran = self._run_warm(call, path)
        if ran.status is not None:
            self._longest = max(self._longest, ran.seconds)
        data = os.fsencode(self._place.unmask(os.fsdecode(ran.data)))
        return Outcome(FRESH_MODULE.sub("Main", ran.output), ran.status, ran.seconds, data)

    def close(self) -> None:
        self._host.close()

    def _run_warm(self, call: Call, path: Path) -> Outcome:
        if not self._server.is_running:
            self._runs, self._warming = 0, 2 * self._longest or FIRST_WARMING_SECONDS
        fields = ["trace" if call.probe else "run", "soft" if self._oracle.is_notebook else "hard"]
        fields += [str(self._cwd), str(path)]
        for name, uuid, main in self._imported_packages(call.candidate):
            fields += [name, uuid, str(self._place.slot / main)]
        # A young server is still loading and compiling packages, which is no sign of a hang.
        timeout = call.timeout and call.timeout + self._warming
        ran = self._server.ask(os.fsencode("\0".join(fields)), timeout)
        self._runs += 1
        self._warming = max(
            0, min(self._warming, 2 * max(self._longest, ran.seconds)) - ran.seconds
        )
        if not self._server.is_running:
            return ran
        status, state, *includes = ran.data.split(b"\n")
        if state == b"stale" or self._runs == RUNS_PER_PROCESS:
            self._server.stop()
        return Outcome(ran.output, int(status), ran.seconds, b"\n".join(includes))

    def _imported_packages(self, candidate: Candidate) -> list[Package]:
        texts = (data for name, data in candidate.files.items() if name.endswith(".jl"))
        imported = imported_names(texts)
        return [
            package
            for package in self._oracle.packages
            if os.path.isabs(package.main)
            or (package.main in candidate.files and package.name in imported)
        ]

    def _mirrored(self, word: str) -> str:
        """An absolute path into the user's folders leads to the copy."""
        workspace = self._oracle.workspace
        option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
        path = Path(value)
        homes = {workspace.cwd, workspace.slot} - {Path("/")}
        if homes.isdisjoint([path, *path.parents]):
            return word
        return f"{option}{equals}{self._place.path(path)}"
