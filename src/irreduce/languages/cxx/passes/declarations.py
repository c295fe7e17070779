"""Passes over namespaces and the parts of a declaration."""

import re
from collections.abc import Iterator
from itertools import pairwise

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.cxx import tree
from irreduce.languages.cxx.program import CxxProgram
from irreduce.source import layout
from irreduce.source.names import Symbol
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node

QUALIFIERS = frozenset(
    {"type_qualifier", "storage_class_specifier", "attribute_specifier", "attribute_declaration"}
    | {"launch_bounds", "gnu_asm_qualifier", "noexcept", "virtual_specifier"}
    | {"explicit_function_specifier", "requires_clause", "alignas_qualifier", "typename"}
    | {"__host__", "__forceinline__", "__noinline__", "virtual"}
)
COMPOSITE_TYPES = ("template_type", "qualified_identifier", "dependent_type", "decltype")
INSTRUCTION = re.compile(rb'(?<=["\n;{])(?:\\[nt]|\s)*[^";{}]+;(?:\\[nt])*')


def namespaces(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a namespace or an `extern "C"` with its content, and drop its name everywhere."""
    alike: dict[Symbol | Node, list[Node]] = {}
    for node in program.statements:
        if node.kind in ("namespace_definition", "linkage_specification") and node.child("body"):
            name = node.child("name")
            alike.setdefault((name and program.names.defines.get(name)) or node, []).append(node)
    for symbol, nodes in alike.items():
        # A namespace that is opened several times goes all at once.
        changes, drops = list[Change](), list[Node]()
        for node in nodes:
            body = node.child("body") or node
            if content := body.parts if body.kind == "declaration_list" else [body]:
                changes += layout.unwrapped(program.data(node), node.span, layout.covering(content))
            else:
                drops.append(node)
        for use in symbol.uses if isinstance(symbol, Symbol) else ():
            if program.statement_of(use).kind == "using_declaration":
                drops.append(program.statement_of(use))
            elif use.parent and use.role == "scope":
                changes.append(Change(use.span._replace(end=use.parent.parts[-1].span.start)))
        yield program.edit("namespace", nodes[0], changes, drops=drops)


def reopenings(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Join a namespace with the one before it, if that has the same name."""
    for node in program.nodes:
        for left, right in pairwise(node.parts) if node.kind in program.grammar.blocks else ():
            names = [part.child("name") for part in (left, right)]
            first, second = left.child("body"), right.child("body")
            is_alike = len({name and program.spell(name) for name in names}) == 1
            if left.kind == right.kind == "namespace_definition" and is_alike and first and second:
                seam = first.children[-1].span._replace(end=second.children[0].span.end)
                yield program.edit("reopening", right, [Change(seam)])


def bases(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove the base classes of a class."""
    for node in reversed(program.nodes):
        if node.kind == "base_class_clause":
            yield program.edit("bases", node, [_without(program, node)])


def types(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a type of the program's own, or one of many words, with `int`.

    Or else `vector<T>` with `T *`, which does much of what a container does, or with `T`.
    """
    for node in program.nodes:
        if node.role == "type" and (node.kind in COMPOSITE_TYPES or node in program.names.refers):
            yield program.edit("type", node, [Change(node.span, (b"int",))])
            items = next(node.find("template_argument_list"), None)
            for item in items.parts[-1:] if items and items.span.end == node.span.end else ():
                for star in (b" *", b"") if item.kind == "type_descriptor" else ():
                    change = Change(node.span, (item.span, star))
                    yield program.edit("type", node, [change], variant=star)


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
    """Remove a qualifier or an attribute."""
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


def loops(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a `for` with its body, for the first value of its variable."""
    for loop in (s for s in program.statements if s.kind in ("for_statement", "for_range_loop")):
        holder, items = (loop.child("initializer") or loop).child("declarator"), loop.child("right")
        value = holder.child("value") if holder else None
        if items and items.kind == "initializer_list":
            value = next(iter(items.parts), None)
        name, body = tree.declared(holder), loop.child("body")
        symbol = program.names.defines.get(name) if name else None
        steps = (body.parts if body.kind == "compound_statement" else [body]) if body else []
        if symbol and value and steps:
            kept = layout.covering(steps)
            changes = layout.unwrapped(program.data(loop), loop.span, kept)
            uses = (use for use in symbol.uses if use.span.start >= kept.start)
            changes += (program.substitute(use, value) for use in uses)
            yield program.edit("loop", loop, changes, variant=program.identity(value))


def ranges(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Turn `for (auto &x : items)` into `T x;`, where `items` is declared as a `container<T>`."""
    for loop in (s for s in program.statements if s.kind == "for_range_loop"):
        declarator, items = loop.child("declarator"), loop.child("right")
        names = [*declarator.find("identifier")] if declarator else []
        symbol, body = items and program.names.refers.get(items), loop.child("body")
        holders = symbol.definitions[0].ancestors() if symbol else ()
        kind = next(filter(None, (holder.child("type") for holder in holders)), None)
        arguments = next(kind.find("template_argument_list"), None) if kind else None
        if names and body and arguments and arguments.parts:
            # The `[key, value]` of a map have one type each, unless an edit has taken the key's.
            kinds: list[bytes | Span] = [part.span for part in arguments.parts[: len(names)]]
            kinds[:0] = [b"int"] * (len(names) - len(kinds))
            pieces = (
                p for k, n in zip(kinds, names, strict=True) for p in (k, b" ", n.span, b"; ")
            )
            header = loop.span._replace(end=body.span.start)
            yield program.edit("range", loop, [Change(header, (*pieces,))])


def loop_headers(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Empty the header of a `for` that other edits have left idle, but for its condition."""
    for loop in (node for node in program.nodes if node.kind == "for_statement"):
        start, body = loop.child("initializer"), loop.child("body")
        rest = filter(None, map(loop.child, ("condition", "update")))
        is_idle = all(part.kind in program.grammar.numbers for part in rest)
        if body and is_idle and not (start and program.names.uses_outside(start)):
            header = loop.span._replace(start=loop.children[0].span.end, end=body.span.start)
            yield program.edit("loop-header", loop, [Change(header, (b" (;;) ",))])
        elif body and (condition := loop.child("condition")):
            update = loop.child("update")
            is_idle = not update or update.kind in program.grammar.numbers
            if is_idle and not (start and program.names.uses_outside(start)):
                header = loop.span._replace(end=body.span.start)
                change = Change(header, (b"while (", condition.span, b") "))
                yield program.edit("loop-header", loop, [change], variant="while")
