"""A Python command: forked from a warm server, or run as it is."""

import json
import os
import shlex
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path

from irreduce.core.candidate import Candidate
from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Recipe, Session
from irreduce.languages.python.frameworks.registry import FRAMEWORKS, TOOLS
from irreduce.languages.python.interpreter import GUEST, Interpreter, PythonCommand
from irreduce.languages.python.standalone import RUNNER, runner_script
from irreduce.oracles import caches
from irreduce.oracles.command import CommandOracle
from irreduce.oracles.server import Server
from irreduce.oracles.tools import ENVIRONMENT
from irreduce.oracles.workplace import Workplace
from irreduce.oracles.workspace import Workspace

# Loads this package under a name that no program uses, without touching sys.path.
BOOTSTRAP = """\
import importlib, sys, types
sys.path[0] = sys.argv[1] + "/nothing"
package = sys.modules["_irreduce"] = types.ModuleType("_irreduce")
package.__path__ = [sys.argv[1]]
importlib.import_module("_irreduce.guest.server").serve()
"""
FRONT_ENDS = "_irreduce.guest.front_ends"
WARM_UP_SECONDS = 600
# The server keeps a call's time limit itself, so that it survives. This is in case it cannot.
GRACE_SECONDS = 30


@dataclass(frozen=True)
class PythonOracle(Oracle):
    """guest/probes.py says what its probes find."""

    interpreter: Interpreter
    command: PythonCommand
    workspace: Workspace
    runs_inside: bool = False
    """The working directory is the input folder's copy, not that of the user's directory."""
    target: str | None = None
    """The GPU to compile for, with no launch. None launches for real."""
    preload: tuple[str, ...] | None = ()
    """What the server imports. None for no server."""
    roots: tuple[Path, ...] = ()
    """Folders whose copies must come before the installed originals on the module path."""
    originals: tuple[str, ...] = field(default=(), repr=False)
    """The input's modules, which no candidate may import."""
    may_launch: bool = field(default=False, compare=False)
    """The program imports something that can use a GPU."""

    @property
    def holds_a_gpu(self) -> bool:
        return self.may_launch and self.interpreter.has_gpu and not self.target

    @property
    def warm(self) -> bool:
        return self.preload is not None

    def start(self, containment: Containment) -> Session:
        return _PythonSession(self, containment)

    def recipe(self, candidate: Candidate) -> Recipe:
        command, slot = self.command, self.workspace.slot
        settings = dict(command.settings)
        if self.roots:
            settings["PYTHONPATH"] = os.pathsep.join(os.path.relpath(r, slot) for r in self.roots)
        words = [
            *command.flags,
            *([RUNNER, self.target] if self.target else ()),
            *command.arguments,
            *(["--tb=native"] if command.module == "pytest" else ()),  # As the failure was read.
        ]
        line = " ".join(
            [f"{name}={shlex.quote(value)}" for name, value in settings.items()]
            + ["python", *("{}".join(_quoted(part) for part in w.split("{}")) for w in words)]
        )
        files = dict(CommandOracle(line, self.workspace).recipe(candidate).files)
        if not self.target:
            return Recipe(line, files)
        files[RUNNER] = runner_script()
        needs = (
            f"{RUNNER} compiles each launch for {self.target} and needs no GPU. "
            "On such a GPU, run the program without it."
        )
        return Recipe(line, files, needs)

    def tools(self) -> tuple[str, ...]:
        return (self.interpreter.path,)

    def versions(self) -> Mapping[str, str]:
        target = {"GPU target": self.target} if self.target else {}
        used = [one.distributions for one in FRAMEWORKS if one.preload[0] in (self.preload or ())]
        more = (one for one in self.interpreter.more_packages if any(one[0] in u for u in used))
        packages = dict([*self.interpreter.packages, *more])
        return {"Python": self.interpreter.version, **packages, **target}


@dataclass(frozen=True)
class GrownOracle(PythonOracle):
    """For a program that takes code from installed packages."""

    hidden: tuple[str, ...] = ()
    """The packages that no candidate may import, but from its own files."""
    borrowed: tuple[tuple[str, str], ...] = ()
    """Names and paths of installed files that a probe watches as if they were the candidate's."""

    @classmethod
    def like(cls, oracle: PythonOracle) -> "GrownOracle":
        return cls(**vars(oracle))


def watched_seconds(seconds: float) -> float:
    """The limit for a probe, which slows a run of that length down."""
    return 20 * seconds + 10


