import json

import nbformat
import pytest
from pythons import together

from irreduce.core.errors import NotReproducedError, UsageError
from irreduce.languages.python.model.program import PythonProgram
from irreduce.source.notebook import Notebook


def notebook(*sources):
    cells = [nbformat.v4.new_markdown_cell("# Title"), *map(nbformat.v4.new_code_cell, sources)]
    return nbformat.writes(nbformat.v4.new_notebook(cells=cells)).encode()


def test_statements_return_to_their_cells_and_their_lines():
    data = notebook("a = 1\nidle = 2", "spare = 3", "if a:\n    f(a)")
    read = Notebook("n.ipynb", data)
    after = together("unused", PythonProgram({"n.py": read.script}, "n.py", read))
    result = nbformat.reads(read.rebuilt(after, [s.span for s in after.trees["n.py"].parts]), 4)
    nbformat.validate(result)
    assert [cell.source for cell in result.cells] == ["a = 1", "if a:\n    f(a)"]
    lines = data.decode().split("\n")
    kept = [json.loads(lines[n - 1].rstrip(",")) for n in after.origin().lines["n.ipynb"]]
    assert kept == ["a = 1\n", "if a:\n", "    f(a)"]


@pytest.mark.parametrize(
    "data", [b"{", b"[]", b"{}", b'{"nbformat": 4, "cells": [1]}', b"\xff\xfe{"]
)
def test_a_damaged_notebook_is_refused(data):
    with pytest.raises(UsageError, match="is not a notebook"):
        Notebook("n.ipynb", data)


def test_a_notebook_of_prose_is_refused():
    with pytest.raises(NotReproducedError, match="no code"):
        Notebook("n.ipynb", notebook())
