"""Which names a C++ file defines, as far as syntax shows.

Functions and templates have scopes. All else, members and namespaces included, shares one: telling
`a.size()` from `b.size()` takes a compiler, and a reducer only needs to know what might be used.
"""

from collections.abc import Callable, Iterator

from irreduce.languages.cxx.tree import CLASSES, NAMES, declared
from irreduce.source.syntax import Node

LOCAL_SCOPES = frozenset(
    {"compound_statement", "for_statement", "for_range_loop", "if_statement", "lambda_expression"}
)
NAMED = CLASSES | {"namespace_definition", "alias_declaration", "enumerator", "concept_definition"}
MACROS = ("preproc_def", "preproc_function_def")
DECLARATIONS = ("declaration", "field_declaration", "type_definition", "function_definition")


def bindings(root: Node, spell: Callable[[Node], str]) -> Iterator[tuple[Node, Node]]:
    for node in root.walk():
        name = node.child("name") if node.kind in NAMED or node.kind in MACROS else None
        if node.kind == "template_parameter_list":
            found = (template_parameter(parameter) for parameter in node.parts)
            yield from ((own, node.parent or root) for own in found if own)
        elif node.kind == "preproc_params":
            yield from ((own, node.parent or root) for own in node.parts)
        elif node.kind == "parameter_list":
            found = (declared(parameter.child("declarator")) for parameter in node.parts)
            yield from ((own, _owner(node)) for own in found if own)
        elif node.kind == "for_range_loop":
            yield from ((own, node) for own in _declared_by(node))
        elif node.kind in DECLARATIONS:
            own_names = (own for own in _declared_by(node) if not is_constructor(own, spell))
            yield from ((own, _scope(node, root)) for own in own_names)
        elif name and (node.kind not in CLASSES or node.child("body") or not node.role):
            scope = root if node.kind in MACROS else _scope(node, root)
            yield from ((own, scope) for own in [declared(name)] if own)


def template_parameter(parameter: Node) -> Node | None:
    if "type_parameter" in parameter.kind:
        return next((p for p in parameter.parts if p.role != "default_type"), None)
    if parameter.kind == "template_template_parameter_declaration":
        return template_parameter(parameter.parts[-1])
    return declared(parameter.child("declarator"))


def is_member(use: Node) -> bool:
    """It follows `.`, `->` or `::`, so no local name can hide it."""
    while use.parent and use.role == "name" and use.parent.kind.startswith("template_"):
        use = use.parent
    holder = use.parent.kind if use.parent else ""
    return use.kind == "field_identifier" or (holder, use.role) == ("qualified_identifier", "name")


def is_constructor(name: Node, spell: Callable[[Node], str]) -> bool:
    own = next((outer.child("name") for outer in name.ancestors() if outer.kind in CLASSES), None)
    return own is not None and spell(own).partition("<")[0] == spell(name)


def _declared_by(declaration: Node) -> Iterator[Node]:
    for declarator in (child for child in declaration.children if child.role == "declarator"):
        if name := declared(declarator):
            yield name
        for group in declarator.find("structured_binding_declarator") if not name else ():
            yield from (part for part in group.parts if part.kind in NAMES)


def _scope(node: Node, root: Node) -> Node:
    return next((outer for outer in node.ancestors() if outer.kind in LOCAL_SCOPES), root)


def _owner(parameters: Node) -> Node:
    """The function whose parameters these are."""
    owner = parameters
    while owner.parent and (owner is parameters or owner.kind.endswith("declarator")):
        owner = owner.parent
    return owner
