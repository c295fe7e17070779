"""Passes over calls of functions that are only declared, as those of headers soon are."""

import re
from collections.abc import Iterator
from itertools import count

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.cxx import tree
from irreduce.languages.cxx.program import CxxProgram
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node

ACCESSES = ("call_expression", "subscript_expression", "field_expression")
SCALARS = (b"int", b"long", b"float", b"double")


def prototypes(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a parameter of a function that has no body, together with its arguments."""
    for name, parameters in _prototypes(program):
        symbol = program.names.defines.get(name)
        lists = [*filter(None, map(_arguments, symbol.uses if symbol else ()))]
        for index, parameter in enumerate(parameters):
            if given := [items.parts[index] for items in lists if items.parts[index:]]:
                yield program.edit("prototype", parameter, drops=[parameter, *given])


def parameter_names(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove the names of such a function's parameters."""
    for own, parameters in _prototypes(program):
        names = filter(None, (tree.declared(p.child("declarator")) for p in parameters))
        spans = [name.span for name in names]
        data = program.data(own)
        changes = [Change(s._replace(start=len(data[: s.start].rstrip()))) for s in spans]
        if changes:
            yield program.edit("parameter-names", own, changes)


def unknown_values(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Replace what is read from an object with a global variable, where a constant will not do.

    In `int a[v.size()]`, that frees all of `vector`.
    """
    members = (s for s in program.statements if s.parent and s.parent.kind.startswith("field_decl"))
    if not any(any(member.find("function_declarator")) for member in members):
        return
    for node in reversed(program.nodes):
        is_step = node.parent and node.parent.kind == "expression_statement"
        if node.kind in ACCESSES and not is_step and node.role not in ("function", "argument"):
            file, data = node.span.file, program.data(node)
            for index, kind in enumerate(SCALARS):
                if not index or re.search(rb"\b%s\b" % kind, data):
                    name, is_declared = _variable(data, kind, index)
                    top = Change(Span(file, 0, 0), (b"%s %s;\n" % (kind, name),))
                    changes = [Change(node.span, (name,)), *([] if is_declared else [top])]
                    yield program.edit("unknown", node, changes, variant=kind)


def _variable(data: bytes, kind: bytes, index: int) -> tuple[bytes, bool]:
    """One for each type, so that edits which are made together agree."""
    if found := re.search(rb"(?m)^%s (v\d+);" % kind, data):
        return found[1], True
    names = (b"v%d" % number for number in count(index + 1, len(SCALARS)))
    return next(name for name in names if not re.search(rb"\b%s\b" % name, data)), False


def _prototypes(program: CxxProgram) -> Iterator[tuple[Node, list[Node]]]:
    for node in program.nodes:
        items = node.child("parameters") if node.kind == "function_declarator" else None
        if items and not program.function(program.statement_of(node)):
            yield tree.declared(node) or node, items.parts


def _arguments(use: Node) -> Node | None:
    callee = tree.qualified(use)
    callee = callee.parent if callee.parent and callee.role == "field" else callee
    return callee.parent.child("arguments") if callee.parent and callee.role == "function" else None
