"""rustc."""

import re

from irreduce.core.lowering import Lowering
from irreduce.languages.llvm.front_ends import stages
from irreduce.languages.llvm.front_ends.compiles import OUTPUT, Compile

CODEGEN = r"(?:-C\n?|--codegen[=\n])"


def lower(compile_: Compile) -> Lowering:
    bare = compile_.without(r"--(?:emit|out-dir)=.*|-o.+", "--emit|--out-dir|-o")
    flags = [f"--emit=llvm-ir={OUTPUT}", '--out-dir="$TMPDIR"']
    # Several units would give several files.
    flags += ["-Ccodegen-units=1"] * (not compile_.found(f"{CODEGEN}codegen-units=.*"))
    flags += ["-Cdebuginfo=line-tables-only"] * (not compile_.found(f"-g|{CODEGEN}debuginfo=.*"))
    asking = bare._replace(arguments=[w for w in bare.arguments[:1] if w.value.startswith("+")])
    said = yield from bare.probed(f"{asking.line()} -vV > {OUTPUT}")
    version = re.search(rb"LLVM version: (\d+)", said.data)
    llvm = stages.reader_of(int(version[1])) if version else None
    levels = compile_.found(rf"{CODEGEN}opt-level=(\w)")
    level = levels[-1] if levels else "3" if "-O" in compile_.values else "0"
    passed = " ".join(compile_.found(f"{CODEGEN}llvm-args=(.*)")).split()
    if optimized := (yield from bare.emitted(*flags)).data:
        yield from stages.in_the_back_end(optimized, llvm, level, passed)
    elif (raw := (yield from bare.emitted(*flags, "-Cno-prepopulate-passes"))).data:
        yield from stages.before_the_passes(raw.data, llvm, level, passed)
    else:
        return raw.why_none("rustc")
    needed = version[1].decode() if version else "its"
    return "" if llvm else f"the opt and llc of LLVM {needed}, which rustc uses, are not installed"
