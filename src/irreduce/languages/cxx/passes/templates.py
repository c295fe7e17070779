"""Passes that turn a template into the one instantiation that fails."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.cxx import scopes, tree
from irreduce.languages.cxx.program import CxxProgram
from irreduce.source.spans import Change
from irreduce.source.syntax import Node

# Each guess costs a call, and a template in a header can have dozens of instantiations.
MOST_GUESSES = 4
COMMON_TYPES = (b"int", b"float")


def template_arguments(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a template's parameter with one of the arguments that it is given."""
    for template, index, parameter, uses in _parameters(program):
        given = [
            items.parts[index] for items in _instances(program, template) if items.parts[index:]
        ]
        default = parameter.child("default_type") or parameter.child("default_value")
        values = {program.text(value.span): value for value in [*given, *filter(None, [default])]}
        drops = [parameter, *given]
        if not uses:
            yield program.edit("template-parameter", parameter, drops=drops)
        for text, value in list(values.items())[:MOST_GUESSES] if uses else ():
            # An argument that names a parameter of the caller means nothing here.
            if all(not symbol.scope.parent for symbol in program.names.used_by(value)):
                changes = [_in_place_of(program, use, value) for use in uses]
                yield program.edit(
                    "template-parameter", parameter, changes, drops=drops, variant=text
                )


def deduced_types(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a type parameter that is deduced with a type that the program uses."""
    for template, index, parameter, uses in _parameters(program):
        is_given = any(items.parts[index:] for items in _instances(program, template))
        if uses and not is_given and "type_parameter" in parameter.kind:
            for guess in dict.fromkeys([*_types_in_use(program)[:MOST_GUESSES], *COMMON_TYPES]):
                changes = [Change(use.span, (guess,)) for use in uses]
                yield program.edit("deduced", parameter, changes, drops=[parameter], variant=guess)


def aliases(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Replace a `using` or `typedef` name with the type that it stands for."""
    for statement in program.statements:
        if statement.kind not in ("alias_declaration", "type_definition"):
            continue
        declarator = statement.child("name") or statement.child("declarator")
        name = tree.declared(declarator)
        symbol, meaning = name and program.names.defines.get(name), statement.child("type")
        if symbol and symbol.uses and meaning and name and declarator:
            stars = program.text(declarator.span._replace(end=name.span.start))
            pieces = (meaning.span, b" " + stars) if stars else (meaning.span,)
            changes = [Change(tree.qualified(use).span, pieces) for use in symbol.uses]
            yield program.edit("alias", statement, changes, drops=[statement])


def _parameters(program: CxxProgram) -> Iterator[tuple[Node, int, Node, list[Node]]]:
    """Each template's parameters, with their positions and uses."""
    for template in (s for s in reversed(program.statements) if s.kind == "template_declaration"):
        for index, parameter in enumerate(template.parts[0].parts):
            name = scopes.template_parameter(parameter)
            symbol = program.names.defines.get(name) if name else None
            yield template, index, parameter, symbol.uses if symbol else []


def _instances(program: CxxProgram, template: Node) -> list[Node]:
    """The argument lists that follow the template's name."""
    form = tree.unwrapped(template)
    name = tree.declared(form.child("name") or form.child("declarator"))
    symbol = program.names.defines.get(name) if name else None
    holders = (use.parent for use in (symbol.uses if symbol else ()) if use.role == "name")
    lists = (holder.child("arguments") for holder in holders if holder)
    return [items for items in lists if items]


def _in_place_of(program: CxxProgram, use: Node, value: Node) -> Change:
    is_type = value.kind == "type_descriptor"
    return Change(use.span, (value.span,)) if is_type else program.substitute(use, value)


def _types_in_use(program: CxxProgram) -> list[bytes]:
    types = (node for node in program.nodes if node.role == "type" and not node.children)
    symbols = ((node, program.names.refers.get(node)) for node in types)
    concrete = (program.text(node.span) for node, s in symbols if not (s and s.scope.parent))
    return [name for name in dict.fromkeys(concrete) if name not in (b"void", b"auto")]
