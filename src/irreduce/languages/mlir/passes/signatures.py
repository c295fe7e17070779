"""Passes that shorten a list, with all the lists that must stay as long."""

import re
from collections.abc import Iterator
from functools import partial

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.mlir.model import lists
from irreduce.languages.mlir.model.draft import Draft
from irreduce.languages.mlir.model.lexer import Range, split
from irreduce.languages.mlir.model.lists import Items
from irreduce.languages.mlir.model.module import Module
from irreduce.languages.mlir.model.repair import drop_function_result
from irreduce.languages.mlir.model.tree import Operation, Value
from irreduce.languages.mlir.model.types import type_of

NEEDED_OPERANDS = {"tt.load": 1, "tt.store": 2}


def arguments(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an argument that a function does not use."""
    for function, index, item, value in _parameters(module):
        if not (value and value.uses):
            yield module.rewrite("argument", item, partial(_drop, function=function, index=index))


def merge_arguments(module: Module, hints: Hints) -> Iterator[Edit]:
    """Replace an argument with the first of its type."""
    first: dict[tuple[Operation, str | None], Value] = {}
    for function, index, item, value in _parameters(module):
        if value and value.uses:
            twin = first.setdefault((function, value.declared), value)
            if twin is not value:
                make = partial(_drop, function=function, index=index, replaced={value: twin})
                yield module.rewrite("merge", item, make)


def results(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a result of a function."""
    for function in module.tree.functions:
        types = lists.signature(function).results
        for index, item in enumerate(types.items if types else ()):
            make = partial(drop_function_result, function=function, index=index)
            yield module.rewrite("result", item, make)


def carried(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a result of a loop or a conditional, with all that carries it."""
    for operation in module.tree.operations:
        ends = [block.terminator for block in operation.blocks]
        if not any(end and len(end.uses) >= len(operation.results) for end in ends):
            continue
        is_loop = re.search(r"(?i)for$|while$|if$|switch$|case$|region$|loop$", operation.name)
        types = lists.result_types(operation) or _plain_types(operation)
        if types and len(types) == len(operation.results) and (is_loop or len(types) > 1):
            for index, (value, item) in enumerate(zip(operation.results, types.items, strict=True)):
                make = partial(_drop_carried, module=module, result=value, index=index - len(types))
                yield module.rewrite("carried", item, make, bool(value.uses))


def inputs(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an input of a `linalg.generic` or the like, with its argument and its map."""
    code = module.tree.code
    for operation in module.tree.operations:
        if not (operation.name in ("linalg.generic", "linalg.map") and operation.regions):
            continue
        operands = lists.operands(operation)
        count = len(operation.uses) - max(len(operation.results), 1)
        for whole, group in lists.groups(operation) if not operation.is_generic else ():
            if re.match(r"\s*ins\b", whole.of(code)) and (found := lists.operands_in(code, group)):
                operands, count = found.behind(" ins", whole.start), len(found.values)
        for index, item in enumerate(operands.values.items[:count] if operands else ()):
            make = partial(_drop_input, operation=operation, operands=operands, index=index)
            yield module.rewrite("input", item, make)


def operands(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove the mask or the default of a load or a store, which the syntax gives no type."""
    for operation in module.tree.operations:
        is_optional = len(operation.uses) > NEEDED_OPERANDS.get(operation.name, len(operation.uses))
        if is_optional and (found := re.search(r"(, %[^\s,]+)(?= [:{a-z])", operation.outline)):
            span = operation.place(found, 1)
            yield module.rewrite("operand", span, partial(Draft.cut, span=span))


def _parameters(module: Module) -> Iterator[tuple[Operation, int, Range, Value | None]]:
    for function in module.tree.functions:
        signature = lists.signature(function)
        items = signature.parameters or signature.types
        values = function.bindings or [v for block in function.blocks[:1] for v in block.arguments]
        for index, item in enumerate(items.items if items else ()):
            value = next((value for value in values if item.start <= value.at < item.end), None)
            if value or not (any(function.blocks) or item.of(module.tree.code) == "..."):
                yield function, index, item, value


def _drop(
    draft: Draft, function: Operation, index: int, replaced: dict[Value, Value] | None = None
) -> None:
    signature = lists.signature(function)
    for items in (signature.parameters, signature.types, signature.parameter_attributes):
        draft.drop(items, index)
    for call in draft.tree.users.get(function.symbol, ()):
        if "call" in call.name:
            draft.drop_operand(call, lists.operands(call), index)
    draft.substitutes |= replaced or {}


def _plain_types(operation: Operation) -> Items | None:
    """As in `stablehlo.while(%a = %x, %b = %y) : T, U`."""
    found = re.match(rf"\s*\(_*\){lists.TYPES}", operation.outline)
    if not found:
        return None
    items = split(operation.tree.code, operation.place(found, 2))
    return Items(operation.place(found, 1), items, " : ", "", "")


def _drop_carried(draft: Draft, module: Module, result: Value, index: int) -> None:
    """The index counts from the end, since an induction variable or a condition comes first."""
    operation, code = result.owner, draft.tree.code
    count, its_type = len(operation.results), type_of(result, module.learnt)
    draft.drop_result(result)
    draft.drop(lists.result_types(operation) or _plain_types(operation), index)
    draft.drop(lists.attribute(operation, "indexing_maps"), index)
    for block in operation.blocks:
        if (end := block.terminator) and len(end.uses) >= count and not end.successors:
            draft.drop_operand(end, lists.operands(end), index)
        if len(block.arguments) >= count:
            draft.drop(lists.arguments(code, block, is_entry=True), index)
    if operation.is_generic:
        initial = operation.uses[index].value if len(operation.uses) >= count else None
        has_arguments = any(len(block.arguments) >= count for block in operation.blocks)
        if has_arguments and initial and type_of(initial, module.learnt) == its_type:
            draft.drop_operand(operation, lists.operands(operation), index)
        return
    for whole, group in lists.groups(operation):
        items, before = lists.bracketed(code, group), code[operation.start : group.start].rstrip()
        if "outs" in whole.of(code)[:6] and (outs := lists.operands_in(code, group)):
            draft.drop_operand(operation, outs, index)
        elif len(items) == count and "=" in items.items[0].of(code):
            draft.drop(
                Items(whole, items.items, code[whole.start : group.start + 1], ")", ""), index
            )
        elif len(items) == count and before.endswith(":"):
            draft.drop(items, index)
    for value in operation.bindings[index:][:1] if len(operation.bindings) >= count else ():
        draft.substitutes |= dict.fromkeys([value, result], value.initial) if value.initial else {}


def _drop_input(
    draft: Draft, operation: Operation, operands: lists.Operands | None, index: int
) -> None:
    draft.drop_operand(operation, operands, index)
    draft.drop(lists.attribute(operation, "indexing_maps"), index)
    draft.drop(lists.arguments(draft.tree.code, operation.blocks[0], is_entry=True), index)
