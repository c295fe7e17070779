"""Keeps the order of a value's uses through edits, for a failure that depends on it.

A `uselistorder` directive gives each use a rank, and stops parsing as soon as one use goes. So the
ranks are tied to instructions, and the directives are written afresh for each candidate.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Stage
from irreduce.languages.llvm.model.body import Body
from irreduce.languages.llvm.model.entity import Entity, Kind
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.lexer import NAME, SYMBOL, canonical
from irreduce.languages.llvm.model.module import Module

DIRECTIVE = re.compile(rf"^[ \t]*uselistorder (.*) ([@%]?{NAME}), \{{([\d, ]+)\}}", re.MULTILINE)
Use = tuple[str, int, int]
"""A function's key in the input, an instruction's id, and which mention in it."""


class Order(NamedTuple):
    function: str
    """Empty for a global or a constant. Both names are as the input has them."""
    value: str
    type: str
    ranks: Mapping[Use, int]


@dataclass(frozen=True)
class Unorder(Edit):
    """Its target is an order's function, value and type."""


@dataclass(eq=False)
class OrderedModule(Module):
    orders: tuple[Order, ...] = ()

    @classmethod
    def of(cls, module: Module) -> "OrderedModule":
        """The orders of values that constants or globals use are not kept."""
        plain, orders = cls(module.name, module.source), []
        for entity in plain.entities.values():
            for type_text, value, indexes in DIRECTIVE.findall(entity.raw):
                owner = entity.key if value[0] == "%" else ""
                order = Order(owner, canonical(value), type_text, {})
                uses, ranks = plain._uses(order), [int(index) for index in indexes.split(",")]
                if len(uses) == len(ranks):
                    orders.append(order._replace(ranks=dict(zip(uses, ranks, strict=True))))
        return replace(plain, orders=tuple(orders))

    def apply(self, edits: Sequence[Edit]) -> "Module | None":
        gone = {edit.target for edit in edits if isinstance(edit, Unorder)}
        module = super().apply([edit for edit in edits if not isinstance(edit, Unorder)])
        if not isinstance(module, OrderedModule):
            return module
        return replace(module, orders=tuple(o for o in self.orders if o[:3] not in gone))

    def printed(self, entity: Entity) -> str:
        directives = self._directives(self.original_names.get(entity.key, entity.key))
        if not (directives and entity.body):
            return super().printed(entity)
        head, _, tail = entity.body.text.rpartition("}")
        return "".join([head, *(f"  {line}" for line in directives), "}", tail])

    def _edited_text(self) -> str:
        return "".join([super()._edited_text(), *self._directives("")])

    def _directives(self, function: str) -> list[str]:
        lines = []
        for order in self._by_function.get(function, ()):
            ranks = [order.ranks.get(use, len(order.ranks)) for use in self._uses(order)]
            by_rank = sorted(range(len(ranks)), key=ranks.__getitem__)
            indexes = sorted(range(len(ranks)), key=by_rank.__getitem__)
            if indexes != sorted(indexes):
                listed = ", ".join(map(str, indexes))
                lines.append(f"uselistorder {order.type} {self._name(order)}, {{ {listed} }}\n")
        return lines

    def _name(self, order: Order) -> str:
        if not order.function:
            return self._keys.get(order.value, order.value)
        entity = self.entities.get(self._keys.get(order.function, order.function))
        return entity.body.renamed.get(order.value, order.value) if entity and entity.body else ""

    @cached_property
    def _keys(self) -> dict[str, str]:
        return {old: new for new, old in self.original_names.items()}

    @cached_property
    def _by_function(self) -> dict[str, list[Order]]:
        found: dict[str, list[Order]] = {}
        for order in self.orders:
            found.setdefault(order.function, []).append(order)
        return found

    @cached_property
    def _mentioning(self) -> dict[str, list[Entity]]:
        """By a global's name: itself and the functions that name it, in order."""
        found: dict[str, list[Entity]] = {}
        for entity in self.entities.values():
            names = entity.references if entity.kind is Kind.DEFINITION else ()
            for name in (entity.key, *names):
                found.setdefault(name, []).append(entity)
        return found

    def _holders(self, order: Order, name: str) -> Sequence[Entity]:
        if order.function:
            entity = self.entities.get(self._keys.get(order.function, order.function))
            return [entity] if entity else []
        if name.startswith("@"):
            return self._mentioning.get(name, [])
        return [function for function in self.functions if function.contains(name)]

    def _uses(self, order: Order) -> list[Use]:
        """As LLVM's parser leaves them: the last first, and then those before the definition."""
        name = self._name(order)
        is_defined = order.type == "label" or not name.startswith(("%", "@"))
        early: list[Use] = []
        late: list[Use] = []
        for entity in self._holders(order, name):
            key = self.original_names.get(entity.key, entity.key)
            is_defined = is_defined or entity.key == name
            if body := entity.body:
                is_defined = is_defined or _is_parameter(body, name)
                for i in body.instructions():
                    uses = ((key, i.id, n) for n in range(_mentions(i, order.type, name)))
                    (late if is_defined else early).extend(uses)
                    is_defined = is_defined or i.name == name
        return [*reversed(late), *early]


def _is_parameter(body: Body, name: str) -> bool:
    return any(parameter.name == name for parameter in body.header.parameters)


def _mentions(instruction: Instruction, type_text: str, name: str) -> int:
    """Neither a phi's labels nor what debug info describes are uses."""
    if name not in instruction.text or (instruction.is_debug and instruction.callee != name):
        return 0
    if not name.startswith(("%", "@")):
        return sum(operand[:2] == (type_text, name) for operand in instruction.operands)
    labels = sum(entry.label == name for entry in instruction.incoming)
    return SYMBOL.findall(instruction.text).count(name) - labels


def _orders(module: Module, hints: Hints) -> Iterator[Edit]:
    """Let LLVM order a value's uses as it would by itself."""
    orders = module.orders if isinstance(module, OrderedModule) else ()
    return (Unorder(order[:3]) for order in orders)


USE_LIST_ORDERS = Pass("use-list-orders", _orders, Stage.FIRST)
