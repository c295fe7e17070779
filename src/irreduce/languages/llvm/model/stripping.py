"""Removing whole layers of metadata from text, without parsing it."""

import re
from functools import partial

from irreduce.languages.llvm.model.edits import Layer
from irreduce.languages.llvm.model.entity import Entity, Kind
from irreduce.languages.llvm.model.lexer import outside_strings, without

# Lines are emptied and not removed, so that the others keep their numbers.
_RECORDS = r"^[ \t]*(?:#dbg_|(?:tail )?call void @llvm\.dbg\.)[^\n]*"
_DEBUG_KINDS = r"(?:dbg|DIAssignID|heapallocsite|llvm\.loop)"
_LAYERS: dict[Layer, re.Pattern[str]] = {
    "variables": outside_strings(rf"{_RECORDS}|, !DIAssignID !\d+"),
    "debug info": outside_strings(rf"{_RECORDS}|,? !{_DEBUG_KINDS} !\d+"),
    "attachments": outside_strings(rf"{_RECORDS}|,? ![A-Za-z][-\w.]* !\d+"),
}
# What line tables do not need. A subprogram's scope is a class or a namespace.
_DESCRIPTIONS = (
    "retainedNodes|retainedTypes|imports|enums|globals|macros|declaration|templateParams"
    "|containingType|thrownTypes|linkageName|type"
)
_FIELDS = {
    "!DICompileUnit(": re.compile(rf", (?:{_DESCRIPTIONS}): !\d+"),
    "!DISubprogram(": re.compile(rf""", (?:{_DESCRIPTIONS}|scope): (?:!\d+|"[^"]*")"""),
}
BARE_OF = frozenset({"!llvm.dbg.cu", "!llvm.ident", "!llvm.module.flags", "source_filename"})


def stripped(entity: Entity, layer: Layer) -> Entity:
    if entity.kind is Kind.NODE and layer == "variables":
        for node, fields in _FIELDS.items():
            if node in entity.text:
                return entity.rewritten(fields.sub("", entity.text))
    if entity.key[0] != "@" or not entity.contains("!"):
        return entity
    if layer == "variables" and entity.kind is not Kind.DEFINITION:
        layer = "debug info"
    return entity.mapped(partial(without, _LAYERS[layer]))
