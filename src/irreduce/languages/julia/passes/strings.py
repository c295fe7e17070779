"""Passes inside multi-line strings, which hold inline LLVM IR, assembly or kernel source."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.julia.model.program import JuliaProgram
from irreduce.source.spans import Change, Span

LINE = re.compile(rb"(?<=\n)[^\n]*\n")
DEFINITION = re.compile(rb"\s*(%[\w.]+) = ")
LABEL = re.compile(rb"\s*([\w.]+):")
JUMP = re.compile(rb"br (i1 [^,\n]+, )(label %[\w.]+), (label %[\w.]+)")
FLAG = re.compile(
    rb" (?:fast|nsw|nuw|exact|inbounds|nnan|ninf|nsz|arcp|contract|reassoc|afn|noundef|#\d+)\b"
    rb"|\btail (?=call)|, align \d+"
)
NUMBERED = re.compile(rb"%(\d+)\b")
# Each entry that is tried costs a call, and one that works leaves no need for the others.
MOST_ENTRIES = 4


def lines(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a line. Where it defines an LLVM value, its uses become `undef`."""
    for string in _long_strings(program):
        for line, span in reversed(list(_matches(program, LINE, string))):
            if LABEL.match(line[0]) and b"br label" in program.text(string):
                continue  # Without its label a block would still be there, and harder to read.
            changes = [Change(span)]
            if defined := DEFINITION.match(line[0]):
                uses = re.compile(re.escape(defined[1]) + rb"(?![\w.])")
                changes += [Change(use, (b"undef",)) for _, use in _matches(program, uses, string)]
            yield program.splice("string-line", span, changes)


def llvm_lines(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Remove an LLVM block and send its branches on, or make a branch unconditional."""
    for string in _long_strings(program):
        rows = list(_matches(program, LINE, string))
        for (line, span), (following, after) in pairwise(rows):
            label, jump = LABEL.match(line[0]), re.match(rb"\s*br label (%[\w.]+)", following[0])
            if label and jump:
                uses = re.compile(rb"(?<=label )%" + re.escape(label[1]) + rb"(?![\w.])")
                changes = [Change(use, (jump[1],)) for _, use in _matches(program, uses, string)]
                yield program.splice(
                    "block", span, [Change(span._replace(end=after.end)), *changes]
                )
            elif LABEL.match(following[0]) and line[0].lstrip().startswith(b"br label"):
                yield program.splice("block", span, [Change(span._replace(end=after.end))])
        for jump, span in _matches(program, JUMP, string):
            for side in (2, 3):
                change = Change(span, (b"br ", Span(span.file, *jump.span(side))))
                yield program.splice("branch", span, [change], side)


def llvm_flags(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Remove an LLVM instruction's flag."""
    for string in _long_strings(program):
        for _, span in _matches(program, FLAG, string):
            yield program.splice("flag", span, [Change(span)])


def llvm_arguments(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Remove the arguments of an `llvmcall` with their types. Their uses become `undef`."""
    for call in program.nodes:
        is_llvm = call.kind == "call" and program.spell(call.parts[0]).endswith("llvmcall")
        given = call.parts[-1].parts if is_llvm else []
        if given[3:] and given[0].kind == "string" and given[2].kind == "curly":
            count, uses = len(given) - 3, _matches(program, NUMBERED, given[0].span)
            numbered = ((int(use[1]), span) for use, span in uses)
            # The values after the arguments are numbered on from them.
            changes = [
                Change(span, (b"undef" if number < count else b"%%%d" % (number - count),))
                for number, span in numbered
            ]
            yield program.edit("llvm", call, changes, drops=[*given[2].parts[-1].parts, *given[3:]])


def interpolations(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Write into a string what an interpolated variable holds: a literal, or a table's entry."""
    for statement in program.statements:
        assignment = program.assignment(statement)
        symbol = program.names.defines.get(assignment.name) if assignment else None
        uses = symbol.uses if symbol else []
        if not assignment or not uses or any((u.parent or u).kind != "string" for u in uses):
            continue
        tables = (d for s in program.names.used_by(assignment.value) for d in s.definitions)
        sources = (assignment.value, *(d.parent for d in tables if d.parent and d.role == "target"))
        for text in islice((t for source in sources for t in source.find("string")), MOST_ENTRIES):
            changes = [program.substitute(use, text) for use in uses]
            variant = program.identity(text)
            yield program.edit(
                "interpolation", statement, changes, drops=[statement], variant=variant
            )


def _long_strings(program: JuliaProgram) -> Iterator[Span]:
    for node in program.nodes:
        if node.kind == "string" and b"\n" in program.text(node.span):
            yield node.span


def _matches(
    program: JuliaProgram, pattern: re.Pattern[bytes], span: Span
) -> Iterator[tuple[re.Match[bytes], Span]]:
    for found in pattern.finditer(program.documents[span.file].data, span.start, span.end):
        yield found, Span(span.file, *found.span())
