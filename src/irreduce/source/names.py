"""Which definition each name refers to."""

from collections import Counter
from collections.abc import Callable, Collection, Iterable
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
            if not (symbol := self.symbols.get((scope, name))):
                symbol = self.symbols[scope, name] = Symbol(name, scope)
            symbol.definitions.append(node)
            self.defines[node] = symbol
        self.spellings = Counter(name for _, name in self.symbols)
        for node in references:
            name = spell(node)
            for scope in scopes(node) if name in self.spellings else ():
                if visible := self.symbols.get((scope, name)):
                    visible.uses.append(node)
                    self.refers[node] = visible
                    break
            else:
                self.unbound.setdefault(name, []).append(node)

    def defined_by(self, node: Node) -> list[Symbol]:
        """What a statement or a parameter defines for the code around it."""
        found = [self.defines[inner] for inner in node.walk() if inner in self.defines]
        around = set(node.ancestors()) if found else ()
        return [symbol for symbol in dict.fromkeys(found) if symbol.scope in around]

    def used_by(self, node: Node) -> list[Symbol]:
        return list(dict.fromkeys(self.refers[n] for n in node.walk() if n in self.refers))

    def uses_outside(self, node: Node) -> list[Node]:
        """The uses, elsewhere, of what the node defines."""
        return [use for s in self.defined_by(node) for use in s.uses if not node.holds(use)]

    def is_used_outside(self, node: Node) -> bool:
        return any(not node.holds(use) for s in self.defined_by(node) for use in s.uses)

    def orphaned(self, gone: Collection[Node]) -> list[Symbol]:
        """What would lose every definition but not every use, with no namesake to stand in."""
        inside = {inner for node in gone for inner in node.walk()}
        symbols = {self.defines[node] for node in inside & self.defines.keys()}
        return [
            symbol
            for symbol in symbols
            if self.spellings[symbol.name] == 1 and symbol.name not in self.unbound
            if inside.issuperset(symbol.definitions) and not inside.issuperset(symbol.uses)
        ]

    def dead(self, statements: Iterable[Node]) -> list[Node]:
        """Those whose definitions are used only in others of the result. Users come first."""
        waiting: dict[Node, int] = {}
        definers: dict[Symbol, list[Node]] = {}
        for statement in statements:
            symbols = self.defined_by(statement)
            own = Counter(map(self.refers.get, statement.walk()))
            waiting[statement] = sum(len(symbol.uses) - own[symbol] for symbol in symbols)
            for symbol in symbols:
                definers.setdefault(symbol, []).append(statement)
        dead, seen = [s for s, uses in waiting.items() if not uses], set[Node]()
        for statement in dead:
            for use in (n for n in statement.walk() if n in self.refers and n not in seen):
                seen.add(use)
                for definer in definers.get(self.refers[use], ()):
                    if not definer.holds(use):
                        waiting[definer] -= 1
                        dead += [] if waiting[definer] else [definer]
        return dead
