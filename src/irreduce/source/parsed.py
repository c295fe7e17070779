"""A program with syntax trees: the base of every source language."""

import os
from abc import ABC, abstractmethod
from bisect import bisect_right
from collections import ChainMap
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar, Self, TypeVar

from irreduce.core.candidate import Candidate, Files
from irreduce.core.failure import Place
from irreduce.core.oracle import Probing
from irreduce.core.program import Edit, Origin, SortKey
from irreduce.source import layout, order, outline
from irreduce.source.grammar import Assignment, Function, Grammar, Invocation
from irreduce.source.names import Names, Symbol
from irreduce.source.notebook import Notebook
from irreduce.source.outline import Outline, Part
from irreduce.source.spans import Change, Sources, Span, Splice, covered
from irreduce.source.syntax import ERROR, Node, line_starts

T = TypeVar("T")
# To parse more than this, and to resolve its names, takes longer than a quick call.
LARGE_BYTES = 20_000


@dataclass(frozen=True)
class Cut(Edit):
    """Removes a part of the outline, and all that only it mentions."""

    part: Part = field(compare=False)


@dataclass(frozen=True)
class Reshape(Splice):
    """Make one with `Parsed.edit`."""

    drops: tuple[Node, ...] = field(compare=False, default=())
    """Statements and list items. Their commas depend on what else goes, so `apply` cuts them."""
    renames: tuple[tuple[str, str], ...] = field(compare=False, default=())


class Rule(ABC):
    """What a failure demands of a candidate beyond its message, given how that was reached."""

    @abstractmethod
    def after(self, before: "Parsed", edits: Sequence[Edit], result: "Parsed") -> Self: ...

    @abstractmethod
    def before_growth(self, program: "Parsed") -> Self:
        """The grown program may be too large to parse."""

    @abstractmethod
    def watched(self, program: "Parsed") -> Candidate: ...


