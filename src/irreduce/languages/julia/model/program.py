"""A Julia program, told to the shared passes."""

import re
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

from irreduce.core.candidate import Candidate, Files
from irreduce.core.explanation import Package
from irreduce.core.failure import Place
from irreduce.core.oracle import Call, Oracle, Probe, Probing
from irreduce.core.program import Edit, Origin, SortKey
from irreduce.languages.julia.model import (
    calls,
    gaps,
    imports,
    outline,
    reach,
    scopes,
    tree,
    values,
)
from irreduce.languages.julia.model.observed import Observed, Trace, loose_words, observe, origin_of
from irreduce.languages.julia.model.scopes import FileNames
from irreduce.languages.julia.model.values import COMPOUNDS, GRAMMAR
from irreduce.source import layout
from irreduce.source.grammar import Assignment, Function, Invocation
from irreduce.source.notebook import Notebook
from irreduce.source.outline import Part
from irreduce.source.parsed import Parsed, Reshape
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node

# A call compiles the program, so up to this size names save more time than they cost.
LARGE_BYTES = 100_000
PLAIN_STRING = re.compile(rb'"[^"$\\]*"')
FOREIGN_CALL = re.compile(r"(?:\w+\.)?(?:llvmcall|ccall)")


class Surroundings(NamedTuple):
    """What a project's files mean to each other, beyond what their text shows."""

    carried: frozenset[str] = frozenset()
    """Files that are never reduced."""
    packages: Mapping[str, str] = {}
    """The main file of each package whose sources are among the files."""
    includes: Mapping[Place, tuple[str, ...]] = {}
    """The files that each line of the input was seen to include."""
    extensions: tuple[str, ...] = ()
    """The main files of package extensions, which Julia loads unasked."""


@dataclass(frozen=True)
class Traced(Reshape):
    """An edit that a traced run speaks for, whatever the names in the text suggest."""


