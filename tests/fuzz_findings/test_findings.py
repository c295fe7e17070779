"""What fuzz/run.py has found.

The stretched inputs take a fraction of a second now, and took minutes. The limit only turns
such a hang into a failure.
"""

import json
import runpy
from pathlib import Path

import pytest

from irreduce import UsageError
from irreduce.core.oracle import Outcome
from irreduce.failures import verifier
from irreduce.languages.llvm.logs import dumps, repair, statements, transcript
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.pipelines.pipeline import OptCommand
from irreduce.languages.python.failures import PythonReader
from irreduce.languages.python.model import magics
from irreduce.source.notebook import Notebook
from irreduce.source.spans import Sources

FUZZ = runpy.run_path(str(Path(__file__).parents[2] / "fuzz/readers.py"))
LONG = 200_000
HANG_SECONDS = 20


def read(reader, text):
    FUZZ["run"](reader, text.encode(), HANG_SECONDS)


def opcodes(text):
    module = Module.read("a.ll", text.encode(), is_broken=True)
    return [i.opcode for _, body in module.bodies() for i in body.instructions()]


@pytest.mark.parametrize("name", FUZZ["READERS"])
def test_the_fuzzer_still_fits_the_readers(name):
    seeds = FUZZ["READERS"][name].seeds()
    assert seeds
    FUZZ["run"](name, min(seeds, key=len), HANG_SECONDS)


def test_a_parameter_that_is_only_a_sigil():
    text = "define i32 @f(i32 %) {\n  ret i32 0\n}\n"
    read("ir-passes", text)
    assert opcodes(text) == ["ret"]


def test_blank_lines_inside_an_instruction():
    text = "define void @f() {\n  br i1 true," + "\n" * LONG + "label %a, label %a\n}\n"
    read("ir", text)
    assert opcodes(text) == ["br"]


def test_a_logged_call_with_many_names_and_no_bracket():
    line = "call void " + "%" * LONG
    read("log", line)
    assert not statements.looks_like_ir(line)
    assert statements.looks_like_ir(line + "(")


def test_a_logged_name_that_is_both_a_block_and_a_value():
    log = dumps.read(statements.read(transcript.read("3:  ; preds = %9\n  %9 = add i8 1, 2")))
    assert b"add i8 1, 2" in repair.repaired(log.dumps[0], (), ()).data


def test_a_line_number_of_thousands_of_digits():
    assert verifier.read(f"a.ll:{'9' * 5000}:1: error: x", trusted=False) == []


def test_a_frame_without_a_file():
    output = 'Traceback (most recent call last):\n  File "", line 4, in f\nKeyError: 1\n'
    [failure] = PythonReader(None, "/w/", frozenset())(Outcome(output, 1, 0), FUZZ["SUBJECT"])
    assert failure.message == "KeyError: 1"


def test_a_command_of_many_redirection_signs():
    command = "opt -passes=sroa " + "<" * LONG
    read("pipeline", command)
    assert OptCommand.find(command).word == "-passes=sroa"


def test_a_notebook_nested_too_deep():
    with pytest.raises(UsageError, match="is not a notebook"):
        Notebook("a.ipynb", b"[" * LONG)


def test_a_notebook_whose_kernel_has_no_display_name_can_be_written_back():
    metadata = {"kernelspec": {"name": "python3"}}
    cell = {"cell_type": "code", "metadata": {}, "source": ["x = 1"], "outputs": []}
    data = json.dumps({"nbformat": 4, "metadata": metadata, "cells": [cell]}).encode()
    notebook = Notebook("a.ipynb", data)
    rebuilt = json.loads(notebook.rebuilt(Sources({"a.py": notebook.script}, "a.py"), []))
    assert (rebuilt["metadata"], rebuilt["cells"][0]["source"]) == (metadata, ["x = 1"])


def test_a_magic_with_a_long_gap():
    cell = "%env A" + " " * LONG + "x y"
    read("cell", cell)
    assert magics.translate(cell).endswith('= "x y"')
    read("cell", "!pip" + " " * LONG + "a" + " " * LONG + "b")
