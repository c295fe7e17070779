"""Python's statements, straight from tree-sitter's tree."""

import re
from collections.abc import Iterator

import tree_sitter
import tree_sitter_python

from irreduce.source.outline import Part, Role

LANGUAGE = tree_sitter.Language(tree_sitter_python.language())
DEFINITIONS = ("function_definition", "class_definition")
# Python and pytest find these without any mention.
IMPLICIT = re.compile(rb"__|[Tt]est")


def parts(data: bytes) -> list[Part]:
    return _statements(tree_sitter.Parser(LANGUAGE).parse(data).root_node, data, False)


def _statements(block: tree_sitter.Node, data: bytes, is_local: bool) -> list[Part]:
    return [_statement(node, data, is_local) for node in block.named_children if not node.is_extra]


def _statement(node: tree_sitter.Node, data: bytes, is_local: bool) -> Part:
    part, inner = Part(*node.byte_range), node.child_by_field_name("definition") or node
    name = inner.child_by_field_name("name") if inner.type in DEFINITIONS else None
    is_function = inner.type == "function_definition"
    if name:
        word = data[name.start_byte : name.end_byte]
        part.function = word if is_function else b""
        # A decorator may register what it is given.
        part.names = [word] if inner is node and not is_local and not IMPLICIT.match(word) else []
    blocks = (_statements(block, data, is_local or is_function) for block in _blocks(inner))
    role = Role.BODY if is_function else Role.BLOCK
    part.parts = [
        Part(steps[0].start, steps[0].start, role, steps, filler=b"pass")
        for steps in blocks
        if steps and data[steps[0].start : steps[-1].end] != b"pass"
    ]
    return part


def _blocks(statement: tree_sitter.Node) -> Iterator[tree_sitter.Node]:
    for child in statement.named_children:
        if child.type == "block":
            yield child
        elif child.type.endswith("_clause"):
            yield from _blocks(child)