class JuliaProgram(Parsed):
    grammar = GRAMMAR
    outlined_down_to = LARGE_BYTES

    def __init__(
        self,
        files: Files,
        entry: str,
        parser: Oracle,
        surroundings: Surroundings | None = None,
        notebook: Notebook | None = None,
    ) -> None:
        self._parser, self.surroundings = parser, surroundings or Surroundings()
        super().__init__(files, entry, notebook)
        self._replies: dict[str, tuple[bytes, bytes]] = {}
        """By file, its text and the parser's reply. A reply is read only when a pass needs it."""
        self._known_names: dict[Node, FileNames] = {}
        self._is_vouched_for = False
        self.observed = Observed()
        self.replayed = ""
        """The package's function that is called with the values that a run gave it."""
        self.credits: dict[str, Package] = {}
        """The installed packages that were loaded, by the folder that a copy has."""

    def is_code(self, file: str) -> bool:
        return (
            file.endswith(".jl") or file == self.entry
        ) and file not in self.surroundings.carried

    @property
    def is_large(self) -> bool:
        """An edit to one of many small files is cheap, and there a trace saves more calls."""
        files = filter(self.is_code, self.documents)
        return any(len(self.documents[file].data) > LARGE_BYTES for file in files)

    def outline_parts(self, file: str, data: bytes) -> Sequence[Part]:
        return outline.parts(self.trees[file], data) if file in self.trees else ()

    def probed(self) -> Probing[Self]:
        known, self._replies = self._replies, {}
        for file in filter(self.is_code, self.documents):
            data = self.documents[file].data
            if file in known and known[file][0] is data:
                self._replies[file] = known[file]
            else:
                call = Call(Candidate({file: data}, file), probe="parse")
                self._replies[file] = data, (yield Probe(self._parser, call)).data
        return self

    def parse(self, file: str, data: bytes) -> Node | None:
        text, reply = self._replies.get(file, (None, b""))
        return tree.parse(reply, file, data) if text is data else None

    def knowing_files_of(self, other: "JuliaProgram") -> Self:
        """Spares parsing again the files that it shares with another program."""
        self._replies, self._known_names = other._replies, other._known_names
        self._parses = {
            name: (other.documents[name].data, root) for name, root in other.trees.items()
        }
        return self

    def observing(self, trace: Trace) -> Self:
        """A twin that knows what a run of this very text showed."""
        twin, includes = self.copied(), dict(self.surroundings.includes)
        for place, names in trace.includes.items():
            includes |= dict.fromkeys(self.original_lines(place)[:1], names)
        twin.surroundings = self.surroundings._replace(includes=includes)
        twin.observed = observe(self, self.top_level, trace)
        twin._known_names = {
            r: n for r, n in self._known_names.items() if r.span.file not in self.observed.unread
        }
        return twin

    def with_packages(
        self, files: Files, mains: Mapping[str, str], extensions: tuple[str, ...]
    ) -> Self:
        grown, packages = self.gaining(files), {**self.surroundings.packages, **mains}
        grown.surroundings = self.surroundings._replace(
            packages=packages, extensions=(*extensions,)
        )
        grown.observed = Observed()
        return grown

    # Names.

    def bindings(self, root: Node) -> Iterable[tuple[Node, Node]]:
        return self._file_names[root].bindings

    def references(self, root: Node) -> Iterable[Node]:
        _, uses, dotted, listed = self._file_names[root]
        own = (n for n in dotted if n.parent and self._is_own_module(n.parent.parts[0]))
        # `import Base: length` is what makes the program's methods of `length` matter.
        return *uses, *own, *(n for n in listed if imports.is_extensible(self, n, self._modules))

    @cached_property
    def listed(self) -> list[Node]:
        """The names after the colon of an import."""
        return [name for names in self._file_names.values() for name in names.listed]

    @cached_property
    def generated(self) -> dict[Node, set[str]]:
        """The globals that top-level statements were seen to define, though their text does not."""
        found: dict[Node, set[str]] = {}
        definers = self.observed.definers
        for statement in self.top_level if definers else ():
            for word in loose_words(statement) if statement.kind != "function" else ():
                if names := definers.get(origin_of(self, word)):
                    found.setdefault(statement, set()).update(names)
        return found

    @cached_property
    def _globals(self) -> set[str]:
        return set(self._homes).union(*self.generated.values())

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
            root: FileNames([], [], [], [])
            if file in self.observed.unread
            else known.get(root) or scopes.file_names(root, self.spell)
            for file, root in self.trees.items()
        }
        return self._known_names

    @cached_property
    def _homes(self) -> dict[str, list[Node]]:
        """The roots of the files that define each global."""
        homes: dict[str, list[Node]] = {}
        for root, (bindings, *_) in self._file_names.items():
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
        roots = {*filter(self.is_exported, self.top_level)}
        return {self.identity(s): s for s in reach.unreachable(self, self.top_level, roots)}

    def is_exported(self, statement: Node) -> bool:
        return origin_of(self, tree.undecorated(statement)) in self.observed.roots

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
        """Only an alias or the assignment of a literal is: any call might be the one that fails."""
        form = statement.parts[-1] if statement.kind == "const" else statement
        if form.kind == "assignment" and form.parts[0].kind == "curly":
            return True
        assignment = self.assignment(statement)
        return assignment is not None and not values.runs_code(assignment.value)

    def is_fixed(self, node: Node) -> bool:
        parent = node.parent or node
        holder = parent.parent or parent
        if node.kind == "comment":
            return node.span.start == 0 and self.spell(node).startswith("#!")
        if holder.kind == "struct":  # Fields go with their arguments, in a pass of their own.
            return tree.undecorated(node).kind != "function"
        if parent.kind != "arguments" or holder.role == "signature":
            return False
        callee = self.spell(holder.parts[0])
        if holder.kind == "curly":
            return callee != "Union" and holder.parts[0] not in self.names.refers
        is_last = len(parent.parts) == 1 and holder.parts[0] not in self.names.refers
        return bool(FOREIGN_CALL.fullmatch(callee)) or (is_last and node.kind != "keyword")

    def bodies(self, statement: Node) -> list[Node]:
        return super().bodies(statement)[: 1 if statement.kind == "try" else None]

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

    def inserted(self, before: Node, pieces: Sequence[bytes | Span]) -> list[Change]:
        """The changes that put a new statement above a top-level one."""
        gap = 2 * layout.newline(self.data(before))
        return [Change(before.span._replace(end=before.span.start), (*pieces, gap))]

    def prepended(self, pieces: Sequence[bytes | Span]) -> list[Change]:
        """The changes that begin the entry with a new statement."""
        root = self.trees[self.entry]
        if first := next((s for s in self.parts(root) if not self.is_fixed(s)), None):
            return self.inserted(first, pieces)
        return [Change(root.span._replace(start=root.span.end), (*pieces, b"\n"))]

    def appended(self, statements: Sequence[bytes]) -> list[Change]:
        """The changes that end the entry with these."""
        data = self.documents[self.entry].data
        end, tail = layout.newline(data), Span(self.entry, len(data.rstrip()), len(data))
        return [Change(tail, (end * 2, end.join(statements), end))]

    # Expressions.

    def is_value(self, node: Node) -> bool:
        if node.kind == "identifier":
            symbol = self.names.refers.get(node)
            is_variable = symbol and not any(d.role == "callee" for d in symbol.definitions)
            return bool(is_variable) and values.is_evaluated(node)
        if node.kind in COMPOUNDS and values.is_statement(node):
            return False
        is_quoted = node.parent is not None and node.parent.kind == "quote"
        is_opaque = is_quoted or node.kind in ("literal", "$", "curly")
        return super().is_value(node) and not is_opaque and values.is_evaluated(node)

    def operands(self, node: Node) -> list[Node]:
        if node.kind in COMPOUNDS:
            last = [self.parts(body)[-1] for body in self.bodies(node) if self.parts(body)]
            return [*node.parts[:1], *last] if node.kind == "do" else last
        if node.kind == "quote":
            return []
        found = [n for n in super().operands(node) if n.role not in values.NOT_OPERANDS]
        if values.is_statement(node) and node.kind != "return":
            # Any other would amount to removing the statement.
            return [operand for operand in found if values.runs_code(operand)]
        entries = node.parts[0].find("string") if node.kind == "index" else ()  # Of a table.
        found = [n for n in found if n.children or n.kind != "identifier" or self.is_value(n)]
        return list(dict.fromkeys([*entries, *found]))

    def constants(self, node: Node) -> Sequence[bytes]:
        return () if values.takes_no_number(node) else GRAMMAR.constants

    def needs_parentheses(self, value: Node, place: Node) -> bool:
        is_bare = values.is_bare(value, place)
        return super().needs_parentheses(value, place) if is_bare is None else not is_bare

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

    def apply(self, edits: Sequence[Edit]) -> Self:
        result = super().apply(edits)
        result._is_vouched_for = all(isinstance(edit, Traced) for edit in edits)
        return result

    def repaired(self, before: Self) -> Probing[Self | None]:
        """Drop what the edit left unreachable. That may be what used a name which it removed."""
        if before.is_outlined:
            return (yield from super().repaired(before))
        # A global's users may be about to go as unreachable.
        if not self._is_vouched_for and any(symbol.scope.parent for symbol in self._orphans):
            return None
        self._orphans = []
        edited = yield from self._without_gaps(before).probed()
        if edited._errors > before._errors:
            return None
        if self._is_vouched_for:
            return (yield from edited._without_dangling_imports(before).probed())
        dead = [s for key, s in edited.unreachable.items() if key in before._reachable]
        for drops in (dead, []) if dead else ([],):
            program = edited.edited(edited.removal(drops)) if drops else edited
            program = yield from program._without_gaps(before).probed()
            program = program._without_dangling_imports(before)
            if repaired := (yield from Parsed.repaired(program, before)):
                return (yield from repaired._without_gaps(before).probed())
        return None

    def _without_dangling_imports(self, before: Self) -> Self:
        lost = before._globals - self._globals
        dangling = [name for name in self.listed if self.spell(name) in lost]
        return self.edited(self.removal(imports.entries(self, dangling))) if dangling else self

    def _without_gaps(self, before: Self) -> Self:
        changes = [*gaps.closings(self, before, before._quoted_blanks)]
        return self.edited(changes) if changes else self

    @cached_property
    def _quoted_blanks(self) -> set[Hashable]:
        return gaps.quoted_blanks(self)

    def is_worse(self, before: Self) -> bool:
        """A type's constructors go on defining its name, but not the type."""
        lost = before._types - self._types
        is_used = any(s.uses for s in self.names.symbols.values() if s.name in lost)
        is_used |= not (before._globals - self._globals).isdisjoint(self.names.unbound)
        return is_used or self._piracies > before._piracies or super().is_worse(before)

    @cached_property
    def _piracies(self) -> int:
        """Methods of another module's function, on no type of the program's own.

        `Base.length(c) = ...` changes what Julia itself does, and makes it recompile itself.
        """
        imports = (node for node in self.nodes if node.kind == "import")
        imported = {self.spell(name) for node in imports for name in node.walk()}
        heads = (node.child("signature") for node in self.nodes if node.kind == "function")
        aliases = (scopes.assigned(s.parts[-1]) for s in self.top_level if s.kind == "const")
        own = self._types.union(map(self.spell, aliases), *self.generated.values())
        count = 0
        for head in filter(None, heads):
            if (call := tree.bare_signature(head)).kind == "call":
                name = call.parts[0]
                is_foreign = self.spell(name) in imported or (
                    name.kind == "field" and not self._is_own_module(name.parts[0])
                )
                words = map(self.spell, head.find("identifier"))
                count += is_foreign and own.isdisjoint(words)
        return count

    @cached_property
    def _types(self) -> set[str]:
        forms = (node for node in self.nodes if node.kind in scopes.TYPE_DEFINITIONS)
        return {self.spell(name) for name in map(scopes.defined_name, forms) if name}

    @cached_property
    def _reachable(self) -> set[Hashable]:
        return {self.identity(statement) for statement in self.top_level} - self.unreachable.keys()

    @cached_property
    def sort_key(self) -> SortKey:
        """One file is simpler than two, even if merging them costs a few tokens."""
        return len(self.documents), *super().sort_key

    def origin(self) -> Origin:
        """Without the files that are only carried along."""
        origin = super().origin()
        own = (
            n
            for n in origin.lines
            if not n.endswith(".toml") and n not in self.surroundings.carried
        )
        lines = {name: origin.lines[name] for name in own}
        return Origin(origin.functions, lines)
