"""The passes of C++ and of LLVM IR, for source in a string."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Program
from irreduce.languages.cxx import passes as cxx
from irreduce.languages.cxx.program import CxxProgram
from irreduce.languages.llvm import passes as llvm
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.python.model.embedded import InString
from irreduce.languages.python.model.program import PythonProgram


def _inside(name: str, dialect: type[Program], row: Pass[Any]) -> Pass[Any]:
    def edits(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
        for key, string in program.embedded.items():
            if isinstance(string.program, dialect):
                for edit in row.edits(string.program, Hints(quotes=hints.quotes)):
                    yield InString((key, edit.target), edit, key)

    return replace(row, name=f"{name}-{row.name}", edits=edits)


PASSES = (
    *(_inside("c++", CxxProgram, row) for row in cxx.PASSES if not row.study),
    *(_inside("llvm", Module, row) for row in llvm.PASSES if not row.study),
)
