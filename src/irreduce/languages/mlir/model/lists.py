"""The comma-separated lists of an operation, which edits shorten and extend."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from irreduce.languages.mlir.model.lexer import VALUE, Range, closing, outline, split
from irreduce.languages.mlir.model.tree import SIGNATURE, Block, Operation

# These match outlines.
GROUP = re.compile(r"\(_*\)")
FUNCTION_TYPE = re.compile(r":\s*(\(_*\))\s*->")
ONE_TYPE = r"(?:[!\w$.]+(?:<_*>)?|<_*>)"
ARROW = re.compile(rf"\s*->\s*(?:(\(_*\))|({ONE_TYPE}))")
TYPES = rf"(\s*:\s*({ONE_TYPE}(?:\s*,\s*{ONE_TYPE})*))"
VALUES_AND_TYPES = re.compile(
    rf"(\s*({VALUE}(?:#\d+)?(?:\s*,\s*{VALUE}(?:#\d+)?)*))\s*?(?:\{{_*\}})?{TYPES}[\s~]*$"
)


@dataclass(frozen=True)
class Items:
    whole: Range
    """With the brackets, arrow or colon that go when the list is empty."""
    items: tuple[Range, ...] = field(compare=False)
    before: str = "("
    after: str = ")"
    empty: str = "()"

    def __len__(self) -> int:
        return len(self.items)

    def __bool__(self) -> bool:
        return True


class Operands(NamedTuple):
    values: Items
    types: Items

    def behind(self, keyword: str, start: int) -> "Operands":
        """With a keyword such as ` ins`, which goes with the last of them."""
        whole = Range(start, self.values.whole.end)
        return Operands(replace(self.values, whole=whole, before=f"{keyword}("), self.types)


def bracketed(code: str, whole: Range) -> Items:
    before, after = code[whole.start], code[whole.end - 1]
    inside = split(code, Range(whole.start + 1, whole.end - 1))
    return Items(whole, inside, before, after, before + after)


def arrow(code: str, at: int, end: int, is_optional: bool) -> Items:
    """The types of ` -> (T, U)` at this offset, or the place for them."""
    found = ARROW.match(outline(code[at:end]))
    empty = "" if is_optional else " -> ()"
    if not found:
        return Items(Range(at, at), (), " -> (", ")", empty)
    inside = Range(at + found.start(found.lastindex or 0), at + found.end())
    items = bracketed(code, inside).items if found[1] else (inside,)
    return Items(Range(at, inside.end), items, " -> (", ")", empty)


def operands(operation: Operation) -> Operands | None:
    """Where each operand has its type: in generic syntax, a call, or `return %a, %b : T, U`."""
    code, shape = operation.tree.code, operation.outline
    group, typed = GROUP.search(shape), FUNCTION_TYPE.search(shape)
    if group and typed and group.end() <= typed.start():
        found = Operands(*(bracketed(code, operation.place(*m)) for m in ((group, 0), (typed, 1))))
    elif (bare := VALUES_AND_TYPES.search(shape)) and operation.is_terminator:
        found = _bare(code, operation.start, bare)
    elif operation.is_terminator and not shape.strip(" ~"):
        end = Range(operation.start, operation.start)
        found = Operands(Items(end, (), " ", "", ""), Items(end, (), " : ", "", ""))
    else:
        return None
    return found if len(found.values) == len(found.types) else None


def operands_in(code: str, group: Range) -> Operands | None:
    """Of `(%a, %b : T, U)`, as after `ins` or a successor."""
    bare = VALUES_AND_TYPES.match(outline(code[group.start + 1 : group.end - 1]))
    if not bare:
        return None
    values, types = _bare(code, group.start + 1, bare)
    values = replace(values, whole=Range(group.start, values.whole.end), before="(")
    types = replace(types, whole=Range(types.whole.start, group.end), after=")")
    return Operands(values, types) if len(values) == len(types) else None


def _bare(code: str, start: int, found: re.Match[str]) -> Operands:
    spans = [Range(start + found.start(i), start + found.end(i)) for i in range(1, 5)]
    return Operands(
        Items(spans[0], split(code, spans[1]), " ", "", ""),
        Items(spans[2], split(code, spans[3]), " : ", "", ""),
    )


def groups(operation: Operation) -> Iterator[tuple[Range, Range]]:
    """Each outermost pair of parentheses: with the keyword before it, and without."""
    for found in re.finditer(r"(?:(?<!\s)\s+(?:[a-z_]+ ?)?)?(\(_*\))", operation.outline):
        yield operation.place(found), operation.place(found, 1)


def result_types(operation: Operation) -> Items | None:
    """Those after its last arrow."""
    *_, found = None, *ARROW.finditer(operation.outline)
    if not found:
        return None
    is_optional = not FUNCTION_TYPE.search(operation.outline)
    return arrow(operation.tree.code, operation.place(found).start, operation.span.end, is_optional)


def attribute(operation: Operation, name: str) -> Items | None:
    """The array that an attribute of this name holds."""
    found = re.search(rf"\b{name}\s*=\s*(?=\[)", operation.head)
    array = found and re.match(r"\[_*\]", outline(operation.head[found.end() :]))
    if not (found and array):
        return None
    start = operation.place(found).end
    return bracketed(operation.tree.code, Range(start, start + array.end()))


def arguments(code: str, block: Block, is_entry: bool) -> Items:
    start, end = block.header
    opening = code.find("(", start, end)
    items = bracketed(code, Range(opening, closing(code, opening))).items if opening > 0 else ()
    if not block.label:
        return Items(block.header, (), "\n^bb0(", "):", "")
    return Items(
        block.header, items, f"{block.label}(", "):", "" if is_entry else f"{block.label}:"
    )


class Signature(NamedTuple):
    """A function's lists. Generic syntax has each of them in several places."""

    parameters: Items | None
    """With their names. None for a generic declaration."""
    types: Items | None
    results: Items | None
    parameter_attributes: Items | None = None
    result_attributes: Items | None = None


def signature(function: Operation) -> Signature:
    code, end = function.tree.code, function.span.end
    pattern, text = (SIGNATURE, function.outline)
    if function.is_generic:
        pattern, text = re.compile(r"(?s).*?function_type\s*=[^(,]*(?=\()"), function.head
    if not (found := pattern.match(text)):
        return Signature(None, None, None)
    start = function.place(found).end
    group = bracketed(code, Range(start, closing(code, start)))
    end = min([end, *(r.span.start for r in function.regions if r.span.start > start)])
    results = arrow(code, group.whole.end, end, is_optional=not function.is_generic)
    if not function.is_generic:
        return Signature(group, None, results)
    entry = next(filter(None, function.blocks[:1]), None)
    return Signature(
        arguments(code, entry, is_entry=True) if entry else None,
        group,
        results if results.whole.end > results.whole.start else None,
        attribute(function, "arg_attrs"),
        attribute(function, "res_attrs"),
    )


def returns(function: Operation) -> list[Operation]:
    ends = (block.terminator for block in function.blocks)
    return [end for end in ends if end and "return" in end.name.lower()]
