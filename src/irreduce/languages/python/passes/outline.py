"""Passes for a program that is still too large to parse in full for each candidate.

They see only top-level statements and the members of classes, and know nothing of names.
"""

import functools
from collections.abc import Collection, Hashable, Iterator
from typing import NamedTuple

import tree_sitter

from irreduce.core.failure import Hints
from irreduce.core.program import Ask, Edit
from irreduce.languages.python.model.base import LANGUAGE
from irreduce.languages.python.model.program import PythonProgram
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import whole_lines

Lines = Collection[tuple[str, int]]


class Entry(NamedTuple):
    kind: str
    start: int
    end: int
    is_member: bool
    body: tuple[int, int]
    body_lines: range
    """Empty unless it is a function that no decorator compiles."""


@functools.lru_cache(maxsize=4096)
def _outline(data: bytes) -> list[Entry]:
    entries = []
    waiting = [(n, False) for n in tree_sitter.Parser(LANGUAGE).parse(data).root_node.children]
    for node, is_member in waiting:
        inner = node.child_by_field_name("definition") or node
        body = inner.child_by_field_name("body") or inner
        if inner.type == "class_definition":
            waiting += [(member, True) for member in body.named_children]
        is_compiled = b"jit" in data[node.start_byte : inner.start_byte]
        is_plain = inner.type == "function_definition" and not is_compiled
        lines = range(body.start_point[0] + 1, body.end_point[0] + 2) if is_plain else range(0)
        entries.append(Entry(inner.type, *node.byte_range, is_member, body.byte_range, lines))
    return entries


def _entries(program: PythonProgram) -> Iterator[tuple[str, Entry]]:
    for file in () if program.is_open else program.python_files:
        yield from ((file, entry) for entry in reversed(_outline(program.documents[file].data)))


def idle(program: PythonProgram, lines: Lines) -> Iterator[Hashable]:
    """The modules that were not loaded, and the marks of the functions that were not called."""
    loaded = {file for file, _ in lines}
    yield from (file for file in program.python_files if file not in loaded)
    for file in loaded.intersection(program.python_files):
        for entry in _outline(program.documents[file].data):
            if entry.body_lines and not any((file, line) in lines for line in entry.body_lines):
                yield program.mark(file, entry.start)


def unloaded(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a module that was never loaded, or a file that is not Python."""
    if program.is_open or not program.trace:
        return
    python = set(program.python_files)
    for name in sorted(program.documents, key=lambda name: name not in python):
        if name != program.main and (name not in python or name in program.trace.unrun):
            yield program.splice(("file", name), Span(name, 1 << 60, 0), [], removes=[name])


def uncalled(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Empty a function that was never called."""
    for file, entry in _entries(program) if program.trace else ():
        body = Span(file, *entry.body)
        is_idle = program.trace and program.mark(file, entry.start) in program.trace.unrun
        if is_idle and entry.body_lines and program.text(body) != b"pass":
            yield program.splice("body", body, [Change(body, (b"pass",))])


def package_imports(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Remove an import from an `__init__.py`, where most of a package gets loaded."""
    found = [
        (f, e) for f, e in _entries(program) if f.endswith("__init__.py") and "import" in e.kind
    ]
    found.sort(key=lambda pair: pair[0].count("/"))
    return (_removal(program, file, entry) for file, entry in found)


def top_level(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a top-level statement."""
    return (_removal(program, f, e) for f, e in _entries(program) if not e.is_member)


def open_anyway(program: PythonProgram, ask: Ask) -> PythonProgram:
    """These passes can do no more, so the others get their turn, however slow."""
    return program if program.is_open else program.parsing(None)


def _removal(program: PythonProgram, file: str, entry: Entry) -> Edit:
    span = Span(file, entry.start, entry.end)
    return program.splice(
        "outline", span, [Change(whole_lines(program.documents[file].data, span))]
    )
