"""Links each use of a value to its definition."""

import re
from collections import ChainMap

from irreduce.languages.mlir.model.lexer import BLANKS, VALUE, Range, outline
from irreduce.languages.mlir.model.tree import Block, Operation, Tree, Use, Value

Scope = ChainMap[str, list[Value]]
RESULT = re.compile(rf"({VALUE})(?:\s*:\s*(\d{{1,4}}))?")
MENTION = re.compile(rf"({VALUE})(?:#(\d{{1,4}}))?")
BOUND = re.compile(rf"\s*=(?!=)\s*({VALUE})?")
TYPED = re.compile(r"\s*:(?!:)")
# In an outline, a type ends at the next item, its attributes, its location or the list's end.
TYPE = re.compile(r"[^,{~)]*")


def resolve(tree: Tree) -> None:
    _blocks(tree, [tree.top], None, ChainMap())


def _blocks(tree: Tree, blocks: list[Block], owner: Operation | None, outer: Scope) -> None:
    """A region's values are in scope all through it, since a use may come first in the text."""
    scope = outer.new_child()
    for block in blocks:
        for found in MENTION.finditer(tree.code, *block.header) if owner else ():
            assert owner
            value = _argument(owner, found[1], Range(*found.span()), block.header.end)
            block.arguments.append(value)
            scope[value.name] = [value]
        for operation in block.operations:
            for found in RESULT.finditer(
                tree.code, operation.span.start, operation.name_span.start
            ):
                name, count = found[1], int(found[2] or 1)
                spellings = [f"{name}#{i}" for i in range(count)] if count > 1 else [name]
                group = [Value(name, found.start(), operation, True, s) for s in spellings]
                operation.results += group
                scope.maps[0].setdefault(name, group)
    for block in blocks:
        for operation in block.operations:
            _head(operation, scope)
            inner = scope.new_child({value.name: [value] for value in operation.bindings})
            for region in operation.regions:
                _blocks(tree, region.blocks, operation, inner)


def _head(operation: Operation, scope: Scope) -> None:
    awaiting: dict[int, Value] = {}
    for found in MENTION.finditer(operation.head):
        span, group, index = operation.place(found), scope.get(found[1], []), int(found[2] or 0)
        bound = BOUND.match(operation.head, found.end())
        end = next((r.span.start for r in operation.regions if r.span.start > span.start), None)
        if end and not operation.is_generic and _is_binding(operation, group, bool(bound)):
            operation.bindings.append(_argument(operation, found[1], span, end))
            if bound and bound[1]:
                awaiting[bound.start(1)] = operation.bindings[-1]
            continue
        use = Use(span, operation, group[index] if index < len(group) else None)
        operation.uses.append(use)
        if use.value:
            use.value.uses.append(use)
        if found.start() in awaiting:
            awaiting[found.start()].initial = use.value


def _is_binding(operation: Operation, outer: list[Value], is_bound: bool) -> bool:
    """`%i` in `scf.forall (%i) in (%n) {` is told from `%n` only by having no definition yet."""
    if is_bound or operation.is_function or not outer:
        return True
    inside = Range(operation.regions[0].span.start, operation.span.end).of(operation.tree.code)
    is_later = outer[0].at >= operation.span.start
    return is_later and bool(re.search(rf"{re.escape(outer[0].name)}(?![\w$.-])", inside))


def _argument(owner: Operation, name: str, span: Range, end: int) -> Value:
    tree, declared = owner.tree, None
    if colon := TYPED.match(tree.code, span.end):
        following = tree.code.find("%", colon.end(), end)
        found = TYPE.match(outline(tree.code[colon.end() : following if following > 0 else end]))
        length = len(found[0].rstrip(BLANKS)) if found else 0
        declared = " ".join(tree.text[colon.end() : colon.end() + length].split()) or None
    return Value(name, span.start, owner, spelling=name, declared=declared)
