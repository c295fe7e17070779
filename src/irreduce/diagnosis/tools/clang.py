"""clang."""

import re
import shlex

from irreduce.core.finding import Fact
from irreduce.diagnosis.tool import Passage, Tool, Trace

# A crashing clang says what it was parsing or generating, and leaves the preprocessed source.
POSITION = re.compile(r"\s*\d+\.\s+(\S+:\d+):\d+(?: <[^>]*>)?: (.*)")
COMPILED = re.compile(r"(\S+\.(?:c|cc|cpp|cxx|cu)):\d")
SCRIPT = re.compile(r"diagnostic msg: (\S+\.sh)\s*$")
PREPROCESSED = re.compile(r"diagnostic msg: (\S+\.(?:c|cpp|cu|hip|mm?|ii?))\s*$")
LEFT = "clang left a script and a source. If you still have both, reduce them with: irreduce {}"


def _trace(passage: Passage) -> Trace:
    places = [*filter(None, map(POSITION.match, passage.below))]
    left = [found[1] for line in passage.below if (found := PREPROCESSED.search(line))]
    facts = [Fact("Source", f"{at[1]}: {at[2]}") for at in places[:1]]
    scripts = (found[1] for line in passage.below if (found := SCRIPT.search(line)))
    facts += [Fact("Files", LEFT.format(shlex.quote(name))) for name in scripts][:1]
    compiled = COMPILED.match(passage.found.string)
    return Trace(facts, left[0] if len(left) == 1 else compiled[1] if compiled else "")


CLANG = Tool(
    "clang",
    signs=r"(?<!-)\bclang(?:\+\+|-cl|-[\d.]+|\.exe)?(?::| -| \S+\.c| version)|clang::"
    r"|error in backend|\.(?:c|cc|cpp|cxx|cu):\d+:\d+: error: Enzyme",
    trace=_trace,
    script="YOUR_FILE.cpp",
    step="Reduce the source, with the flags of the compile that fails:\n"
    "  irreduce {script} --run 'clang YOUR_FLAGS -c -o /dev/null {}'",
    ir="Or have clang write the IR from before LLVM's passes, and reduce that:\n"
    "  clang YOUR_FLAGS -S -emit-llvm -Xclang -disable-llvm-passes -Xclang -disable-llvm-verifier "
    "-o {file} {script}\n"
    "  irreduce {file} --run 'clang YOUR_FLAGS -c -o /dev/null {}'{oracle}",
)
