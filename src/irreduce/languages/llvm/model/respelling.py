"""The syntax of LLVM 23 and 24, as an older LLVM reads it. The user's text is never changed so."""

import re

from irreduce.languages.llvm.model import floats
from irreduce.languages.llvm.model.lexer import ENCODING, STRING

FAST_MATH = "fast|nnan|ninf|nsz|arcp|contract|afn|reassoc"
ATTRIBUTES = r"denormal_fpenv\([^)]*\)|nooutline|noipa|flatten|nofreeobj|dead_on_return\(\d+\)"
NEW_SYNTAX = re.compile(
    rf"""{STRING}|;[^\n]*|(?<![-\w.$%@!#])(?:
        (?P<type>{"|".join(floats.FORMATS)}) | (?P<literal>{floats.LITERAL})
        | (?P<attribute>{ATTRIBUTES}) | (?P<gone>prefalign\(\d+\))
        | (?P<location>target_mem):
        | (?P<cast>[su]itofp)(?:\ nneg)?(?:\ (?:{FAST_MATH}))+(?:\ nneg)?
    )(?![-\w.$:])""",
    re.VERBOSE | re.ASCII,
)
# `float 0.1` is a front end's mistake far more often than it is LLVM 23.
AS_PEOPLE_WRITE = re.compile(r"[-+]?\d+\.\d*")


def respelled(data: bytes) -> bytes:
    """Each line keeps its number. With nothing in it that only a new LLVM prints, it is `data`."""
    type_name, is_new = "double", False

    def old(found: re.Match[str]) -> str:
        nonlocal type_name, is_new
        type_name = found["type"] or type_name  # A literal's is the last one written.
        if found["literal"]:
            text = floats.old_spelling(found[0], type_name)
        elif found["attribute"]:
            text = f'"{found[0]}"'
        elif found["location"]:
            text = "inaccessiblemem:"
        else:
            text = "" if found["gone"] else found["cast"] or found[0]
        is_new = is_new or (text != found[0] and not AS_PEOPLE_WRITE.fullmatch(found[0]))
        return text

    text = NEW_SYNTAX.sub(old, data.decode(ENCODING))
    return text.encode(ENCODING) if is_new else data
