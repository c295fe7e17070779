"""A Julia program, told to the shared passes."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from irreduce.core.candidate import Files
from irreduce.core.failure import Place
from irreduce.source.grammar import Assignment, Function, Grammar, Invocation
from irreduce.source.julia import calls, reach, scopes, tree
from irreduce.source.julia.scopes import FileNames
from irreduce.source.notebook import Notebook
from irreduce.source.parsed import Parsed
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node

BRACKETED = frozenset({"vect", "tuple", "vcat", "hcat", "comprehension", "parens"})
COMPOUNDS = frozenset({"if", "for", "while", "try", "begin", "let", "do"})
ATOMS = BRACKETED | {
    *("identifier", "number", "literal", "symbol", "string", "string_macro", "call", "dotcall"),
    *("index", "field", "curly", "typed_vcat", "typed_hcat", "typed_comprehension"),
}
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
    constants=(b"1",),
)
PLAIN_STRING = re.compile(rb'"[^"$\\]*"')
NOT_OPERANDS = ("callee", "target", "type", "name", "signature")


class Surroundings(NamedTuple):
    """What a project's files mean to each other, beyond what their text shows."""

    carried: frozenset[str] = frozenset()
    """Files that are never reduced."""
    packages: Mapping[str, str] = {}
    """The main file of each package whose sources are among the files."""
    includes: Mapping[Place, tuple[str, ...]] = {}
    """The files that each line of the input was seen to include."""


