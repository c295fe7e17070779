"""What LLVM's machine verifier prints."""

import re
from collections.abc import Iterator, Mapping
from itertools import takewhile

from irreduce.core.failure import Failure, Hints
from irreduce.failures.masks import mask

COMPLAINT = "*** Bad machine code"
DUMP = "# Machine code for function "
BANNER = re.compile(r"# (?!End machine code)[A-Z].*")
# Flags are lower-case words, and an opcode has a capital somewhere: `tBX_RET`.
OPCODE = re.compile(r"(?<![\w%$.:])[a-z0-9]*[A-Z]\w*")
PHYSICAL = re.compile(r"\$\w+")
# A function, a block, an instruction, an operand, and a few lines on a live range.
MOST_DETAILS = 20


def read(lines: list[str], identities: Mapping[str, str]) -> Iterator[Failure]:
    """The same words of the input, and after each pass, are different bugs."""
    banner: tuple[str, ...] = ()
    latest = banner  # Live intervals may come between a banner and its function.
    for at, line in enumerate(lines):
        if line.startswith(DUMP):
            banner, latest = latest, ()
        elif BANNER.match(line):
            latest = (line.strip(),)
        elif line.startswith(COMPLAINT):
            below = lines[at + 1 : at + MOST_DETAILS]
            details = [*takewhile(lambda detail: detail.startswith("- "), below)]
            yield _failure(line.strip(), details, banner, identities)


def _failure(
    line: str, details: list[str], banner: tuple[str, ...], identities: Mapping[str, str]
) -> Failure:
    pairs = (detail[2:].partition(":") for detail in details)
    said = {key.rstrip(" 0123456789"): value.strip() for key, _, value in pairs}
    instruction = re.sub(r"^\d+[Berd]\s+", "", said.get("instruction", ""))
    opcodes = OPCODE.findall(instruction)[:1]
    # After a pass, the register is whichever the allocator chose.
    registers = [] if banner else PHYSICAL.findall(said.get("operand", ""))
    block = said.get("basic block", "").partition(" ")[0]
    names, quotes = filter(None, [said.get("function")]), filter(None, [instruction, block])
    essence = mask(line, identities)
    return Failure(
        kind="error",
        message=line,
        text="\n".join([line, *details]),
        signature=(essence, *opcodes, *registers, *banner),
        hints=Hints(tuple(names), tuple(quotes)),
        complaint=essence,
        detail=", ".join([*opcodes, *registers, *(title[2:] for title in banner)]),
    )
