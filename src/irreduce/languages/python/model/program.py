"""What the shared passes ask about Python's statements, functions and expressions."""

import re
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import NamedTuple, Self

from irreduce.core.explanation import Package
from irreduce.core.program import Edit
from irreduce.languages.python.model import embedded, scopes
from irreduce.languages.python.model.embedded import Embedded, InString
from irreduce.languages.python.model.libraries import LibraryUse
from irreduce.languages.python.model.trace import Trace
from irreduce.source.grammar import Assignment, Function, Invocation
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node

CODING = re.compile(rb"#.*?coding[:=][ \t]*[-\w.]+")
# These compile a function when it is first called, so an unused one does nothing.
LAZY_DECORATOR = re.compile(rb"@\s*(?:\w+\.)*n?jit\s*(?:\((?:\s*\w+\s*=[^,()]*,?)*\s*\))?\s*")
# Compiling would not notice a tensor that is on the host, but a real launch would.
DEVICE = re.compile(rb"""device=["']cuda["']""")
# What these return takes the arguments of the function that they are given.
WRAPPER = re.compile(rb"(?:\w+\.)*(?:n?jit|compile|export|grad|value_and_grad|vmap|pallas_call)")
SEPARATORS = ("positional_separator", "keyword_separator")
FEWEST_ITEMS = {"subscript": 1, "with_clause": 1, "tuple": 1, "tuple_pattern": 1}
FEWEST_ITEMS |= {"expression_list": 2, "pattern_list": 2}  # `return x,` looks like a slip.
DECLARATIONS = scopes.IMPORTS | {"global_statement", "nonlocal_statement"}
# Tighter operators have higher numbers. Comparisons and the rest have none.
PRECEDENCE = {"|": 1, "^": 2, "&": 3, "<<": 4, ">>": 4, "+": 5, "-": 5}
PRECEDENCE |= {**dict.fromkeys(("*", "/", "//", "%", "@"), 6), "**": 8}


class Credit(NamedTuple):
    package: Package
    files: frozenset[str]
    """The names that its files have among the program's inputs."""


