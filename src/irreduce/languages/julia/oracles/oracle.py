"""Runs a Julia program: in a fresh module of a warm server, or cold with the user's command."""

import os
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path

from irreduce.core.candidate import Candidate
from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Recipe, Session
from irreduce.languages.julia.oracles import environment
from irreduce.languages.julia.oracles.command import JuliaCommand
from irreduce.languages.julia.oracles.environment import (
    NOTEBOOK_PROJECT,
    Catalog,
    Located,
    Package,
    ProjectFiles,
    below,
    imported_names,
)
from irreduce.oracles import caches
from irreduce.oracles.command import CommandOracle
from irreduce.oracles.server import Server
from irreduce.oracles.workplace import Workplace
from irreduce.oracles.workspace import Workspace

SERVER = Path(__file__).with_name("server.jl")
PRELOAD = Path(__file__).with_name("preload.jl")
CAPTURER = Path(__file__).with_name("capture.jl")
CAPTURE = "capture"
"""The probe of capture.jl. With "modules" after it, each is printed before the back end gets it."""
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
    catalog: Catalog = field(default_factory=dict, compare=False)
    exposes: frozenset[str] = field(default=frozenset(), compare=False)
    """Packages that the input could not import, but a candidate may."""

    @property
    def warm(self) -> bool:
        return self.is_warm

    @property
    def cwd(self) -> Path:
        return self.workspace.cwd if self.command.script == "{}" else self.workspace.slot

    def start(self, containment: Containment) -> Session:
        return _Session(self, containment)

    def exposed(self, candidate: Candidate) -> list[Located]:
        """A package's own folder is an environment in which it can be imported."""
        return [package for package in self._imports(candidate) if package.name in self.exposes]

    def _imports(self, candidate: Candidate) -> list[Located]:
        code = re.sub(rb"#.*", b"", candidate.files.get(candidate.entry, b""))
        return [self.catalog[name] for name in imported_names([code]) if name in self.catalog]

    def recipe(self, candidate: Candidate) -> Recipe:
        exposed = self.exposed(candidate)
        installed = (package for package in self._imports(candidate) if package.is_installed)
        wanted = ", ".join(f"{package.name} {package.version}".strip() for package in installed)
        needs = f"It imports {wanted}, which its project must list." if wanted else ""
        command = self.command.with_load_path([self._shortened(p.root) for p in exposed])
        if self.is_notebook:
            settings = (f"{name}={shlex.quote(value)}" for name, value in command.environment)
            line = " ".join([*settings, "jupyter execute {}"])
            return Recipe(line, needs=f"The notebook needs the IJulia kernel. {needs}".strip())
        slot = self.workspace.slot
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
        return Recipe(line, {**files, **own}, needs)

    def _shortened(self, folder: Path) -> str:
        """A depot has a package's version in the same folder on every machine."""
        if folder.is_relative_to(self.cwd) and self.cwd != Path.home():
            return str(folder.relative_to(self.cwd))
        is_at_home = folder.is_relative_to(Path.home())
        return f"~/{folder.relative_to(Path.home())}" if is_at_home else str(folder)

    def tools(self) -> tuple[str, ...]:
        return (self.command.julia,)

    def versions(self) -> Mapping[str, str]:
        return environment.versions(self.command, self.cwd, self.project)


