"""What is refused before any LLVM sees it."""

import re
from itertools import accumulate
from typing import NamedTuple

from irreduce.core.errors import UsageError

# LLVM's parser recurses, and overflows its stack some thousands of levels down.
NESTING_LIMIT = 1000
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'()[]{}<>";\n'))
STRING_OR_COMMENT = re.compile(rb'"[^"]*"?|;.*')
# A line that may lie within a type, a constant or a metadata node. Most runs never compile it.
INNER_LINE = rb"""(?x)(?:
    [][(){}<>,*|!\s] | [%@!][-\w.$]* | \w+:\s*\w* | -?\d[\w.+]* | (?:DW_|DI)\w+ | \.\.\.
    | (?: i\d+ | x | vscale | ptr | addrspace | half | b?float | double | \w*fp\d+ | void | target
        | c | null | undef | poison | zeroinitializer | true | false | splat | to | \w+cast | trunc
        | [sz]ext | ptrto\w+ | inttoptr | getelementptr | inbounds | inrange | n[us]+w | add | sub
        | mul | shl | [al]shr | and | x?or | select | [if]cmp | eq | ne | metadata | distinct )\b
    )*+"""


class Depths(NamedTuple):
    """Within one line, counted from its start."""

    deepest: int
    last: int


def check_limits(data: bytes, label: str, is_binary: bool = False) -> None:
    if is_binary:
        raise UsageError(
            f"{label} is a binary file, but not bitcode: give LLVM IR as text or bitcode"
        )
    if _is_too_deep(data):
        raise UsageError(
            f"{label} nests brackets over {NESTING_LIMIT:,} deep, which is the limit: "
            "rename it to .txt and reduce it as text with --run"
        )


def _is_too_deep(data: bytes) -> bool:
    # A large module has few distinct patterns of brackets, so this bound takes no loop over lines.
    patterns = data.translate(None, _NOT_STRUCTURE).split(b"\n")
    depths = {pattern: _depths(pattern) for pattern in set(patterns)}
    steps = {pattern: found.last for pattern, found in depths.items() if found.last}
    levels = [0, *accumulate(filter(None, map(steps.get, patterns)))]
    if max(levels) - min(levels) + max(d.deepest for d in depths.values()) <= NESTING_LIMIT:
        return False
    level = 0
    for line, pattern in zip(data.split(b"\n"), patterns, strict=True):
        # What a log's cut lines leave open is no nesting: the next statement starts afresh.
        if level and not re.fullmatch(INNER_LINE, STRING_OR_COMMENT.sub(b"", line)):
            level = 0
        if level + depths[pattern].deepest > NESTING_LIMIT:
            return True
        level = max(level + depths[pattern].last, 0)
    return False


def _depths(pattern: bytes) -> Depths:
    brackets = STRING_OR_COMMENT.sub(b"", pattern)
    levels = [0, *accumulate(1 if bracket in b"([{<" else -1 for bracket in brackets)]
    return Depths(max(levels), levels[-1])
