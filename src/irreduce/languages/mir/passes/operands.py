"""Passes over the parts of an instruction."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.syntax import Span
from irreduce.languages.mir.model import physical
from irreduce.languages.mir.model.edits import Rewrite
from irreduce.languages.mir.model.function import GLOBAL, OBJECT, Function
from irreduce.languages.mir.model.instruction import FLAG, NAME, STRING, Instruction
from irreduce.languages.mir.model.program import MirFile
from irreduce.languages.mir.passes.layers import ATTACHMENT, LOCATION

Changes = Iterable[tuple[re.Match[str], str]]
FLAGS = re.compile(
    rf"(?<![-\w.$%@&])(?:{FLAG}|killed|dead|renamable|volatile|non-temporal|dereferenceable"
    r"|invariant|target-flags\([^)]*\)) "
)
MEMORY = re.compile(r" :: .*")
CLAUSE = re.compile(
    rf""" (?:from|into|on) (?:(?:call-entry |custom )?[%@&]?{NAME}|`[^`]*`)(?: [-+] \d+)?"""
    rf"|, (?:align|basealign|addrspace) \d+|{ATTACHMENT.pattern}"
)
EXTRA = re.compile(
    r",? implicit(?:-def)? [^,]*?(?=,| ::|$)|, (?:pre|post)-instr-symbol <[^>]*>"
    rf"|, (?:heap-alloc-marker|pcsections|mmra|cfi-type) !?\d+|{LOCATION.pattern}"
)
NUMBER = re.compile(r"(?<= )-?\d\d+(?=,| ::|$)")
TEXT = re.compile(rf"&{STRING}")


def _rewrites(
    program: MirFile, changes: Callable[[Function, Instruction], Changes]
) -> Iterator[Edit]:
    for function in program.functions:
        for this in function.instructions:
            seen = Counter[str]()
            for found, new in changes(function, this):
                # Without its numbers, so that it stays the same edit when they change.
                seen[what := re.sub(r"%\d+", "%", found[0])] += 1
                target = (this.id, what, seen[what])
                yield Rewrite(target, function.line, this.id, Span(*found.span()), new)


def _removals(pattern: re.Pattern[str], this: Instruction, start: int = 0) -> Changes:
    return ((found, "") for found in pattern.finditer(this.text, start))


def memory_operands(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove an instruction's memory operands, unless it is generic, and so must have them."""
    return _rewrites(
        program, lambda _, this: () if this.opcode.startswith("G_") else _removals(MEMORY, this)
    )


def flags(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove a flag, or a memory operand's pointer, alignment or alias information."""

    def changes(function: Function, this: Instruction) -> Changes:
        yield from _removals(FLAGS, this)
        if memory := MEMORY.search(this.text):
            yield from _removals(CLAUSE, this, memory.start())

    return _rewrites(program, changes)


def implicit_operands(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Remove an implicit operand, a debug location, or a symbol or marker."""

    def changes(function: Function, this: Instruction) -> Changes:
        for found in EXTRA.finditer(this.text):
            defined = (r.name for r in Instruction(this.id, found[0]).defs if not r.is_virtual)
            if any(physical.overlaps(name, function.physical_reads) for name in defined):
                continue
            # The first operand has its comma after it.
            is_first = not found[0].startswith(",") and this.text[found.end() :].startswith(",")
            whole = re.compile(r".*?,").match(this.text, found.start()) if is_first else None
            yield whole or found, ""

    return _rewrites(program, changes)


def operands(program: MirFile, hints: Hints) -> Iterator[Edit]:
    """Make a number zero, assembly empty, and an object or a global the first of its kind."""

    def changes(function: Function, this: Instruction) -> Changes:
        yield from ((found, '&""') for found in TEXT.finditer(this.text) if found[0] != '&""')
        if not this.opcode.startswith("INLINEASM"):  # Its numbers say what its operands are.
            yield from ((found, "0") for found in NUMBER.finditer(this.text))
        for found in OBJECT.finditer(this.text):
            kind = found[0].partition(".")[0]
            if (first := min(o for o in function.objects if o.startswith(kind))) != found[0]:
                yield found, first
        if program.ir:  # Its own function needs no declaration.
            others = (found for found in GLOBAL.finditer(this.text) if found[0] != function.key)
            yield from ((found, function.key) for found in others)

    return _rewrites(program, changes)
