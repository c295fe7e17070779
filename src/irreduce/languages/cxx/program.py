"""A C, C++, CUDA or HIP program, told to the shared passes."""

import re
from bisect import bisect_right
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import Self

from irreduce.core.oracle import Probing
from irreduce.core.program import Origin, SortKey
from irreduce.languages.cxx import outline, scopes, tree
from irreduce.languages.cxx.markers import system_ranges
from irreduce.languages.cxx.tree import CLASSES, NAMES
from irreduce.source.grammar import ARITHMETIC, Assignment, Function, Grammar, Invocation
from irreduce.source.outline import Part, Role
from irreduce.source.parsed import Parsed
from irreduce.source.spans import COPY, Change
from irreduce.source.syntax import Node

SOURCE = re.compile(r".*\.(?:cu|cuh|hip|[ch](?:|c|h|pp|xx)|ii?|inl|inc|[it]pp)", re.IGNORECASE)
ATOMS = frozenset(
    {"identifier", "number_literal", "string_literal", "char_literal", "true", "false", "null"}
    | {"call_expression", "field_expression", "subscript_expression", "parenthesized_expression"}
    | {"qualified_identifier", "sizeof_expression", "compound_literal_expression", "this"}
)
OPERATIONS = frozenset(
    f"{kind}_expression"
    for kind in "binary unary pointer update cast conditional assignment comma lambda new".split()
)
# These lists begin with punctuation that cannot stay without them.
INTRODUCED = ("field_initializer_list", "template_argument_list", "template_parameter_list")
GRAMMAR = Grammar(
    blocks=frozenset(
        {"translation_unit", "compound_statement", "declaration_list", "field_declaration_list"}
        | {"block"}
    ),
    compounds=frozenset(
        {"if_statement", "for_statement", "for_range_loop", "while_statement", "do_statement"}
        | {"compound_statement", "switch_statement", "case_statement", "try_statement"}
    ),
    lists=frozenset(
        {"argument_list", "parameter_list", "initializer_list", "enumerator_list", *INTRODUCED}
        | {f"gnu_asm_{kind}_list" for kind in ("input_operand", "output_operand", "clobber")}
        | {"lambda_capture_specifier"}
    ),
    expressions=ATOMS | OPERATIONS,
    atoms=ATOMS,
    identifiers=NAMES,
    numbers=frozenset({"number_literal"}),
    strings=frozenset({"string_literal"}),
    updates=frozenset({"assignment_expression"}),
    operators={**ARITHMETIC, b"/": lambda a, b: a // b if type(a) is type(b) is int else a / b},
)
# A function with none of these is compiled whether or not anything calls it.
ON_DEMAND = re.compile(
    rb"\b(?:template|static|inline|constexpr|__inline(?:__)?|__device__|__forceinline__)\b"
)
# This much is analysed in less time than a compiler takes to start.
SHORT_BYTES = 2000
ASM_CONSTANTS = {b'"l"': b"0L", b'"f"': b"0.f", b'"d"': b"0.0"}
PLACES = {
    ("assignment_expression", "left"),
    ("update_expression", "argument"),
    ("field_expression", "argument"),
    ("subscript_expression", "argument"),
    ("pointer_expression", "argument"),
    ("call_expression", "function"),
    ("gnu_asm_output_operand", "value"),
}


class CxxProgram(Parsed):
    grammar = GRAMMAR
    # tree-sitter misreads much of a system header, so the outline is the better guide to the end.
    outlined_down_to = 0

    unrun: frozenset[Hashable] = frozenset()
    """The statements that never ran, when the program had `traced_bytes`."""
    traced_bytes = 0
    _given_lines: Mapping[int, int] | None = None

    def standing_for(self, text: bytes, lines: Mapping[int, int]) -> Self:
        """The same program in other words, with this one's line for each of theirs."""
        twin = self.copied()
        Parsed.__init__(twin, {self.entry: text}, self.entry)
        twin._given_lines = lines
        return twin

    def origin(self) -> Origin:
        origin, given = super().origin(), self._given_lines
        if given is None:
            return origin
        own = origin.lines.get(self.entry, ())
        lines = tuple(sorted({given[line] for line in own if line in given}))
        return Origin(origin.functions, {self.entry: lines} if lines else {})

    @property
    def keeps_layout(self) -> bool:
        """What is left of many headers has no one style to keep."""
        return not self._began_outlined

    def is_code(self, file: str) -> bool:
        return file == self.entry or bool(SOURCE.fullmatch(file))

    def outline_parts(self, file: str, data: bytes) -> Sequence[Part]:
        return outline.parts(data)

    @cached_property
    def library(self) -> dict[Part, str]:
        """The parts of the outline that come from headers, outside their bodies, with their files.

        Where no line marker tells, that is all but the functions which are always compiled.
        """
        found: dict[Part, str] = {}
        for name, file in self.outline.files.items():
            waiting = [*file.parts]
            while waiting:
                part = waiting.pop()
                if part.role is Role.SCOPE and part.parts:
                    waiting += part.parts
                elif self._is_library(name, part):
                    found.update(dict.fromkeys(part.walk(), name))
        return found

    def _is_library(self, file: str, part: Part) -> bool:
        data, marks = self.documents[file]
        assert isinstance(self._input, CxxProgram)
        if system := self._input._system_ranges:
            at = marks[part.end - 1] % COPY
            index = bisect_right(system, at, key=lambda offsets: offsets.start)
            return bool(index) and at in system[index - 1]
        head = data[part.start : part.end].partition(b"{")[0] if part.function else b""
        return not part.function or bool(ON_DEMAND.search(head))

    @cached_property
    def _system_ranges(self) -> list[range]:
        return system_ranges(self.inputs[self.entry]) if len(self.inputs) == 1 else []

    def parse(self, file: str, data: bytes) -> Node | None:
        return tree.parse(file, data) if self.is_code(file) else None

    # Names.

    def bindings(self, root: Node) -> Iterable[tuple[Node, Node]]:
        return self._bindings[root]

    def references(self, root: Node) -> Iterable[Node]:
        defining = {name for name, _ in self._bindings[root]}
        return (node for node in root.find(*NAMES) if node not in defining)

    def scopes(self, use: Node) -> Iterable[Node]:
        return (*(() if scopes.is_member(use) else use.ancestors()), *self.trees.values())

    def own_names(self) -> Iterable[str]:
        return (name for name in super().own_names() if name != "main")

    def repaired(self, before: Self) -> Probing[Self | None]:
        """What is left of system headers takes longer to analyse than to compile.

        So only the candidates that are accepted get parsed, and `unused` removes what they leave.
        """
        if self._began_outlined and not before.is_outlined and self.code_bytes > SHORT_BYTES:
            return None if self._orphans else self
        return (yield from super().repaired(before))

    def is_worse(self, before: Self) -> bool:
        """Where macros defeat the parser, only the loss of a definition's text is sure."""
        if not before.is_misparsed:
            return super().is_worse(before)
        uses = self.names.unbound
        lost = [s for s in before.names.symbols.values() if s.name not in before.names.unbound]
        return any(0 < len(uses.get(symbol.name, ())) <= len(symbol.uses) for symbol in lost)

    @cached_property
    def is_misparsed(self) -> bool:
        return self._errors > 0

    @cached_property
    def _bindings(self) -> dict[Node, list[tuple[Node, Node]]]:
        return self.per_file(self._file_bindings)

    def _file_bindings(self, root: Node) -> list[tuple[Node, Node]]:
        return list(scopes.bindings(root, self.spell))

    # Functions.

    def function(self, node: Node) -> Function | None:
        definition = tree.unwrapped(node)
        signature = tree.signature(definition) if definition.kind == "function_definition" else None
        name, body = tree.declared(signature), definition.child("body")
        parameters = signature.child("parameters") if signature else None
        if not (name and body and parameters):
            return None
        return Function(node, name, [p for p in parameters.parts if self.spell(p) != "void"], body)

    def invocations(self, function: Function) -> list[Invocation]:
        symbol = self.names.refers.get(function.name)  # A constructor's name is its class's.
        if not symbol:
            return super().invocations(function)
        found = (self._construction(function, use) for use in symbol.uses)
        return [call for call in found if call]

    def invocation(self, function: Function, use: Node) -> Invocation | None:
        callee = tree.qualified(use)
        if callee.parent and callee.role == "field":
            callee = callee.parent
        call = callee.parent
        if not call or call.kind != "call_expression" or callee.role != "function":
            return None
        is_launch = any(part.kind == "kernel_call_syntax" for part in call.parts)
        return self._matched(function, call, call.parts[-1], not is_launch)

    def _construction(self, function: Function, use: Node) -> Invocation | None:
        kind = tree.qualified(use)
        holder = kind.parent
        if not holder or kind.role not in ("type", "function") or function.node.holds(use):
            return None
        rest = holder.child("declarator") if holder.kind == "declaration" else holder
        items = rest.parts[-1] if rest and rest.parts else None
        if not items or items.kind not in ("argument_list", "parameter_list", "initializer_list"):
            return None
        return self._matched(function, holder, items, False)

    def _matched(
        self, function: Function, call: Node, items: Node, is_inlinable: bool
    ) -> Invocation | None:
        required = sum(p.kind == "parameter_declaration" for p in function.parameters)
        if not required <= len(items.parts) <= len(function.parameters):
            return None
        return Invocation(call, dict(enumerate(items.parts)), is_inlinable)

    def returned(self, statement: Node) -> Node | None:
        return next(iter(statement.parts), None) if statement.kind == "return_statement" else None

    # Statements.

    def assignment(self, statement: Node) -> Assignment | None:
        declarators = [c for c in statement.children if c.role == "declarator"]
        if statement.kind != "declaration" or len(declarators) != 1:
            return None
        name, value = tree.declared(declarators[0]), declarators[0].child("value")
        symbol = self.names.defines.get(name) if name else None
        if not name or not symbol or not value or value.kind not in GRAMMAR.expressions:
            return None
        is_changed = any(use.role == "left" and _is_place(use) for use in symbol.uses)
        return None if is_changed else Assignment(name, value)

    def is_inert(self, statement: Node) -> bool:
        form = tree.unwrapped(statement)
        if function := self.function(statement):
            head = self.data(form)[statement.span.start : function.name.span.start]
            in_class = any(outer.kind in CLASSES for outer in statement.ancestors())
            is_on_demand = in_class or bool(ON_DEMAND.search(head))
            return is_on_demand and function.name in self.names.defines
        if form.kind in ("declaration", "field_declaration"):
            is_quiet = not any(form.find("call_expression", "argument_list"))
            return is_quiet and bool(self.names.defined_by(statement))
        return form.kind in (*CLASSES, *scopes.MACROS, "type_definition", "alias_declaration")

    def is_exported(self, statement: Node) -> bool:
        return self.function(statement) is not None and not self.is_inert(statement)

    def bodies(self, statement: Node) -> list[Node]:
        if statement.kind == "compound_statement":
            return [statement]
        if statement.kind == "case_statement":
            return self.nearest(statement, frozenset({"block"}))
        found = (statement.child(role) for role in ("body", "consequence", "alternative"))
        return [body.parts[-1] if body.kind == "else_clause" else body for body in found if body]

    def removal(self, nodes: Iterable[Node]) -> Iterator[Change]:
        gone = dict.fromkeys(nodes)
        for parent in dict.fromkeys(node.parent for node in gone if node.parent):
            if all(part in gone for part in parent.parts):
                yield from self._without_list(parent)
        yield from super().removal(gone)

    def _without_list(self, items: Node) -> Iterator[Change]:
        holder, span = items.parent or items, items.span
        if items.kind == "template_parameter_list":
            yield Change(holder.span._replace(end=holder.parts[-1].span.start))
        elif items.kind in INTRODUCED:
            before = self.data(items)[: span.start].rstrip()
            yield Change(span._replace(start=len(before)))
        elif items.kind in GRAMMAR.lists and holder.kind == "init_declarator":
            yield from [Change(span)] if items.kind == "argument_list" else []
        elif holder.kind == "function_declarator" and _is_local(holder):
            yield Change(span)  # `T x();` would declare a function.

    # Expressions.

    def is_value(self, node: Node) -> bool:
        parent = node.parent
        if not parent or not super().is_value(node) or _is_place(node):
            return False
        if node.kind in ("true", "false", "null") or parent.kind.startswith("preproc_"):
            return False
        if node.kind == "identifier" and node not in self.names.refers:
            return False
        if node.kind == "parenthesized_expression" and not _is_operand(node):
            return False
        is_type = parent.kind in ("dependent_type", "using_declaration", "destructor_name")
        return not is_type and node.role not in ("name", "declarator", "type", "scope")

    def constants(self, node: Node) -> Sequence[bytes]:
        constraint = node.parent.child("constraint") if node.parent else None
        if constraint:
            return [ASM_CONSTANTS.get(self.text(constraint.span), b"0")]
        if _is_printed(self, node):  # The format says which of them it takes.
            return [b"0", b"0.0", b'""']
        is_size = node.role == "size" or any(
            outer.kind in ("template_argument_list", "kernel_call_syntax", "array_declarator")
            for outer in node.ancestors()
        )
        return [b"1" if is_size else b"0"]

    def operands(self, node: Node) -> list[Node]:
        if node.kind in ("qualified_identifier", "lambda_expression", "sizeof_expression"):
            return []
        return [n for n in super().operands(node) if n.role not in ("function", "name", "left")] + [
            part for part in node.parts if part.role == "left" and node.kind == "binary_expression"
        ]

    def needs_parentheses(self, value: Node, place: Node) -> bool:
        if place.parent and place.parent.kind == "parenthesized_expression":
            return False
        is_assigned = place.role == "right" and place.parent and "assign" in place.parent.kind
        return not is_assigned and super().needs_parentheses(value, place)

    @cached_property
    def sort_key(self) -> SortKey:
        """One file is simpler than two."""
        return len(self.documents), *super().sort_key


def _is_place(node: Node) -> bool:
    """Something is done to it that cannot be done to a constant."""
    return node.parent is not None and (node.parent.kind, node.role) in PLACES


def _is_printed(program: CxxProgram, node: Node) -> bool:
    call = node.parent.parent if node.parent and node.parent.kind == "argument_list" else None
    return call is not None and program.spell(call.parts[0]).endswith("printf")


def _is_operand(node: Node) -> bool:
    """Its parentheses are no part of the syntax around it."""
    parent = node.parent
    return parent is not None and node.role != "condition" and parent.kind != "sizeof_expression"


def _is_local(node: Node) -> bool:
    return any(outer.kind == "compound_statement" for outer in node.ancestors())
