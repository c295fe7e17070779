"""Chooses the front end by the user's command."""

import re

from irreduce.core.lowering import Above, Lowering
from irreduce.languages.llvm.front_ends import clang, nvcc, rustc
from irreduce.languages.llvm.front_ends.compiles import compiles

FRONT_ENDS = (
    (r"(?:[\w.]+-)*clang(?:\+\+)?|hipcc", clang.lower),
    ("rustc", rustc.lower),
    ("nvcc", nvcc.lower),
)


def lower(above: Above) -> Lowering:
    for compile_ in compiles(above):
        for name, front_end in FRONT_ENDS:
            if re.fullmatch(name, compile_.name):
                return (yield from front_end(compile_))
    return "it needs a --run that gives {} to clang, nvcc or rustc itself"
