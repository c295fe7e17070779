"""Long jumps that take one call when the message is right."""

import re
from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model import hinted
from irreduce.languages.llvm.model.edits import Bypass, Delete, DeleteAll, Drop, Focus, Layer, Strip
from irreduce.languages.llvm.model.entity import Kind
from irreduce.languages.llvm.model.module import Module

# Each costs up to six calls, and a quoted instruction may be in hundreds of functions.
MOST_SUSPECTS = 4
# With fewer, bisection costs no more calls than the guess does.
MANY_INSTRUCTIONS = 16
ROUTINE = re.compile(
    r"(?:f?add|f?sub|f?mul|shl|[al]shr|and|x?or|[if]cmp|select|phi|getelementptr|trunc|[sz]ext"
    r"|bitcast|addrspacecast|alloca|extractvalue|load|store) (?!atomic|volatile|<)"
)


def focus(module: Module, hints: Hints) -> Iterator[Edit]:
    """Keep only what the message names, first without its callees and metadata."""
    suspects = hinted.suspects(module, hints)[:MOST_SUSPECTS]
    is_alone = module.source is None and len(module.functions) == 1
    choices = [(key,) for key in suspects] + [tuple(suspects)] * (len(suspects) > 1)
    layers: list[Layer | None] = ["attachments", "variables", None]
    if any(quote.startswith("!") for quote in hints.quotes):
        del layers[0]
    for layer in layers if not is_alone else ():
        for roots in choices:
            yield Focus("focus", roots, "declared", layer)
            yield Focus("focus", roots, "kept", layer)


def debug_info(module: Module, hints: Hints) -> Iterator[Edit]:
    """Strip every attachment, or the debug info, or all of it but the line tables."""
    if module.has_metadata:
        yield Strip("strip", "attachments")
        if "!DI" in module.text:
            yield Strip("strip", "debug info")
            yield Strip("strip", "variables")


def routine(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove all the everyday instructions at once, and keep the calls, atomics and the like."""
    if module.is_broken or len(module.functions) != 1:
        return
    for key, body in module.bodies():
        ids = tuple(i.id for i in body.instructions() if ROUTINE.match(i.text))
        if len(ids) >= MANY_INSTRUCTIONS:
            yield DeleteAll("routine", key, ids, with_blocks=True)
            yield DeleteAll("routine", key, ids, with_blocks=False)


def quoted_instructions(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove what the message reprints, which the other passes spare."""
    for key, body in module.bodies():
        quoted = hinted.quoted(module, body, hints)
        for block in body.blocks[1:]:
            if not quoted.isdisjoint(block.instructions):
                yield Bypass((key, block.id), key, block.id)
        for instruction in body.instructions():
            if instruction in quoted and not instruction.is_terminator:
                yield Delete((key, instruction.id), key, instruction.id)


def lone_entities(module: Module, hints: Hints) -> Iterator[Edit]:
    """Keep one global alone, for a failure that lies in something which is merely used."""
    yield from (Focus("lone", (key,)) for key in module.entities if key[0] == "@")
    yield from (Drop(entity.key, entity.key) for entity in module.of_kind(Kind.ATTRIBUTES))
