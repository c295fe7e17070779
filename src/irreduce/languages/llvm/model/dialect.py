"""Telling which LLVMs can read a module."""

import re

from irreduce.languages.llvm.model.lexer import ENCODING, STRING, cleaned

BITCODE_MAGIC = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
LLVMLITES_NEWEST = 22
FIRST_WITH_NEW_FLOATS = 23
LAST_WITH_TYPED_POINTERS = 16
LAST_WITH_ONLY_TYPED_POINTERS = 14
SAMPLE_BYTES = 1 << 18


def producer_version(data: bytes) -> int | None:
    """The LLVM of the compiler that made a module, if it says. Apple numbers its own."""
    found = re.search(rb'"(?!Apple)[\w ]{0,30}?(?:clang|flang|LLVM) version (\d\d?)\.', data)
    return int(found[1]) if found else None


def has_typed_pointers(data: bytes) -> bool:
    """Judged from the start and from the first function, which is enough for any real module."""
    first_function = max(data.find(b"\ndefine "), 0)
    parts = (data[:SAMPLE_BYTES], data[first_function : first_function + SAMPLE_BYTES])
    for part in dict.fromkeys(parts):
        code = re.sub(STRING, "", cleaned(part.decode(ENCODING))).partition('"')[0]
        if "*" in code or re.search(r"(?<![-\w.$%@])ptr[ ,)]", code):
            return "*" in code
    return False
