"""Python's rules for names, on tree-sitter's trees."""

from collections.abc import Iterator

from irreduce.source.syntax import Node

COMPREHENSIONS = frozenset(
    {"list_comprehension", "set_comprehension", "dictionary_comprehension", "generator_expression"}
)
SCOPES = COMPREHENSIONS | {"function_definition", "lambda", "class_definition", "module"}
IMPORTS = frozenset({"import_statement", "import_from_statement", "future_import_statement"})
PARAMETER_LISTS = frozenset({"parameters", "lambda_parameters"})
# A target or a parameter may be nested in these.
PATTERNS = frozenset(
    {"pattern_list", "tuple_pattern", "list_pattern", "list_splat_pattern", "typed_parameter"}
    | {"dictionary_splat_pattern", "tuple", "list", "parenthesized_expression"}
)
ASSIGNING = frozenset({"assignment", "for_statement", "for_in_clause"})
NAMING = frozenset({"function_definition", "class_definition", "named_expression"})
DEFAULTS = frozenset({"default_parameter", "typed_default_parameter"})


def visible_scopes(node: Node) -> Iterator[Node]:
    """Defaults and bases are evaluated outside, and a class's names are hidden from its methods."""
    inner, is_nested = node, False
    for outer in node.ancestors():
        if outer.kind in ("function_definition", "lambda", "class_definition"):
            if inner.role == "body":
                if outer.kind != "class_definition" or not is_nested:
                    yield outer
                is_nested = True
        elif outer.kind in SCOPES:
            yield outer
        inner = outer


def identifiers(root: Node) -> dict[Node, Node | None]:
    """Each with the scope in which it defines a name, if it does."""
    return {node: binding_scope(node) for node in root.find("identifier")}


def binding_scope(identifier: Node) -> Node | None:
    """The scope in which this identifier defines a name, if it does."""
    node, parent = identifier, identifier.parent
    if parent and parent.kind in DEFAULTS and node.role == "name":
        node, parent = parent, parent.parent
    while parent and parent.kind in PATTERNS:
        node, parent = parent, parent.parent
    if not parent:
        return None
    if parent.kind in PARAMETER_LISTS:
        return parent.parent
    if parent.kind == "named_expression" and node.role == "name":
        return next(s for s in visible_scopes(node) if s.kind not in COMPREHENSIONS)
    if (
        (parent.kind in ASSIGNING and node.role == "left")
        or (parent.kind in NAMING and node.role == "name")
        or parent.kind in ("as_pattern_target", "splat_pattern")
        or (parent.kind == "as_pattern" and node is not parent.parts[0])
        or _is_capture(node, parent)
        or _is_imported_name(node, parent)
    ):
        return next(visible_scopes(node), None)
    return None


def is_reference(identifier: Node) -> bool:
    """For an identifier that defines nothing."""
    parent = identifier.parent
    if not parent or identifier.role in ("attribute", "name"):
        return False
    if parent.kind in ("dotted_name", "keyword_pattern"):
        is_first = identifier is parent.children[0] and parent.kind == "dotted_name"
        return is_first and not any(outer.kind in IMPORTS for outer in parent.ancestors())
    return True


def _is_capture(node: Node, parent: Node) -> bool:
    is_alone = parent.kind == "dotted_name" and len(parent.children) == 1
    return is_alone and bool(parent.parent) and parent.parent.kind in _CAPTURING  # type: ignore[union-attr]


_CAPTURING = ("case_pattern", "keyword_pattern", "union_pattern")


def _is_imported_name(node: Node, parent: Node) -> bool:
    if parent.kind == "aliased_import":
        return node.role == "alias"
    is_listed = parent.kind == "dotted_name" and parent.role == "name"
    return (
        is_listed
        and node is parent.children[0]
        and bool(parent.parent and parent.parent.kind in IMPORTS)
    )
