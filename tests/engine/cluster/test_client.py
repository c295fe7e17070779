"""A real scheduler and worker processes, on loopback."""

import contextlib
import json
import os
import socket
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest
from clusters import Cluster
from processes import LINES, NEEDLES, TEST, alive, started, until
from support import corpus_bytes, irreduce, missing, need, script

import irreduce as api


@pytest.fixture(scope="module", autouse=True)
def dask():
    if not find_spec("distributed"):
        missing("distributed")


@pytest.fixture(scope="module")
def hidden(tmp_path_factory):
    """A folder that the workers of `cluster` cannot see."""
    return tmp_path_factory.mktemp("hidden")


@pytest.fixture(scope="module")
def cluster(tmp_path_factory, hidden):
    """Two workers of two threads. Only the first has the tool `rare`."""
    need("bwrap")
    wrapper = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", hidden]
    if subprocess.run([*wrapper, "true"]).returncode:
        missing("a bubblewrap that works")
    with contextlib.closing(Cluster(tmp_path_factory.mktemp("cluster"))) as cluster:
        cluster.tools = tmp_path_factory.mktemp("tools")
        script(cluster.tools / "rare", TEST)
        path = f"{cluster.tools}:{os.environ['PATH']}"
        cluster.first = cluster.add_worker("first", wrapper=wrapper, PATH=path)[1]
        cluster.second = cluster.add_worker("second", wrapper=wrapper)[1]
        yield cluster


@pytest.fixture
def home(hidden, tmp_path, monkeypatch):
    home = hidden / tmp_path.name / "work"
    home.mkdir(parents=True)
    (home / "in.txt").write_text(LINES)
    monkeypatch.chdir(home)
    return home


def calls(path):
    return json.loads(Path(path).read_text())["oracle_calls"]


def test_files_travel_and_the_search_is_that_of_as_many_local_slots(cluster, home, tmp_path):
    (home.parent / "bin").mkdir()
    script(home.parent / "bin/check", 'test "$(grep -cxf data/needles "$1")" = 2')
    (home / "real").mkdir()
    (home / "real/needles").write_text(NEEDLES)
    (home / "data").symlink_to("real")
    seen = f'echo "$WORKER $(ls {home.parent.parent} | wc -l)" >> {tmp_path}/log'
    script(home / "test.sh", f'{seen}; ../bin/check "$1"')
    command = ["in.txt", "--test", "./test.sh", "--json", "facts.json"]
    assert irreduce(*command, "--scheduler", cluster.address).returncode == 0
    assert Path("in.reduced.txt").read_text() == NEEDLES
    log, remote = (tmp_path / "log").read_text().splitlines(), calls("facts.json")
    assert set(log) == {"first 0", "second 0"}
    assert irreduce(*command, "-j4").returncode == 0
    assert calls("facts.json") == remote == len(log)


def test_a_folder_keeps_its_unchanged_files_and_their_modes(cluster, home):
    (home / "project").mkdir()
    (home / "project/a.txt").write_text("1\nneedle\n2\n")
    script(home / "project/run", "grep needle a.txt")
    arguments = ["--run", "./run && exit 3", "--oracle", "needle", "--scheduler", cluster.address]
    done = irreduce("project", *arguments)
    assert done.returncode == 0, done.stderr
    assert Path("project.reduced/a.txt").read_text().strip() == "needle"


def test_the_verifier_gives_the_same_result_there(cluster, home):
    Path("in.ll").write_bytes(corpus_bytes("ll-phi-preds-numba/kmeans.ll.xz"))
    before = cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)
    remote = api.reduce("in.ll", scheduler=cluster.address)
    after = cluster.client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert remote.text == api.reduce("in.ll").text
    assert sum(after.values()) - sum(before.values()) >= remote.oracle_calls


def test_a_function_runs_on_the_workers(cluster, home):
    def test(path):
        return "WORKER" in os.environ and "17" in path.read_text().split()

    assert api.reduce("in.txt", test=test, scheduler=cluster.address).text.strip() == "17"


def test_warm_python_workers_stay_warm(cluster, home, tmp_path):
    noise = "".join(f"x{i} = {i}\n" for i in range(10))
    Path("bug.py").write_text(noise + "raise KeyError('needle')\n")
    count = f"import sys; open('{tmp_path}/starts', 'a').write('.' * ('-c' in sys.orig_argv))"
    (tmp_path / "sitecustomize.py").write_text(count)
    command = f"PYTHONPATH={tmp_path} {sys.executable} {{}}"
    options = ["--scheduler", cluster.address, "--json", "facts", "--writable", tmp_path]
    done = irreduce("bug.py", "--run", command, *options)
    assert done.returncode == 0, done.stderr
    assert "x1" not in Path("bug.reduced.py").read_text()
    assert 1 <= len((tmp_path / "starts").read_text()) <= 4 < calls("facts")


