"""Passes that make one class of several. A header spreads each idea over many."""

from collections.abc import Iterator
from itertools import pairwise

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.cxx import scopes, tree
from irreduce.languages.cxx.program import CxxProgram
from irreduce.source import layout
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node


def inline_bases(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Move the members of a base into the class that derives from it."""
    for clause in (node for node in reversed(program.nodes) if node.kind == "base_class_clause"):
        derived = clause.parent.child("body") if clause.parent else None
        bases = [part for part in clause.parts if part.kind != "access_specifier"]
        name = tree.declared(bases[0]) if len(bases) == 1 else None
        symbol = program.names.refers.get(name) if name else None
        if not (derived and name and symbol):
            continue
        definitions = [*filter(None, map(_class_named, symbol.definitions))]
        drops = [_whole(own) for own in definitions]
        if any(not any(d.holds(use) for d in (*drops, clause)) for use in symbol.uses):
            drops = []
        for base in definitions:
            body, its_bases = base.child("body"), _clause(base)
            if not body or base.holds(clause):
                continue
            swaps = [*_bound(program, base, _arguments(name))]
            inherited = _copy(program, its_bases.span, swaps) if its_bases else ()
            members = _copy(program, layout.covering(body.parts), swaps) if body.parts else ()
            opening = derived.children[0].span
            changes = [Change(clause.span, inherited), Change(opening, (opening, b" ", *members))]
            yield program.edit("base", clause, changes, drops=drops, variant=program.identity(base))


def specializations(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Make a specialization the template itself, in the place of the other definitions."""
    for symbol in program.names.symbols.values():
        definitions = [*filter(None, map(_class_named, symbol.definitions))]
        for own in definitions if len(definitions) > 1 else ():
            name, others = own.child("name"), [_whole(d) for d in definitions if d is not own]
            items = name.child("arguments") if name else None
            if not own.child("body") or any(other.holds(own) for other in others):
                continue
            changes = [Change(items.span)] if items else []
            changes += _defaults(definitions[0], own)
            yield program.edit("specialization", own, changes, drops=others)


def twins(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a class with another that has members of all the same names."""
    classes = {
        node: {program.spell(n) for n in body.walk() if _is_member_name(program, n, body)}
        for node in program.nodes
        if node.kind in tree.CLASSES and (body := node.child("body")) and node.child("name")
    }
    for node, members in classes.items():
        symbol = program.names.defines.get(node.child("name") or node)
        alike = (o for o, its in classes.items() if members <= its and (members or not its))
        for other in alike if symbol and len(symbol.definitions) == 1 else ():
            name = other.child("name")
            if (
                symbol
                and name
                and not node.holds(other)
                and _is_template(node) == _is_template(other)
            ):
                changes = [Change(use.span, (name.span,)) for use in symbol.uses]
                drops, variant = [_whole(node)], program.identity(other)
                yield program.edit("twin", node, changes, drops=drops, variant=variant)


def wrappers(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a class that has only one field with that field."""
    for node in (node for node in program.nodes if node.kind == "struct_specifier"):
        name, body = node.child("name"), node.child("body")
        if not (name and body and len(body.parts) == 1) or _is_template(node) or _clause(node):
            continue
        kind, field = body.parts[0].child("type"), body.parts[0].child("declarator")
        symbol, member = program.names.defines.get(name), field and program.names.defines.get(field)
        if kind and symbol and member:
            changes = [Change(_with_key(use).span, (kind.span,)) for use in symbol.uses]
            for access in (use.parent for use in member.uses if use.role == "field"):
                if access and (owner := access.child("argument")):
                    is_arrow = access.children[1].kind == "->"
                    changes.append(Change(access.span, (owner.span, b"[0]" * is_arrow)))
            yield program.edit("wrapper", node, changes, drops=[_whole(node)])


def structs(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Make a class a struct, which needs no `public`."""
    for node in program.nodes:
        body, clause = node.child("body"), _clause(node)
        if node.kind == "class_specifier" and body:
            labels = [part for part in body.parts if part.kind == "access_specifier"]
            changes = [Change(node.children[0].span, (b"struct",))]
            for part, base in pairwise(clause.parts if clause else ()):
                if part.kind == "access_specifier":
                    changes.append(Change(part.span._replace(end=base.span.start)))
            yield program.edit("struct", node, changes, drops=labels)


def _class_named(name: Node) -> Node | None:
    holder = tree.qualified(name).parent
    return holder if holder and holder.kind in tree.CLASSES else None


def _with_key(use: Node) -> Node:
    """As in C's `struct S *p`."""
    return use.parent if use.parent and use.parent.kind in tree.CLASSES else use


def _is_member_name(program: CxxProgram, name: Node, body: Node) -> bool:
    symbol = program.names.defines.get(name)
    return bool(symbol and not symbol.scope.parent and program.statement_of(name).parent is body)


def _whole(own: Node) -> Node:
    """The statement that defines a class."""
    while own.parent and own.parent.kind in (*tree.WRAPPERS, "field_declaration"):
        own = own.parent
    return own


def _clause(own: Node) -> Node | None:
    return next((part for part in own.parts if part.kind == "base_class_clause"), None)


def _is_template(own: Node) -> bool:
    return _whole(own).kind == "template_declaration"


def _parameters(own: Node) -> list[Node]:
    return _whole(own).parts[0].parts if _is_template(own) else []


def _arguments(name: Node | None) -> list[Node]:
    items = name.parent.child("arguments") if name and name.parent else None
    return items.parts if items else []


def _bound(program: CxxProgram, base: Node, given: list[Node]) -> Iterator[Change]:
    """Each use of a parameter of the base becomes the argument that it is given."""
    names = [scopes.template_parameter(parameter) for parameter in _parameters(base)]
    pattern = _arguments(tree.declared(base.child("name"))) or names
    values = {program.spell(p): value for p, value in zip(pattern, given, strict=False) if p}
    for name in filter(None, names):
        symbol, value = program.names.defines.get(name), values.get(program.spell(name))
        if symbol and value:
            yield from (Change(use.span, (program.text(value.span),)) for use in symbol.uses)


def _copy(program: CxxProgram, span: Span, swaps: list[Change]) -> tuple[bytes | Span, ...]:
    inside = [swap for swap in swaps if span.start <= swap.span.start < span.end]
    return (*layout.copied(program.documents[span.file].data, span, None, inside),)


def _defaults(first: Node, own: Node) -> Iterator[Change]:
    """The default arguments are on the first declaration, so they move."""
    for old, new in zip(_parameters(first), _parameters(own), strict=False):
        default = old.child("default_type") or old.child("default_value")
        if default and first is not own:
            yield Change(new.span, (new.span, b" = ", default.span))
