"""The type of a value, which custom syntax often leaves to the dialect.

The user's tool is asked where that is possible. Otherwise it is read from a use that spells it
out, or guessed from how dialects usually write it. A wrong guess costs one call.
"""

import re
from collections.abc import Callable, Mapping

from irreduce.languages.mlir.model import lists
from irreduce.languages.mlir.model.lexer import VALUE, Range
from irreduce.languages.mlir.model.tree import Operation, Use, Value

Learnt = Mapping[str, tuple[str, ...]]
"""The result types of the operations with each `form`. Empty if the tool did not tell."""
SHAPED = re.compile(r"(\w+<(?:(?:\d+|\?|\[\d+\])x)*)((?:[^,<>]|<[^<>]*>)+)(.*>)")
TYPE = re.compile(lists.ONE_TYPE)


def _element(shaped: str) -> str:
    found = SHAPED.fullmatch(shaped)
    return found[2] if found else shaped


def _boolean(like: str) -> str:
    found = SHAPED.fullmatch(like)
    return f"{found[1]}i1{found[3]}" if found else "i1"


# From the types after the colon, where the result's is not the last of them.
RULES: tuple[tuple[str, Callable[[list[str]], str]], ...] = (
    (r"arith\.cmp[if]|llvm\.[if]cmp|index\.cmp|comb\.icmp", lambda types: _boolean(types[-1])),
    (r"(?:memref|affine)\.load|tensor\.extract", lambda types: _element(types[0])),
    (r"tt\.load", lambda types: re.sub(r"!tt\.ptr<([^<>,]*)[^<>]*>", r"\1", types[0])),
    (r"tt\.addptr|tt\.advance|vector\.extract|stablehlo\.(?:real|imag)", lambda types: types[0]),
    (r"\w+\.(?:dim|rank)|affine\.(?:apply|min|max)", lambda _: "index"),
    (r"index\.(?!cast).*|gpu\.\w+_(?:id|dim)", lambda _: "index"),
    (r"ttg\.async_(?:copy_global_to_local|commit_group|wait)", lambda _: "!ttg.async.token"),
    (r"arith\.constant", lambda types: types[-1] or "i1"),
)


def form(operation: Operation) -> str:
    """What decides its result types."""
    text = Range(operation.start, operation.span.end).of(operation.tree.text)
    kept = re.sub(r'"_+"', lambda string: text[slice(*string.span())], operation.head)
    return " ".join([operation.name, *re.sub(rf"{VALUE}(?:#\d+)?|[~`]+", "", kept).split()])


def is_spelled_out(operation: Operation) -> bool:
    is_call = operation.name.endswith("call") and bool(lists.operands(operation))
    return operation.is_generic or is_call or operation.name.startswith(("arith.", "math."))


def type_of(value: Value, learnt: Learnt) -> str | None:
    owner = value.owner
    if not value.is_result:
        if value.declared:
            return value.declared
        first = value.initial if value.initial and value.initial.at < value.at else None
        return type_of(first, learnt) if first else _at_a_use(value) or "index"
    index = owner.results.index(value)
    if not is_spelled_out(owner):
        if told := learnt.get(form(owner), ())[index : index + 1]:
            return told[0]
        if found := _at_a_use(value):
            return found
    guessed = result_types(owner)
    is_usable = len(guessed) == len(owner.results) and guessed[index][:1] not in "<%"
    return guessed[index] if is_usable else None


def result_types(operation: Operation) -> list[str]:
    rules = (rule for names, rule in RULES if re.fullmatch(names, operation.name))
    rule = None if operation.is_generic else next(rules, None)
    if not rule and (after_arrow := lists.result_types(operation)):
        return [_text(operation, item) for item in after_arrow.items]
    shape = operation.outline
    found = TYPE.finditer(shape, shape.rfind(":") + 1) if ":" in shape else ()
    types = [_text(operation, operation.place(one)) for one in found if _is_type(one[0])]
    if rule:
        return [rule(types or [""])]
    for keyword, group in lists.groups(operation) if not types else ():
        outs = "outs" in keyword.of(operation.tree.code)[: group.start - keyword.start]
        if outs and (operands := lists.operands_in(operation.tree.code, group)):
            types = [_text(operation, item) for item in operands.types.items]
    return types[len(types) - len(operation.results) :]


def _is_type(word: str) -> bool:
    """Not a keyword, nor the inside of other brackets."""
    return bool(re.fullmatch(r"!.*|\w*<_*>|index|none|[a-z]{1,2}\d\w*", word))


def _at_a_use(value: Value) -> str | None:
    return next(filter(None, map(_beside, value.uses)), None)


def _beside(use: Use) -> str | None:
    user = use.user
    inner = (lists.operands_in(user.tree.code, group) for _, group in lists.groups(user))
    for operands in filter(None, (lists.operands(user), *inner)):
        if use.span in operands.values.items:
            return _text(user, operands.types.items[operands.values.items.index(use.span)])
    return None


def _text(operation: Operation, span: Range) -> str:
    return " ".join(span.of(operation.tree.text).split())
