"""Passes over the small words: attributes, flags, opcodes and strings."""

import re
from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model import decorations
from irreduce.languages.llvm.model.decorations import ORDERINGS
from irreduce.languages.llvm.model.edits import Substitute
from irreduce.languages.llvm.model.entity import Entity, Kind
from irreduce.languages.llvm.model.instruction import PADS
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.syntax import HOLE, Span
from irreduce.languages.llvm.passes.rewrites import Rewrites

PLAINER_WORDS = {
    **dict.fromkeys(("udiv", "sdiv", "urem", "srem"), "mul"),
    **dict.fromkeys(("fdiv", "frem"), "fmul"),
    **dict.fromkeys(ORDERINGS - {"unordered", "monotonic"}, "monotonic"),
}
ATOMICITY = re.compile(rf"(?<=load|tore) atomic(.*) (?:{'|'.join(sorted(ORDERINGS))})\b")
CLAUSES = re.compile(r"^landingpad .*? ((?:cleanup )?(?:catch|filter) .*)")
PAD_ARGUMENTS = re.compile(r"(?:catch|cleanup)pad within \S+ (\[.*\])")
FEATURES = re.compile(r'"target-features"="([^"]*)"')
ASSEMBLY = re.compile(r'\basm (?:\w+ )*("[^"]*"), ?"([^"]*)"')


def attributes(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an attribute, flag, linkage, alignment, sync scope, bundle, clause or attachment."""
    likely_needed: list[Edit] = []
    for entity in module.entities.values():
        rewrites = Rewrites(entity)
        for span in decorations.of_line(entity):
            edits = rewrites.of(span, "")
            word = rewrites.text[span.start : span.end]
            if word.startswith("addrspace") or (
                word.startswith("personality") and _unwinds(entity)
            ):
                continue
            if entity.kind is Kind.ATTRIBUTES or word.endswith("_kernel"):
                likely_needed += edits
            else:
                yield from edits
        for instruction in entity.body.instructions() if entity.body else ():
            rewrites = Rewrites(entity, instruction)
            for span in decorations.of_instruction(instruction):
                yield from rewrites.of(span, "")
            for clause in instruction.operands[1:] if instruction.opcode == "landingpad" else ():
                keyword = instruction.text.rindex(" ", 0, clause.start - 1)
                yield from rewrites.of(Span(keyword, clause.span.end), "")
    yield from likely_needed
    for entity in module.of_kind(Kind.ATTRIBUTES):
        yield Substitute(entity.key, entity.key, entity.text.partition("{")[2][:-1].strip())


def _unwinds(entity: Entity) -> bool:
    instructions = entity.body.instructions() if entity.body else ()
    return any(i.opcode in PADS or i.opcode == "resume" for i in instructions)


def opcodes(module: Module, hints: Hints) -> Iterator[Edit]:
    """Use a plainer operation, memory ordering or landing pad, or no atomicity at all."""
    for key, body in module.bodies():
        for instruction in body.instructions():
            rewrites, tokens = Rewrites(module.entities[key], instruction), instruction.tokens
            if atomic := ATOMICITY.search(instruction.text):
                yield from rewrites.of(Span(*atomic.span()), atomic[1])
            if clause := CLAUSES.search(instruction.text):
                yield from rewrites.of(Span(*clause.span(1)), "cleanup")
            if arguments := PAD_ARGUMENTS.match(instruction.text):
                yield from rewrites.of(Span(*arguments.span(1)), "[]")
            for i, word in enumerate(tokens.words):
                if word in PLAINER_WORDS and instruction.opcode != "fence":
                    end = i + 1 + (tokens.words[i + 1] == "exact")
                    yield from rewrites.of(tokens.span(i, end), PLAINER_WORDS[word])


def strings(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a target feature, the text of inline assembly, or its clobbers."""
    for entity in module.entities.values():
        rewrites = Rewrites(entity)
        if features := FEATURES.search(rewrites.text):
            for feature in re.finditer(r"[^,]+", features[1]):
                start = features.start(1)
                yield from rewrites.of(Span(start + feature.start(), start + feature.end()), HOLE)
        for instruction in entity.body.instructions() if entity.body else ():
            if assembly := ASSEMBLY.search(instruction.text):
                rewrites, start = Rewrites(entity, instruction), assembly.start(2)
                yield from rewrites.of(Span(*assembly.span(1)), '""')
                if clobbers := re.search(r",?~.*", assembly[2]):
                    yield from rewrites.of(Span(start + clobbers.start(), assembly.end(2)), "")
