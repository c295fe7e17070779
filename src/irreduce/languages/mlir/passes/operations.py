"""Passes that remove operations, or put what is in or before them in their place."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.mlir.model import lists
from irreduce.languages.mlir.model.draft import Draft
from irreduce.languages.mlir.model.lexer import Range
from irreduce.languages.mlir.model.module import Module
from irreduce.languages.mlir.model.tree import Block, Operation, Value
from irreduce.languages.mlir.model.types import type_of

# Generic syntax shows the bodies of named operations, which may be no others.
FIXED_BODY = re.compile(r"linalg\.(?!(?:generic|map|reduce)$)\w+")
WORK = re.compile(r"load|read|call|dot|mma|matmul|conv(?!ert)|contract|alloc|atomic|copy")


def remove(draft: Draft, operations: Iterable[Operation], is_usual: bool = True) -> None:
    """Most passes delete dead code before they get to a bug. So a function that returns values
    usually goes on returning whatever loses its last use, while a kernel returns nothing."""
    for operation in operations:
        draft.remove(operation)
        for gone in (operation, *draft.tree.users.get(operation.symbol, ())):
            if (function := gone.function) and _returns_values(function) == is_usual:
                draft.kept_alive.add(function)


def symbols(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a function or a global, with the operations that refer to it."""
    for operation in reversed(module.tree.operations):
        if operation.symbol and not _only_wraps(operation):
            yield module.rewrite("symbol", operation.span, partial(remove, operations=[operation]))


def bodies(module: Module, hints: Hints) -> Iterator[Edit]:
    """Make a function that is referred to a declaration."""
    for function in module.tree.functions:
        is_known = function.name in ("func.func", "llvm.func", "util.func", "tt.func")
        if is_known and any(function.blocks) and function.symbol in module.tree.users:
            yield module.rewrite("body", function.span, partial(_declare, function=function))


