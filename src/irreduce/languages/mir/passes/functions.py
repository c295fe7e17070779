"""Passes over whole functions, and the IR that goes with them."""

from collections.abc import Iterator
from functools import partial

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.edits import Drop, Strip
from irreduce.languages.llvm.model.entity import Kind
from irreduce.languages.llvm.passes.entities import TRIPLE
from irreduce.languages.mir.model import hinted, ir_section
from irreduce.languages.mir.model.edits import (
    Change,
    ChangeIr,
    DropFunction,
    DropIr,
    InIr,
    Together,
)
from irreduce.languages.mir.model.program import MirFile


def focus(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Keep only the function that the message names."""
    for kept in hinted.functions(program, hints) if len(program.functions) > 1 else ():
        others = (DropFunction(None, f.line) for f in program.functions if f is not kept)
        yield Together("focus", kept.line, tuple(others))


def functions(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove a machine function, and the body of its IR function."""
    for function in reversed(program.functions):
        yield DropFunction(function.line, function.line, saves=len(function.text))


def section(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove the IR section; or all that is not named from outside it; or only its code."""
    if not (ir := program.ir):
        return
    keys = {function.key for function in program.functions}
    detach = tuple(Change("detach", f.line, ir_section.detached) for f in program.functions)
    names_ir = any(key in ir.entities for key in program.symbols - keys)
    if not (names_ir or (program.needs_triple and TRIPLE in ir.entities)):
        yield Together("section", "whole", (*detach, DropIr(None)))
    roots = (ir.entities[key] for key in sorted(ir.roots - keys - {TRIPLE} - program.symbols))
    has_debug_info = any("debug-location" in function.text for function in program.functions)
    kept = (Kind.NAMED_METADATA,) * has_debug_info
    rest = tuple(InIr(None, Drop(e.key, e.key)) for e in roots if e.kind not in kept)
    bare, headed = (
        ChangeIr(None, partial(ir_section.stubbed, keys=keys, keeps_header=keeps_header))
        for keeps_header in (False, True)
    )
    if not has_debug_info:
        yield Together("section", "bare", (*detach, bare, *rest))
    yield Together("section", "headers", (*detach, headed))
    yield Together("section", "attachments", (InIr(None, Strip(None, "attachments")),))
