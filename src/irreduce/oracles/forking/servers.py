"""Which commands can be forked, and how.

A plain `llc {}` is itself the server. For any other command the server is its shell, and each `opt`
or `llc` that it would find on PATH is a relay to a server of its own.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from irreduce.core import shell
from irreduce.core.oracle import Outcome
from irreduce.oracles.forking.building import built, may_build
from irreduce.oracles.host import Host
from irreduce.oracles.scripts import sources
from irreduce.oracles.server import Server
from irreduce.oracles.tools import name_of

TOOLS = ("opt", "llc")
ELF_MAGIC = b"\x7fELF"
# A plain command's redirections are made once for all calls, so they must be to one of these.
SINKS = ("&1", "&2", os.devnull)
# A fork has its server's libraries and limits and only three streams, and is no child to measure.
NOT_PASSED_ON = re.compile(
    r"\bLD_\w+|ulimit(?! -c )|[<>]\(|/dev/fd/|/proc/self/"
    r"|\b(?:time|perf|prlimit|taskset|setarch|nice|gdb|lldb|valgrind|strace|rr)\b"
)


def _is_plain(command: str) -> bool:
    """Whether it is one tool, and the shell's part in it is the same for every candidate."""
    simple = shell.parse(command).simple
    if not (simple and simple.words and name_of(simple.words[0].value) in TOOLS):
        return False
    naming_it = [word for word in (*simple.settings, *simple.words) if "{}" in word.text]
    targets = (way.lstrip("&").lstrip(">") + word.value for way, word in simple.redirections)
    return bool(naming_it) and all(w.is_literal for w in naming_it) and set(targets) <= set(SINKS)


def relayed_tools(command: str, cwd: Path) -> tuple[str, ...] | None:
    """No tools for a plain command, and None for one that cannot be forked."""
    if "LD_PRELOAD" in os.environ or not may_build():
        return None
    if _is_plain(command):
        return None if re.search(r"LD_PRELOAD|<\(", command) else ()
    scripts = sources(command, cwd)
    is_usual = not any(NOT_PASSED_ON.search(script.text) for script in scripts)
    found = (program for script in scripts for program in script.programs)
    bare = (program for program in found if name_of(program) in TOOLS and "/" not in program)
    tools = sorted(filter(_is_binary, set(bare)))
    return tuple(tools) if tools and is_usual else None


def _is_binary(tool: str) -> bool:
    """A wrapper script's server would be its interpreter, which takes other arguments."""
    with suppress(OSError), open(shutil.which(tool) or "", "rb") as file:
        return file.read(len(ELF_MAGIC)) == ELF_MAGIC
    return False


class ForkServer:
    def __init__(
        self, host: Host, shell_path: str, env: Mapping[str, str], relayed: Sequence[str]
    ) -> None:
        """With no tools to relay, the commands are plain."""
        self._host, self._shell, self._env = host, shell_path, env
        self._relayed, self._relays = relayed, host.scratch / "relays"
        self._server: Server | None = None
        self._command, self._library = "", built("server.c")
        self._can_serve = bool(self._library) and (not relayed or self._lay_relays())

    def run(self, command: str, cwd: Path, timeout: float | None) -> Outcome | None:
        """None if the program cannot be served, as one that is linked statically cannot."""
        server = self._server_for(command, cwd, timeout)
        if not server:
            return None
        ran = server.ask(bytes(cwd), timeout)
        if not server.is_running:
            return ran
        return replace(ran, status=int.from_bytes(ran.data, "little", signed=True), data=b"")

    def _server_for(self, command: str, cwd: Path, timeout: float | None) -> Server | None:
        """After one that does not answer its first, empty request, no other is tried."""
        if self._server and (command != self._command or not self._server.is_running):
            self._server.stop()
            self._server = None
        if self._can_serve and not self._server:
            argv = [self._shell, "-c", "\n".join(self._lines(command))]
            self._server, self._command = Server(self._host, argv, cwd, self._env), command
            self._server.ask(b"", timeout)
            self._can_serve = self._server.is_running
        return self._server if self._can_serve else None

    def _lay_relays(self) -> bool:
        if not (relay := built("relay.c")):
            return False
        self._relays.mkdir()
        for tool in self._relayed:
            shutil.copy(relay, self._relays / tool)
            (self._relays / f"{tool}.real").symlink_to(os.path.abspath(shutil.which(tool) or tool))
        return True

    def _lines(self, command: str) -> Iterable[str]:
        preload = f"LD_PRELOAD={shlex.quote(str(self._library))}"
        # Without LD_BIND_NOW, each child would look up again the symbols that it calls.
        loaded = f"LD_BIND_NOW=1 {preload}"
        if not self._relayed:
            yield f"{loaded} {shell.parse(command).without_comments().strip()}"
            return
        for tool in self._relayed:
            socket = shlex.quote(f"{self._relays}/{tool}.socket")
            yield f"IRREDUCE_SOCKET={socket} {loaded} {shlex.quote(tool)} >/dev/null 2>&1 3<&- 4>&-"
        path = f'PATH={shlex.quote(str(self._relays))}:"$PATH"'
        yield f"{path} {preload} exec {shlex.join([self._shell, '-c', command])}"
