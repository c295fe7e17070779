"""Finding what a message names. LLVM reprints instructions, so they are matched loosely."""

import re
from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.lexer import (
    ENCODING,
    NAME,
    cleaned,
    on_one_line,
    spelled,
    substituted,
    symbols,
)
from irreduce.languages.llvm.model.module import Module

MOST_QUOTES = 6
# Attribute groups and metadata are numbered afresh when LLVM prints them.
_RENUMBERED = re.compile(r",? (?:#\d|![\w.]+ !).*| to label .*")
_DEFINITION = re.compile(rf"(%{NAME}) = (.*)", re.ASCII)


def _quotes(module: Module, hints: Hints) -> list[str]:
    quotes = [q.encode().decode(ENCODING) for q in hints.quotes if not q.startswith("!")]
    for place in hints.places:
        if place.file.endswith((".ll", ">")):
            quotes += module.text.split("\n", place.line)[place.line - 1 : place.line]
    stable = (_RENUMBERED.sub("", quote.strip()) for quote in quotes[:MOST_QUOTES])
    return list(filter(None, stable))


def suspects(module: Module, hints: Hints) -> list[str]:
    """The keys of the functions and globals that the message is about, the likeliest first."""
    quotes = _quotes(module, hints)
    # A pass may have changed an instruction before it was printed, but seldom what it calls.
    callees = [f"{name}(" for quote in quotes for name in sorted(symbols(quote)) if name[:1] == "@"]
    beginnings = [" ".join(quote.split()[:3]) for quote in quotes]
    holders: list[str] = []
    for needles in (quotes, [*beginnings, *callees]):
        scores = [(sum(map(f.contains, needles)), f) for f in module.functions]
        best = max((score for score, _ in scores), default=0)
        if best:
            holders = [f.key for score, f in scores if score == best]
            break
    if hints.places and not holders:
        holders = [key for key, e in module.entities.items() if any(map(e.contains, quotes))]
    names = (f"@{spelled(name.encode().decode(ENCODING))}" for name in hints.names)
    named = [key for key in names if key in module.entities]
    return list(dict.fromkeys([*(k for k in named if k in holders), *named, *holders]))


def quoted(module: Module, body: Body, hints: Hints) -> set[Instruction]:
    """The instructions of this body that the message reprints."""
    return {i for quote in _quotes(module, hints) for i in _matches(body, quote)}


def spared(module: Module, body: Body, hints: Hints) -> set[Instruction]:
    """The quoted instructions, where the verifier itself quotes them from this very text."""
    return quoted(module, body, hints) if module.is_broken else set()


def _matches(body: Body, quote: str) -> Iterator[Instruction]:
    quote = on_one_line(cleaned(quote))
    if not symbols(quote) <= body.names:
        quote = substituted(quote, body.renamed)
    if found := _DEFINITION.fullmatch(quote):
        instruction = body.definitions.get(found[1])
        if instruction and instruction.opcode == Instruction(0, 0, None, found[2]).opcode:
            yield instruction
    elif quote:
        alike = (i for i in body.instructions() if quote in i.text)
        yield from (i for _, i in zip(range(MOST_QUOTES), alike, strict=False))
