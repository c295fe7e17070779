"""A failure of irreduce's own making is never the result."""

import json
import sys

import pytest
from support import CORPUS, case_names, corpus_bytes, irreduce, need, reduce_case, script

PYTHON = ("--python", sys.executable, "-j1")


@pytest.mark.parametrize("name", case_names("same-bug"))
def test_corpus_case_keeps_its_failure(name, tmp_path):
    _, facts = reduce_case(name, tmp_path)
    assert facts["minimal"]


def test_a_kill_by_the_memory_limit_is_refused(tmp_path):
    (tmp_path / "a.py").write_text('import time\ndata = b"x" * (200 << 20)\ntime.sleep(60)\n')
    done = irreduce("a.py", *PYTHON, "--memory-limit", "100M")
    assert done.returncode == 2
    assert "outgrew --memory-limit" in done.stderr


def test_the_want_of_a_gpu_is_kept_only_when_it_is_asked_for(tmp_path):
    (tmp_path / "a.py").write_text('x = 1\nassert False, "Torch not compiled with CUDA enabled"\n')
    done = irreduce("a.py", *PYTHON)
    assert (done.returncode, "want of a GPU" in done.stderr) == (1, True)
    assert irreduce("a.py", *PYTHON, "--oracle", "not compiled").returncode == 0


def test_a_script_that_accepts_another_crash_is_pointed_out(tmp_path):
    need("llc-16")
    (tmp_path / "a.ll").write_bytes(corpus_bytes("ll-m68k-segv-frames/codec.ll.xz"))
    script(tmp_path / "t.sh", 'llc-16 -o /dev/null "$1"; [ $? -gt 128 ]')
    done = irreduce("a.ll", "--test", "./t.sh", "-j1")
    check = CORPUS / "ll-m68k-segv-frames/check.sh"
    assert irreduce("a.reduced.ll", "--test", check, "--list").returncode == 1
    assert "The stack that the test prints has changed" in done.stderr


def test_a_script_may_need_the_symbolizer(tmp_path):
    (tmp_path / "a.txt").write_text("hay\nneedle\n")
    script(tmp_path / "t.sh", '[ -z "$LLVM_DISABLE_SYMBOLIZATION" ] && grep -q needle "$1"')
    done = irreduce("a.txt", "--test", "./t.sh", env={"PATH": "/usr/bin:/bin", "HOME": tmp_path})
    assert "symbolized" in done.stderr
    assert (tmp_path / "a.reduced.txt").read_text() == "needle\n"


@pytest.mark.parametrize(
    ("kernel", "cells", "wanted"),
    [
        ("python", ["a = {1}\nint('x')\na = 2", "1 +", "import json\njson.dumps(a)"], "not JSON"),
        ("julia", ['a = -1.0\nparse(Int, "x")\na = 2.0', "sqrt(a)"], "DomainError"),
    ],
)
def test_an_earlier_cells_error_does_not_hide_the_one_asked_for(kernel, cells, wanted, tmp_path):
    need(kernel if kernel == "julia" else sys.executable)
    blank = {"cell_type": "code", "metadata": {}, "execution_count": None, "outputs": []}
    notebook = {
        "nbformat": 4,
        "nbformat_minor": 4,
        "metadata": {"kernelspec": {"name": kernel, "language": kernel, "display_name": kernel}},
        "cells": [{**blank, "source": cell} for cell in cells],
    }
    (tmp_path / "a.ipynb").write_text(json.dumps(notebook))
    done = irreduce("a.ipynb", *PYTHON * (kernel == "python"), "--oracle", wanted, "-j1")
    assert done.returncode == 0, done.stderr
    assert "Cell 1 stops at another error" in done.stderr
    assert (
        "x" not in json.loads((tmp_path / "a.reduced.ipynb").read_text())["cells"][0]["source"][0]
    )
