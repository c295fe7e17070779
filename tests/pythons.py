"""What the tests of Python programs share."""

import functools
import shutil
import subprocess
import textwrap

from support import alone, edited, missing

from irreduce.core.failure import Hints
from irreduce.languages.python.model.program import PythonProgram
from irreduce.languages.python.passes import passes
from irreduce.source.passes import ANONYMIZE

PASSES = {source.name: source for source in (*passes(None), *ANONYMIZE)}


def program(text):
    return PythonProgram({"a.py": textwrap.dedent(text).lstrip("\n").encode()}, "a.py")


def results(name, before, hints=Hints()):  # noqa: B008
    return alone(before, PASSES[name], hints)


def texts(name, text):
    return [after.candidate.files["a.py"].decode() for after in results(name, program(text))]


def together(name, before):
    return edited(before, list(PASSES[name].edits(before, Hints())))


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(textwrap.dedent(text).lstrip("\n"))
    return folder


@functools.cache
def _has(module):
    check = f"import importlib.metadata as m; m.version({module!r})"
    found = shutil.which("python")
    return found and subprocess.run([found, "-c", check], capture_output=True).returncode == 0


def need_packages(*packages):
    for package in packages:
        if not _has(package):
            missing(f"{package} in the `python` on PATH")
