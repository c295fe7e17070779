"""Python's own passes over the outline of a large program."""

from bisect import bisect_right
from collections.abc import Collection, Hashable, Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.python.model.program import PythonProgram
from irreduce.source.outline import Part, Role
from irreduce.source.parsed import Cut
from irreduce.source.spans import Span
from irreduce.source.syntax import line_starts

Lines = Collection[tuple[str, int]]


def idle(program: PythonProgram, lines: Lines) -> Iterator[Hashable]:
    """The modules that were not loaded, and the marks of the functions that were not called."""
    loaded = {file for file, _ in lines}
    yield from (file for file in program.python_files if file not in loaded)
    for file, function, body in _functions(program):
        data = program.documents[file].data
        first, last = (bisect_right(line_starts(data), at) for at in (body.start, body.end - 1))
        is_compiled = b"jit" in data[function.start : body.start]
        if not is_compiled and not any((file, line) in lines for line in range(first, last + 1)):
            yield program.mark(file, function.start)


def _functions(program: PythonProgram) -> Iterator[tuple[str, Part, Part]]:
    for file, part in program.outline.walk(into_bodies=False):
        yield from ((file, part, body) for body in part.parts if body.role is Role.BODY)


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
    for file, function, body in _functions(program):
        if program.trace and (mark := program.mark(file, function.start)) in program.trace.unrun:
            yield Cut(("uncalled", mark), body, saves=body.end - body.start)


def package_imports(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Remove an import from an `__init__.py`, where most of a package gets loaded."""
    files = program.outline.files
    for file in sorted(files, key=lambda file: file.count("/")):
        for part in reversed(files[file].parts) if file.endswith("__init__.py") else ():
            if b"import" in part.words and not part.parts:
                yield Cut(("import", program.mark(file, part.start)), part)
