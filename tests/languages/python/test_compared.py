"""Python under `--good`."""

import json
import sys
from contextlib import closing
from dataclasses import replace

from pythons import need_packages
from support import irreduce

from irreduce.core.options import Options
from irreduce.core.oracle import Call, Containment
from irreduce.job import inputs
from irreduce.job.job import Job

GOOD, BAD = f"{sys.executable} -S {{}}", f"{sys.executable} -S -O {{}}"
CELLS = ["print('a', 1)", "print('checks', __debug__)"]


def test_a_notebook_runs_as_a_script_and_stays_a_notebook(tmp_path):
    cells = [{"cell_type": "code", "metadata": {}, "outputs": [], "source": c} for c in CELLS]
    (tmp_path / "a.ipynb").write_text(json.dumps({"cells": cells, "metadata": {}, "nbformat": 4}))
    done = irreduce("a.ipynb", "--good", GOOD, "--run", BAD, "--report", "bug", "-j1")
    assert "reproduce.sh shows the failure" in done.stderr, done.stderr
    (cell,) = json.loads((tmp_path / "a.reduced.ipynb").read_text())["cells"]
    assert "".join(cell["source"]).strip() == CELLS[1]


def test_an_exception_of_the_bad_command_stays_the_same_one(tmp_path):
    (tmp_path / "app").mkdir()
    (tmp_path / "app/idle.py").write_text("print(1)\n")
    (tmp_path / "app/main.py").write_text("import idle\nd = {}\nassert not d.update(k=1)\nd['k']\n")
    good, bad = (command.replace("{}", "main.py") for command in (GOOD, BAD))
    done = irreduce("app", "--good", good, "--run", bad, "-o", "out", "--report", "bug", "-j1")
    assert "where the good command succeeds: KeyError" in done.stderr, done.stderr
    assert "reproduce.sh shows the failure" in done.stderr
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["main.py"]


def test_a_guard_sees_a_read_of_an_empty_array(tmp_path):
    need_packages("numpy")
    text = "import numpy as np\na = np.empty(1 << 20)\na[9] = 0\nprint(__debug__, a[9])\n"
    (tmp_path / "a.py").write_text(text)
    options = Options(good=("python {}",), run="python -O {}", jobs=1)
    with Job(inputs.read("a.py"), options, lambda event: None) as job:
        assert not job.failures()[0].undefined
    unwritten = {"a.py": text.replace("a[9] = 0\n", "").encode()}
    with closing(job.task.oracle.start(Containment())) as session:
        outcome = session.run(Call(replace(job.task.program.candidate, files=unwritten)))
    assert job.task.read(outcome, job.task.program)[0].undefined
