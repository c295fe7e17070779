"""Which definition each name refers to."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, field

from irreduce.source.syntax import Node


@dataclass(eq=False)
class Symbol:
    name: str
    scope: Node
    definitions: list[Node] = field(default_factory=list)
    uses: list[Node] = field(default_factory=list)


class Names:
    def __init__(
        self,
        bindings: Iterable[tuple[Node, Node]],
        references: Iterable[Node],
        scopes: Callable[[Node], Iterable[Node]],
        spell: Callable[[Node], str],
    ) -> None:
        self.symbols: dict[tuple[Node, str], Symbol] = {}
        """By scope and name."""
        self.defines: dict[Node, Symbol] = {}
        self.refers: dict[Node, Symbol] = {}
        self.unbound: dict[str, list[Node]] = {}
        """The uses of names that the program does not define, such as built-in ones."""
        for node, scope in bindings:
            name = spell(node)
            symbol = self.symbols.setdefault((scope, name), Symbol(name, scope))
            symbol.definitions.append(node)
            self.defines[node] = symbol
        for node in references:
            name = spell(node)
            found = (self.symbols.get((scope, name)) for scope in scopes(node))
            if visible := next(filter(None, found), None):
                visible.uses.append(node)
                self.refers[node] = visible
            else:
                self.unbound.setdefault(name, []).append(node)

    def defined_by(self, node: Node) -> list[Symbol]:
        """What a statement or a parameter defines for the code around it."""
        found = (self.defines[inner] for inner in node.walk() if inner in self.defines)
        around = set(node.ancestors())
        return [symbol for symbol in dict.fromkeys(found) if symbol.scope in around]

    def used_by(self, node: Node) -> list[Symbol]:
        return list(dict.fromkeys(self.refers[n] for n in node.walk() if n in self.refers))

    def uses_outside(self, node: Node) -> list[Node]:
        """The uses, elsewhere, of what the node defines."""
        return [use for s in self.defined_by(node) for use in s.uses if not node.holds(use)]
