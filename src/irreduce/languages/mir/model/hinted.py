"""Finds what a message names."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher

from irreduce.core.failure import Hints
from irreduce.languages.llvm.model.lexer import decoded
from irreduce.languages.mir.model.function import Function
from irreduce.languages.mir.model.instruction import Instruction, Register
from irreduce.languages.mir.model.program import MirFile

# A pass may have made the quoted instruction itself, so that none of the like ones is the culprit.
MOST_SUSPECTS = 3


def functions(program: MirFile, hints: Hints) -> list[Function]:
    named = (f for name in hints.names for f in program.functions if decoded(f.name) == name)
    return list(dict.fromkeys(named))


def instructions(function: Function, hints: Hints) -> Iterator[Instruction]:
    """Those with a quoted opcode, the most alike first."""
    numbers = _numbers_in_llc(function)
    places = [int(q[4:]) for q in hints.quotes if re.fullmatch(r"%bb\.\d{1,9}", q)]
    nearby = {i.id for n in places for b in function.blocks[n : n + 1] for i in b.instructions}

    def as_printed(register: Register) -> Register:
        kind = function.kinds.get(register.name, "")
        return register._replace(name=numbers.get(register.name, register.name), kind=kind)

    for quote in (Instruction((0, ""), text) for text in hints.quotes):
        alike = [i for i in function.instructions if i.opcode == quote.opcode]
        words = SequenceMatcher(b=_words(quote), autojunk=False)
        scores = {}
        for instruction in alike:
            words.set_seq1(_words(instruction.with_registers(as_printed)))
            scores[instruction.id] = words.ratio(), instruction.id in nearby
        yield from sorted(alike, key=lambda i: scores[i.id], reverse=True)[:MOST_SUSPECTS]


def _words(instruction: Instruction) -> list[str]:
    return re.findall(r"[%$]?\w+", instruction.text)


def _numbers_in_llc(function: Function) -> dict[str, str]:
    """Its parser numbers the registers as it meets them, whatever the file calls them."""
    met = dict.fromkeys([*function.table("registers"), *function.registers])
    return {name: f"%{number}" for number, name in enumerate(met) if name[1:].isdigit()}
