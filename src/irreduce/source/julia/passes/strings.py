"""Passes inside multi-line strings, which hold inline LLVM IR, assembly or kernel source."""

import re
from collections.abc import Iterator
from itertools import pairwise

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.source.julia.program import JuliaProgram
from irreduce.source.spans import Change, Span

LINE = re.compile(rb"(?<=\n)[^\n]*\n")
DEFINITION = re.compile(rb"\s*(%[\w.]+) = ")
LABEL = re.compile(rb"\s*([\w.]+):")
JUMP = re.compile(rb"br (i1 [^,\n]+, )(label %[\w.]+), (label %[\w.]+)")
WORD = re.compile(rb"(?<=\w) [a-z_]+(?= )|, align \d+|[ \t]*;[^\n]*| #\d+")
MOST_WORDS = 60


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


def words(program: JuliaProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a word, such as an instruction's flag."""
    for string in _long_strings(program):
        found = list(_matches(program, WORD, string))
        for _, span in found if len(found) <= MOST_WORDS else ():
            yield program.splice("string-word", span, [Change(span)])


def _long_strings(program: JuliaProgram) -> Iterator[Span]:
    for node in program.nodes:
        if node.kind == "string" and b"\n" in program.text(node.span):
            yield node.span


def _matches(
    program: JuliaProgram, pattern: re.Pattern[bytes], span: Span
) -> Iterator[tuple[re.Match[bytes], Span]]:
    for found in pattern.finditer(program.documents[span.file].data, span.start, span.end):
        yield found, Span(span.file, *found.span())