class Parsed(Sources):
    """A language sets `grammar`, writes the abstract methods, and overrides the hooks it needs."""

    grammar: ClassVar[Grammar]
    outlined_down_to: ClassVar[int] = LARGE_BYTES
    rule: Rule | None = None

    def __init__(self, files: Files, entry: str, notebook: Notebook | None = None) -> None:
        super().__init__(files, entry)
        self.notebook = notebook
        self._input = self
        self._parses: dict[str, tuple[bytes, Node | None]] = {}
        self._outlines: dict[str, tuple[bytes, Part]] = {}
        self._analyses: dict[str, dict[Node, Any]] = {}
        self._orphans: list[Symbol] = []
        """What the last edit left undefined, as far as was plain without parsing its result."""
        self._first_names: dict[str, str] = {}
        self.is_outlined = self._began_outlined = not notebook and self.is_large
        """While this holds, edits are listed from the outline, and candidates are not parsed."""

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

    def is_code(self, file: str) -> bool:
        """Whether the file is in this language."""
        return True

    def outline_parts(self, file: str, data: bytes) -> Sequence[Part]:
        """The statements of a large file, found as cheaply as can be."""
        return ()

    @property
    def is_large(self) -> bool:
        return self.code_bytes > LARGE_BYTES

    def opened(self) -> Self:
        """A twin for the passes that need trees."""
        twin = self.copied()
        twin.is_outlined, twin._outlines = False, {}
        return twin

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

    @property
    def code_bytes(self) -> int:
        return sum(len(data) for name, (data, _) in self.documents.items() if self.is_code(name))

    @cached_property
    def outline(self) -> Outline:
        """Empty once the program is open."""
        files = filter(self.is_code, self.documents if self.is_outlined else ())
        self._outlines = {
            name: (self.documents[name].data, self.outline_of(name)) for name in files
        }
        return Outline({name: part for name, (_, part) in self._outlines.items()})

    def outline_of(self, file: str) -> Part:
        data, known = self.documents[file].data, self._outlines.get(file)
        if known and known[0] is data:
            return known[1]
        return outline.of_file(data, self.outline_parts(file, data))

    @cached_property
    def trees(self) -> dict[str, Node]:
        self._parses = {
            name: self._parses[name] if self._is_known(name) else (data, self._settled(name, data))
            for name, (data, _) in self.documents.items()
        }
        return {name: root for name, (_, root) in self._parses.items() if root}

    def _settled(self, file: str, data: bytes) -> Node | None:
        if root := self.parse(file, data):
            root.settle()
        return root

    def per_file(self, analyse: Callable[[Node], T]) -> dict[Node, T]:
        """By root. What depends on one file alone is kept for as long as that is unchanged."""
        known = self._analyses.get(analyse.__name__, {})
        found = {
            root: known[root] if root in known else analyse(root) for root in self.trees.values()
        }
        self._analyses = self._analyses | {analyse.__name__: found}
        return found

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
        return [s for found in self.per_file(self._file_statements).values() for s in found]

    def _file_statements(self, root: Node) -> list[Node]:
        found = {part for block in root.find(*self.grammar.blocks) for part in self.parts(block)}
        return [node for node in root.walk() if node in found]

    def statements_in(self, node: Node) -> list[Node]:
        return [inner for inner in node.walk() if inner in self.statement_set]

    @cached_property
    def statement_set(self) -> set[Node]:
        return set(self.statements)

    @cached_property
    def functions(self) -> list[Function]:
        return [function for function in map(self.function, self.statements) if function]

    def data(self, node: Node) -> bytes:
        """The whole file that holds the node."""
        return self.documents[node.span.file].data

    def spell(self, node: Node) -> str:
        file, start, end = node.span
        return self.documents[file].data[start:end].decode(errors="replace")

    def statement_of(self, node: Node) -> Node:
        """The innermost statement that is, or holds, the node."""
        while node.parent and node.parent.kind not in self.grammar.blocks:
            node = node.parent
        return node

    def first_word(self, place: Place) -> tuple[str, int] | None:
        """The file and the offset of a line's text. A compiler may give the entry's whole path."""
        file = self.entry if place.file.endswith(f"/{self.entry}") else place.file
        file = place.file if place.file in self.documents else file
        if file not in self.documents:
            return None
        data = self.documents[file].data
        starts = line_starts(data)
        start = starts[min(max(place.line, 1), len(starts)) - 1]
        return file, start + len(layout.indent_at(data, start))

    def statement_at(self, place: Place) -> Node | None:
        """The innermost statement that holds the first word of a line."""
        file, at = self.first_word(place) or ("", 0)
        around = [*self.trees[file].around(at)] if file in self.trees else []
        return next((node for node in reversed(around) if node in self.statement_set), None)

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
        drops = [node for edit in reshapes for node in edit.drops]
        orphans = self.names.orphaned(drops) if drops and not changes else []
        changes += self.removal(drops)
        gone = {edit.part for edit in edits if isinstance(edit, Cut)}
        cuts, is_only_cut = list(self.outline.without(gone)) if gone else [], not changes
        changes += (change for _, some, _ in cuts for change in some)
        result = self.edited(changes, (name for splice in splices for name in splice.removes))
        if is_only_cut:
            kept = (cut for cut in cuts if cut[0] in result.documents)
            moved = {name: (result.documents[name].data, part) for name, _, part in kept}
            result._outlines = self._outlines | moved
        result._orphans = [s for s in orphans if s.name not in self.grammar.builtins]
        result._first_names = self._first_names | {
            new: self._first_names.get(old, old) for edit in reshapes for old, new in edit.renames
        }
        result.rule = self.rule and self.rule.after(self, edits, result)
        return result

    def gaining(self, files: Files) -> Self:
        grown = super().gaining(files)
        grown.rule = self.rule and self.rule.before_growth(self)
        return grown

    def repaired(self, before: Self) -> Probing[Self | None]:
        if self._orphans:
            return None
        program = yield from self.probed()
        if before.is_outlined:
            return program if program.code_bytes > self.outlined_down_to else program.opened()
        if self.is_worse(before):
            return None
        while dead := program.names.dead(s for k, s in program._inert.items() if k in before._used):
            program = yield from program.edited(program.removal(dead)).probed()
        return program if program is self or not program.is_worse(before) else self

    @cached_property
    def candidate(self) -> Candidate:
        if self.notebook and self.notebook.is_checked_whole:
            return Candidate(self.exported(), self.notebook.name)
        return super().candidate

    @cached_property
    def watched(self) -> Candidate:
        return self.rule.watched(self) if self.rule else self.candidate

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
        texts = [document.data for document in self.documents.values()]
        return order.sort_key(texts, self.grammar.filler, self.code_bytes)

    def identities(self) -> Mapping[str, str]:
        return self._identities

    @cached_property
    def _identities(self) -> Mapping[str, str]:
        """Any word of a large input counts as a name, so that no failure waits for a parse."""
        if self._input._began_outlined:
            return ChainMap(self._first_names, self._input._words)
        return {name: self._first_names.get(name, name) for name in self.own_names()}

    @cached_property
    def _words(self) -> dict[str, str]:
        texts = (data for name, data in self.inputs.items() if self.is_code(name))
        words = map(os.fsdecode, {word for text in texts for word in outline.WORD.findall(text)})
        return {word: word for word in sorted(words)}

    def origin(self) -> Origin:
        lines = super().origin().lines
        functions = [name for file in lines for name in self._input._owners(file, lines[file])]
        placed = self.notebook.relocated(lines) if self.notebook else lines
        return Origin(tuple(dict.fromkeys(functions)), placed)

    def _owners(self, file: str, lines: Iterable[int]) -> Iterator[str]:
        """The innermost function of each of these lines."""
        if file not in self.documents or not self.is_code(file):
            return iter(())
        data, owners = self.documents[file].data, dict[int, str]()
        if self.is_outlined:
            parts = sorted(self.outline_of(file).walk(), key=lambda part: part.start)
            found = [(p.start, p.end, os.fsdecode(p.function)) for p in parts if p.function]
        else:
            own = (f for f in self.functions if f.node.span.file == file)
            found = [(f.node.span.start, f.node.span.end, self.spell(f.name)) for f in own]
        starts = line_starts(data)
        for start, end, name in found:
            first, last = (bisect_right(starts, at) for at in (start, end - 1))
            owners.update(dict.fromkeys(range(first, last + 1), name))
        return (owners[line] for line in lines if line in owners)

    @cached_property
    def _errors(self) -> int:
        return sum(self.per_file(_count_errors).values())

    @cached_property
    def _inert(self) -> dict[Hashable, Node]:
        return {self.identity(s): s for s in self.inert()}

    @cached_property
    def _used(self) -> set[Hashable]:
        return {key for key, s in self._inert.items() if self.names.is_used_outside(s)}

    def whole(self, file: str) -> Span:
        return Span(file, 0, len(self.documents[file].data))


def _count_errors(root: Node) -> int:
    return len([*root.find(ERROR)])
