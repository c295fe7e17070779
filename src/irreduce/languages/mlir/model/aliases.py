"""Which aliases of attributes, types and locations are needed."""

import re
from collections import Counter
from collections.abc import Container

from irreduce.languages.mlir.model.tree import Tree

MENTION = re.compile(r"[#!][\w$.-]*[\w$]")


def unused(tree: Tree, kept: Container[str] = ()) -> set[str]:
    """Also those that only unused ones use. Locations count, and comments do not."""
    if not tree.aliases:
        return set()
    counts = Counter(MENTION.findall(tree.code))
    counts.update(name for span in tree.locations for name in MENTION.findall(tree.text, *span))
    inside: dict[str, list[str]] = {}
    for name, span in tree.aliases:
        mentioned = MENTION.findall(tree.code, *span)
        inside.setdefault(name, []).extend(mentioned)
        counts.subtract(mentioned)
    used = [name for name in inside if counts[name] > 0 or name in kept]
    for name in used:
        used += inside.pop(name, ())
    return set(inside)


def leading_to(tree: Tree, wanted: re.Pattern[str]) -> set[str]:
    """The aliases whose text matches, with those that are made of them. Parts are defined first."""
    names: set[str] = set()
    for name, span in tree.aliases:
        parts = MENTION.findall(tree.code, *span)
        if wanted.search(tree.text, *span) or not names.isdisjoint(parts):
            names.add(name)
    return names
