"""A program with syntax trees: the base of every source language."""

import re
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, Self

from irreduce.core.candidate import Candidate, Files
from irreduce.core.failure import Place
from irreduce.core.oracle import Probing
from irreduce.core.program import Edit, Origin, SortKey
from irreduce.source import layout
from irreduce.source.grammar import Assignment, Function, Grammar, Invocation
from irreduce.source.names import Names
from irreduce.source.notebook import Notebook
from irreduce.source.spans import Change, Sources, Span, Splice, covered
from irreduce.source.syntax import ERROR, Node

TOKEN = re.compile(rb"\d[\w.]*|[\w\x80-\xff]+|\S")
WORD = re.compile(rb"\b[A-Za-z_]\w*")
NEUTRAL = re.compile(rb"[fv]\d+")


@dataclass(frozen=True)
class Reshape(Splice):
    """Make one with `Parsed.edit`."""

    drops: tuple[Node, ...] = field(compare=False, default=())
    """Statements and list items. Their commas depend on what else goes, so `apply` cuts them."""
    renames: tuple[tuple[str, str], ...] = field(compare=False, default=())


class Parsed(Sources):
    """A language sets `grammar`, writes the abstract methods, and overrides the hooks it needs."""

    grammar: ClassVar[Grammar]

    def __init__(self, files: Files, entry: str, notebook: Notebook | None = None) -> None:
        super().__init__(files, entry)
        self.notebook = notebook
        self._input = self
        self._parses: dict[str, tuple[bytes, Node | None]] = {}
        self._first_names: dict[str, str] = {}

    # What a language must say.

    @abstractmethod
    def parse(self, file: str, data: bytes) -> Node | None:
        """None for a file that is not in this language."""

    @abstractmethod
    def bindings(self, root: Node) -> Iterable[tuple[Node, Node]]:
        """Each identifier that defines a name, with its scope: one of its ancestors."""

    @abstractmethod
    def references(self, root: Node) -> Iterable[Node]:
        """Each identifier that uses a name. Fields and keywords of arguments do not."""

    # What a language may say. The defaults leave the passes that ask with less to do.

    def probed(self) -> Probing[Self]:
        """Override this if the parser is another process. No tree is asked for before it."""
        yield from ()
        return self

    def scopes(self, use: Node) -> Iterable[Node]:
        """Where to look a name up, in order. Add other files' roots if they share names."""
        return use.ancestors()

    def function(self, node: Node) -> Function | None:
        """The function that a statement defines."""
        return None

    def invocation(self, function: Function, use: Node) -> Invocation | None:
        """The call that this use of the function's name makes."""
        return None

    def invocations(self, function: Function) -> list[Invocation]:
        symbol = self.names.defines.get(function.name)
        found = (self.invocation(function, use) for use in (symbol.uses if symbol else ()))
        return [call for call in found if call]

    def argument_value(self, argument: Node) -> Node:
        """The argument without its keyword."""
        return argument

    def assignment(self, statement: Node) -> Assignment | None:
        """For a statement that only gives one name a value."""
        return None

    def returned(self, statement: Node) -> Node | None:
        """The value that a function's last statement returns."""
        return None

    def is_inert(self, statement: Node) -> bool:
        """It only defines names, so it goes, without a call, when an edit takes their last use."""
        return False

    def inert(self) -> Iterable[Node]:
        """Override this to add list items, such as the names of an import."""
        return filter(self.is_inert, self.statements)

    def is_exported(self, statement: Node) -> bool:
        """It defines something that may be used without its name being looked up."""
        return False

    def constants(self, node: Node) -> Sequence[bytes]:
        """What to try in place of this expression."""
        return self.grammar.constants

    def is_value(self, node: Node) -> bool:
        """Whether another expression could stand here."""
        return node.kind in self.grammar.expressions and node not in self.names.defines

    def is_fixed(self, node: Node) -> bool:
        """A statement, item or comment that must not be offered for removal."""
        return False

    def may_be_empty(self, string: Node) -> bool:
        return True

    def parts(self, node: Node) -> list[Node]:
        """The statements of a block, or the items of a list."""
        return [c for c in node.children if c.named and c.kind not in self.grammar.comments]

    def operands(self, node: Node) -> list[Node]:
        """The expressions that could replace this one."""
        return self.nearest(node, self.grammar.expressions)

    def bodies(self, statement: Node) -> list[Node]:
        """The blocks, or lone statements, that could replace a compound statement."""
        return self.nearest(statement, self.grammar.blocks)

    def needs_parentheses(self, value: Node, place: Node) -> bool:
        grammar, parent = self.grammar, place.parent
        if value.kind in grammar.atoms or not parent:
            return False
        return parent.kind in grammar.expressions and parent.kind not in grammar.lists

    def own_names(self) -> Iterable[str]:
        """The names that the program's author chose."""
        return (symbol.name for symbol in self.names.symbols.values())

    def is_worse(self, before: Self) -> bool:
        """Whether the edit made a syntax error, or left a name undefined."""
        if self._errors > before._errors:
            return True
        new = self.names.unbound.keys() - before.names.unbound.keys()
        return bool(new - self.grammar.builtins)

    # What the passes use.

    @cached_property
    def trees(self) -> dict[str, Node]:
        self._parses = {
            name: self._parses[name] if self._is_known(name) else (data, self.parse(name, data))
            for name, (data, _) in self.documents.items()
        }
        return {name: root for name, (_, root) in self._parses.items() if root}

    def _is_known(self, file: str) -> bool:
        """A file that no edit has touched keeps its tree."""
        return file in self._parses and self._parses[file][0] is self.documents[file].data

    @cached_property
    def nodes(self) -> list[Node]:
        return [node for root in self.trees.values() for node in root.walk()]

    @cached_property
    def names(self) -> Names:
        roots = self.trees.values()
        bindings = (binding for root in roots for binding in self.bindings(root))
        references = (use for root in roots for use in self.references(root))
        return Names(bindings, references, self.scopes, self.spell)

    @cached_property
    def statements(self) -> list[Node]:
        """In source order, each before those that it holds."""
        blocks = (node for node in self.nodes if node.kind in self.grammar.blocks)
        found = {part for block in blocks for part in self.parts(block)}
        return [node for node in self.nodes if node in found]

    @cached_property
    def functions(self) -> list[Function]:
        return [function for function in map(self.function, self.statements) if function]

    def data(self, node: Node) -> bytes:
        """The whole file that holds the node."""
        return self.documents[node.span.file].data

    def spell(self, node: Node) -> str:
        return self.text(node.span).decode(errors="replace")

    def statement_of(self, node: Node) -> Node:
        """The innermost statement that is, or holds, the node."""
        while node.parent and node.parent.kind not in self.grammar.blocks:
            node = node.parent
        return node

    def statement_at(self, place: Place) -> Node | None:
        """The innermost statement that holds the first word of a line."""
        if place.file not in self.trees:
            return None
        lines = self.documents[place.file].data.split(b"\n")[: place.line]
        at = len(b"\n".join(lines)) - len(lines[-1].lstrip()) if lines else 0
        spans = ((s, s.span) for s in reversed(self.statements) if s.span.file == place.file)
        return next((s for s, span in spans if span.start <= at < span.end), None)

    def nearest(self, node: Node, kinds: frozenset[str]) -> list[Node]:
        """The outermost nodes of these kinds below the node."""
        found = ([c] if c.kind in kinds else self.nearest(c, kinds) for c in node.children)
        return [inner for some in found for inner in some]

    def substitute(self, place: Node, value: Node) -> Change:
        if self.needs_parentheses(value, place):
            return Change(place.span, (b"(", value.span, b")"))
        return Change(place.span, (value.span,))

    def identity(self, node: Node) -> Hashable:
        """Stays the same while the node survives. `a + b + c` holds two sums that start alike."""
        own = next((c for c in node.children if not c.named), (node.children or [node])[-1])
        at = own if node.kind in self.grammar.expressions else node
        return node.kind, self.mark(at.span.file, at.span.start)

    def edit(
        self,
        role: str,
        at: Node,
        changes: Iterable[Change] = (),
        *,
        drops: Iterable[Node] = (),
        variant: Hashable = None,
        renames: Iterable[tuple[str, str]] = (),
    ) -> Reshape:
        target, changes, drops = (role, self.identity(at)), tuple(changes), tuple(drops)
        saves = covered(change.span for change in changes) + covered(node.span for node in drops)
        return Reshape(target, variant, changes, (), drops, (*renames,), saves=saves)

    def removal(self, nodes: Iterable[Node]) -> Iterator[Change]:
        """The changes that take these statements and list items out."""
        families: dict[Node, dict[Node, None]] = {}
        for node in nodes:
            families.setdefault(node.parent or node, {})[node] = None
        for parent, gone in families.items():
            parts, going = self.parts(parent), list(gone)
            if parent.kind in self.grammar.lists:
                yield from layout.without_items(parts, gone)
                continue
            is_inner = parent.kind in self.grammar.blocks and parent.parent
            if self.grammar.filler and is_inner and all(part in gone for part in parts):
                yield Change(going.pop().span, (self.grammar.filler,))
            yield from (layout.without_statement(self.data(node), node.span) for node in going)

    # What the engine uses.

    def apply(self, edits: Sequence[Edit]) -> Self:
        splices = [edit for edit in edits if isinstance(edit, Splice)]
        reshapes = [edit for edit in edits if isinstance(edit, Reshape)]
        changes = [change for splice in splices for change in splice.changes]
        changes += self.removal(node for edit in reshapes for node in edit.drops)
        result = self.edited(changes, (name for splice in splices for name in splice.removes))
        result._first_names = self._first_names | {
            new: self._first_names.get(old, old) for edit in reshapes for old, new in edit.renames
        }
        return result

    def repaired(self, before: Self) -> Probing[Self | None]:
        program = yield from self.probed()
        if self.is_worse(before):
            return None
        while dead := [s for key, s in program._unused.items() if key in before._used]:
            program = yield from program.edited(program.removal(dead)).probed()
        return program if program is self or not program.is_worse(before) else self

    @cached_property
    def candidate(self) -> Candidate:
        if self.notebook and self.notebook.is_checked_whole:
            return Candidate(self.exported(), self.notebook.name)
        return super().candidate

    def exported(self) -> Files:
        """The files, with a notebook in place of the script that stands for it."""
        files = {name: document.data for name, document in self.documents.items()}
        if not self.notebook:
            return files
        del files[self.entry]
        statements = (node.span for node in self.parts(self.trees[self.entry]))
        return {self.notebook.name: self.notebook.rebuilt(self, statements), **files}

    @cached_property
    def sort_key(self) -> SortKey:
        """Tokens count first, then names: a constant is simpler than a variable."""
        text = b"\n".join(document.data for document in self.documents.values())
        words = [word for word in WORD.findall(text) if word != self.grammar.filler]
        telling = sum(not NEUTRAL.fullmatch(word) for word in words)
        tokens = len(TOKEN.findall(text))
        return tokens, len(self.documents), len(words), telling, len(text), sum(text)

    def identities(self) -> Mapping[str, str]:
        return {name: self._first_names.get(name, name) for name in self.own_names()}

    def origin(self) -> Origin:
        lines = super().origin().lines
        functions = [name for file in lines for name in self._input._owners(file, lines[file])]
        placed = self.notebook.relocated(lines) if self.notebook else lines
        return Origin(tuple(dict.fromkeys(functions)), placed)

    def _owners(self, file: str, lines: Iterable[int]) -> Iterator[str]:
        """The innermost function of each of these lines."""
        owners: dict[int, str] = {}
        for function in (f for f in self.functions if f.node.span.file == file):
            data, (_, start, end) = self.data(function.node), function.node.span
            first, last = (data.count(b"\n", 0, at) + 1 for at in (start, end - 1))
            owners.update(dict.fromkeys(range(first, last + 1), self.spell(function.name)))
        return (owners[line] for line in lines if line in owners)

    @cached_property
    def _errors(self) -> int:
        return sum(node.kind == ERROR for node in self.nodes)

    @cached_property
    def _inert(self) -> dict[Hashable, Node]:
        return {self.identity(s): s for s in self.inert()}

    @cached_property
    def _unused(self) -> dict[Hashable, Node]:
        return {key: s for key, s in self._inert.items() if not self.names.uses_outside(s)}

    @cached_property
    def _used(self) -> set[Hashable]:
        return self._inert.keys() - self._unused.keys()

    def whole(self, file: str) -> Span:
        return Span(file, 0, len(self.documents[file].data))
