"""What is refused before any LLVM sees it."""

import re
from itertools import accumulate

from irreduce.core.errors import UsageError

# LLVM's parser recurses, and overflows its stack some thousands of levels down.
NESTING_LIMIT = 1000
SAMPLE_BYTES = 4096
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'()[]{}<>";\n'))


def check_limits(data: bytes, label: str) -> None:
    if data[:SAMPLE_BYTES].count(b"\0") > 1:
        raise UsageError(
            f"{label} is a binary file, but not bitcode: give LLVM IR as text or bitcode"
        )
    # Only a line with that many brackets can be too deep, and finding one takes no Python loop.
    for line in re.findall(
        rb"(?m)^[^\n]{%d,}" % NESTING_LIMIT, data.translate(None, _NOT_STRUCTURE)
    ):
        brackets = re.sub(rb'"[^"]*"?|;.*', b"", line)
        if max(accumulate(1 if b in b"([{<" else -1 for b in brackets), default=0) > NESTING_LIMIT:
            raise UsageError(
                f"{label} nests brackets over {NESTING_LIMIT:,} deep, which is the limit: "
                "rename it to .txt and reduce it as text with --run"
            )
