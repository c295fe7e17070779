"""What makes one program simpler than another."""

import functools
import re
import sys
from collections.abc import Collection

from irreduce.core.program import SortKey

TOKEN = re.compile(rb"\d[\w.]*|[\w\x80-\xff]+|\S")
WORD = re.compile(rb"\b[A-Za-z_]\w*")
NEUTRAL = re.compile(rb"[fv]\d+")
# To count the tokens of more than this would take as long as a quick call.
COUNTED_BYTES = 100_000


def sort_key(texts: Collection[bytes], filler: bytes, code_bytes: int) -> SortKey:
    """Tokens count first, then names: a constant is simpler than a variable."""
    if code_bytes > COUNTED_BYTES:
        return sys.maxsize, sum(map(len, texts)), len(texts)
    counts = [_counts(text, filler) for text in texts] or [_counts(b"", filler)]
    tokens, *rest = map(sum, zip(*counts, strict=True))
    return tokens, len(texts), *rest


@functools.lru_cache(maxsize=1024)
def _counts(text: bytes, filler: bytes) -> tuple[int, ...]:
    """Cached, as an edit leaves most files of a project alone."""
    words = [word for word in WORD.findall(text) if word != filler]
    telling = len(words) - len([*filter(NEUTRAL.fullmatch, words)])
    return len(TOKEN.findall(text)), len(words), telling, len(text), sum(text)
