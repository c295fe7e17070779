"""Passes that make types smaller."""

import re
from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.edits import Narrow, Retype, Substitute, Together
from irreduce.languages.llvm.model.entity import Kind
from irreduce.languages.llvm.model.lexer import STRING, symbols
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.syntax import LONG_BRACKETS, Tokens
from irreduce.languages.llvm.model.types import SEQUENCE, fields

COMPOSITE = re.compile(r"[{\[<]|.*addrspace|.*\*\*|.*\)$")
INTEGER = re.compile(rf"{STRING}|(?<![-\w.$%@])i(\d+)(?![-\w.$:])")
PLAIN_BITS = 32


def types(module: Module, hints: Hints) -> Iterator[Edit]:
    """Replace a named or composite type with a byte, an array of as many, or its definition."""
    named = module.named_types
    for key, definition in named.items():
        plainer = ["i8", *_as_bytes(module, key)]
        plainer += [definition] if definition != "opaque" and key not in symbols(definition) else []
        yield from (Substitute(key, key, text) for text in plainer)
    for old in _used_types(module):
        plain = "i8*" if old.endswith("*") else "ptr" if old.startswith("ptr") else "i8"
        plainer = [plain, *_as_bytes(module, old)] if COMPOSITE.match(old) else []
        yield from (Retype(old, old, text) for text in plainer if text != old)


def _as_bytes(module: Module, type_text: str) -> list[str]:
    """For a failure that needs only the size of a struct, or of arrays within arrays."""
    definition = module.named_types.get(type_text, type_text)
    is_flat = (sequence := SEQUENCE.fullmatch(definition)) and sequence[3].isalnum()
    found = definition.endswith(("]", "}", ">")) and not is_flat and module.layouts.of(type_text)
    return [f"[{found.size} x i8]"] if found else []


def members(module: Module, hints: Hints) -> Iterator[Edit]:
    """Drop a field of a struct, or the tail of an array or of all vectors of one length."""
    named = module.named_types
    within = [*named.values(), *_used_types(module)]
    vectors: dict[int, list[str]] = {}
    for old in dict.fromkeys([*named, *(inner for text in within for inner in _inner(text))]):
        if old in named.values() and not SEQUENCE.fullmatch(old):
            continue  # That would narrow the named struct too, but not its constants.
        parts, sequence = fields(named.get(old, old)), SEQUENCE.fullmatch(old)
        for index in reversed(range(len(parts))):
            yield Narrow((old, parts[index], parts[index:].count(parts[index])), old, (index,))
        if sequence and sequence[1] == "<":
            vectors.setdefault(int(sequence[2]), []).append(old)
        elif sequence and int(sequence[2]) > 1:
            yield Narrow(old, old, range(1, int(sequence[2])))
    for length, alike in vectors.items():
        # A vector of one is a special case in every back end.
        for kept in dict.fromkeys(kept for kept in (2, length // 2) if 2 <= kept < length):
            edits = (Narrow(old, old, range(kept, length)) for old in alike)
            yield Together(("vectors", length), kept, tuple(edits))


def widths(module: Module, hints: Hints) -> Iterator[Edit]:
    """Make a wide integer type an `i32`, unless an address or an intrinsic has it."""
    # The verifier's complaint may be about the widths, and is explained by the user's own.
    if module.is_broken:
        return
    for bits in sorted({int(bits) for bits in INTEGER.findall(module.text) if bits}, reverse=True):
        if bits > PLAIN_BITS and not re.search(
            rf"inttoptr \(i{bits} |@llvm\.[\w.]*i{bits}\b", module.text
        ):
            yield Retype(f"i{bits}", f"i{bits}", f"i{PLAIN_BITS}")


def _used_types(module: Module) -> list[str]:
    headers = [entity.header for entity in module.entities.values() if entity.header]
    found = [h.return_type for h in headers] + [p.type for h in headers for p in h.parameters]
    for _, body in module.bodies():
        found += (i.first_type for i in body.instructions() if not i.call)
        found += (i.type or "" for i in body.instructions())
        found += (operand.type for i in body.instructions() for operand in i.operands)
    short = (e for e in module.of_kind(Kind.VARIABLE) if e.size <= LONG_BRACKETS)
    variables = (entity for entity in short if not entity.key.startswith("@llvm."))
    found += (entity.variable.type for entity in variables if entity.variable)
    return [type_text for type_text in dict.fromkeys(found) if type_text]


def _inner(type_text: str) -> Iterator[str]:
    """The type itself and those in it, as far as they have members."""
    tokens = Tokens(type_text)
    for i, word in enumerate(tokens.words):
        if word in ("[", "{", "<") and tokens.words[i - 1] != "<":
            yield tokens.slice(i, tokens.after(i))