class PythonProgram(LibraryUse):
    trace: Trace | None = None
    credits: Mapping[str, Credit] = {}
    """By import name, the installed packages that it needs or has taken code from."""
    test = ""
    """What pytest is asked to run in the main file: `Class::function[case]`."""

    _strings: Mapping[Hashable, Embedded] = {}
    """As the last edit left them. Parsed anew, their own edits would lose their identities."""

    @cached_property
    def embedded(self) -> dict[Hashable, Embedded]:
        """The strings that hold source, by their identity."""
        found = {}
        for node in self.nodes:
            if (
                node.kind == "string"
                and len(node.children) == 3
                and node.children[1].kind == "string_content"
            ):
                key, span = self.identity(node), node.children[1].span
                known, text = self._strings.get(key), self.text(span)
                inner = known.program if known and known.text == text else embedded.parsed(text)
                if inner:
                    found[key] = Embedded(span, text, inner)
        return found

    def apply(self, edits: Sequence[Edit]) -> Self:
        strings, outer = dict(self.embedded), [e for e in edits if not isinstance(e, InString)]
        for key, old in self.embedded.items():
            if inner := [e.inner for e in edits if isinstance(e, InString) and e.string == key]:
                strings[key] = embedded.edited(old, inner)
                outer.append(self.splice("string", old.span, embedded.changes(old, strings[key])))
        result = super().apply(outer)
        result._strings = strings
        return result

    @property
    def tests(self) -> list[str]:
        return self.test.partition("[")[0].split("::") if self.test else []

    def definition(self, statement: Node) -> Node:
        """The statement without its decorators."""
        return statement.child("definition") or statement

    def function(self, node: Node) -> Function | None:
        definition = self.definition(node)
        name, body = definition.child("name"), definition.child("body")
        parameters = definition.child("parameters")
        if definition.kind != "function_definition" or not (name and body and parameters):
            return None
        return Function(node, name, [p for p in parameters.parts if p.kind not in SEPARATORS], body)

    def invocations(self, function: Function) -> list[Invocation]:
        symbol, name = self.names.defines.get(function.name), self.spell(function.name)
        if not symbol:
            return []
        if symbol.scope.kind != "class_definition":
            return self._calls(function, symbol.uses, [])
        if name == "__init__":
            owner = self.names.defines.get(symbol.scope.children[1])
            calls = self._calls(function, owner.uses if owner else [], [None])
            return [call._replace(inlinable=False) for call in calls]
        uses = [node for node in self.attributes if self.spell(node) == name]
        return [
            call
            for use in (uses if self._method_names[name] == 1 else ())
            if use.parent and not self.is_imported(use.parent)
            for call in self._calls(
                function, [use], use.parent.children[: self._is_bound(function)]
            )
        ]

    def argument_value(self, argument: Node) -> Node:
        return (argument.kind == "keyword_argument" and argument.child("value")) or argument

    def assignment(self, statement: Node) -> Assignment | None:
        inner = statement.children[0] if statement.kind == "expression_statement" else statement
        name, value = inner.child("left"), inner.child("right")
        if inner.kind == "assignment" and name and value and value.kind != "assignment":
            return Assignment(name, value) if name.kind == "identifier" else None
        return None

    def returned(self, statement: Node) -> Node | None:
        return next(iter(statement.parts), None) if statement.kind == "return_statement" else None

    def is_inert(self, statement: Node) -> bool:
        decorators = (c for c in statement.children if c.kind == "decorator")
        return (
            self.definition(statement).kind in ("function_definition", "class_definition")
            and all(LAZY_DECORATOR.fullmatch(self.text(d.span)) for d in decorators)
            and not self.is_exported(statement)
        )

    def inert(self) -> Iterable[Node]:
        # One of our own modules may be imported for what it registers.
        items = (i.item for i in self.imports if not self.modules.file_of(i))
        return [*super().inert(), *items]

    def is_exported(self, statement: Node) -> bool:
        owner = statement.parent and statement.parent.parent
        name = self.definition(statement).child("name") or next(statement.find("identifier"), None)
        if not name:
            return False
        if not owner or owner.kind != "class_definition":
            return bool(self.tests) and self.spell(name).lower().startswith("test")
        is_special = self.spell(name).startswith("__") or owner.child("superclasses")
        return bool(is_special) or self.spell(name) in self._attribute_names

    def is_fixed(self, node: Node) -> bool:
        parent = node.parent
        if node.kind == "pass_statement" and parent and parent.kind == "block":
            return len(self.parts(parent)) == 1  # It would only be put back.
        if node.kind == "comment":
            is_early = self.data(node).count(b"\n", 0, node.span.start) < 2
            return is_early and bool(CODING.match(self.text(node.span)))
        if parent and parent.kind == "parameters":
            is_method = any(outer.kind == "class_definition" for outer in parent.ancestors())
            return is_method and self.spell(node) in ("self", "cls") and node is parent.parts[0]
        if self._is_in_grid(node) or DEVICE.fullmatch(self.text(node.span)):
            return True
        if parent and parent.kind == "argument_list" and self._is_required(node):
            return True
        if (
            parent
            and self._in_triton(node)
            and (parent.kind == "subscript" or self._is_shape(parent))
        ):
            return True
        if parent and parent.kind in FEWEST_ITEMS:
            return len(self.parts(parent)) <= FEWEST_ITEMS[parent.kind]
        name = self.definition(node).child("name") if self.tests else None
        return name is not None and self.spell(name) in self.tests

    def is_value(self, node: Node) -> bool:
        parent = node.parent
        if not parent or not super().is_value(node) or node.role in ("name", "attribute"):
            return False
        if node.kind in ("true", "false", "none") or self.is_imported(node):
            return False
        if self.is_launch(node) or self._is_in_grid(node) or self._is_shape(node):
            return False
        if node.role == "left" and "assignment" in parent.kind:
            return False
        if node.kind == "identifier":
            return scopes.is_reference(node) and not self._is_subject(node)
        return node.role != "function" or node.kind != "attribute"

    def constants(self, node: Node) -> Sequence[bytes]:
        if self._is_subject(node) or (node.parent and node.parent.kind == "interpolation"):
            return ()
        # An intrinsic's values are LLVM's, so no Python number can take their place.
        if self._is_address(node) or self._is_under(node, b"intrinsic"):
            return ()
        if node.role == "subscript":
            return (b"0",)
        # Numba tells an integer from a float, and these are what keep a parameter alive.
        is_load = node.kind in ("identifier", "attribute", "subscript") and self._uses_numba
        return (b"1", b"1.0") if is_load else (b"1",)

    def may_be_empty(self, string: Node) -> bool:
        return not (string.parent and DEVICE.fullmatch(self.text(string.parent.span)))

    def is_launch(self, node: Node) -> bool:
        """`kernel[grid]`, in a statement that only calls it."""
        is_called = node.kind == "subscript" and node.role == "function"
        return is_called and self.uses_gpu and self.statement_of(node).children[0] is node.parent

    def parts(self, node: Node) -> list[Node]:
        parts = super().parts(node)
        if node.kind == "subscript" or node.kind == "import_from_statement":
            return parts[1:]
        return parts

    def operands(self, node: Node) -> list[Node]:
        if node.parent and node.parent.kind == "decorator":
            return [child for child in node.children if child.role == "function"]
        callee = node.child("function")
        is_lambda = callee and [part.kind for part in callee.parts] == ["lambda"]
        found = callee.parts[0].parts[-1:] if callee and is_lambda else []
        table = node.children[0] if node.kind == "subscript" else node
        if table is not node and table.kind in ("dictionary", "list", "tuple"):
            # Only once the other entries have gone, so that each does not cost a call.
            found += [item.child("value") or item for item in table.parts if not table.parts[1:]]
        for operand in super().operands(node):
            if operand.role == "function" and operand.kind == "attribute":
                operand = operand.children[0]
            if self._is_futile(operand, node):
                continue
            if operand.role not in ("attribute", "name", "function") and not (
                self.is_imported(operand) or operand in self.names.defines
            ):
                found.append(operand)
        return found

    def needs_parentheses(self, value: Node, place: Node) -> bool:
        parent = place.parent
        if value.kind in self.grammar.numbers:
            return place.role == "object"
        if value.kind in self.grammar.atoms or not parent:
            return False
        if value.kind == "expression_list":
            return parent.kind not in ("assignment", "return_statement", "expression_statement")
        if parent.kind == "binary_operator" or parent.kind == "comparison_operator":
            inner, outer = self._precedence(value), self._precedence(parent)
            return inner < outer + (place.role != "left" or outer == PRECEDENCE["**"])
        if parent.kind == "parenthesized_expression":
            return False
        return self._is_subject(place) or super().needs_parentheses(value, place)

    def removal(self, nodes: Iterable[Node]) -> Iterator[Change]:
        gone = dict.fromkeys(nodes)
        for parent in dict.fromkeys(node.parent for node in gone if node.parent):
            kept = [part for part in self.parts(parent) if part not in gone]
            if not kept and parent.kind in DECLARATIONS:
                gone[parent] = None
            elif len(kept) == 1 and parent.kind in ("tuple", "tuple_pattern"):
                has_comma = kept[0] is parent.parts[-1] and parent.children[-2].kind == ","
                file, _, end = kept[0].span
                yield Change(Span(file, end, end), () if has_comma else (b",",))
        yield from super().removal(gone)

    def _is_in_grid(self, node: Node) -> bool:
        return self.uses_gpu and any(map(self.is_launch, node.ancestors()))

    def _precedence(self, node: Node) -> int:
        if node.kind == "binary_operator":
            return PRECEDENCE.get(node.children[1].kind, 0)
        return {"unary_operator": 7, "comparison_operator": 0}.get(node.kind, -1)

    def _is_subject(self, node: Node) -> bool:
        """It is called, indexed, iterated over, or has an attribute taken: no number will do."""
        kind = node.parent.kind if node.parent else ""
        if node.parent and kind == "parenthesized_expression":
            return self._is_subject(node.parent)
        return (
            node.role in ("function", "object")
            or (kind, node.role) in (("subscript", "value"), ("for_statement", "right"))
            or kind in ("decorator", "for_in_clause", "list_splat", "dictionary_splat", "type")
        )

    def _is_bound(self, function: Function) -> bool:
        return not any(b"staticmethod" in self.text(c.span) for c in function.node.children[:-1])

    def _calls(
        self, function: Function, uses: Iterable[Node], leading: Sequence[Node | None]
    ) -> list[Invocation]:
        names = [self.spell(next(p.find("identifier"), p)) for p in function.parameters]
        calls = []
        for use in uses:
            callee = use.parent if use.parent and use.role == "attribute" else use
            if partial := self._partial(callee, names):
                calls.append(partial)
                continue
            launch = self._launch(callee)
            call = (launch or callee).parent
            given = call and call.child("arguments")
            if not call or not given or (launch or callee).role != "function":
                continue
            arguments = {index: node for index, node in enumerate(leading) if node}
            parts = given.parts if given.kind == "argument_list" else []
            for index, argument in enumerate(parts, len(leading)):
                keyword = argument.kind == "keyword_argument" and self.spell(argument.children[0])
                if argument.kind == "list_splat":
                    break
                if keyword in names:
                    arguments[names.index(keyword)] = argument
                elif not keyword and index < len(names) and argument.kind != "dictionary_splat":
                    arguments[index] = argument
            calls.append(Invocation(call, arguments, not launch))
        return calls

    def _partial(self, callee: Node, names: list[str]) -> Invocation | None:
        """`partial(function, name=value)`"""
        given = callee.parent
        call = given.parent if given and given.parts[:1] == [callee] else None
        if not given or not call or not self.text(call.children[0].span).endswith(b"partial"):
            return None
        keywords = {
            self.spell(a.children[0]): a for a in given.parts if a.kind == "keyword_argument"
        }
        return Invocation(
            call, {i: keywords[n] for i, n in enumerate(names) if n in keywords}, False
        )

    def _launch(self, kernel: Node) -> Node | None:
        """`kernel[grid]`, `kernel.warmup`, `kernel.forall(count)` or `jax.jit(kernel)`."""
        parent = kernel.parent
        wrapper = parent.parent if parent and parent.parts[:1] == [kernel] else None
        if (
            wrapper
            and wrapper.kind == "call"
            and WRAPPER.fullmatch(self.text(wrapper.children[0].span))
        ):
            return self._launch(wrapper) or wrapper
        if not parent or kernel is not parent.children[0]:
            return None
        method = self.spell(parent.children[-1]) if parent.kind == "attribute" else ""
        if parent.kind == "subscript" or method == "warmup":
            return parent
        return parent.parent if method == "forall" else None

    @cached_property
    def _uses_numba(self) -> bool:
        return self.uses_module("numba")

    @cached_property
    def _attribute_names(self) -> set[str]:
        return set(map(self.spell, self.attributes))

    @cached_property
    def _method_names(self) -> Counter[str]:
        symbols = self.names.symbols.values()
        return Counter(s.name for s in symbols if s.scope.kind == "class_definition")
