"""Which nodes are values, and how one is written in the place of another."""

import operator

from irreduce.source.grammar import ARITHMETIC, Grammar
from irreduce.source.syntax import Node

COMPOUNDS = frozenset({"if", "for", "while", "try", "begin", "let", "do"})
ATOMS = frozenset(
    {"identifier", "number", "literal", "symbol", "string", "string_macro", "call", "dotcall"}
    | {"index", "field", "curly", "typed_vcat", "typed_hcat", "typed_comprehension"}
    | {"vect", "tuple", "vcat", "hcat", "comprehension", "parens"}
)
OPERATIONS = frozenset(
    {"binary", "unary", "comparison", "juxtapose", "&&", "||", "?", "::", "->", "<:", "$"}
    | {"macrocall", "quote", "generator", "assignment", "update", "return"}
)
GRAMMAR = Grammar(
    blocks=frozenset({"toplevel", "block"}),
    compounds=COMPOUNDS - {"let"},
    lists=frozenset({"arguments", "keywords", "tuple", "vect", "imports", "bindings", "iteration"}),
    expressions=ATOMS | OPERATIONS | COMPOUNDS,
    atoms=ATOMS,
    identifiers=frozenset({"identifier"}),
    numbers=frozenset({"number"}),
    strings=frozenset({"string", "string_macro"}),
    updates=frozenset({"update"}),
    operators={**ARITHMETIC, b"^": operator.pow},
    concatenation=b"*",
    constants=(b"1",),
    builtins=frozenset({"Float64", "Float32", "Int", "first", "nothing"}),
)
RUNS_CODE = ("call", "dotcall", "macrocall", "binary", "unary", "index", "field", "update")
NOT_OPERANDS = ("callee", "target", "type", "name", "signature")


def runs_code(node: Node) -> bool:
    return any(node.find(*RUNS_CODE))


def is_statement(node: Node) -> bool:
    return node.parent is not None and node.parent.kind in GRAMMAR.blocks


def is_evaluated(node: Node) -> bool:
    """It is no part of a type, a signature, a callee or the left of an assignment."""
    is_argument = False
    for outer in (node, *node.ancestors()):
        if outer.role in ("value", "body") or outer.kind in GRAMMAR.blocks:
            return not (outer.parent and outer.parent.kind == "struct")
        if outer.role in ("type", "signature", "name") or outer.kind == "imports":
            return False
        if outer.role in ("target", "callee") and not is_argument:
            return False
        is_argument |= outer.kind == "arguments"
    return True


def takes_no_number(node: Node) -> bool:
    """As `a` in `a.b`, `a[1]`, `a do ... end` or `"$a"`."""
    parent = node.parent or node
    is_base = parent.kind in ("field", "index", "do") and node is parent.parts[0]
    return is_base or parent.kind in ("$", "string", "quote") or node.kind == "quote"


def is_bare(value: Node, place: Node) -> bool | None:
    """Whether the value can stand there without parentheses. None where precedence decides."""
    parent = place.parent or place
    is_whole = is_statement(place) or place.role in ("value", "body")
    if parent.kind in ("string", "$"):
        return value.kind in ("identifier", "parens")
    if value.kind == "tuple" and value.children[0].kind != "'('":
        return is_whole and parent.kind != "keyword"
    if value.kind == "macrocall" and value.parts[-1].kind != "arguments":
        return is_whole and parent.kind != "keyword"
    if value.kind == "generator":
        return parent.kind == "parens" or (parent.kind == "arguments" and len(parent.parts) == 1)
    return is_whole or parent.kind in ("parens", "return", "macrocall", *COMPOUNDS) or None
