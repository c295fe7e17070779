"""The optional words in a line of IR: attributes, flags, attachments, bundles and the like.

They are found by elimination, so that an attribute which LLVM adds next year is found too. A span
includes the comma before it.
"""

from collections.abc import Iterator

from irreduce.languages.llvm.model.entity import Entity, Kind
from irreduce.languages.llvm.model.header import GLOBAL_KINDS
from irreduce.languages.llvm.model.instruction import COMPARISONS, OPCODES, Instruction
from irreduce.languages.llvm.model.syntax import Span, Tokens

ORDERINGS = frozenset({"unordered", "monotonic", "acquire", "release", "acq_rel", "seq_cst"})
FLAGS = frozenset("samesign nnan ninf nsz arcp contract afn reassoc fast volatile weak".split())
REQUIRED = frozenset(
    "define declare attributes to unwind caller within from catch filter cleanup atomic x "
    "external extern_weak elementtype".split()
) | {*GLOBAL_KINDS, *OPCODES, *ORDERINGS}


def of_instruction(instruction: Instruction) -> Iterator[Span]:
    if instruction.is_debug:
        return
    tokens, call = instruction.tokens, instruction.call
    if call:
        for start, end in call.arguments:
            first, last = tokens.index_at(start), tokens.index_at(end)
            value = tokens.operand(first, last)
            yield from _among(tokens, first, tokens.index_at(value.span.start) if value else last)
        yield from _among(tokens, 0, tokens.index_at(call.callee.start))
        yield from _among(tokens, tokens.index_at(call.parentheses.end), tokens.count)
        return
    start = 0
    if instruction.opcode in COMPARISONS or instruction.opcode == "atomicrmw":
        while tokens.words[start + 1] in FLAGS:
            start += 1
            yield tokens.span(start, start + 1)
        start += 2  # Past the predicate or the operation.
    is_atomic = tokens.words[1] == "atomic"
    for found in _among(tokens, start, tokens.count):
        if not (is_atomic and "align" in tokens.text[slice(*found)]):
            yield found


def of_line(entity: Entity) -> Iterator[Span]:
    """Those of a function's header, a global or an attribute group."""
    tokens = Tokens.folded(own_line(entity))
    words, start, end = tokens.words, 0, tokens.count
    if entity.kind is Kind.ATTRIBUTES:
        start, end = 4, end - 1
    elif entity.kind is Kind.VARIABLE:
        start = 2
    elif entity.header:
        name = words.index(entity.header.name)
        for item in tokens.inside(name + 1):
            yield from _among(tokens, *item)
        yield from _among(tokens, 0, name)
        start = tokens.after(name + 1)
    else:
        return
    yield from _among(tokens, start, end)


def own_line(entity: Entity) -> str:
    """What the spans of an edit that names no instruction refer to."""
    return str(entity.body.header) if entity.body else entity.text


def _among(tokens: Tokens, i: int, end: int) -> Iterator[Span]:
    words = tokens.words
    while i < end:
        word, start = words[i], i - (i > 0 and words[i - 1] == ",")
        if word == "[" and words[i + 1].startswith('"'):
            bundles = tokens.inside(i)
            for first, last in bundles[1:]:
                yield tokens.span(first - 1, last)
            yield tokens.span(i, i := tokens.after(i))
        elif word[:1] == "!" and words[i + 1][:1] == "!":
            yield tokens.span(start, i := tokens.word_end(i))
        elif type_end := tokens.type_end(i):
            i = tokens.value_end(type_end) or type_end
        elif word in OPCODES and words[i - 1] != ",":
            i += 1
        elif value_end := tokens.value_end(i):
            i = value_end
        elif word in REQUIRED or not (word[0].isalpha() or word[0] in '"#'):
            i = tokens.word_end(i) if word == "elementtype" else tokens.after(i)
        else:
            yield tokens.span(start, i := tokens.word_end(i))
