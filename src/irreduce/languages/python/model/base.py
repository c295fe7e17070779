"""Python's trees and names, across the files of a project."""

import builtins
import functools
import operator
import posixpath
import re
import sys
import warnings
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Self

import tree_sitter

from irreduce.core.candidate import Files
from irreduce.core.oracle import Probing
from irreduce.languages.python.frameworks.registry import GPU_MODULES, TOOLS
from irreduce.languages.python.model import outline, scopes, wrapping
from irreduce.languages.python.model.modules import Import, Modules
from irreduce.source.grammar import ARITHMETIC, Grammar
from irreduce.source.notebook import Notebook
from irreduce.source.outline import Part
from irreduce.source.parsed import Parsed
from irreduce.source.passes.cosmetics import spare_lines
from irreduce.source.syntax import Node, from_tree_sitter

ATOMS = scopes.COMPREHENSIONS | {
    *("identifier", "attribute", "call", "subscript", "parenthesized_expression"),
    *("integer", "float", "string", "concatenated_string", "true", "false", "none"),
    *("list", "tuple", "set", "dictionary"),
}
OPERATIONS = frozenset(
    {"binary_operator", "unary_operator", "boolean_operator", "comparison_operator"}
    | {"not_operator", "conditional_expression", "lambda", "await", "expression_list"}
    | {"named_expression"}
)
GRAMMAR = Grammar(
    blocks=frozenset({"module", "block"}),
    compounds=frozenset(f"{word}_statement" for word in ("if", "for", "while", "try", "with")),
    lists=scopes.IMPORTS
    | scopes.PARAMETER_LISTS
    | {"argument_list", "list", "tuple", "set", "dictionary", "expression_list", "subscript"}
    | {"pattern_list", "tuple_pattern", "with_clause", "global_statement", "nonlocal_statement"},
    expressions=ATOMS | OPERATIONS,
    atoms=ATOMS,
    identifiers=frozenset({"identifier"}),
    numbers=frozenset({"integer", "float"}),
    strings=frozenset({"string"}),
    updates=frozenset({"augmented_assignment"}),
    operators={**ARITHMETIC, b"//": operator.floordiv, b"**": operator.pow},
    concatenation=b"+",
    filler=b"pass",
    builtins=frozenset(dir(builtins)),
    blank_lines=2,
)


