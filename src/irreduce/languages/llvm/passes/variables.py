"""Passes over global variables and stack slots."""

import re
from array import array
from collections.abc import Iterator, Sequence
from itertools import chain, islice, pairwise

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.dialect import has_typed_pointers
from irreduce.languages.llvm.model.edits import Declare, Delete, Rewrite, Substitute, Together
from irreduce.languages.llvm.model.entity import Entity, Kind
from irreduce.languages.llvm.model.header import Variable
from irreduce.languages.llvm.model.lexer import NAME
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.syntax import (
    HOLE,
    LONG_BRACKETS,
    SIMPLE_CONSTANTS,
    Span,
    Tokens,
    zero,
)
from irreduce.languages.llvm.model.types import SEQUENCE
from irreduce.languages.llvm.passes.rewrites import Rewrites

# A longer array loses runs of members, down to this many, so that its edits stay few.
RUNS = 64
ADDRESS = re.compile(rf"ptr(?: addrspace\(\d+\))? (@{NAME})", re.ASCII)


def _variables(module: Module) -> Iterator[tuple[Entity, Variable]]:
    return ((e, e.variable) for e in module.of_kind(Kind.VARIABLE) if e.variable)


def tables(module: Module, hints: Hints) -> Iterator[Edit]:
    """Shrink a huge initializer first, since every later call would pay for reading it."""
    for entity in module.of_kind(Kind.VARIABLE):
        if entity.size > LONG_BRACKETS and entity.variable:
            yield from _plainer_initializers(module, entity, entity.variable)
            yield from _runs(entity, entity.variable)


def initializers(module: Module, hints: Hints) -> Iterator[Edit]:
    """Drop an initializer or an alias's target, make it zero, or keep only the globals in it."""
    for entity, variable in _variables(module):
        yield from () if entity.is_declaration else _plainer_initializers(module, entity, variable)


def _plainer_initializers(module: Module, entity: Entity, variable: Variable) -> Iterator[Edit]:
    key, value = entity.key, variable.initializer
    yield Declare(key, key, saves=entity.size)
    if (
        not value
        or value.value in ("undef", "poison", zero(value.type))
        or key.startswith("@llvm.")
    ):
        return
    plainer = [f"{value.type} {zero(value.type)}"]
    plainer += _addresses(value.value)
    for text in plainer:
        yield Rewrite(key, key, None, Span(value.start, value.span.end), text, saves=entity.size)


def _runs(entity: Entity, variable: Variable) -> Iterator[Edit]:
    """For a long array: remove a half, or else a quarter, and so on."""
    is_array = variable.initializer and variable.initializer.value[0] == "["
    ends = array("q", chain.from_iterable(variable.members() if is_array else ()))
    count, runs = len(ends) // 2, 2
    while runs <= RUNS < count:
        for first, last in pairwise(count * i // runs for i in range(runs + 1)):
            cut = Rewrite(None, entity.key, None, Span(ends[2 * first], ends[2 * last - 1]), HOLE)
            yield Together(entity.key, (count, first, last), (cut,))
        runs *= 2


def _addresses(constant: str) -> list[str]:
    found = [*dict.fromkeys(address[0] for address in ADDRESS.finditer(constant))]
    types = ", ".join(address.rpartition(" @")[0] for address in found)
    is_array = len(found) > 1 and "addrspace" not in types
    if is_array:
        return [f"[{len(found)} x ptr] [{', '.join(found)}]"]
    return [f"{{ {types} }} {{ {', '.join(found)} }}"] if len(found) > 1 else found


def initializer_members(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove members of an array, make a member zero, or let the only one stand for the whole."""
    for entity, variable in _variables(module):
        value, rewrites = variable.initializer, Rewrites(entity)
        spans = [*islice(variable.members(), RUNS + 1)]
        if len(spans) > RUNS:
            yield from _runs(entity, variable)
            spans = [] if value and value.value[0] == "[" else [*variable.members()]
        elif value and len(spans) == 1 and not entity.key.startswith("@llvm."):
            yield from rewrites.of(Span(value.start, value.span.end), entity.text[slice(*spans[0])])
        for start, end in reversed(spans):
            if value and value.value[0] == "[":
                yield from rewrites.of(Span(start, end), HOLE)
            member = Tokens.folded(entity.text[start:end]).operand(0)
            if member and member.value != zero(member.type):
                span = Span(start + member.span.start, start + member.span.end)
                yield from rewrites.of(span, zero(member.type))


def merge_variables(module: Module, hints: Hints) -> Iterator[Edit]:
    """Let one variable stand for the others of its kind, which also shortens a cycle of them."""
    first_of_kind: dict[tuple[str, str, bool], str] = {}
    is_typed = has_typed_pointers(module.candidate.files[module.name])
    for entity, variable in _variables(module):
        if variable.kind in ("global", "constant") and not entity.key.startswith("@llvm."):
            refers = any(name[0] == "@" for name in entity.references)
            kind = variable.address_space, variable.type if is_typed else "", refers
            if (twin := first_of_kind.setdefault(kind, entity.key)) != entity.key:
                yield Substitute((entity.key, "twin"), entity.key, twin)


def pool_memory(module: Module, hints: Hints) -> Iterator[Edit]:
    """Make one array of the empty variables of an address space, for a failure that needs their
    total size. That of a GPU's shared memory is the usual one."""
    spaces: dict[str, list[tuple[Entity, Variable]]] = {}
    for entity, variable in _variables(module):
        value = variable.initializer
        if variable.address_space and (
            entity.is_declaration or (value and value.value in SIMPLE_CONSTANTS)
        ):
            spaces.setdefault(variable.address_space, []).append((entity, variable))
    for space, ((first, variable), *others) in spaces.items():
        if pool := _pool(module, [variable.type, *(other.type for _, other in others)]):
            span = variable.tokens.span(variable.keyword + 1, variable.type_end)
            twins = (Substitute(None, other.key, first.key) for other, _ in others)
            yield Together(space, pool, (Rewrite(None, first.key, None, span, pool), *twins))


def pool_slots(module: Module, hints: Hints) -> Iterator[Edit]:
    """Make one array of a function's stack slots, for a failure that needs their total size."""
    for key, body in module.bodies():
        slots = [i for i in body.blocks[0].instructions if i.opcode == "alloca" and not i.operands]
        if pool := _pool(module, [slot.first_type for slot in slots]):
            first, start = slots[0], slots[0].text.index(slots[0].first_type)
            span = Span(start, start + len(first.first_type))
            twins = (Delete(None, key, other.id, first.name) for other in slots[1:])
            yield Together((key, "slots"), pool, (Rewrite(None, key, first.id, span, pool), *twins))


def _pool(module: Module, types: Sequence[str]) -> str | None:
    data = module.candidate.files[module.name]
    if len(types) < 2 or has_typed_pointers(data):
        return None
    arrays = [found for found in map(SEQUENCE.fullmatch, types) if found and found[1] == "["]
    if len(arrays) == len(types) and len({array[3] for array in arrays}) == 1:
        return f"[{sum(int(array[2]) for array in arrays)} x {arrays[0][3]}]"
    sizes = [found.size for found in map(module.layouts.of, types) if found]
    return f"[{sum(sizes)} x i8]" if len(sizes) == len(types) else None
