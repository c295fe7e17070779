"""Which entities a module still needs."""

from collections.abc import Callable, Collection, Mapping

from irreduce.languages.llvm.model.entity import Entity, Kind
from irreduce.languages.llvm.model.lexer import SYMBOL, nulled
from irreduce.languages.llvm.model.syntax import HOLE, Span, spliced

MODULE_WIDE = (Kind.DATA, Kind.NAMED_METADATA)
ALWAYS_ROOTS = (Kind.DEFINITION, *MODULE_WIDE)


def initial_roots(entities: Mapping[str, Entity]) -> frozenset[str]:
    """What only an edit may remove: definitions, module data, and whatever nothing refers to."""
    # LLVM itself discards a node that nothing refers to.
    code = [e for e in entities.values() if e.kind not in (Kind.COMMENT, Kind.NODE)]
    used = frozenset().union(*(entity.references for entity in code))
    return frozenset(e.key for e in code if e.kind in ALWAYS_ROOTS or e.key not in used)


def live_entities(
    entities: Mapping[str, Entity], roots: Collection[str], prepared: Callable[[Entity], Entity]
) -> dict[str, Entity]:
    """What the roots need, in the input's order. Each is `prepared` before it is looked into.

    A list such as `!nvvm.annotations` keeps nothing alive: its entries go with what they annotate.
    """
    live: dict[str, Entity] = {}

    def mark(waiting: list[str]) -> None:
        for key in waiting:
            if key not in live and key in entities:
                live[key] = entity = prepared(entities[key])
                waiting += entity.references

    lists = [k for k in roots if k in entities and entities[k].kind is Kind.NAMED_METADATA]
    mark([*set(roots).difference(lists)])
    for key in sorted(lists):
        if entity := _without_dead_entries(entities[key], entities, live):
            live[key] = entity
            mark([*entity.references])
    for key, entity in live.items():
        if entity.kind is Kind.NODE and "@" in entity.text:
            gone = {name for name in entity.references if name[0] == "@" and name not in live}
            live[key] = entity.rewritten(nulled(entity.text, gone))
    return {e.key: e for e in sorted(live.values(), key=_position)}


def _position(entity: Entity) -> tuple[bool, int, str]:
    """What an edit made up has no line. LLVM reads the target only before everything else."""
    return not entity.key.startswith(("source_filename", "target ")), entity.line, entity.key


def _without_dead_entries(
    named: Entity, entities: Mapping[str, Entity], live: Mapping[str, Entity]
) -> Entity | None:
    entries = [found for found in SYMBOL.finditer(named.text) if found[0] in entities]
    dead = [
        (Span(*entry.span()), HOLE)
        for entry in entries
        if any(name[0] == "@" and name not in live for name in entities[entry[0]].references)
    ]
    if not dead:
        return named
    return named.rewritten(spliced(named.text, dead)) if len(dead) < len(entries) else None