def test_a_worker_without_the_tool_is_named_and_left_out(cluster, home, monkeypatch):
    monkeypatch.setenv("PATH", f"{cluster.tools}:{os.environ['PATH']}")
    done = irreduce("in.txt", "--test", "rare", "--scheduler", cluster.address)
    assert f"Leaving out the worker {cluster.second}: it lacks rare" in done.stderr
    assert cluster.first not in done.stderr
    assert Path("in.reduced.txt").read_text() == NEEDLES


def test_another_version_of_a_compiler_counts_as_missing(cluster, home, monkeypatch):
    script(cluster.tools / "opt-99", "echo LLVM version 99.1.0")
    script(home / "opt-99", "echo LLVM version 99.2.0")
    monkeypatch.setenv("PATH", f"{home}:{os.environ['PATH']}")
    done = irreduce("in.txt", "--run", "opt-99 {}", "--scheduler", cluster.address)
    assert done.returncode == 2
    assert "its opt-99 is version 99.1.0, not 99.2.0" in done.stderr
    assert "no worker can run the check" in done.stderr


def test_calls_on_the_cluster_end_when_irreduce_is_killed(cluster, home, tmp_path):
    pid = tmp_path / "pid"
    script(home / "test.sh", f"echo $$ > {pid}; exec sleep 600")
    with started("in.txt", "--test", "./test.sh", "--scheduler", cluster.address) as run:
        call = int(until(lambda: pid.exists() and pid.read_text()))
        run.kill()
    until(lambda: not alive(call))


def test_losing_a_worker_and_then_the_scheduler_changes_nothing(tmp_path):
    Path("in.txt").write_text(LINES)
    log, gate = tmp_path / "log", tmp_path / "gate"
    log.touch()
    hold = f"while test -e {gate}-$WORKER && test $(wc -l < {log}) -gt $(cat {gate}-$WORKER)"
    script(
        Path("test.sh"), f"echo $WORKER >> {log}; {hold}; do touch {gate}; sleep .1; done; {TEST}"
    )
    command = ["in.txt", "--test", "./test.sh", "--timeout=600", "--json", "facts.json"]
    (tmp_path / "dask").mkdir()
    with contextlib.closing(Cluster(tmp_path / "dask")) as cluster:
        doomed, address = cluster.add_worker("doomed")
        cluster.add_worker("spared")
        Path("gate-doomed").write_text("10")
        Path("gate-spared").write_text("30")
        with started(*command, "--scheduler", cluster.address) as run:
            until(gate.exists)
            doomed.kill()
            until(lambda: len(log.read_text().split()) > 30)
            # The scheduler may take a moment to tell of the loss, so it must live until it has.
            lost = next(line for line in run.stderr if "Lost the worker" in line)
            cluster.scheduler.kill()
            said = lost + run.communicate(timeout=120)[1]
    assert run.returncode == 2
    assert f"Lost the worker {address}" in said
    assert f"lost the scheduler at {cluster.address}" in said
    assert "--resume" in said
    assert "Traceback" not in said
    assert "keeps the saved run's -j 4" in irreduce(*command, "--resume", "-j1").stderr
    disturbed, runs = calls("facts.json"), len(log.read_text().split())
    assert Path("in.reduced.txt").read_text() == NEEDLES
    irreduce(*command, "-j4")
    assert disturbed == calls("facts.json")
    assert runs <= disturbed + 4


def test_a_client_that_cannot_start_leaves_no_traceback():
    Path("in.txt").write_text(LINES)
    done = irreduce("in.txt", "--run", "cat {}", "--scheduler", "nonsense://")
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)


def test_an_unreachable_scheduler_is_explained(tmp_path, monkeypatch):
    monkeypatch.setattr("irreduce.engine.cluster.client.CONNECT_SECONDS", 0.3)
    Path("in.txt").write_text(LINES)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{closed.getsockname()[1]}"
        with pytest.raises(api.UsageError, match=f"cannot reach a Dask scheduler at {address}"):
            api.reduce("in.txt", run="cat {}", scheduler=address)