def preludes(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove what a kernel works out from its arguments alone: most of it, and seldom the bug."""
    found: set[Operation] = set()
    has_work = False
    for operation in module.tree.operations:
        values = (use.value for use in operation.uses if use.value)
        is_early = all(v.owner in found if v.is_result else v.owner.is_function for v in values)
        is_work = bool(operation.regions or WORK.search(operation.name))
        has_work |= is_work and bool(operation.function)
        if operation.results and is_early and not is_work:
            found.add(operation)
    for operation in _last_first(module.tree.top) if has_work else ():
        if operation in found:
            yield _removal(module, operation)


def operations(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an operation. Where its results are used, they become arguments."""
    for operation in _last_first(module.tree.top):
        if not operation.symbol and not _only_wraps(operation):
            yield _removal(module, operation)


def outputs(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an operation, and treat the function's results the other way than `remove` would."""
    for operation in _last_first(module.tree.top):
        function = operation.function
        sources = (use.value for inner in operation.walk() for use in inner.uses if use.value)
        orphans = any(_would_be_orphan(value, operation) for value in sources)
        is_returned = any(u.user.is_terminator for v in operation.results for u in v.uses)
        if function and (orphans or (is_returned and _returns_values(function))):
            make = partial(remove, operations=[operation], is_usual=False)
            yield module.rewrite("output", operation.span, make, operation.depth)


def forward(module: Module, hints: Hints) -> Iterator[Edit]:
    """Replace a result with an operand of its type, or with the nearest earlier value of it."""
    for operation in _last_first(module.tree.top):
        if len(operation.results) != 1 or not _is_used(operation):
            continue
        wanted = type_of(operation.results[0], module.learnt)
        operands = dict.fromkeys(use.value for use in operation.uses if use.value)
        alike = [value for value in operands if type_of(value, module.learnt) == wanted]
        others = (v for v in visible(operation) if type_of(v, module.learnt) == wanted)
        for value in alike or islice(others, 1) if wanted else ():
            make = partial(_forward, operation=operation, value=value)
            yield module.rewrite("forward", operation.span, make, value.spelling)


def hoist(module: Module, hints: Hints) -> Iterator[Edit]:
    """Put the body of a region in the place of its operation."""
    for operation in module.tree.operations:
        for region in operation.regions if not operation.is_function else ():
            body = region.blocks[0]
            has_work = any(not inner.is_terminator for inner in body.operations)
            if len(region.blocks) == 1 and has_work and not operation.is_terminator:
                make = partial(_hoist, operation=operation, body=body)
                variant = module.mark(module.entry, region.span.start)
                yield module.rewrite("hoist", operation.span, make, variant)


def regions(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove an `else` or a `case`, or a terminator that custom syntax can do without."""
    for operation in module.tree.operations:
        for found in re.finditer(r"\s*\b(?:else|case \d+)\s*\{_*\}", operation.outline):
            if not (operation.results and "else" in found[0]):
                span = operation.place(found)
                yield module.rewrite("region", span, partial(Draft.cut, span=span))
        parent = operation.parent
        is_plain = parent and not (parent.is_generic or parent.is_function or parent.blocks[1:])
        if is_plain and operation.is_terminator and not operation.uses:
            yield module.rewrite("region", operation.span, partial(remove, operations=[operation]))


def visible(operation: Operation) -> Iterator[Value]:
    """Values that surely dominate it, nearest first."""
    for inner in (operation, *operation.ancestors()):
        if inner.is_function:
            return
        siblings = inner.block.operations
        for earlier in reversed(siblings[: siblings.index(inner)]):
            yield from earlier.results
        yield from inner.block.arguments
        yield from inner.parent.bindings if inner.parent else ()


def _removal(module: Module, operation: Operation) -> Edit:
    """It is offered anew once its last use has gone, or it has left a region."""
    make = partial(remove, operations=[operation])
    return module.rewrite("operation", operation.span, make, (_is_used(operation), operation.depth))


def _last_first(block: Block) -> Iterator[Operation]:
    """Users before what they use, and an operation before what is in it. No terminators."""
    for operation in reversed(block.operations):
        if not operation.is_terminator:
            yield operation
        for inner in () if FIXED_BODY.fullmatch(operation.name) else reversed(operation.blocks):
            yield from _last_first(inner)


def _only_wraps(operation: Operation) -> bool:
    """Nothing would be left without it."""
    around = (operation, *operation.ancestors())
    return bool(operation.regions) and all(len(op.block.operations) == 1 for op in around)


def _is_used(operation: Operation) -> bool:
    return any(value.uses for value in operation.results)


def _would_be_orphan(value: Value, removed: Operation) -> bool:
    owner = value.owner
    is_computed = value.is_result and bool(owner.uses or owner.regions)
    is_outside = bool(owner.parent and owner.parent.is_function) and owner is not removed
    users = (use.user for use in value.uses)
    return is_computed and is_outside and all(removed in (u, *u.ancestors()) for u in users)


def _returns_values(function: Operation) -> bool:
    return any(end.uses for end in lists.returns(function))


def _forward(draft: Draft, operation: Operation, value: Value) -> None:
    draft.remove(operation)
    draft.substitutes[operation.results[0]] = value


def _hoist(draft: Draft, operation: Operation, body: Block) -> None:
    code, end = draft.tree.code, body.terminator
    kept = [inner for inner in body.operations if inner is not end]
    first, last = kept[0].lines.start, kept[-1].lines.end
    draft.cut(Range(operation.lines.start, first))
    draft.cut(Range(last, operation.lines.end), "" if code[last - 1] == "\n" else "\n")
    yielded = [use.value for use in end.uses] if end else []
    if len(yielded) == len(operation.results) and not body.arguments:
        pairs = zip(operation.results, yielded, strict=True)
        draft.substitutes |= {result: value for result, value in pairs if value}
    draft.substitutes |= {value: value.initial for value in operation.bindings if value.initial}
    for value in (value for inner in kept for value in inner.results):
        draft.make_unique(value)


def _declare(draft: Draft, function: Operation) -> None:
    """Only a private function may lack a body, and in LLVM's dialect only an external one."""
    body, is_llvm = function.regions[-1].span, function.name == "llvm.func"
    if function.is_generic:
        draft.cut(body, "{}")
        pattern = r'sym_visibility = "_*"|(?=sym_name\b)(?![\s\S]*sym_visibility)'
        if not is_llvm and (found := re.search(pattern, function.head)):
            draft.replace(
                function.place(found), 'sym_visibility = "private"', ", " * (not found[0])
            )
        return
    draft.cut(Range(body.start - (draft.tree.code[body.start - 1] == " "), body.end))
    keywords = Range(function.start, function.start + function.outline.index("@"))
    draft.replace(keywords, " " if is_llvm else " private ")
