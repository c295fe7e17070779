"""From the user's input to a Python program, and from that to what the user gets."""

import codecs
import posixpath
import re

from irreduce.core.candidate import Files
from irreduce.core.input import Input
from irreduce.core.language import Context
from irreduce.languages.python.interpreter import PythonCommand
from irreduce.languages.python.model import magics
from irreduce.languages.python.model.program import PythonProgram
from irreduce.source import layout
from irreduce.source.notebook import Notebook
from irreduce.source.spans import Change, Span

# What must stay at the top of a file.
PREAMBLE = re.compile(
    rb"(?:%s)?(?:#!.*\n)?(?:(?:#.*\n)?[ \t]*#.*coding[:=].*\n)?" % codecs.BOM_UTF8
)
SHELL_ESCAPE = re.compile(rb'"\s*(?:\w+\s*=\s*)?(?:![\w./]|%%(?:bash|sh|script)\b)')


def read(source: Input, command: PythonCommand | None, context: Context) -> PythonProgram:
    options, files = context.options, dict(source.files)
    entry = source.entry(options.entry)
    if entry.lower().endswith(".ipynb"):
        data = files.pop(entry)
        notebook = Notebook(entry, data, magics.translate)
        if SHELL_ESCAPE.search(data):
            context.note("The notebook's shell commands are not run.")
        notebook.is_checked_whole = options.has_command
        return of_notebook(notebook, files)
    package = source.name if source.is_folder and "__init__.py" in files else ""
    words = command.arguments if command else ()
    program = PythonProgram(files, entry, main=entry or _main(files, words), package=package)
    if command and command.module == "pytest":
        named = (word.partition("::")[2] for word in words)
        program.test = next(filter(None, named), "test_launch")
    return program


def of_notebook(notebook: Notebook, others: Files) -> PythonProgram:
    script = f"{notebook.name}.py"
    rest = {name: data for name, data in others.items() if name != script}
    return PythonProgram({script: notebook.script, **rest}, script, notebook)


def export(target: str | None, program: PythonProgram) -> Files:
    """The architecture is part of the bug, so the result names it."""
    main = program.main
    if target and main in program.documents and program.uses_gpu:
        data = program.documents[main].data
        comment = f"# Fails when compiled for {target}.".encode() + layout.newline(data)
        preamble = PREAMBLE.match(data)
        at = preamble.end() if preamble else 0
        if comment not in data:
            program = program.edited([Change(Span(main, at, at), (comment,))])
    return program.exported()


def _main(files: Files, words: tuple[str, ...]) -> str | None:
    """The file of the project that a command line runs."""
    guesses = [posixpath.normpath(word.partition("::")[0]) for word in words]
    if words[:1] == ("-m",):
        path = words[1].replace(".", "/")
        inside = path.partition("/")[2]  # The folder may itself be the package.
        stems = (f"{path}/", f"src/{path}/", f"{inside}/" if inside else "")
        guesses[:0] = [name for stem in stems for name in (f"{stem[:-1]}.py", f"{stem}__main__.py")]
        if words[1] == "pytest":
            guesses = [guess for guess in guesses if not guess.endswith("__main__.py")]
    return next((guess for guess in guesses if guess in files and guess.endswith(".py")), None)
