import ast
import pickle
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import psutil
import pytest
from pythons import need_packages

from irreduce.core.candidate import Candidate
from irreduce.core.input import Input
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Containment
from irreduce.languages.python.interpreter import GUEST, Interpreter, PythonCommand
from irreduce.languages.python.oracle import PythonOracle
from irreduce.languages.python.standalone import runner_script
from irreduce.oracles.workspace import Workspace


@pytest.fixture
def oracle():
    source = Input("a.py", Path.cwd() / "a.py", {"a.py": b""})
    workspace = Workspace.around(source, Options())
    return PythonOracle(Interpreter.survey(sys.executable), PythonCommand("python"), workspace)


@pytest.fixture
def run(oracle):
    with closing(oracle.start(Containment())) as session:
        yield lambda text, timeout=60, cold=False: session.run(
            Call(Candidate({"a.py": text.encode()}, "a.py"), timeout, cold)
        )


@pytest.mark.parametrize(
    "text",
    [
        "import sys; print(__name__, __file__, sys.argv, sys.path[0], repr(sys.stdin.read()))",
        "import sys; sys.exit('why')",
        "import sys; sys.exit(259)",
        "import os; os.abort()",
        "import atexit; atexit.register(print, 'last')",
        "import threading; threading.Timer(0.05, print, ['late']).start()",
    ],
)
def test_a_fork_does_what_a_fresh_process_does(run, text):
    warm, cold = run(text), run(text, cold=True)
    assert (warm.output, warm.status) == (cold.output, cold.status)


def test_nothing_leaks_from_one_call_to_the_next(run):
    run("import json; json.leak = 1; open('leak', 'w')")
    assert run("import json, os; print(hasattr(json, 'leak'), os.path.exists('leak'))").output == (
        "False False\n"
    )


def test_the_server_outlives_a_timeout_and_daemons_do_not(run):
    server = run("import os; print(os.getppid())").output
    stuck = run(
        "import subprocess\n"
        "print(subprocess.Popen(['sleep', '600'], start_new_session=True).pid, flush=True)\n"
        "while True: pass",
        timeout=2,
    )
    assert stuck.status is None
    assert sys.platform != "linux" or not psutil.pid_exists(int(stuck.output))
    assert run("import os; print(os.getppid())").output == server


def test_a_killed_server_is_replaced(run):
    run("import os; os.kill(os.getppid(), 9)")
    assert run("print(1)").output == "1\n"


def test_the_oracle_can_be_shipped(oracle):
    assert {pickle.loads(pickle.dumps(oracle))} == {oracle}


@pytest.mark.parametrize(
    ("line", "command"),
    [
        ("python3 -m pkg 'a b'", PythonCommand("python3", ("-m", "pkg", "a b"))),
        (
            "A=1 python -u -X dev {}",
            PythonCommand("python", ("{}",), ("-u", "-Xdev"), (("A", "1"),)),
        ),
        ("python {} | head", None),
        ('python {} "$HOME"', None),
        ("python -c pass {}", None),
        ("timeout 5 python {}", None),
    ],
)
def test_plain_commands(line, command):
    assert PythonCommand.parse(line) == command


def test_the_guest_is_python_3_9_without_irreduce():
    for path in GUEST.rglob("*.py"):
        tree = ast.parse(path.read_text(), feature_version=(3, 9))
        sources = [node.module or "" for node in ast.walk(tree) if isinstance(node, ast.ImportFrom)]
        assert not any(name.startswith("irreduce") for name in sources)


def test_the_runner_alone_serves_streams_and_every_kind_of_memory(tmp_path):
    need_packages("numba-cuda")
    (tmp_path / "runner.py").write_bytes(runner_script())
    (tmp_path / "a.py").write_text(
        "from numba import cuda\n"
        "@cuda.jit\n"
        "def k(a, b, c): a[0] = b[0] + c[0]\n"
        "stream, host = cuda.stream(), cuda.pinned_array(2)\n"
        "host[:] = 7\n"
        "a = cuda.to_device(host, stream)\n"
        "k.forall(2, stream=stream)(a, cuda.managed_array(1), cuda.mapped_array(1))\n"
        "print(a.copy_to_host(), cuda.gpus[0].compute_capability)\n"
    )
    done = subprocess.run(["python", "runner.py", "sm_86", "a.py"], capture_output=True, text=True)
    assert done.stdout == "[7. 7.] (8, 6)\n", done.stderr


def test_the_runner_says_when_its_hooks_do_not_fit(tmp_path):
    (tmp_path / "triton.py").write_text("__version__ = '0.1'")
    (tmp_path / "a.py").write_text("import triton")
    (tmp_path / "runner.py").write_bytes(runner_script())
    command = [sys.executable, "runner.py", "sm_80", "a.py"]
    assert "install Triton 3.2" in subprocess.run(command, capture_output=True, text=True).stderr


def test_no_two_parts_of_the_runner_define_one_name():
    tree = ast.parse(runner_script(), feature_version=(3, 9))
    names = [node.name for node in tree.body if hasattr(node, "name")]
    names += [ast.unparse(node.targets[0]) for node in tree.body if isinstance(node, ast.Assign)]
    assert len(names) == len(set(names)) > 20
