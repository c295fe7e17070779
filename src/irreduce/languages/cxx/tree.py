"""tree-sitter's trees, reshaped so that statements sit in blocks and macros show their names."""

import re
from itertools import pairwise

import tree_sitter
import tree_sitter_cuda

from irreduce.source.spans import Span
from irreduce.source.syntax import Node, from_tree_sitter

CONDITIONALS = frozenset(
    {"preproc_if", "preproc_ifdef", "preproc_elif", "preproc_elifdef", "preproc_else"}
)
CLASSES = frozenset({"struct_specifier", "class_specifier", "union_specifier", "enum_specifier"})
WRAPPERS = ("template_declaration", "linkage_specification")
NAMES = frozenset({"identifier", "type_identifier", "field_identifier", "namespace_identifier"})
MACRO_WORD = re.compile(rb'"(?:\\.|[^"\\])*"|//.*|\d[\w.]*|([A-Za-z_]\w*)')
# The grammar takes these for keywords, but preprocessed text defines them.
LIBRARY_TYPE = re.compile(rb"(?!w?char)\w+_t")
PARSER = tree_sitter.Parser(tree_sitter.Language(tree_sitter_cuda.language()))


def parse(file: str, data: bytes) -> Node:
    root = from_tree_sitter(PARSER.parse(data), file)
    root.span = Span(file, 0, len(data))
    for node in list(root.walk()):
        if node.kind.startswith("preproc_"):
            text = data[node.span.start : node.span.end]
            node.span = node.span._replace(end=node.span.start + len(text.rstrip()))
        if node.kind == "primitive_type" and LIBRARY_TYPE.fullmatch(data, *node.span[1:]):
            node.kind = "type_identifier"
        elif node.kind == "preproc_arg":
            _show_names(node, data)
        elif node.kind in CONDITIONALS or node.kind == "case_statement":
            _gather_statements(node, data)
        if node.children:
            _absorb_punctuation(node)
    return root


def unwrapped(statement: Node) -> Node:
    """A declaration without its `template <...>` and `extern "C"`."""
    while statement.kind in WRAPPERS and statement.parts:
        statement = statement.parts[-1]
    if statement.kind == "field_declaration" and len(statement.parts) == 1:
        return statement.parts[0]
    return statement


def declared(declarator: Node | None) -> Node | None:
    """The name inside a declarator such as `(*name)[4]` or `Outer::name(int)`."""
    node = declarator
    while node and node.kind not in NAMES:
        inner = node.child("declarator") or node.child("name")
        is_bare = node.kind in ("parenthesized_declarator", "reference_declarator")
        node = inner or (node.parts[-1] if node.parts and is_bare else None)
    return node


def signature(definition: Node) -> Node | None:
    """The declarator that holds a function's parameters."""
    declarator = definition.child("declarator")
    return next(declarator.find("function_declarator"), None) if declarator else None


def qualified(name: Node) -> Node:
    """The name with its qualifiers and template arguments, as in `typename a::name<int>`."""
    while name.parent and (name.role == "name" or name.parent.kind == "dependent_type"):
        if not name.parent.kind.startswith(("qualified_", "template_", "dependent_")):
            break
        name = name.parent
    return name


def _show_names(body: Node, data: bytes) -> None:
    words = MACRO_WORD.finditer(data, body.span.start, body.span.end)
    spans = (Span(body.span.file, *word.span()) for word in words if word[1])
    body.children = [Node("identifier", span, parent=body) for span in spans]


def _gather_statements(node: Node, data: bytes) -> None:
    inside = [c for c in node.children if (c.named and not c.role) or c.kind == ";"]
    if not inside:
        return
    text = data[inside[0].span.start : inside[-1].span.end].rstrip()
    span = inside[0].span._replace(end=inside[0].span.start + len(text))
    block, first = Node("block", span, parent=node, children=inside), node.children.index(inside[0])
    for child in inside:
        child.parent = block
    _absorb_punctuation(block)
    node.children[first:] = [block, *(c for c in node.children[first:] if c.parent is node)]


def _absorb_punctuation(node: Node) -> None:
    """The `;` after a class and the `:` after `public` go when those do."""
    for left, right in pairwise(node.children):
        if (left.kind in CLASSES and right.kind == ";" and not left.role) or (
            left.kind == "access_specifier" and right.kind == ":"
        ):
            left.span = left.span._replace(end=right.span.end)
