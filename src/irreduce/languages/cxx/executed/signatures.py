"""Keeps the signatures of `main` and of library functions, and the promise to return a value."""

from collections.abc import Callable
from functools import lru_cache

from irreduce.languages.cxx import tree
from irreduce.languages.cxx.program import CxxProgram
from irreduce.languages.cxx.tree import NAMES
from irreduce.source.syntax import Node

NO_PART_OF_A_TYPE = ("type_qualifier", "storage_class_specifier", "attribute_specifier", "noexcept")
Signature = tuple[str, ...]


def screen(given: CxxProgram) -> Callable[[CxxProgram], bool]:
    """The outline removes only whole declarations, so a large program is judged once it is open."""
    known: dict[str, set[Signature]] = {}

    def keeps_them(program: CxxProgram) -> bool:
        if program.is_outlined:
            return True
        if not known:
            known.update({"main": set(), **_signatures(given)})
            known["main"] |= {("int", "(", ")"), ("int", "(", "void", ")")}
        if _without_a_return(program) > _without_a_return(given):
            return False
        return all(found <= known.get(name, found) for name, found in _signatures(program).items())

    return keeps_them


@lru_cache(maxsize=2)
def _without_a_return(program: CxxProgram) -> int:
    """How many functions promise a number and have no `return`. A guard would take far longer."""
    kinds = ((f, tree.unwrapped(f.node).child("type")) for f in program.functions)
    return sum(
        bool(kind and kind.kind in ("primitive_type", "sized_type_specifier"))
        and not (kind and program.spell(kind) == "void")
        and program.spell(function.name) != "main"
        and not any(function.body.find("return_statement", "throw_statement"))
        for function, kind in kinds
    )


def _signatures(program: CxxProgram) -> dict[str, set[Signature]]:
    """Of `main`, and of each function that is declared outside a class and not defined."""
    defined = {program.spell(function.name) for function in program.functions} - {"main"}
    found: dict[str, set[Signature]] = {}
    for statement in program.statements:
        is_free = statement.kind in ("declaration", "function_definition")
        declarator = tree.signature(statement) if is_free else None
        name = tree.declared(declarator)
        is_global = not any(outer.kind == "compound_statement" for outer in statement.ancestors())
        if name and is_global and program.spell(name) not in defined:
            found.setdefault(program.spell(name), set()).add(tuple(_words(program, statement)))
    return found


def _words(program: CxxProgram, node: Node) -> list[str]:
    """Without names and qualifiers, which may go."""
    is_name = node.kind in NAMES and node.kind != "type_identifier"
    if is_name or node.role == "body" or node.kind in (*NO_PART_OF_A_TYPE, "comment", ";"):
        return []
    if not node.children:
        return [program.spell(node)]
    return [word for child in node.children for word in _words(program, child)]
