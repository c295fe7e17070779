"""Hides the parts of a message that change while the bug stays the same."""

import re
import signal
from collections.abc import Mapping

COLOUR = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\x07\x1b]*(?:\x07|\x1b\\))")
PATH = re.compile(r"(?<![\w.~-])(?:[\w.~-]*/[\w.+@~-]+)+(?::\d+)*|<stdin>(?::\d+)*")
# What LLVM adds while a module has debug info or a `!srcloc`, and leaves out once that is gone.
DEBUG_LOCATION = re.compile(r", [^\s,:]+:\d+(?::\d+)?(?: @\[[^\]]*(?: \])+)?| at line \d+$")
ADDRESS = re.compile(r"\b0x[0-9a-fA-F]+\b")
IR_VALUE = re.compile(r'%(?!llvm\.)(?:"[^"]*"|[-\w.$]+)')
# Quoted numbers and error codes tell bugs apart; sizes, counts and positions do not.
NUMBER = re.compile(
    r"""('-?\d+'|(?<= )\(\d+\)(?!:)|\b(?:code|[Ee]rror|status):? \#?-?\d+)"""
    r"""|(?<![\w.])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?!\w)"""
)
NAME = re.compile(r"[\w$](?:[\w.$]*[\w$])?")
NAMING = re.compile(r"(?:\b(?:on|for|function|symbol|kernel|global|variable)|:) $")
SCRATCH_FOLDER = r"/irreduce-\w{8}"
SCRATCH = re.compile(rf"""[^\s"']*{SCRATCH_FOLDER}/tmp/""")
# nvcc names its intermediate files after its process.
NVCC_PREFIX = re.compile(r"\btmpxft_[0-9a-f]+_[0-9a-f]+-\d+_")
MANGLED = re.compile(r"_Z\w+")
# A shell reports a child's death by signal N as this plus N.
SHELL_SIGNAL_BASE = 128
# No message needs more to be told apart, and it bounds the cost of the patterns.
LONGEST_LINE = 4000


def plain(output: str) -> str:
    """Without colours and carriage returns."""
    return COLOUR.sub("", output).replace("\r\n", "\n")


def mask(line: str, identities: Mapping[str, str]) -> str:
    """Mask paths, addresses, values and numbers; give each own name as it was in the input."""
    pinned: list[str] = []

    def pin(name: re.Match[str]) -> str:
        # A global may be called "data" or "type"; the word in a sentence is not about it.
        is_quoted = name.string[name.start() - 1 : name.start()] in ("'", '"', "@", "`")
        is_word = name[0].isalpha() and name[0].islower() and not is_quoted
        if name[0] in identities and is_word and not NAMING.search(name.string, 0, name.start()):
            return name[0]
        if name[0] in identities:
            pinned.append(f"«{identities[name[0]]}»")
            return "\0"
        return "_Z" if MANGLED.fullmatch(name[0]) else name[0]

    line = PATH.sub("PATH", DEBUG_LOCATION.sub("", line[:LONGEST_LINE]))
    line = IR_VALUE.sub("%_", ADDRESS.sub("0x_", line))
    line = NUMBER.sub(lambda number: number[1] or "N", NAME.sub(pin, line.replace("\0", "")))
    originals = iter(pinned)
    return " ".join(re.sub("\0", lambda _: next(originals), line).split())


def signal_name(status: int | None) -> str:
    """The signal behind an exit status, or nothing."""
    if not status:
        return ""
    try:
        return signal.Signals(-status if status < 0 else status - SHELL_SIGNAL_BASE).name
    except ValueError:
        return ""


def without_scratch(text: str) -> str:
    """Without the paths that differ from call to call."""
    return NVCC_PREFIX.sub("", SCRATCH.sub("", text) if "/irreduce-" in text else text)