def tools_of(preload: tuple[str, ...] | None) -> tuple[str, ...]:
    return tuple(name for name in preload or () if name.partition(".")[0] in TOOLS)


def _quoted(text: str) -> str:
    return text and shlex.quote(text)


class _PythonSession(Session):
    def __init__(self, oracle: PythonOracle, containment: Containment) -> None:
        self._oracle = oracle = GrownOracle.like(oracle)
        self._place = Workplace(oracle.workspace, containment)
        self._host = self._place.host
        self.confinement, self._caches = self._host.confinement, caches.settings(self._host.cache)
        self._cwd = self._place.slot if oracle.runs_inside else self._place.cwd
        self._python = [oracle.interpreter.path, *oracle.command.flags]
        self._findings = self._host.scratch / "findings"
        self._runner = self._host.scratch / RUNNER
        if oracle.target:
            self._runner.write_bytes(runner_script())
        argv = [*self._python, "-c", BOOTSTRAP, str(GUEST.parent)]
        self._server = Server(self._host, argv, self._cwd, self._env())
        self._preloads = (
            [*dict.fromkeys([oracle.preload, tools_of(oracle.preload), ()])] if oracle.warm else []
        )

    def run(self, call: Call) -> Outcome:
        return self._place.run(call.candidate, lambda path: self._run(call, str(path)))

    def _run(self, call: Call, path: str) -> Outcome:
        oracle = self._oracle
        argv = [self._inside(word).replace("{}", path) for word in oracle.command.arguments]
        self._findings.unlink(missing_ok=True)
        if not call.cold and self._warm_up(call):
            ran = self._forked(call, argv)
        else:
            runner = [str(self._runner), oracle.target] if oracle.target else []
            ran = self._host.run(
                [*self._python, *runner, *argv], call.timeout, self._cwd, self._env()
            )
        data = self._findings.read_bytes() if self._findings.exists() else b""
        return Outcome(ran.output, ran.status, ran.seconds, data)

    def close(self) -> None:
        self._host.close()

    def _inside(self, word: str) -> str:
        """An absolute path into the user's folders leads to their copies."""
        workspace = self._oracle.workspace
        homes = [home for home in (workspace.cwd, workspace.slot) if home != home.parent]
        is_users = any(Path(word).is_relative_to(home) for home in homes)
        return str(self._place.path(Path(word))) if is_users else word

    def _own(self, call: Call) -> tuple[str, list[str], dict[str, str]]:
        """What the guest's `OwnCode` is made from."""
        return str(self._place.slot), list(call.candidate.files), dict(self._oracle.borrowed)

    def _env(self) -> dict[str, str]:
        env = {
            **ENVIRONMENT,
            "MPLBACKEND": "Agg",
            **self._caches,
            "TRITON_ALWAYS_COMPILE": "1",
            "PYTEST_ADDOPTS": os.environ.get("PYTEST_ADDOPTS", "") + " --tb=native",
            **dict(self._oracle.command.settings),
        }
        inherited = env.get("PYTHONPATH", os.environ.get("PYTHONPATH", "")).split(os.pathsep)
        path = [str(self._place.path(root)) for root in self._oracle.roots]
        path += map(self._inside, filter(None, inherited))
        if path:
            env["PYTHONPATH"] = os.pathsep.join(path)
        return env

    def _warm_up(self, call: Call) -> bool:
        """With the libraries loaded, or else without them. False if neither works."""
        while self._preloads and not self._server.is_running:
            target, own = self._oracle.target, self._own(call)
            request = {"target": target, "preload": self._preloads[0], "own": own}
            request["hidden"] = self._oracle.hidden
            reply = self._server.ask(json.dumps(request).encode(), WARM_UP_SECONDS)
            # A library that has imported one of the candidate's modules would keep that version.
            if not self._server.is_running or json.loads(reply.data)["is_stale"]:
                self._server.stop()
                del self._preloads[0]
        return bool(self._preloads)

    def _forked(self, call: Call, argv: list[str]) -> Outcome:
        request = {
            "argv": argv,
            "cwd": str(self._cwd),
            "timeout": call.timeout,
            "originals": () if self._place.hides_input else self._oracle.originals,
            "hidden": self._oracle.hidden,
            "probe": call.probe,
            "findings": str(self._findings),
            "own": self._own(call),
        }
        ran = self._server.ask(
            json.dumps(request).encode(), call.timeout and call.timeout + GRACE_SECONDS
        )
        if not self._server.is_running:
            return ran
        reply = json.loads(ran.data)
        return Outcome(ran.output, reply["status"], reply["seconds"])
