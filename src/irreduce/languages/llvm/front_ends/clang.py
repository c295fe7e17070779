"""clang, as a driver or as `-cc1`."""

import os
import shutil

from irreduce.core.lowering import Lowered, Lowering
from irreduce.languages.llvm.front_ends import stages
from irreduce.languages.llvm.front_ends.compiles import OUTPUT, Compile
from irreduce.languages.llvm.oracles import installs

ACTIONS = r"-c|-S|-E|-fsyntax-only|-emit-(?:obj|llvm|llvm-bc|codegen-only)|-o(?!pt-|bjc).+|-M?MD"
AS_A_DRIVER = ("-S", "-fno-crash-diagnostics", "-Qunused-arguments")
LEVELS = {"": "1", "g": "1", "fast": "3", "4": "3"}


def lower(compile_: Compile) -> Lowering:
    is_cc1, bare = compile_.values[0] == "-cc1", compile_.without(ACTIONS, "-o|-MF|-MT")
    flags = ["-emit-llvm", "-o", OUTPUT, *([] if is_cc1 else AS_A_DRIVER)]
    if not compile_.found(r"-g(?!0|no-).*|-debug-info-kind=.*"):
        flags.append("-debug-info-kind=line-tables-only" if is_cc1 else "-gline-tables-only")
    if not is_cc1 and compile_.found(r"--(?:cuda-gpu|offload)-arch=.*"):
        flags.append("--cuda-device-only")
    llvm = installs.beside(shutil.which(compile_.program.value) or "")
    level = ["0", *compile_.found(r"-O(\w*)")][-1]
    level, passed = LEVELS.get(level, level), compile_.found(r"-mllvm\n(.*)")
    passed += ["-global-isel"] * bool(compile_.found("-fglobal-isel"))
    if optimized := (yield from bare.emitted(*flags)).data:
        yield from stages.in_the_back_end(optimized, llvm, level, passed)
    skips = ("-disable-llvm-passes", "-disable-llvm-verifier")
    captured = yield from bare.emitted(*flags, *(f if is_cc1 else f"-Xclang {f}" for f in skips))
    if not (raw := captured.data):
        return captured.why_none(compile_.name)
    if not optimized:
        yield from stages.before_the_passes(raw, llvm, level, passed)
    # clang sets up its passes and its target in ways that opt and llc have no flags for.
    itself = bare.without(r"-std=.*|-x.+|-[DI].+", "-x|-[DI]|-include|-isystem")
    yield Lowered(raw, run=itself.line("-emit-obj" if is_cc1 else "-c", "-x ir -o", os.devnull))
    return ""
