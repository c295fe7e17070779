"""A compile to the device's assembly, by an LLVM back end or by libNVVM, and then ptxas."""

import re
import shlex
import sys
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from irreduce.core.candidate import Candidate
from irreduce.core.oracle import Call, Containment, Oracle, Outcome, Recipe, Session
from irreduce.languages.llvm.oracles.installs import Llvm
from irreduce.languages.llvm.oracles.verifier import server_of
from irreduce.oracles.host import Host
from irreduce.oracles.tools import ENVIRONMENT, version_of

NVVM_SCRIPT = Path(__file__).with_name("nvvm_compile.py")
SOURCE, ASSEMBLY = "input.ll", "kernel.s"
PTX_LINE = re.compile(rf"{re.escape(ASSEMBLY)}, line (\d+);")
PTX_FUNCTION = re.compile(rb"\.(?:entry|func)\s+(?:\([^)]*\)\s*)?([\w$]+)")


@dataclass(frozen=True, kw_only=True)
class GpuOracle(Oracle):
    """An outcome's `data` names the functions that hold the lines which ptxas complains of."""

    cpu: str
    ptxas: str | None = None
    relocatable: bool = False
    """ptxas leaves undefined functions to a linker, and with them some of its checks."""

    @abstractmethod
    def compiler(self, source: str) -> list[str]:
        """The command that writes `ASSEMBLY`."""

    def readable(self, module: bytes) -> bytes:
        return module

    def assembler(self) -> list[str]:
        flags = [f"-arch={self.cpu}", *["-c"] * self.relocatable, "-o", "kernel.cubin", ASSEMBLY]
        return [self.ptxas, *flags] if self.ptxas else []

    def start(self, containment: Containment) -> Session:
        return _GpuSession(self, Host(containment))

    def tools(self) -> tuple[str, ...]:
        return (self.ptxas,) if self.ptxas else ()

    def versions(self) -> Mapping[str, str]:
        version = self.ptxas and version_of(self.ptxas)
        return {"ptxas": version} if version else {}

    def _command(self, compiler: list[str]) -> str:
        stages = filter(None, [compiler, self.assembler()])
        return " && ".join(map(shlex.join, stages)).replace("'{}'", "{}")


@dataclass(frozen=True, kw_only=True)
class BackendOracle(GpuOracle):
    llvm: Llvm
    """llvmlite's, or one that has an `llc`."""
    features: str = ""
    triple: str = ""
    """Only for a module whose own triple is not this GPU's. Otherwise a result must keep it."""

    def compiler(self, source: str) -> list[str]:
        values = {"-mtriple": self.triple, "-mcpu": self.cpu, "-mattr": self.features}
        flags = (f"{flag}={value}" for flag, value in values.items() if value)
        return [self.llvm.tool("llc"), *flags, "-o", ASSEMBLY, source]

    def readable(self, module: bytes) -> bytes:
        return self.llvm.readable(module)

    def start(self, containment: Containment) -> Session:
        if self.llvm.folder:
            return super().start(containment)
        return _LlvmliteSession(self, Host(containment))

    def recipe(self, candidate: Candidate) -> Recipe:
        llvm = self.llvm.for_the_user(candidate.files[candidate.entry])
        needs = f"It needs the `llc` of LLVM {llvm.version}, and no GPU."
        return Recipe(self._command(replace(self, llvm=llvm).compiler("{}")), needs=needs)

    def tools(self) -> tuple[str, ...]:
        return (*[self.llvm.tool("llc")] * bool(self.llvm.folder), *super().tools())

    def versions(self) -> Mapping[str, str]:
        llvm = str(self.llvm.version) + ("" if self.llvm.folder else " (llvmlite)")
        return {"LLVM": llvm, **super().versions()}


@dataclass(frozen=True, kw_only=True)
class NvvmOracle(GpuOracle):
    library: str

    def compiler(self, source: str) -> list[str]:
        return [sys.executable, "-I", "-S", str(NVVM_SCRIPT), *self._arguments(source)]

    def recipe(self, candidate: Candidate) -> Recipe:
        return Recipe(
            self._command(["python3", NVVM_SCRIPT.name, *self._arguments("{}")]),
            {NVVM_SCRIPT.name: NVVM_SCRIPT.read_bytes()},
            "It needs libNVVM, from the CUDA toolkit or NVIDIA's wheels, and no GPU.",
        )

    def tools(self) -> tuple[str, ...]:
        return (self.library, *super().tools())

    def versions(self) -> Mapping[str, str]:
        # The library tells only the version of its interface, which has long been 2.0.
        release = super().versions()
        return {"libNVVM": release.get("ptxas", Path(self.library).resolve().name), **release}

    def _arguments(self, source: str) -> list[str]:
        return [self.library, self.cpu.replace("sm_", "compute_"), source, ASSEMBLY]


class _GpuSession(Session):
    def __init__(self, oracle: GpuOracle, host: Host) -> None:
        self._oracle, self._host = oracle, host
        self._assembly = host.scratch / ASSEMBLY

    def run(self, call: Call) -> Outcome:
        module = self._oracle.readable(call.candidate.files[call.candidate.entry])
        compiled = self._compile(module, call.timeout)
        if compiled.status != 0 or not self._oracle.ptxas:
            return compiled
        ran = self._host.run(self._oracle.assembler(), call.timeout)
        output, seconds = compiled.output + ran.output, compiled.seconds + ran.seconds
        return Outcome(output, ran.status, seconds, self._functions_at_fault(ran.output))

    def _compile(self, module: bytes, timeout: float | None) -> Outcome:
        (self._host.scratch / SOURCE).write_bytes(module)
        return self._host.run(self._oracle.compiler(SOURCE), timeout, env=ENVIRONMENT)

    def _functions_at_fault(self, said: str) -> bytes:
        numbers = {int(number) for number in PTX_LINE.findall(said)}
        names, current = [], b""
        for number, line in enumerate(self._assembly.read_bytes().split(b"\n") if numbers else ()):
            current = found[1] if (found := PTX_FUNCTION.search(line)) else current
            names += [b"%d %s" % (number + 1, current)] * (number + 1 in numbers)
        return b"\n".join(names)

    def close(self) -> None:
        self._host.close()


class _LlvmliteSession(_GpuSession):
    def __init__(self, oracle: BackendOracle, host: Host) -> None:
        super().__init__(oracle, host)
        self._server = server_of(oracle.llvm, host, oracle.cpu, oracle.features, oracle.triple)

    def _compile(self, module: bytes, timeout: float | None) -> Outcome:
        ran = self._server.ask(b"c" + module, timeout)
        self._assembly.write_bytes(ran.data[1:])
        return replace(ran, status=ran.data[0], data=b"") if ran.data else ran
