"""Passes over metadata nodes."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.edits import Substitute
from irreduce.languages.llvm.model.entity import Entity, Kind
from irreduce.languages.llvm.model.module import DEBUG_FLAG, Module
from irreduce.languages.llvm.model.syntax import HOLE, Tokens
from irreduce.languages.llvm.passes.rewrites import Rewrites

# The parser or the verifier insists on these, so they are tried last and apart.
USUALLY_NEEDED = {
    "!DICompileUnit": {"language", "file"},
    "!DIFile": {"filename", "directory"},
    "!DISubprogram": {"unit", "spFlags"},
    "!DILocation": {"scope", "inlinedAt"},
    "!DILexicalBlock": {"scope"},
    "!DILexicalBlockFile": {"scope", "discriminator"},
    "!DILocalVariable": {"scope"},
    "!DINamespace": {"scope"},
    "!DISubroutineType": {"types"},
    "!DIDerivedType": {"tag", "baseType"},
    "!DICompositeType": {"tag"},
    "!DIEnumerator": {"name", "value"},
    "!DIGlobalVariable": {"name", "type"},
    "!DIImportedEntity": {"tag", "scope"},
    "!DILabel": {"scope", "name", "file", "line"},
    "!DIModule": {"scope", "name"},
    "!DISubrange": {"count"},
    "!DITemplateTypeParameter": {"type"},
    "!DITemplateValueParameter": {"value"},
    "!DIGlobalVariableExpression": {"var", "expr"},
}


def _items(entity: Entity) -> tuple[Tokens, str, list[tuple[int, int]]]:
    """A node's tokens, its kind ("!" for a tuple), and its fields or elements."""
    tokens = Tokens(entity.text)
    opener = next((i for i, word in enumerate(tokens.words) if word in ("(", "{")), 0)
    return tokens, tokens.words[opener - 1], tokens.inside(opener)


def _is_optional(tokens: Tokens, kind: str, start: int) -> bool:
    return tokens.words[start + 1] == ":" and tokens.words[start] not in USUALLY_NEEDED.get(
        kind, ()
    )


def fields(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an optional field of a debug-info node, or an entry of named metadata."""
    for entity in module.of_kind(Kind.NODE, Kind.NAMED_METADATA):
        (tokens, kind, items), rewrites = _items(entity), Rewrites(entity)
        for start, end in items:
            entry = module.entities.get(tokens.words[start])
            is_entry = entity.kind is Kind.NAMED_METADATA and len(items) > 1
            if _is_optional(tokens, kind, start) or (
                is_entry and not (entry and DEBUG_FLAG in entry.text)
            ):
                yield from rewrites.of(tokens.span(start, end), HOLE)


def nodes(module: Module, hints: Hints) -> Iterator[Edit]:
    """Replace a node with its scope or a twin; remove or empty its other fields and elements."""
    first_of_kind: dict[str, str] = {}
    for entity in module.of_kind(Kind.NODE):
        tokens, kind, items = _items(entity)
        parents = (tokens.words[end - 1] for start, end in items if tokens.words[start] == "scope")
        twin = first_of_kind.setdefault(
            kind if kind != "!" else entity.text.partition("=")[2], entity.key
        )
        for other in (*(parents if "Lexical" in kind else ()), twin):
            if other != entity.key and other in module.entities:
                yield Substitute(entity.key, entity.key, other)
    for entity in module.of_kind(Kind.NODE):
        (tokens, kind, items), rewrites = _items(entity), Rewrites(entity)
        if kind == "!" and tokens.words[2] == "distinct":
            yield from rewrites.of(tokens.span(2, 3), "")
        for start, end in items if DEBUG_FLAG not in entity.text else ():
            if not _is_optional(tokens, kind, start):
                yield from rewrites.of(tokens.span(start, end), HOLE)
            value = tokens.words[end - 1]
            if value.startswith('"') and len(value) > len('"a"'):
                yield from rewrites.of(tokens.span(end - 1, end), '""', '"a"')
            elif value in module.entities and value[0] == "!":
                yield from rewrites.of(tokens.span(end - 1, end), "null")
