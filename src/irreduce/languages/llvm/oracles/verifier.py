"""LLVM's verifier as an oracle, and its assembler and disassembler as probes."""

import contextlib
import shlex
import sys
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from irreduce.core.candidate import Candidate
from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Recipe, Session
from irreduce.languages.llvm.oracles.installs import Llvm
from irreduce.oracles.host import Host
from irreduce.oracles.server import Server
from irreduce.oracles.tools import ENVIRONMENT

SERVER = Path(__file__).with_name("server.py")
SCREEN, DISASSEMBLE, ASSEMBLE = "verify", "disassemble", "assemble"
"""The probes. The first is an ordinary call that does not count as one."""
# A larger module would fill the pipe, and wait for us many times over.
PIPED_BYTES = 1 << 16
NEW_PASS_MANAGER, KEEPS_BROKEN_DEBUG_INFO = 13, 18
_started: dict[tuple[Llvm, Containment], Session] = {}


@dataclass(frozen=True)
class VerifierOracle(Oracle):
    """Exit status 0 means valid."""

    llvm: Llvm
    quick = True

    def start(self, containment: Containment) -> Session:
        kind = _ServerSession if self.llvm.in_process else _OptSession
        return _started.pop((self.llvm, containment), None) or kind(self.llvm, Host(containment))

    def recipe(self, candidate: Candidate) -> Recipe:
        text = candidate.files[candidate.entry]
        llvm = self.llvm.for_the_user(text)
        version = llvm.version
        words = [shlex.quote(llvm.tool("opt")), *_verify_flags(version)]
        if (
            b"!DI" in text
            and b'"Debug Info Version"' not in text
            and version >= KEEPS_BROKEN_DEBUG_INFO
        ):
            words.append("-disable-auto-upgrade-debug-info")
        if b"!DICompileUnit" in text and b"!llvm.dbg.cu" not in text:
            words.append("-disable-debug-info-type-map")
        return Recipe(" ".join([*words, "{}"]), needs=f"It needs the `opt` of LLVM {version}.")

    def tools(self) -> tuple[str, ...]:
        if not self.llvm.in_process:
            return (self.llvm.tool("opt"),)
        return (self.llvm.library,) if self.llvm.library else ()

    def versions(self) -> Mapping[str, str]:
        return {"LLVM": str(self.llvm.version) + ("" if self.tools() else " (llvmlite)")}


@dataclass(frozen=True)
class OptOracle(VerifierOracle):
    flags: tuple[str, ...]

    def start(self, containment: Containment) -> Session:
        return _OptSession(self.llvm, Host(containment), self.flags)

    def tools(self) -> tuple[str, ...]:
        return (self.llvm.tool("opt"),)


def start_early(llvm: Llvm, cleanup: contextlib.ExitStack) -> None:
    """Have it load on another core, for the first session that wants it."""
    session = _started[llvm, Containment()] = _ServerSession(llvm, Host(Containment()))
    cleanup.callback(session.close)
    cleanup.callback(_started.clear)
    session.server.start()


def _module(call: Call, llvm: Llvm) -> bytes:
    return llvm.readable(call.candidate.files[call.candidate.entry])


def _verify_flags(version: int) -> list[str]:
    return ["-verify" if 0 < version < NEW_PASS_MANAGER else "-passes=verify", "-disable-output"]


def server_of(llvm: Llvm, host: Host, *machine: str) -> Server:
    """server.py says what `machine` is."""
    argv = [sys.executable, "-P", str(SERVER), llvm.library or "llvmlite", *machine]
    if_dead = f"cannot load {llvm}", "choose another with --llvm"
    return Server(host, argv, env=ENVIRONMENT, greeting=b"v", if_dead=if_dead)


class _ServerSession(Session):
    def __init__(self, llvm: Llvm, host: Host) -> None:
        self._llvm, self._host, self.server = llvm, host, server_of(llvm, host)

    def run(self, call: Call) -> Outcome:
        job, data = (call.probe or SCREEN)[0].encode(), _module(call, self._llvm)
        if len(data) > PIPED_BYTES:
            path = self._host.scratch / "module"
            with contextlib.suppress(OSError):  # With a full disk the pipe still works.
                path.write_bytes(data)
                job, data = job.upper(), bytes(path)
        ran = self.server.ask(job + data, call.timeout)
        return replace(ran, status=ran.data[0], data=ran.data[1:]) if ran.data else ran

    def close(self) -> None:
        self._host.close()


class _OptSession(Session):
    """For an LLVM that was built without a shared library, and for what its C API cannot do."""

    def __init__(self, llvm: Llvm, host: Host, flags: Sequence[str] = ()) -> None:
        self._llvm, self._host, self._flags = llvm, host, flags

    def run(self, call: Call) -> Outcome:
        given, made = self._host.scratch / "input.ll", self._host.scratch / "output"
        given.write_bytes(_module(call, self._llvm))
        made.write_bytes(b"")
        flags = _verify_flags(self._llvm.version)
        if call.probe in (ASSEMBLE, DISASSEMBLE):
            flags = ["-disable-verify", "-o", str(made), *["-S"] * (call.probe == DISASSEMBLE)]
        if self._llvm.version >= KEEPS_BROKEN_DEBUG_INFO:
            flags.append("-disable-auto-upgrade-debug-info")
        argv = [self._llvm.tool("opt"), *flags, *self._flags, given.name]
        return replace(self._host.run(argv, call.timeout, env=ENVIRONMENT), data=made.read_bytes())

    def close(self) -> None:
        self._host.close()
