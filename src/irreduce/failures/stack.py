"""Where a native program crashed, from the backtrace that LLVM's tools or glibc print."""

import posixpath
import re
from collections import Counter
from collections.abc import Container
from itertools import dropwhile, takewhile
from typing import NamedTuple

ADDRESS = r"0x(?P<address>[0-9a-f]+)"
LAYOUTS = (
    # With no symbolizer, from LLVM 15 on; with one; and as glibc's backtrace_symbols has it.
    re.compile(rf"\d+ +(?P<library>\S+) +{ADDRESS} *(?P<symbol>.*?)(?: \+ \d+)?$"),
    re.compile(
        rf" *#\d+ {ADDRESS} *(?:in )?(?P<symbol>.*?) ?"
        r"(?:\((?P<library>[^()]*)\+0x\w+\)|\S+:\d+:\d+)?(?: \(BuildId.*)?$"
    ),
    re.compile(rf"(?P<library>[^\s(\[]+)(?:\((?P<symbol>[^+)]*)[^)]*\))? ?\[{ADDRESS}\]"),
)
HANDLER = re.compile(
    r"PrintStackTrace|SignalHandler|CleanupOnSignal|CrashRecovery|__restore_rt|_sigtramp"
    r"|^lib(?:c|pthread)[.-]"
)
# What every abort goes through, whichever code gave up.
ABORTING = re.compile(
    r"report_fatal_error|reportFatal\w+Error|report_bad_alloc_error|llvm_unreachable_internal"
    r"|^_*(?:pthread_kill|gsignal|raise|abort|assert_|cxa_|libc_message|malloc_printerr)"
    r"|^lib(?:c|pthread|stdc\+\+|c\+\+abi|gcc_s|system_\w+)[.-]"
)
# From here outwards, the frames depend on the pipeline and on how many functions there are.
RUNS_PASSES = re.compile(r"Pass(?:Manager|Adaptor|Model)|MachineFunctionPass")
HANDLER_FRAMES = 8
# The innermost two or three are often helpers that many bugs die in.
TOP_FRAMES = 5
# LLVM prints at most 256 frames. In so long a trace, those that recur are an endless recursion.
OVERFLOW_FRAMES, RECURRING = 250, 10
# Libraries load at random addresses, but at the start of a page.
PAGE_BYTES = 4096


class Frame(NamedTuple):
    library: str
    function: str
    """Empty where it has no symbol."""
    offset: int

    def matches(self, pattern: re.Pattern[str]) -> bool:
        return bool(pattern.search(self.function) or pattern.search(self.library))

    def __str__(self) -> str:
        return f"{self.function or self.library}+{self.offset:#05x}"


class Stack(NamedTuple):
    frames: list[Frame]
    """Those that tell this crash from another, innermost first."""
    has_overflowed: bool = False

    @property
    def function(self) -> str:
        """The innermost that has a name."""
        return _demangled(next((frame.function for frame in self.frames if frame.function), ""))

    def signature(self, own_names: Container[str]) -> list[str]:
        """The candidate's own functions move with every edit, so they go by name."""
        return [f.function if f.function in own_names else str(f) for f in self.frames]


def read(lines: list[str]) -> Stack:
    frames = list(filter(None, map(_frame, lines)))
    handler = [i for i, frame in enumerate(frames[:HANDLER_FRAMES]) if frame.matches(HANDLER)]
    below = frames[handler[-1] + 1 if handler else 0 :]
    counts = Counter(dropwhile(lambda frame: frame.matches(ABORTING), below))
    recurring = sorted(frame for frame, count in counts.items() if count >= RECURRING)
    if recurring and len(frames) >= OVERFLOW_FRAMES:  # Where the stack ran out is chance.
        return Stack(recurring, has_overflowed=True)
    # Each once, since a recursion gets shallower as the input shrinks.
    top = list(counts)[:TOP_FRAMES]
    return Stack([*top[:1], *takewhile(lambda frame: not frame.matches(RUNS_PASSES), top[1:])])


def _demangled(name: str) -> str:
    """Just the scopes of a nested name, which is all that a headline needs."""
    parts, rest = list[str](), re.sub(r"^_ZNK?", "", name)
    while length := re.match(r"\d+", rest):
        end = length.end() + int(length[0])
        parts, rest = [*parts, rest[length.end() : end]], rest[end:]
    return "::".join(parts) or name


def _frame(line: str) -> Frame | None:
    """None also for code that a JIT made, which is in no library."""
    found = "0x" in line and next(filter(None, (layout.match(line) for layout in LAYOUTS)), None)
    if not found:
        return None
    library = posixpath.basename(found["library"] or "").removeprefix("(error)")
    function = re.sub(r"(?<=[\w>])\(.*", "", found["symbol"] or "")
    offset = int(found["address"], 16) % PAGE_BYTES
    return Frame(library, function, offset) if library or function else None
