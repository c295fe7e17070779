"""Passes over namespaces and the parts of a declaration."""

import re
from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.cxx import tree
from irreduce.languages.cxx.program import CxxProgram
from irreduce.source import layout
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node

QUALIFIERS = frozenset(
    {"type_qualifier", "storage_class_specifier", "attribute_specifier", "attribute_declaration"}
    | {"launch_bounds", "gnu_asm_qualifier", "base_class_clause", "noexcept", "virtual_specifier"}
    | {"explicit_function_specifier", "requires_clause", "alignas_qualifier", "typename"}
    | {"__host__", "__forceinline__", "__noinline__", "virtual"}
)
COMPOSITE_TYPES = ("template_type", "qualified_identifier", "dependent_type", "decltype")
INSTRUCTION = re.compile(rb'(?<=["\n;{])(?:\\[nt]|\s)*[^";{}]+;(?:\\[nt])*')


def namespaces(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a namespace or an `extern "C"` with its content, and drop its name everywhere."""
    for node in program.statements:
        body, name = node.child("body"), node.child("name")
        if node.kind not in ("namespace_definition", "linkage_specification") or not body:
            continue
        content = body.parts if body.kind == "declaration_list" else [body]
        if not content:
            continue
        changes = layout.unwrapped(program.data(node), node.span, layout.covering(content))
        symbol, drops = name and program.names.defines.get(name), []
        for use in symbol.uses if symbol and len(symbol.definitions) == 1 else ():
            if program.statement_of(use).kind == "using_declaration":
                drops.append(program.statement_of(use))
            elif use.parent and use.role == "scope":
                changes.append(Change(use.span._replace(end=use.parent.parts[-1].span.start)))
        yield program.edit("namespace", node, changes, drops=drops)


def types(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a type of the program's own, or one of many words, with `int`."""
    for node in program.nodes:
        if node.role == "type" and (node.kind in COMPOSITE_TYPES or node in program.names.refers):
            yield program.edit("type", node, [Change(node.span, (b"int",))])


def declarators(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove an initializer, a default, an array's dimension, or one name of a declaration."""
    for node in program.nodes:
        inner, own = node.child("declarator"), [c for c in node.children if c.role == "declarator"]
        has_default = node.child("default_value") is not None
        if inner and (node.kind in ("init_declarator", "array_declarator") or has_default):
            end = node.parts[-1].span.end if has_default else node.span.end
            tail = Span(node.span.file, own[-1].span.end, end)
            yield program.edit("declarator", node.children[-1], [Change(tail)])
        for declarator in own if len(own) > 1 else ():
            changes = layout.without_items(own, [declarator])
            yield program.edit("one-declarator", declarator, changes)


def results(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Make a function return nothing."""
    for function in program.functions:
        kind = tree.unwrapped(function.node).child("type")
        if kind and program.spell(kind) != "void" and program.spell(function.name) != "main":
            returns = (node for node in function.body.find("return_statement") if node.parts)
            changes = [Change(r.span._replace(end=r.parts[0].span.start)) for r in returns]
            yield program.edit("result", kind, [Change(kind.span, (b"void",)), *changes])


def assembly(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove one instruction of inline assembly, or one of its adjacent strings."""
    for node in program.nodes:
        if node.kind == "concatenated_string":
            yield from (program.edit("piece", p, [_without(program, p)]) for p in node.parts)
        if node.role == "assembly_code":
            found = list(INSTRUCTION.finditer(program.data(node), *node.span[1:]))
            for span in (Span(node.span.file, *each.span()) for each in found if found[1:]):
                yield program.splice("instruction", span, [Change(span)])


def qualifiers(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a qualifier, an attribute or a base class."""
    for node in program.nodes:
        if node.kind in QUALIFIERS and not (node.parent and node.parent.kind in QUALIFIERS):
            yield program.edit("qualifier", node, [_without(program, node)])


def _without(program: CxxProgram, node: Node) -> Change:
    """With the blank after it, or else the one before."""
    data, (file, start, end) = program.data(node), node.span
    rest = data[end : end + 200]
    if gap := len(rest) - len(rest.lstrip()):
        return Change(Span(file, start, end + gap))
    return Change(Span(file, start - (data[start - 1 : start] == b" "), end))


def loop_headers(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Empty the header of a `for` that other edits have left with only constants."""
    for loop in (node for node in program.nodes if node.kind == "for_statement"):
        start, body = loop.child("initializer"), loop.child("body")
        rest = filter(None, map(loop.child, ("condition", "update")))
        is_idle = all(part.kind in program.grammar.numbers for part in rest)
        if body and is_idle and not (start and program.names.uses_outside(start)):
            header = loop.span._replace(start=loop.children[0].span.end, end=body.span.start)
            yield program.edit("loop-header", loop, [Change(header, (b" (;;) ",))])
