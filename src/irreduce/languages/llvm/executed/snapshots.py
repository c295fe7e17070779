"""Gives an array the contents that it had when it was first read, so that what filled it can go."""

import sys
from collections.abc import Iterator
from math import prod
from typing import NamedTuple

from irreduce.languages.llvm.executed.folding import bits_of, constant
from irreduce.languages.llvm.executed.instrumenting import FLOAT_BITS
from irreduce.languages.llvm.model.entity import Kind
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.syntax import zero
from irreduce.languages.llvm.model.types import SEQUENCE

# A longer initializer would make each call slower than the code that it replaces.
MOST_ELEMENTS = 1024


class Table(NamedTuple):
    """A global variable that holds only numbers."""

    key: str
    type: str
    size: int
    """In bytes."""


def tables(module: Module) -> Iterator[Table]:
    for entity in module.of_kind(Kind.VARIABLE):
        variable = entity.variable
        if not (variable and variable.kind == "global" and variable.initializer):
            continue
        element, lengths = variable.type, list[int]()
        while array := SEQUENCE.fullmatch(element) if element[0] == "[" else None:
            element, lengths = array[3], [*lengths, int(array[2])]
        bits = FLOAT_BITS.get(element) or bits_of(element)
        is_plain = not (variable.address_space or entity.contains("thread_local"))
        if is_plain and bits in (8, 16, 32, 64) and 0 < prod(lengths) <= MOST_ELEMENTS:
            yield Table(entity.key, variable.type, prod(lengths) * bits // 8)


def initializer(type_text: str, data: bytes) -> str:
    if not any(data):
        return zero(type_text)
    if not (array := SEQUENCE.fullmatch(type_text)):
        return constant(int.from_bytes(data, sys.byteorder), type_text)
    step = len(data) // int(array[2])
    parts = (initializer(array[3], data[at : at + step]) for at in range(0, len(data), step))
    return f"[{', '.join(f'{array[3]} {part}' for part in parts)}]"