class JuliaProgram(Parsed):
    grammar = GRAMMAR

    def __init__(
        self,
        files: Files,
        entry: str,
        dump: tree.Dump,
        surroundings: Surroundings | None = None,
        notebook: Notebook | None = None,
    ) -> None:
        super().__init__(files, entry, notebook)
        self._dump, self.surroundings = dump, surroundings or Surroundings()
        self._known_names: dict[Node, FileNames] = {}

    def parse(self, file: str, data: bytes) -> Node | None:
        is_julia = file.endswith(".jl") or file == self.entry
        if not is_julia or file in self.surroundings.carried:
            return None
        return tree.parse(self._dump, file, data)

    # Names.

    def bindings(self, root: Node) -> Iterable[tuple[Node, Node]]:
        return self._file_names[root].bindings

    def references(self, root: Node) -> Iterable[Node]:
        _, uses, dotted = self._file_names[root]
        return *uses, *(n for n in dotted if n.parent and self._is_own_module(n.parent.parts[0]))

    def scopes(self, use: Node) -> Iterator[Node]:
        if use.role != "name":
            yield from scopes.visible_scopes(use, self.spell)
        yield self.trees[use.span.file]
        yield from self._homes.get(self.spell(use), ())

    def own_names(self) -> Iterable[str]:
        structs = (node for node in self.nodes if node.kind == "struct")
        fields = (self.spell(name) for struct in structs for _, name in scopes.fields(struct))
        return (name for name in (*super().own_names(), *fields) if name not in ("_", "__init__"))

    def _is_own_module(self, node: Node) -> bool:
        name = node.parts[-1] if node.kind == "field" else node
        return name.kind == "identifier" and self.spell(name) in self._modules

    @cached_property
    def _file_names(self) -> dict[Node, FileNames]:
        """A file that an edit did not touch keeps its tree, and so its names."""
        known = self._known_names
        self._known_names = {
            root: known.get(root) or scopes.file_names(root, self.spell)
            for root in self.trees.values()
        }
        return self._known_names

    @cached_property
    def _homes(self) -> dict[str, list[Node]]:
        """The roots of the files that define each global."""
        homes: dict[str, list[Node]] = {}
        for root, (bindings, _, _) in self._file_names.items():
            for name in dict.fromkeys(self.spell(n) for n, scope in bindings if scope is root):
                homes.setdefault(name, []).append(root)
        return homes

    @cached_property
    def _modules(self) -> set[str]:
        modules = (node for node in self.nodes if node.kind == "module")
        return {"Main", *(self.spell(module.parts[0]) for module in modules)}

    # Statements.

    @cached_property
    def top_level(self) -> list[Node]:
        """The statements of files and of modules."""
        holders = ((s, s.parent and s.parent.parent) for s in self.statements)
        return [s for s, holder in holders if not holder or holder.kind == "module"]

    @cached_property
    def unreachable(self) -> dict[Hashable, Node]:
        return {self.identity(statement): statement for statement in reach.unreachable(self)}

    def function(self, node: Node) -> Function | None:
        return calls.function(node)

    def invocation(self, function: Function, use: Node) -> Invocation | None:
        return calls.invocation(self, function, use)

    def argument_value(self, argument: Node) -> Node:
        return argument.parts[-1] if argument.kind in ("keyword", "...") else argument

    def assignment(self, statement: Node) -> Assignment | None:
        if statement.kind in ("const", "local"):
            statement = statement.parts[-1]
        if statement.kind == "assignment" and statement.parts[0].kind == "identifier":
            return Assignment(*statement.parts[:2])
        return None

    def returned(self, statement: Node) -> Node | None:
        if statement.kind == "return":
            return next(iter(statement.parts), None)
        is_value = statement.kind in GRAMMAR.expressions - COMPOUNDS - {"assignment", "update"}
        return statement if is_value else None

    def is_inert(self, statement: Node) -> bool:
        """Only the assignment of a literal is: any call might be the one that fails."""
        assignment = self.assignment(statement)
        return assignment is not None and not any(
            assignment.value.find(
                "call", "dotcall", "macrocall", "binary", "index", "unary", "field"
            )
        )

    def is_fixed(self, node: Node) -> bool:
        return node.kind == "comment" and node.span.start == 0 and self.spell(node)[:2] == "#!"

    def parts(self, node: Node) -> list[Node]:
        return tree.parts(node)

    def removal(self, nodes: Iterable[Node]) -> Iterator[Change]:
        gone = dict.fromkeys(nodes)
        for parent in dict.fromkeys(node.parent for node in gone if node.parent):
            kept = [part for part in parent.parts if part not in gone]
            if parent.kind == "keywords" and not kept:
                yield Change(parent.span)
            elif parent.kind == "tuple" and len(kept) == 1 and parent.children[0].kind == "'('":
                has_comma = kept[0] is parent.parts[-1] and parent.children[-2].kind == ","
                end = kept[0].span._replace(start=kept[0].span.end)
                yield Change(end, () if has_comma else (b",",))
        yield from super().removal(gone)

    # Expressions.

    def is_value(self, node: Node) -> bool:
        if node.kind == "identifier":
            return node in self.names.refers and self._is_evaluated(node) and not _is_base(node)
        is_statement = node.parent is not None and node.parent.kind in GRAMMAR.blocks
        if (node.kind in COMPOUNDS and is_statement) or node.kind == "$":
            return False
        return super().is_value(node) and node.kind != "literal" and self._is_evaluated(node)

    def _is_evaluated(self, node: Node) -> bool:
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

    def operands(self, node: Node) -> list[Node]:
        if node.kind in COMPOUNDS:
            last = [self.parts(body)[-1] for body in self.bodies(node) if self.parts(body)]
            return [*node.parts[:1], *last] if node.kind == "do" else last
        found = [n for n in super().operands(node) if n.role not in NOT_OPERANDS]
        if node.kind == "index":  # A table's entry in place of the look-up.
            found += node.parts[0].find("string")
        return [] if node.kind in ("quote", "$", "curly") else list(dict.fromkeys(found))

    def constants(self, node: Node) -> Sequence[bytes]:
        return () if _is_base(node) else GRAMMAR.constants

    def needs_parentheses(self, value: Node, place: Node) -> bool:
        parent = place.parent or place
        if parent.kind in ("string", "$"):
            return value.kind not in ("identifier", "parens")
        if value.kind == "tuple" and value.children[0].kind != "'('":
            return parent.kind not in GRAMMAR.blocks and place.role != "value"
        if value.kind == "macrocall" and value.parts[-1].kind != "arguments":
            return parent.kind not in GRAMMAR.blocks and place.role not in ("value", "body")
        if parent.kind in ("parens", "return", "macrocall", *COMPOUNDS) or place.role == "value":
            return value.kind == "generator" and parent.kind != "parens"
        return place.role != "body" and super().needs_parentheses(value, place)

    def substitute(self, place: Node, value: Node) -> Change:
        """Mind that `2x` and `"$x"` are not `2` and `"$` followed by any value."""
        parent, (file, start, end) = place.parent or place, place.span
        if parent.kind == "string" and PLAIN_STRING.fullmatch(self.text(value.span)):
            inside = Span(value.span.file, value.span.start + 1, value.span.end - 1)
            return Change(Span(file, start - 1, end), (inside,))
        change = super().substitute(place, value)
        if parent.kind == "juxtapose" and place is parent.parts[-1] and value.kind != "identifier":
            return change._replace(pieces=(b" * ", *change.pieces))
        return change

    # Whole programs.

    def repaired(self, before: Self) -> Self | None:
        """Drop what the edit left unreachable. That may be what used a name which it removed."""
        if self._errors > before._errors:
            return None
        dead = [s for key, s in self.unreachable.items() if key in before._reachable]
        return Parsed.repaired(self.edited(self.removal(dead)) if dead else self, before)

    @cached_property
    def _reachable(self) -> set[Hashable]:
        return {self.identity(statement) for statement in self.top_level} - self.unreachable.keys()

    @cached_property
    def weight(self) -> tuple[int, ...]:
        """One file is simpler than two, even if merging them costs a few tokens."""
        return len(self.documents), *super().weight

    def original_lines(self, place: Place) -> list[Place]:
        lines = self.documents[place.file].data.split(b"\n", max(place.line, 1))
        if not 0 < place.line <= len(lines):
            return []
        start = sum(len(line) + 1 for line in lines[: place.line - 1])
        words = re.finditer(rb"\w+|\S", lines[place.line - 1])
        found = (self.original(place.file, start + word.start()) for word in words)
        return list(dict.fromkeys(filter(None, found)))


def _is_base(node: Node) -> bool:
    """As `a` is in `a.b`, `a[1]` and `a do ... end`, where a number would make no sense."""
    parent = node.parent
    return (
        parent is not None and parent.kind in ("field", "index", "do") and node is parent.parts[0]
    )
