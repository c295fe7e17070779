"""Passes over the files of a project."""

from collections.abc import Iterator
from dataclasses import replace

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.python.model.modules import Import
from irreduce.languages.python.model.program import PythonProgram
from irreduce.source import layout
from irreduce.source.passes import text
from irreduce.source.spans import Change, Span


def files(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a file that nothing imports. Those that the message points into come last."""
    imported = {program.modules.file_of(i) for i in program.imports}
    named = {place.file for place in hints.places}
    for name in sorted(program.documents, key=lambda name: name in named):
        if not program.is_open and program.trace:
            return  # The trace knows better.
        if name != program.main and name not in imported and len(program.documents) > 1:
            yield program.splice(("file", name), Span(name, 1 << 60, 0), [], removes=[name])


def data_lines(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a line of a file that is not Python."""
    for name, (data, _) in program.documents.items():
        if name not in program.trees and program.is_open and b"\0" not in data:
            for line in reversed(list(text.LINE.finditer(data))):
                span = Span(name, *line.span())
                yield program.splice("line", span, [Change(span)])


def merge(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Paste a module into the only file that imports it."""
    users: dict[str, list[Import]] = {}
    for imported in program.imports:
        if file := program.modules.file_of(imported):
            users.setdefault(file, []).append(imported)
    for file, imports in users.items():
        first = imports[0].statement
        importers = {imported.statement.span.file for imported in imports}
        if file == program.main or importers != {first.span.file} or file in importers:
            continue
        while first.parent and first.parent.parent:
            first = first.parent
        data = program.data(first)
        end = layout.newline(data)
        body = layout.copied(
            program.documents[file].data, program.whole(file), None, _absolute(program, file)
        )
        aliases = [
            f"{i.bound} = {i.member}".encode() + end
            for i in imports
            if i.member and i.bound != i.member and i.path not in program.modules.files
        ]
        at = layout.line_start(data, first.span.start)
        changes = [Change(Span(first.span.file, at, at), (*body, end, *aliases))]
        changes += _unqualified(program, imports)
        # One target: two merges made together could paste into a file that is going.
        edit = program.edit("merge", first, changes, drops=[i.item for i in imports], variant=file)
        yield replace(edit, target=("merge", len(program.documents)), removes=(file,))


def _absolute(program: PythonProgram, file: str) -> list[Change]:
    """The file's relative imports, spelled so that they work from anywhere."""
    sources = ((i, i.statement.child("module_name")) for i in program.imports)
    return [
        Change(source.span, (imported.module.encode(),))
        for imported, source in sources
        if source and source.kind == "relative_import" and source.span.file == file
    ]


def _unqualified(program: PythonProgram, imports: list[Import]) -> Iterator[Change]:
    """`module.name` becomes `name`."""
    modules = {i.bound for i in imports if i.path in program.modules.files}
    for name in program.attributes:
        is_here = name.span.file == imports[0].item.span.file
        if name.parent and is_here and program.spell(name.parent.children[0]) in modules:
            yield Change(name.parent.span, (name.span,))