@dataclass(frozen=True)
class GrownOracle(JuliaOracle):
    """For a program that holds copies of installed packages, which are among its `packages`."""

    extensions: tuple[Package, ...] = ()
    """Each has its parent's UUID."""

    @classmethod
    def of(
        cls, oracle: JuliaOracle, copies: Sequence[Package], extensions: Sequence[Package]
    ) -> "GrownOracle":
        own = {package.name: package for package in (*oracle.packages, *copies)}
        order = dict.fromkeys([*oracle.catalog, *own])
        settings = {setting.name: getattr(oracle, setting.name) for setting in fields(JuliaOracle)}
        settings["packages"] = tuple(own[name] for name in order if name in own)
        return cls(**settings, extensions=(*extensions,))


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
            given = settings.get("JULIA_DEPOT_PATH", "").split(":")
            # A relative depot is read where it is, not through the candidate's directory.
            depots = ":".join(d and str(oracle.cwd / os.path.expanduser(d)) for d in given)
            self._environment["JULIA_DEPOT_PATH"] = caches.julia_depots(depots, self._host.cache)
        argv = self._command.words([str(SERVER)])
        self._server = Server(self._host, argv, self._cwd, self._environment)
        self._runs, self._warming, self._longest = 0, 0.0, 0.0

    def run(self, call: Call) -> Outcome:
        return self._place.run(call.candidate, lambda path: self._run(call, path))

    def _run(self, call: Call, path: Path) -> Outcome:
        if (call.probe or "").startswith(CAPTURE):
            ran = self._run_capturing(call, path)
        elif call.probe or (self._oracle.warm and not call.cold):
            ran = self._run_warm(call, path)
        else:
            ran = self._run_cold(call, path)
        if ran.status is not None:
            self._longest = max(self._longest, ran.seconds)
        data = os.fsencode(self._place.unmask(os.fsdecode(ran.data)))
        return Outcome(FRESH_MODULE.sub("Main", ran.output), ran.status, ran.seconds, data)

    def close(self) -> None:
        self._host.close()

    def _run_capturing(self, call: Call, path: Path) -> Outcome:
        found = self._host.scratch / CAPTURE
        found.write_bytes(b"")
        settings = {"IRREDUCE_CAPTURE": str(found)}
        if call.probe != CAPTURE:
            given = self._environment.get("JULIA_LLVM_ARGS", "")
            settings["JULIA_LLVM_ARGS"] = f"{given} -print-after=AfterOptimization"
        ran = self._run_cold(call, path, ("-L", str(CAPTURER)), settings)
        return replace(ran, data=found.read_bytes())

    def _run_cold(
        self, call: Call, path: Path, flags: Sequence[str] = (), more: Mapping[str, str] = {}
    ) -> Outcome:
        script = [*flags, *(SOFT_SCOPE if self._oracle.is_notebook else ()), str(path)]
        settings = {**self._environment, **more}
        if folders := [str(package.root) for package in self._oracle.exposed(call.candidate)]:
            settings["JULIA_LOAD_PATH"] = ":".join([settings.get("JULIA_LOAD_PATH", ""), *folders])
        if isinstance(self._oracle, GrownOracle) and (rows := self._package_rows(call.candidate)):
            settings["IRREDUCE_PACKAGES"], script = "\n".join(rows), ["-L", str(PRELOAD), *script]
        return self._host.run(self._command.words(script), call.timeout, self._cwd, settings)

    def _run_warm(self, call: Call, path: Path) -> Outcome:
        if not self._server.is_running:
            self._runs, self._warming = 0, 2 * self._longest or FIRST_WARMING_SECONDS
        mode, *rows = (call.probe or "run").split("\0")
        rows += self._package_rows(call.candidate)
        rows += [f"path\t{package.root}" for package in self._oracle.exposed(call.candidate)]
        request = [mode, "soft" if self._oracle.is_notebook else "hard", str(self._cwd), str(path)]
        # A young server is still loading and compiling packages, which is no sign of a hang.
        timeout = call.timeout and call.timeout + self._warming
        ran = self._server.ask(os.fsencode("\0".join([*request, *rows])), timeout)
        self._runs += 1
        self._warming = max(
            0, min(self._warming, 2 * max(self._longest, ran.seconds)) - ran.seconds
        )
        if not self._server.is_running:
            return ran
        status, state, *findings = ran.data.split(b"\n")
        if state == b"stale" or self._runs == RUNS_PER_PROCESS:
            self._server.stop()
        return Outcome(ran.output, int(status), ran.seconds, b"\n".join(findings))

    def _package_rows(self, candidate: Candidate) -> list[str]:
        """For sources.jl."""
        oracle, imported = self._oracle, _imported(candidate)
        outside = {package.name for package in oracle.packages if os.path.isabs(package.main)}
        imported |= outside.intersection(below(oracle.catalog, imported & outside))
        sources = [
            ("source", package)
            for package in oracle.packages
            if package.name in imported
            and (package.name in outside or package.main in candidate.files)
        ]
        if isinstance(oracle, GrownOracle):
            sources += [("extension", p) for p in oracle.extensions if p.main in candidate.files]
        rows = [f"{tag}\t{p.name}\t{p.uuid}\t{self._place.slot / p.main}" for tag, p in sources]
        if rows and isinstance(oracle, GrownOracle):
            installed = imported - {package.name for _, package in sources}
            found = (p for p in oracle.catalog.values() if p.name in installed and p.is_installed)
            rows += [f"installed\t{package.name}\t{package.uuid}" for package in found]
        return rows

    def _mirrored(self, word: str) -> str:
        """An absolute path into the user's folders leads to the copy."""
        workspace = self._oracle.workspace
        option, equals, value = word.partition("=") if word.startswith("-") else ("", "", word)
        path = Path(value)
        homes = {workspace.cwd, workspace.slot} - {Path("/")}
        if homes.isdisjoint([path, *path.parents]):
            return word
        return f"{option}{equals}{self._place.path(path)}"


def _imported(candidate: Candidate) -> set[str]:
    return {*imported_names(data for name, data in candidate.files.items() if name.endswith(".jl"))}
