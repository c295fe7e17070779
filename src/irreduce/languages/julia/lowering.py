"""`--emit-ir`: the IR that a Julia program hands to LLVM, GPUCompiler or Enzyme."""

import os
import re
from collections.abc import Iterator

from irreduce.core.candidate import Candidate
from irreduce.core.lowering import Above, Lowered, Lowering
from irreduce.core.oracle import Call, Probe
from irreduce.languages.julia.oracles.oracle import CAPTURE, JuliaOracle
from irreduce.languages.llvm.front_ends import stages
from irreduce.languages.llvm.oracles import installs
from irreduce.languages.llvm.oracles.verifier import SCREEN, VerifierOracle

DUMP = re.compile(r"^; \*\*\* IR Dump After AfterOptimization.*\n", re.MULTILINE)
# A module's last line is one of these, and what the crash prints comes after it.
MODULE = re.compile(r"(?s).*^(?:!\d+ = |attributes #|declare |\}$)[^\n]*\n", re.MULTILINE)
NOT_REJECTED = (
    "no llvmcall, GPUCompiler, Enzyme or LLVM pass rejected any, so the failure is above the IR"
)


def lower(above: Above) -> Lowering:
    oracle, failure = above.task.oracle, above.failure
    if not isinstance(oracle, JuliaOracle):
        yield Lowered(above.outcome.output.encode(), is_log=True)
        return "it needs a plain --run 'julia FLAGS {}', or a program that prints the IR"
    probe = f"{CAPTURE} {'modules' * (failure.kind == 'crash')}".strip()
    call = Call(above.task.program.candidate, above.probe_seconds, probe=probe)
    outcome = yield Probe(oracle, call)
    version, *fields = outcome.data.split(b"\0")
    found = [*zip(fields[::2], fields[1::2], strict=False)]
    julia, is_rejected = oracle.command.julia, failure.kind in ("crash", "invalid-ir")
    own = installs.named(julia) if found else installs.bundled()
    for kind, module in dict.fromkeys(found):
        if kind == b"gpucompiler" and failure.kind == "invalid-ir":
            yield Lowered(module, llvm=julia, gpu="rules", oracle=failure.message)
        elif kind == b"llvmcall":  # A package may have thousands, nearly all of them sound.
            screen = Call(Candidate({"input.ll": module}, "input.ll"), probe=SCREEN)
            if (yield Probe(VerifierOracle(own), screen)).status:
                is_rejected = True
                yield Lowered(module)
                yield Lowered(module, llvm=julia)
    if failure.kind == "crash" and version.isdigit():
        yield from _in_the_back_end(outcome.output, int(version))
    elif "define " in outcome.output:
        yield Lowered(os.fsencode(outcome.output), is_log=True)
    return "" if is_rejected else NOT_REJECTED


def _in_the_back_end(output: str, version: int) -> Iterator[Lowered]:
    """The last module that was optimized is the one that was being compiled."""
    *earlier, last = DUMP.split(output)
    if earlier and (module := MODULE.match(last)):
        for flags in ((), ("-mcpu=native",)):
            yield from stages.in_the_back_end(
                os.fsencode(module[0]), stages.reader_of(version), "2", flags
            )
