"""Which LLVM wrote a bitcode file, from its identification block."""

import re
import string

MAGIC, WRAPPER_MAGIC = b"BC\xc0\xde", b"\xde\xc0\x17\x0b"
IDENTIFICATION_BLOCK = 13
DEFINE_ABBREVIATION = 2
CHAR6 = string.ascii_lowercase + string.ascii_uppercase + string.digits + "._"
HEAD_BYTES = 512


class _Bits:
    def __init__(self, data: bytes) -> None:
        self._rest = int.from_bytes(data, "little")

    def fixed(self, width: int) -> int:
        self._rest, value = divmod(self._rest, 1 << width)
        return value

    def variable(self, width: int) -> int:
        has_more, value = divmod(self.fixed(width), 1 << width - 1)
        return value + (self.variable(width) << width - 1 if has_more else 0)


def writer_version(data: bytes) -> int | None:
    """None for one that does not give LLVM's version, such as Apple's."""
    start = data.find(MAGIC, 0, HEAD_BYTES) + len(MAGIC)
    header = _Bits(data[start : start + 4])
    if (header.fixed(2), header.variable(8)) != (1, IDENTIFICATION_BLOCK):
        return None
    width, bits = header.variable(4), _Bits(data[start + 8 : start + HEAD_BYTES])
    if width > 8 or bits.fixed(width) != DEFINE_ABBREVIATION:
        return None
    # The abbreviation says: the code 1, then an array, of six-bit characters.
    bits.variable(5), bits.fixed(1), bits.variable(8), bits.fixed(4), bits.fixed(4)
    if bits.fixed(width) > DEFINE_ABBREVIATION + 1:
        name = "".join(CHAR6[bits.fixed(6)] for _ in range(min(bits.variable(6), 10)))
    else:  # Rust's has a hyphen, so it is written without that abbreviation.
        bits.variable(6)
        name = "".join(chr(bits.variable(6) % 128) for _ in range(min(bits.variable(6), 10)))
    return int(found[1]) if (found := re.match(r"LLVM(\d+)\.", name)) else None
