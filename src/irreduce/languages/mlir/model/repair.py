"""Keeps a draft valid. What was broken in the input stays as it was."""

from functools import cache

from irreduce.languages.mlir.model import lists
from irreduce.languages.mlir.model.draft import Draft, UnbuildableError
from irreduce.languages.mlir.model.lexer import Range
from irreduce.languages.mlir.model.tree import CAST, Operation, Value
from irreduce.languages.mlir.model.types import Learnt, type_of

# The dialects whose functions return one value at most.
ONE_RESULT = ("llvm.", "spirv.", "emitc.")


class Repair:
    def __init__(self, draft: Draft, learnt: Learnt) -> None:
        self._draft, self._tree, self._learnt = draft, draft.tree, learnt
        self._signature = cache(lists.signature)
        self._made: dict[tuple[Operation, Value], str] = {}

    def run(self) -> None:
        draft = self._draft
        self._remove_users_of_lost_symbols()
        draft.respell_results()
        for function in self._tree.functions:
            if function in draft.kept_alive and draft.has(function) and not self._calls(function):
                self._return_what_lost_its_uses(function)
        for operation in filter(draft.has, self._tree.operations):
            for use in operation.uses:
                value = use.value
                is_changed = value and (value in draft.spellings or draft.is_lost(value))
                if value and is_changed and not draft.is_cut(use.span.start):
                    draft.replace(use.span, self._spelling(value, operation))

    def _remove_users_of_lost_symbols(self) -> None:
        draft, symbols = self._draft, [op for op in self._tree.operations if op.symbol]
        while True:
            lost = {op.symbol for op in symbols} - {op.symbol for op in symbols if draft.has(op)}
            users = [user for name in sorted(lost) for user in self._tree.users.get(name, ())]
            if not (doomed := [u for u in users if draft.has(u) and not (u.symbol and u.regions)]):
                return
            draft.remove(*doomed)

    def _return_what_lost_its_uses(self, function: Operation) -> None:
        """And no longer return what is lost."""
        draft, ends, signature = self._draft, lists.returns(function), lists.signature(function)
        operands = lists.operands(ends[0]) if len(ends) == 1 else None
        if not (operands and signature.results and len(signature.results) == len(operands.values)):
            return
        for index, use in enumerate(ends[0].uses):
            if use.value and draft.is_lost(use.value):
                drop_function_result(draft, function, index)
        blocks = dict.fromkeys([function.blocks[0], ends[0].block])
        computed = (op for block in blocks for op in block.operations if op.uses or op.regions)
        is_single = function.name.startswith(ONE_RESULT)
        is_full = is_single and not all(draft.is_cut(use.span.start) for use in ends[0].uses)
        for value in reversed([value for operation in computed for value in operation.results]):
            is_orphan = value.uses and all(draft.is_cut(use.span.start) for use in value.uses)
            if is_full or not is_orphan or draft.is_lost(value):
                continue
            if known := type_of(value, self._learnt):
                is_full = is_single
                draft.add(operands.values, value.spelling)
                draft.add(operands.types, known)
                draft.add(signature.results, known)
                draft.add(signature.result_attributes, "{}")

    def _spelling(self, value: Value, user: Operation) -> str:
        draft, seen = self._draft, set()
        while draft.is_lost(value) and value in draft.substitutes and value not in seen:
            seen.add(value)
            value = draft.substitutes[value]
        if draft.is_lost(value):
            return self._replacement(value, user)
        return draft.spellings.get(value, value.spelling)

    def _replacement(self, value: Value, user: Operation) -> str:
        """A new argument of the user's function, which its callers pass on. Or else a cast."""
        draft, function = self._draft, user.function
        if known := self._made.get((function or user, value)) or self._made.get((user, value)):
            return known
        if not (its_type := type_of(value, self._learnt)):
            raise UnbuildableError
        signature = function and draft.has(function) and self._signature(function)
        calls = {call: lists.operands(call) for call in self._calls(function)} if function else {}
        if not (function and signature and signature.parameters and all(calls.values())):
            return self._cast(value, its_type, user)
        is_telling = not value.name[1].isdigit() and function in (value.owner, value.owner.function)
        keeps_name = is_telling and draft.is_unique(value, function)
        name = self._made[function, value] = (
            value.name if keeps_name else draft.fresh(function, "%arg")
        )
        # A hardware module's ports have directions.
        ports = (item.of(self._tree.code) for item in signature.parameters.items[:1])
        direction = "in " * any(port.startswith(("in ", "out ")) for port in ports)
        draft.add(signature.parameters, f"{direction}{name}: {its_type}")
        draft.add(signature.types, its_type)
        draft.add(signature.parameter_attributes, "{}")
        for call, operands in calls.items():
            assert operands
            draft.add(operands.values, self._replacement(value, call))
            draft.add(operands.types, its_type)
        return name

    def _cast(self, value: Value, its_type: str, user: Operation) -> str:
        """Every tool has this operation, and it makes a value of any type."""
        name = self._made[user, value] = self._draft.fresh(user.function, "%v")
        start = user.span.start
        indent = " " * (start - user.lines.start)
        self._draft.replace(Range(start, start), f"{name} = {CAST} to {its_type}\n{indent}")
        return name

    def _calls(self, function: Operation) -> list[Operation]:
        return list(filter(self._draft.has, self._tree.users.get(function.symbol, ())))


def drop_function_result(draft: Draft, function: Operation, index: int) -> None:
    signature = lists.signature(function)
    draft.drop(signature.results, index)
    draft.drop(signature.result_attributes, index)
    for end in lists.returns(function):
        draft.drop_operand(end, lists.operands(end), index)
    for call in draft.tree.users.get(function.symbol, ()):
        if index < len(call.results):
            draft.drop_result(call.results[index])
            draft.drop(lists.result_types(call), index)
