"""Passes over functions, globals, types and module data."""

import re
from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.edits import Declare, Drop, Inline, Retype, Substitute
from irreduce.languages.llvm.model.entity import Entity, Kind
from irreduce.languages.llvm.model.inlining import can_inline
from irreduce.languages.llvm.model.liveness import ALWAYS_ROOTS, MODULE_WIDE
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.syntax import HOLE, SIMPLE_CONSTANTS, Tokens, zero
from irreduce.languages.llvm.passes.rewrites import Rewrites

# Inlining at more call sites than this makes a result longer, unless the callee is tiny.
MOST_CALL_SITES = 3
TINY_LINES = 6
TRIPLE = "target triple"
FOR_NVIDIA = ("!nvvm.annotations", "!nvvmir.version")
COMPOSITE = re.compile(r"[{\[<]|.*addrspace|.*\*\*")


def function_bodies(module: Module, hints: Hints) -> Iterator[Edit]:
    """Turn a definition into a declaration, which goes when nothing calls it."""
    for function in reversed(module.functions):
        if function.key in module.roots and function.header:
            yield Declare(function.key, function.key)
        elif function.key in module.roots:
            yield Drop(function.key, function.key)


def unused(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a global, a type or a node that nothing refers to."""
    for key, entity in module.entities.items():
        if key in module.roots and entity.kind not in ALWAYS_ROOTS:
            yield Drop(key, key)


def module_data(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove named metadata, module assembly, the source name or the data layout."""
    keys = (entity.key for entity in module.of_kind(*MODULE_WIDE))
    return (Drop(key, key) for key in keys if key not in (TRIPLE, *FOR_NVIDIA))


def kernel_list(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove the list of kernels or the NVVM version, which a GPU compiler seldom does without."""
    return (Drop(key, key) for key in FOR_NVIDIA if key in module.entities)


def triple(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove the target triple."""
    if TRIPLE in module.entities:
        yield Drop(TRIPLE, TRIPLE)


def globals_(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a global that is in use, with the calls to it; or call a declaration's twin."""
    first_of_type: dict[str, str] = {}
    for entity in module.of_kind(Kind.DECLARATION):
        if entity.header and not entity.key.startswith("@llvm."):
            twin = first_of_type.setdefault(entity.header.function_type, entity.key)
            if twin != entity.key:
                yield Substitute((entity.key, "twin"), entity.key, twin)
    for key, entity in module.entities.items():
        if key[0] == "@" and key not in module.roots and not _is_only_called(module, entity):
            yield Drop(key, key)
            if entity.kind is Kind.DEFINITION:
                yield Declare(key, key)


def _is_only_called(module: Module, entity: Entity) -> bool:
    """Then it goes with its calls, which are another pass's."""
    calls = sum(i.callee == entity.key for _, i in module.mentions(entity.key))
    return entity.kind is Kind.DECLARATION and 0 < calls == module.text.count(entity.key) - 1


def initializers(module: Module, hints: Hints) -> Iterator[Edit]:
    """Drop an initializer or an alias's target, make it zero, or do so to its members."""
    for entity in module.of_kind(Kind.VARIABLE):
        if not entity.variable or entity.is_declaration:
            continue
        yield Declare(entity.key, entity.key)
        value, rewrites = entity.variable.initializer, Rewrites(entity)
        if not value or value.value in SIMPLE_CONSTANTS or value.value == zero(value.type):
            continue
        yield from rewrites.of(value.span, zero(value.type))
        tokens = entity.variable.tokens
        for span in reversed(entity.variable.members()):
            if value.value[0] == "[":
                yield from rewrites.of(span, HOLE)
            member = tokens.operand(tokens.index_at(span.start))
            if member and member.value != zero(member.type):
                yield from rewrites.of(member.span, zero(member.type))


def inline(module: Module, hints: Hints) -> Iterator[Edit]:
    """Inline a function at each of its few calls, and drop it."""
    for key, body in module.bodies() if len(module.functions) > 1 else ():
        mentions = [instruction for _, instruction in module.mentions(key)]
        is_cheap = len(mentions) <= MOST_CALL_SITES or body.text.count("\n") <= TINY_LINES
        if mentions and is_cheap and all(can_inline(body, i) for i in mentions):
            yield Inline(key, key)


def types(module: Module, hints: Hints) -> Iterator[Edit]:
    """Replace a named or composite type with a plain one, or drop a field."""
    # A program that is run would go on to use memory that it no longer has.
    may_shrink = "@main" not in module.roots
    for entity in module.of_kind(Kind.TYPE):
        definition = entity.text.partition(" type ")[2]
        if may_shrink:
            yield Substitute(entity.key, entity.key, "i8")
        if definition != "opaque" and entity.key not in definition:
            yield Substitute(entity.key, entity.key, definition)
        tokens, rewrites = Tokens(entity.text), Rewrites(entity)
        opener = tokens.words.index("{") if "{" in tokens.words else 0
        for field in reversed(tokens.inside(opener)) if may_shrink else ():
            yield from rewrites.of(tokens.span(*field), HOLE)
    for old in _composite_types(module) if may_shrink else ():
        plain = "i8*" if old.endswith("*") else "ptr" if old.startswith("ptr") else "i8"
        if plain != old:
            yield Retype(old, old, plain)


def _composite_types(module: Module) -> list[str]:
    headers = [entity.header for entity in module.entities.values() if entity.header]
    found = [h.return_type for h in headers] + [p.type for h in headers for p in h.parameters]
    for _, body in module.bodies():
        found += (i.first_type for i in body.instructions() if not i.call)
        found += (operand.type for i in body.instructions() for operand in i.operands)
    found += (e.variable.type for e in module.of_kind(Kind.VARIABLE) if e.variable)
    return [type_text for type_text in dict.fromkeys(found) if COMPOSITE.match(type_text)]
