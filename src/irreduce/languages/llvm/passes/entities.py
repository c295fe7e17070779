"""Passes over functions, globals, types and module data."""

import re
from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.edits import Declare, Drop, Inline, Rewrite, Substitute, Together
from irreduce.languages.llvm.model.entity import Entity, Kind
from irreduce.languages.llvm.model.inlining import can_inline
from irreduce.languages.llvm.model.lexer import NAME
from irreduce.languages.llvm.model.liveness import ALWAYS_ROOTS, MODULE_WIDE
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.syntax import Span
from irreduce.languages.llvm.passes.rewrites import Rewrites

# Inlining at more call sites than this makes a result longer, unless the callee is tiny.
MOST_CALL_SITES = 3
TINY_LINES = 6
TRIPLE = "target triple"
FOR_NVIDIA = ("!nvvm.annotations", "!nvvmir.version")
DATA_LAYOUT = "target datalayout"
KERNEL = re.compile(rf'!\{{[^@]*(@{NAME}), !"kernel", i32 1\}}')


def function_bodies(module: Module, hints: Hints) -> Iterator[Edit]:
    """Turn a definition into a declaration, which goes when nothing calls it."""
    for function in reversed(module.functions):
        if function.key in module.roots and function.header:
            yield Declare(function.key, function.key, saves=function.size)
        elif function.key in module.roots:
            yield Drop(function.key, function.key, saves=function.size)


def unused(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a global, a type or a node that nothing refers to, such as `llvm.used`."""
    for key, entity in module.entities.items():
        if key in module.roots and entity.kind not in ALWAYS_ROOTS:
            yield Drop(key, key)
            yield from _without_its_variables(module, entity)


def dead_users(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a function that nothing calls, but not the variables that it mentions."""
    for function in module.functions:
        yield from _without_its_variables(module, function) if function.key in module.roots else ()


def _without_its_variables(module: Module, user: Entity) -> Iterator[Edit]:
    used = (module.entities.get(key) for key in user.references - module.roots if key[0] == "@")
    if user.key[0] == "@" and any(entity and entity.kind is Kind.VARIABLE for entity in used):
        yield Drop(user.key, user.key, keeps_variables=True)


def module_data(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove named metadata, module assembly, the source name or the data layout."""
    keys = (entity.key for entity in module.of_kind(*MODULE_WIDE))
    return (Drop(key, key) for key in keys if key not in (TRIPLE, *FOR_NVIDIA))


def kernel_list(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove the NVVM version or the list of kernels, which a calling convention may replace."""
    yield from (Drop(key, key) for key in FOR_NVIDIA if key in module.entities)
    if (listed := module.entities.get(key := FOR_NVIDIA[0])) and (marks := _marks(module, listed)):
        yield Together(key, "convention", (Drop(key, key), *marks))


def _marks(module: Module, kernels: Entity) -> tuple[Edit, ...]:
    """The calling convention `ptx_kernel` for each function of the list, which says the same."""
    nodes = (
        module.entities[key].text for key in sorted(kernels.references & module.entities.keys())
    )
    found = (module.entities.get(name) for text in nodes for name in KERNEL.findall(text))
    return tuple(
        Rewrite(None, entity.key, None, Span(len(before), len(before)), " ptx_kernel")
        for entity in found
        if entity and entity.body and "ptx_kernel" not in (before := entity.body.header.before)
    )


def triple(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove the target triple."""
    if TRIPLE in module.entities:
        yield Drop(TRIPLE, TRIPLE)


def target(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a part of the data layout, or an end of the triple that says nothing.

    Without its system, a triple can fail in the same words for another reason.
    """
    for key, pattern in ((TRIPLE, r'(?:-unknown)+(?=")'), (DATA_LAYOUT, r'-[^-"]+')):
        if entity := module.entities.get(key):
            rewrites = Rewrites(entity)
            for part in re.finditer(pattern, entity.text):
                yield from rewrites.of(Span(*part.span()), "")


def globals_(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove a global that is in use, with the calls to it; or call a function's twin."""
    first_of_type: dict[tuple[Kind, str], str] = {}
    functions = module.of_kind(Kind.DECLARATION, Kind.DEFINITION)
    for entity in sorted(functions, key=lambda entity: -len(entity.references)):
        if entity.header and not entity.key.startswith("@llvm."):
            twin = first_of_type.setdefault((entity.kind, entity.header.function_type), entity.key)
            if twin != entity.key:
                yield Substitute((entity.key, "twin"), entity.key, twin)
    for key, entity in module.entities.items():
        if key[0] == "@" and key not in module.roots and not _is_only_called(module, entity):
            yield Drop(key, key)
            if entity.kind is Kind.DEFINITION:
                yield Declare(key, key)


def _is_only_called(module: Module, entity: Entity) -> bool:
    """Then it goes with its calls, which are another pass's."""
    if entity.kind is not Kind.DECLARATION:
        return False
    calls = sum(i.callee == entity.key for _, i in module.mentions(entity.key))
    uses = len(re.findall(rf"{re.escape(entity.key)}(?![-\w.$])", module.text)) - 1
    return 0 < calls == uses


def intrinsics(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove the declaration of an intrinsic, which LLVM 19 and later do without."""
    for entity in module.of_kind(Kind.DECLARATION):
        if entity.key.startswith("@llvm."):
            yield Substitute((entity.key, "implied"), entity.key, entity.key)


def inline(module: Module, hints: Hints) -> Iterator[Edit]:
    """Inline a function at each of its few calls, and drop it."""
    for key, body in module.bodies() if len(module.functions) > 1 else ():
        mentions = [instruction for _, instruction in module.mentions(key)]
        is_cheap = len(mentions) <= MOST_CALL_SITES or body.text.count("\n") <= TINY_LINES
        if mentions and is_cheap and all(can_inline(body, i) for i in mentions):
            yield Inline(key, key)
