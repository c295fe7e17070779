"""A warm `opt` or `llc`: each call is a fork of the user's own, stopped just before `main`."""

import functools
import hashlib
import os
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import platformdirs

from irreduce.core import shell
from irreduce.core.oracle import Outcome
from irreduce.oracles.host import Host
from irreduce.oracles.process import Process
from irreduce.oracles.tools import name_of

SOURCE = Path(__file__).with_name("fork_server.c")
COMPILE = ("cc", "-O2", "-shared", "-fPIC", "-pipe")
TOOLS = ("opt", "llc")
# A redirection is made once for all calls, so it must be to one of these.
SINKS = ("&1", "&2", os.devnull)


def can_fork(command: str) -> bool:
    """Whether the shell's part in a command is the same for every candidate."""
    simple = shell.parse(command).simple
    if not (simple and simple.words and name_of(simple.words[0].value) in TOOLS):
        return False
    naming_it = [word for word in (*simple.settings, *simple.words) if "{}" in word.text]
    return (
        bool(naming_it)
        and all(word.is_literal for word in naming_it)
        and all(
            way.lstrip("&").lstrip(">") + word.value in SINKS for way, word in simple.redirections
        )
        and "<(" not in command  # Only the first fork could read that pipe.
        and "LD_PRELOAD" not in {**os.environ, **dict(simple.environment)}
        and sys.platform == "linux"
        and bool(shutil.which(COMPILE[0]))
    )


@functools.cache
def library() -> Path | None:
    """fork_server.c, compiled once into the user's cache. None where that cannot be done."""
    try:
        system = os.uname().machine, os.confstr("CS_GNU_LIBC_VERSION")
        digest = hashlib.sha256(repr((SOURCE.read_bytes(), system)).encode()).hexdigest()
        path = platformdirs.user_cache_path("irreduce") / f"fork-server-{digest[:16]}.so"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                argv = [*COMPILE, "-o", built := f"{folder}/built.so", str(SOURCE), "-ldl"]
                subprocess.run(argv, check=True, capture_output=True)
                os.replace(built, path)
    except (OSError, ValueError, subprocess.CalledProcessError):
        return None
    return path


class ForkServer:
    def __init__(self, host: Host, shell_path: str, cwd: Path, env: Mapping[str, str]) -> None:
        self._host, self._shell, self._cwd, self._env = host, shell_path, cwd, env
        self._process: Process | None = None
        self._command, self._library = "", library()

    def run(self, command: str, timeout: float | None) -> Outcome | None:
        """None if the program cannot be served, as one that is linked statically cannot."""
        if self._library and not (
            self._process and self._process.alive and command == self._command
        ):
            self._start(command, timeout)
        if not (self._library and self._process):
            return None
        ran = self._process.ask(bytes(self._cwd), timeout)
        if not self._process.alive:
            return ran
        return replace(ran, status=int.from_bytes(ran.data, "little", signed=True), data=b"")

    def _start(self, command: str, timeout: float | None) -> None:
        if self._process:
            self._process.kill()
        # Otherwise each child would look up again the symbols that it calls.
        settings = f"LD_BIND_NOW=1 LD_PRELOAD={shlex.quote(str(self._library))}"
        line = f"{settings} {shell.parse(command).without_comments().strip()}"
        self._process = self._host.serve([self._shell, "-c", line], self._cwd, self._env)
        self._command = command
        self._process.ask(b"", timeout)
        if not self._process.alive:
            self._library = None
