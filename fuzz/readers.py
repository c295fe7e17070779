"""Each of irreduce's readers as a function of bytes, with inputs to start from.

A reader may raise an IrreduceError. Anything else that it raises is a fault.
"""

import contextlib
import re
import signal
from collections.abc import Callable
from itertools import islice
from pathlib import Path, PurePath
from typing import NamedTuple

from irreduce.core.errors import IrreduceError
from irreduce.core.failure import Hints
from irreduce.core.input import plain_text
from irreduce.core.options import Options
from irreduce.core.oracle import Outcome
from irreduce.failures import invalid_ir, reasons, verifier
from irreduce.failures.command import CommandReader
from irreduce.failures.masks import plain
from irreduce.languages.julia.failures import JuliaReader
from irreduce.languages.llvm.gpu import failures as gpu
from irreduce.languages.llvm.logs import answers, dumps, repair, statements, transcript
from irreduce.languages.llvm.model.limits import check_limits
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.passes import PASSES
from irreduce.languages.llvm.pipelines.pipeline import OptCommand
from irreduce.languages.python.failures import PythonReader
from irreduce.languages.python.model import magics
from irreduce.source import pipeline, pluto
from irreduce.source.notebook import Notebook
from irreduce.source.spans import Sources

HERE = Path(__file__).parent
EDITS_PER_PASS = 2
DUMPS = 3


class Subject(Sources):
    """The program that a message is about."""

    def identities(self):
        return {"f": "f", "kernel": "kernel"}

    def original_lines(self, place, columns=None):
        return [place]


SUBJECT = Subject({"a.py": b"def f():\n    kernel()\n", "a.jl": b"f() = kernel()\n"}, "a.py")


def ir(data):
    check_limits(data, "a.ll")
    module = Module.read("a.ll", data, is_broken=True)
    module.identities()
    module.origin()
    return module


def ir_passes(data):
    module = ir(data)
    for source in PASSES:
        for edit in list(islice(source.edits(module, Hints()), EDITS_PER_PASS)):
            if edited := module.apply([edit]):
                assert edited.candidate.files


def log(data):
    text = plain(plain_text(data).decode(errors="replace"))
    lines = transcript.read(text)
    found = dumps.read(statements.read(lines))
    for dump in found.dumps[:DUMPS]:
        repair.verbatim(dump, found.reports)
        repair.repaired(dump, found.reports, set())
    seen = answers.Seen([], None, None, "")
    answers.answer(found, answers.findings(found, lines, "a.log"), seen, "a.log", Options()).text()


def message(read):
    def reader(data):
        read(Outcome(data.decode(errors="replace"), 1, 0.0), SUBJECT)

    return reader


def invalid_ir_error(data):
    for error in invalid_ir.read(data.decode(errors="replace")):
        reasons.by_source_line(error.reasons)


def passes(data):
    text = data.decode(errors="replace")
    OptCommand.find(text)
    if parsed := pipeline.parse(text):
        pipeline.printed(pipeline.without(parsed, {pipeline.leaves(parsed or ())[0].id}))


def notebook(data):
    read = Notebook("a.ipynb", data, magics.translate)
    read.rebuilt(Sources({"a.py": read.script}, "a.py"), [])


def pluto_notebook(data):
    pluto.cells(data)
    pluto.environment(data)


class Reader(NamedTuple):
    read: Callable[[bytes], object]
    patterns: tuple[str, ...]

    def seeds(self):
        paths = (path for pattern in self.patterns for path in sorted(HERE.parent.glob(pattern)))
        return [path.read_bytes() for path in paths]


MODULES = ("corpus/rep-*/*.ll", "corpus/*/floor.ll")
LLVM_MESSAGES = ("fuzz/seeds/llvm*.txt", "corpus/rep-log-*/*.md")
JULIA_MESSAGES = ("fuzz/seeds/julia.txt", "corpus/*/error.log")
READERS = {
    "ir": Reader(ir, MODULES),
    "ir-passes": Reader(ir_passes, MODULES),
    "log": Reader(log, ("corpus/rep-log-*/*.log", "corpus/rep-log-*/*.md", *MODULES[:1])),
    "verifier": Reader(message(lambda ran, _: verifier.read(ran.output)), LLVM_MESSAGES),
    "command": Reader(message(CommandReader(re.compile("error"))), LLVM_MESSAGES),
    "gpu": Reader(message(gpu.read), LLVM_MESSAGES),
    "python": Reader(message(PythonReader(None, "/w/", frozenset("f"))), ("fuzz/seeds/py*.txt",)),
    "julia": Reader(message(JuliaReader(None, PurePath("/w"))), JULIA_MESSAGES),
    "invalid-ir": Reader(invalid_ir_error, JULIA_MESSAGES),
    "pipeline": Reader(passes, ("corpus/*/pipeline.txt", "fuzz/seeds/opt.txt")),
    "notebook": Reader(notebook, ("corpus/*/*.ipynb",)),
    "cell": Reader(lambda data: magics.translate(data.decode(errors="replace")), ("fuzz/*/cell*",)),
    "pluto": Reader(pluto_notebook, ("corpus/*/pasted.jl",)),
}


class HangError(Exception):
    pass


def run(name, data, cpu_seconds):
    """Raise whatever is a fault, and HangError once that much processor time is spent."""

    def give_up(number, frame):
        raise HangError

    before = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, cpu_seconds, 0.1)  # A finalizer may swallow the first.
    try:
        with contextlib.suppress(IrreduceError):
            READERS[name].read(data)
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, before)
