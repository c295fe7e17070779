"""Passes that make loops short and arrays small."""

import re
from collections.abc import Iterator
from itertools import islice

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.executed import memory
from irreduce.languages.llvm.executed.folding import integer
from irreduce.languages.llvm.executed.loops import counters
from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.edits import Narrow, Rewrite, Together
from irreduce.languages.llvm.model.entity import Kind
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.syntax import Operand, Span, Tokens, zero
from irreduce.languages.llvm.model.types import SEQUENCE
from irreduce.languages.llvm.passes import types

# A loop over n elements compares with n - 1 or n - 2, and an array with a border has n + 2.
MARGIN = 2
SMALL = (2, 3, 4, 8)
ARRAY = re.compile(r"\[\d+ x ")
MOST_MEMBERS = 64


def sizes(module: Module, hints: Hints) -> Iterator[Edit]:
    """Shrink the arrays of about one length, and the numbers that count their elements."""
    arrays = _arrays(module)
    lengths = sorted(set(arrays.values()))
    for length in reversed(lengths):
        if length <= SMALL[0] or any(0 < length - other <= MARGIN for other in lengths):
            continue
        near = range(max(length - MARGIN, SMALL[0]), length + MARGIN + 1)
        numbers = [found for found in _counts(module) if integer(found[2]) in near]
        for new in _smaller(length):
            cut = length - new
            edits: list[Edit] = [
                Narrow(None, old, range(n - cut, n)) for old, n in arrays.items() if n in near
            ]
            for key, i, operand in numbers:
                smaller = max(int(operand.value) - cut, 0)
                edits.append(Rewrite(None, key, i.id, operand.span, str(smaller)))
            yield Together(("size", length), new, tuple(edits))


def vectors(module: Module, hints: Hints) -> Iterator[Edit]:
    """Drop the tail of all the vectors of one length."""
    return (edit for edit in types.members(module, hints) if isinstance(edit, Together))


def bounds(module: Module, hints: Hints) -> Iterator[Edit]:
    """Make a loop that counts from one constant to another end sooner, or begin later."""
    for key, body in module.bodies():
        for counter in counters(body):
            first = int(counter.start.value) if counter.start else 0
            trips, test = int(counter.bound.value) - first, counter.comparison.id
            fewer = [n for n in dict.fromkeys([2, trips // 2, min(trips - 1, 7)]) if 0 < n < trips]
            for n in fewer:
                yield Rewrite((key, test, "range"), key, test, counter.bound.span, str(first + n))
            for n in dict.fromkeys([1, *fewer]):
                if counter.start and n < trips:
                    span, later = counter.start.span, str(first + trips - n)
                    yield Rewrite((key, test, "range"), key, counter.phi.id, span, later)


def rows(module: Module, hints: Hints) -> Iterator[Edit]:
    """Take any one element out of a short array type, and a trip out of the loops that index it."""
    # By array type, each constant that is an index into it, or that a loop over it counts between.
    numbers: dict[str, dict[tuple[str, int, Operand], bool]] = {}
    for key, body in module.bodies():
        by_name = {counter.phi.name: counter for counter in counters(body)}
        for i in body.instructions():
            for array, index in memory.subscripts(i):
                found = numbers.setdefault(array, {})
                if memory.INTEGER.fullmatch(index.value):
                    found[key, i.id, index] = False
                for counter in filter(None, map(by_name.get, _sources(body, index.value))):
                    found[key, counter.comparison.id, counter.bound] = True
                    if counter.start:
                        found[key, counter.phi.id, counter.start] = False
    for array, length in _arrays(module).items():
        for gone in reversed(range(length)) if array in numbers and 1 < length <= SMALL[-1] else ():
            moved = (
                Rewrite(None, key, id_, number.span, str(int(number.value) - 1))
                for (key, id_, number), is_end in numbers[array].items()
                if is_end or int(number.value) > gone
            )
            narrow = Narrow(None, array, range(gone, gone + 1))
            yield Together((array, "row"), gone, (narrow, *moved))


def _sources(body: Body, index: str) -> list[str]:
    """The values that an index is a sum or a cast of."""
    found = [index]
    for source in map(body.definitions.get, found):
        if source and source.opcode in ("add", "sub", "zext", "sext"):
            found += [operand.value for operand in source.operands if operand.value not in found]
    return found


def members(module: Module) -> Iterator[Edit]:
    """Make a member of a short initializer zero."""
    for entity in module.of_kind(Kind.VARIABLE):
        spans = [*islice(entity.variable.members(), MOST_MEMBERS + 1)] if entity.variable else []
        for at, (start, end) in enumerate(spans if len(spans) <= MOST_MEMBERS else ()):
            member = Tokens.folded(entity.text[start:end]).operand(0)
            if member and member.value != zero(member.type) and "@" not in member.value:
                span = Span(start + member.span.start, start + member.span.end)
                yield Rewrite((entity.key, at, "member"), entity.key, None, span, zero(member.type))


def _smaller(size: int) -> list[int]:
    return [new for new in dict.fromkeys([*SMALL, size // 2]) if SMALL[0] <= new < size]


def _arrays(module: Module) -> dict[str, int]:
    """The length of each array type, other than those of strings."""
    found = {}
    for line in {line for line in module.text.split("\n") if ARRAY.search(line)}:
        tokens = Tokens.folded(line)
        starts = (
            i for i, word in enumerate(tokens.words) if word == "[" and tokens.words[i + 2] == "x"
        )
        for text in (tokens.slice(i, tokens.after(i)) for i in starts):
            if (array := SEQUENCE.fullmatch(text)) and f'{text} c"' not in module.text:
                found[text] = int(array[2])
    return dict(sorted(found.items()))


def _counts(module: Module) -> Iterator[tuple[str, Instruction, Operand]]:
    """The operands that may be a length or a last index."""
    for key, body in module.bodies():
        for i in body.instructions():
            is_own_call = i.opcode == "call" and not (i.callee or "").startswith("@llvm.")
            if is_own_call or i.opcode in ("icmp", "phi", "urem", "srem"):
                yield from ((key, i, o) for o in i.operands if o.type != "i1")
            yield from ((key, i, index) for _, index in memory.subscripts(i))
