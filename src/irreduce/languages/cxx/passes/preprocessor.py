"""Passes over includes and macros."""

import os
import posixpath
import re
from collections.abc import Iterator
from functools import reduce

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.cxx.markers import MARKER
from irreduce.languages.cxx.program import CxxProgram
from irreduce.source import layout
from irreduce.source.spans import Change, Span, Splice
from irreduce.source.syntax import Node, whole_lines

CONTINUATION = re.compile(rb"[ \t]*\\(?=\r?\n)")
ONCE = re.compile(rb"#\s*pragma\s+once\s*")
PRAGMA = re.compile(rb"(?m)^[ \t]*#[ \t]*pragma +(?:omp|acc|clang loop) +\w+(?:\(.*?\))?(.*)")
CLAUSE = re.compile(rb"[ \t,]+\w+(?: *\((?:[^()]|\([^()]*\))*\))?")
BLANK_LINES = re.compile(rb"(?m)^(?:[ \t]*\r?\n)+")
ATTRIBUTE = re.compile(
    rb"\s*\b(?:__attribute__|noexcept)\s*%s|\b__extension__\s+|\[\[\w+\]\]\s*"
    % reduce(lambda inner, _: rb"\((?:[^()]|%s)*+\)" % inner, range(4), rb"\([^()]*\)")
)


def line_markers(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove the preprocessor's `# 12 "file"` lines; or else keep which code is a system's.

    Markers nest, so they cannot go one by one. Compilers forgive more in a system header.
    """
    for file in filter(program.is_code, program.documents):
        markers = list(MARKER.finditer(program.documents[file].data))
        spans = [Span(file, *marker.span()) for marker in markers]
        borders, was_system = [], False
        for marker, span in zip(markers, spans, strict=True):
            is_system = bool(marker["system"])
            text = b'# 1 "system.h" 3\n' if is_system else b'# 1 "own"\n'
            borders.append(Change(span, (text,) if is_system != was_system else ()))
            was_system = is_system
        if markers:
            at = Span(file, 1 << 60, 0)
            yield program.splice("markers", at, map(Change, spans), "all")
            yield program.splice("markers", at, borders, "borders")


def noise(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove the blank lines of a large file, and its attributes, which often defeat the parser."""
    for file in program.outline.files:
        data = program.documents[file].data
        if blanks := [Change(Span(file, *run.span())) for run in BLANK_LINES.finditer(data)]:
            yield program.splice("blanks", blanks[0].span, blanks)
        for span in (Span(file, *found.span()) for found in ATTRIBUTE.finditer(data)):
            yield program.splice("attribute", span, [Change(span)])


def pragmas(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a clause of a pragma, as `for` or `reduction(+ : sum)` of `omp parallel`."""
    for file in program.trees:
        data = program.documents[file].data
        for pragma in PRAGMA.finditer(data):
            for clause in reversed([*CLAUSE.finditer(data, *pragma.span(1))]):
                span = Span(file, *clause.span())
                yield program.splice("clause", span, [Change(span)])


def includes(program: CxxProgram) -> Iterator[tuple[Node, str]]:
    """Each `#include` with its path: one of the program's files, or else one beside its own."""
    for node in program.nodes:
        path = node.child("path") if node.kind == "preproc_include" else None
        if path:
            spelled = program.spell(path)[1:-1]
            beside = posixpath.normpath(posixpath.join(posixpath.dirname(node.span.file), spelled))
            on_path = (name for name in program.trees if f"/{name}".endswith(f"/{spelled}"))
            found = beside if beside in program.trees else next(on_path, None)
            if found or path.kind == "string_literal":
                yield node, found or beside


def files(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a file that nothing includes."""
    needed = {program.entry, *(name for _, name in includes(program))}
    for name in program.documents:
        if name not in needed and len(program.documents) > 1:
            yield program.splice(("file", name), Span(name, 1 << 60, 0), [], removes=[name])


def merge_includes(program: CxxProgram, hints: Hints) -> Iterator[Splice]:
    """Put the first of the program's own headers where the entry file includes it."""
    own = [(node, name) for node, name in includes(program) if name in program.trees]
    outermost = [(n, name) for n, name in own if n.span.file == program.entry != name]
    for first, header in outermost[:1]:
        data = program.documents[header].data
        cuts = [Change(Span(header, *once.span())) for once in ONCE.finditer(data)]
        folder = posixpath.dirname(program.entry) or "."
        for node, name in own:
            if node.span.file == header:
                path = f'"{posixpath.relpath(name, folder)}"'
                cuts.append(Change(node.parts[-1].span, (os.fsencode(path),)))
        content = layout.copied(data, Span(header, 0, len(data.rstrip())), None, cuts)
        again = (node for node, name in own if name == header and node is not first)
        changes = [Change(first.span, (*content,)), *program.removal(again)]
        yield program.splice("include", first.span, changes, removes=[header])


def conditionals(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Replace an `#if` with one of its branches."""
    for node in program.statements:
        if node.kind in ("preproc_if", "preproc_ifdef"):
            lines = whole_lines(program.data(node), node.span)
            for branch in program.nearest(node, frozenset({"block"})):
                kept = whole_lines(program.data(node), branch.span)
                changes = [
                    Change(lines._replace(end=kept.start)),
                    Change(lines._replace(start=kept.end)),
                ]
                directive = program.identity(branch.parent or node)
                yield program.edit("conditional", node, changes, variant=directive)


def macros(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Expand a macro."""
    for node in program.statements:
        name, body = node.child("name"), node.child("value")
        is_macro = node.kind in ("preproc_def", "preproc_function_def")
        symbol = program.names.defines.get(name) if name and is_macro else None
        if symbol and symbol.uses:
            changes = [_expansion(program, node, body, use) for use in symbol.uses]
            yield program.edit("macro", node, changes, drops=[node], variant=len(changes) == 1)


def _expansion(program: CxxProgram, macro: Node, body: Node | None, use: Node) -> Change:
    parameters, call = macro.child("parameters"), use.parent
    arguments = call.child("arguments") if call and parameters else None
    place = call if call and arguments else use
    if not body:
        return Change(place.span)
    data, file = program.data(macro), macro.span.file
    breaks = CONTINUATION.finditer(data, body.span.start, body.span.end)
    swaps = [Change(Span(file, *found.span())) for found in breaks]
    if parameters and arguments:
        given = dict(zip(map(program.spell, parameters.parts), arguments.parts, strict=False))
        words = ((word, given.get(program.spell(word))) for word in body.parts)
        swaps += [Change(word.span, (value.span,)) for word, value in words if value]
    return Change(place.span, (*layout.copied(data, body.span, None, swaps),))