@functools.lru_cache(maxsize=256)
def compiles(data: bytes) -> bool:
    """tree-sitter accepts much that Python does not, such as a `break` outside a loop."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            compile(data, "", "exec", dont_inherit=True)
        except (SyntaxError, ValueError, RecursionError, MemoryError):
            return False
    return True


class PythonNames(Parsed):
    grammar = GRAMMAR

    def __init__(
        self,
        files: Files,
        entry: str,
        notebook: Notebook | None = None,
        *,
        main: str | None = None,
        package: str = "",
    ) -> None:
        self.main = main or entry
        """The file that the command runs, where that is known."""
        super().__init__(files, entry, notebook)
        self.package = package
        self._roots = {"", "src/", posixpath.join(posixpath.dirname(self.main), "")}
        packages = {posixpath.dirname(name) for name in files if name.endswith("/__init__.py")}
        homes = set(map(posixpath.dirname, packages)) - packages
        self._roots |= {posixpath.join(home, "") for home in homes}
        self._parsed: Collection[str] | None = () if self.is_outlined else None

    @property
    def is_open(self) -> bool:
        """False while the program is so large that only its outline is known."""
        return self._parsed is None

    def parsing(self, files: Collection[str] | None) -> Self:
        """A twin that has trees for these files, or for all."""
        twin = self.copied()
        twin._parsed, twin._parses, twin.is_outlined = files, {}, files is not None
        return twin

    def opened(self) -> Self:
        return super().opened().parsing(None)

    def gaining(self, files: Files) -> Self:
        grown = super().gaining(files)
        grown._input = type(self)(grown.inputs, self.entry, main=self.main, package=self.package)
        return grown.parsing(() if grown.is_large else None)

    def repaired(self, before: Self) -> Probing[Self | None]:
        program = yield from super().repaired(before)
        if not program or not before.is_open:
            return program
        # At every step, so that a run that is stopped early reads well too.
        touched = [f for f, root in program.trees.items() if root is not before.trees.get(f)]
        gaps = [*spare_lines(program, touched), *wrapping.long_calls(program, touched)]
        return program.edited(gaps) if gaps else program

    def identities(self) -> Mapping[str, str]:
        # The input's failure was read with no names known, so later ones must be read alike.
        was_open = isinstance(self._input, PythonNames) and self._input.is_open
        return super().identities() if was_open else self._first_names

    @property
    def python_files(self) -> list[str]:
        return list(filter(self.is_code, self.documents))

    def is_code(self, file: str) -> bool:
        return file == self.main or file.endswith(".py")

    def outline_parts(self, file: str, data: bytes) -> Sequence[Part]:
        return outline.parts(data)

    def parse(self, file: str, data: bytes) -> Node | None:
        if not self.is_code(file) or (self._parsed is not None and file not in self._parsed):
            return None
        return from_tree_sitter(tree_sitter.Parser(outline.LANGUAGE).parse(data), file)

    def bindings(self, root: Node) -> Iterable[tuple[Node, Node]]:
        return self._bindings[root]

    @cached_property
    def _bindings(self) -> dict[Node, list[tuple[Node, Node]]]:
        def file_bindings(root: Node) -> list[tuple[Node, Node]]:
            return list(self._bound_in(root))

        return self.per_file(file_bindings)

    def _bound_in(self, root: Node) -> Iterator[tuple[Node, Node]]:
        declared = {
            (next(scopes.visible_scopes(name)), self.spell(name)): statement.kind
            for statement in root.find("global_statement", "nonlocal_statement")
            for name in statement.parts
        }
        for node, scope in self._identifiers[root].items():
            kind = declared.get((scope, self.spell(node))) if scope and declared else None
            if scope and kind != "nonlocal_statement":
                yield node, root if kind else scope

    def references(self, root: Node) -> Iterator[Node]:
        for node, scope in self._identifiers[root].items():
            if node in self._foreign or (not scope and scopes.is_reference(node)):
                yield node

    def scopes(self, use: Node) -> Iterator[Node]:
        file = self._foreign.get(use)
        if not file:
            yield from scopes.visible_scopes(use)
        files = [file or use.span.file]
        for file in files:
            yield self.trees[file]
            files += [other for other in self._starred.get(file, ()) if other not in files]

    def own_names(self) -> Iterable[str]:
        foreign = {i.bound.partition(".")[0] for i in self.imports if not self.modules.file_of(i)}
        names = [symbol.name for symbol in self.names.symbols.values()]
        names += (self.spell(n) for n in self.attributes if n.parent and n.parent.role == "left")
        return [n for n in names if n not in foreign and n != "self" and not n.startswith("__")]

    def is_worse(self, before: Self) -> bool:
        return (
            super().is_worse(before)
            or any(
                not compiles(self.documents[file].data) and compiles(before.documents[file].data)
                for file in self.trees
                if self.documents[file] is not before.documents[file]
            )
            or not self._read_too_early <= before._read_too_early
            or any(before.modules.file_of(i) and not self.modules.file_of(i) for i in self.imports)
            or self._lacks_submodule(before)
        )

    @cached_property
    def modules(self) -> Modules:
        return Modules(self.documents, self._roots, self.package)

    @cached_property
    def imports(self) -> list[Import]:
        return [i for root in self.trees.values() for i in self.modules.imports(root, self.spell)]

    @cached_property
    def uses_gpu(self) -> bool:
        return any(map(self.uses_module, GPU_MODULES))

    @property
    def may_use_gpu(self) -> bool:
        """Through a framework, or through a package of which nothing is known."""
        frameworks = (*GPU_MODULES, "torch", "jax", "warp")
        return (
            bool(self.third_parties) or not self.is_open or any(map(self.uses_module, frameworks))
        )

    @cached_property
    def third_parties(self) -> set[str]:
        """The top-level packages that it imports, but for its own, Python's and the tools."""
        names = {i.module.partition(".")[0] for i in self.imports}
        return set(filter(self.is_third_party, names))

    def is_third_party(self, name: str) -> bool:
        is_own = any(f"{module}.".startswith(f"{name}.") for module in self.modules.files)
        return bool(name) and not (is_own or name in TOOLS or name in sys.stdlib_module_names)

    def uses_module(self, name: str) -> bool:
        if not self.is_open:
            package, _, member = map(re.escape, name.rpartition("."))
            spelled = rf"(?:import|from) {re.escape(name)}\b|from {package} import .*\b{member}\b"
            pattern = re.compile(spelled.encode())
            return any(pattern.search(self.documents[file].data) for file in self.python_files)
        if any(f"{imported.path}.".startswith(f"{name}.") for imported in self.imports):
            return True
        return any(node.parent and self.spell(node.parent) == name for node in self.attributes)

    @cached_property
    def attributes(self) -> list[Node]:
        """The names that follow a dot."""
        return [node for node in self.nodes if node.role == "attribute"]

    def is_imported(self, node: Node) -> bool:
        """Whether it is a plain or dotted name from a library, or a built-in one."""
        while node.kind == "attribute":
            node = node.children[0]
        symbol = self.names.refers.get(node)
        if not symbol:
            return node.kind == "identifier"
        return self.statement_of(symbol.definitions[0]).kind in scopes.IMPORTS

    @cached_property
    def _identifiers(self) -> dict[Node, dict[Node, Node | None]]:
        return self.per_file(scopes.identifiers)

    @cached_property
    def _starred(self) -> dict[str, list[str]]:
        starred: dict[str, list[str]] = {}
        for imported in self.imports:
            if imported.member == "*" and (file := self.modules.file_of(imported)):
                starred.setdefault(imported.item.span.file, []).append(file)
        return starred

    @cached_property
    def _foreign(self) -> dict[Node, str]:
        """The identifiers that name something in another of our files, with that file."""
        found, aliases, files = {}, {}, self.modules.files
        for imported in self.imports:
            if imported.path in files:
                aliases[imported.item.span.file, imported.bound] = files[imported.path]
            elif imported.module in files and imported.member != "*":
                found[next(imported.item.find("identifier"))] = files[imported.module]
        for name in self.attributes if aliases else ():
            owner = self.spell(name.parent.children[0]) if name.parent else ""
            if file := aliases.get((name.span.file, owner)):
                found[name] = file
        return found

    @cached_property
    def _read_too_early(self) -> set[str]:
        """Variables whose first assignment, in the order of the text, comes after a use."""
        early = set()
        for symbol in self.names.symbols.values():
            first = symbol.definitions[0]
            statement = self.statement_of(first)
            at = (
                statement.span.end if statement.kind == "expression_statement" else first.span.start
            )
            is_named = first.parent and first.parent.kind == "named_expression"
            if symbol.scope.kind in ("module", "function_definition") and not is_named:
                early |= {
                    symbol.name
                    for use in symbol.uses
                    if use.span.start < at
                    and use not in self._foreign
                    and next(scopes.visible_scopes(use)) is symbol.scope
                }
        return early

    def _lacks_submodule(self, before: Self) -> bool:
        """`a.b` needs `import a.b`, though a warm server that has imported it would not tell."""
        gone = {i.bound for i in before.imports if "." in i.bound} - {i.bound for i in self.imports}
        return bool(gone) and any(
            n.parent and self.spell(n.parent) in gone for n in self.attributes
        )
