"""Saving and resuming, as a user meets them."""

import hashlib
import os
import shutil
import signal
import sqlite3
import subprocess
import sys
from contextlib import closing, contextmanager
from pathlib import Path

import platformdirs
import pytest
from processes import LINES, NEEDLES, TEST, started, until
from support import corpus_bytes, irreduce, missing, script

import irreduce as api
from irreduce.core.events import Checkpoint, Note
from irreduce.core.options import Options
from irreduce.core.program import Pass
from irreduce.engine.saved import journal
from irreduce.engine.saved.file import SavedRun
from irreduce.job import inputs
from irreduce.job.job import Job
from irreduce.languages.python.frameworks.registry import DISTRIBUTIONS
from irreduce.languages.python.interpreter import Interpreter, PythonCommand
from irreduce.languages.python.oracle import PythonOracle
from irreduce.oracles.dependencies import identity
from irreduce.source.passes import text

FORMAT_1 = Path(__file__).with_name("format-1")


@pytest.fixture(autouse=True)
def log(tmp_path, monkeypatch):
    """Gains a character with each call."""
    (tmp_path / "home").mkdir()
    monkeypatch.chdir(tmp_path / "home")
    Path("in.txt").write_text(LINES)
    script(Path("test.sh"), f"echo >> {tmp_path}/log; {TEST}")
    return tmp_path / "log"


def folder():
    return platformdirs.user_cache_path("irreduce") / "runs"


def saved():
    return sorted(folder().glob("*"))


@contextmanager
def job(notes, checkpoints=None, **options):
    """It is interrupted at that many checkpoints."""
    seen = []

    def observe(event):
        if isinstance(event, Note):
            notes.append(event.text)
        if isinstance(event, Checkpoint):
            seen.append(event)
            if len(seen) == checkpoints:
                raise KeyboardInterrupt

    options = Options(**{"test": "./test.sh", "jobs": 2, **options})
    with Job(inputs.read("in.txt"), options, observe) as job:
        yield job


def reduce(checkpoints=None, **options):
    notes = []
    with job(notes, checkpoints, **options) as running:
        reduction = running.reduce(running.failures()[0], Path("out.txt"))
    return reduction, " ".join(notes)


def interrupt(**options):
    assert "add --resume" in reduce(3, **options)[1]


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM])
def test_a_killed_run_repeats_only_the_calls_in_flight(log, tmp_path, number):
    hold = f"test -e {tmp_path}/hold && test $(wc -l < {log}) -gt 15 && sleep 600"
    script(Path("test.sh"), f"echo >> {log}; {hold}; {TEST}")
    undisturbed = reduce(timeout=600.0)[0].calls
    log.write_text("")
    (tmp_path / "hold").touch()
    with started("in.txt", "--test", "./test.sh", "-j2", "--timeout=600") as run:
        until(lambda: len(log.read_text()) > 15)
        run.send_signal(number)
        assert ("--resume" in run.communicate()[1]) == (number == signal.SIGTERM)
    (tmp_path / "hold").unlink()
    assert reduce(resume=True, timeout=600.0)[0].calls == undisturbed
    assert len(log.read_text()) <= undisturbed + 2
    assert Path("out.txt").read_text() == NEEDLES
    assert saved() == []


def test_a_resumed_run_keeps_the_saved_slots(log):
    interrupt(jobs=5)
    reduction, notes = reduce(resume=True, jobs=1)
    assert "-j 5" in notes
    assert len(log.read_text()) == reduction.calls == reduce(jobs=5)[0].calls


def test_a_replay_does_not_overwrite_the_output_with_a_larger_result():
    interrupt()
    reached, sizes = Path("out.txt").stat().st_size, []
    options = Options(test="./test.sh", resume=True)
    watch = lambda event: sizes.append(Path("out.txt").stat().st_size)  # noqa: E731
    with Job(inputs.read("in.txt"), options, watch) as resumed:
        resumed.reduce(resumed.failures()[0], Path("out.txt"))
    assert max(sizes) == reached


def test_with_nothing_saved_it_starts_from_the_beginning():
    assert "No run of in.txt is saved" in reduce(resume=True)[1]
    assert Path("out.txt").read_text() == NEEDLES


@pytest.mark.parametrize(
    ("file", "named"),
    [
        ("in.txt", "the input"),
        ("test.sh", "./test.sh"),
        ("flags", "./flags"),
        ("../bin/cc1", "cc1"),
    ],
)
def test_a_changed_input_script_file_or_tool_is_noticed(tmp_path, monkeypatch, file, named):
    (tmp_path / "bin").mkdir()
    script(tmp_path / "bin/cc1", TEST)
    monkeypatch.setenv("PATH", f"{tmp_path}/bin:{os.environ['PATH']}")
    Path("flags").write_text("-O2\n")
    script(Path("test.sh"), 'cc1 "$1" $(cat flags)')
    interrupt()
    before = Path(file).read_text()
    Path(file).write_text(before + "# more\n")
    with pytest.raises(api.UsageError, match=f"resume in.txt: {named} changed"):
        reduce(resume=True)
    Path(file).write_text(before)
    assert "Resuming" in reduce(resume=True)[1]


def test_a_rebuilt_shared_library_is_a_changed_tool(tmp_path):
    for part in ("bin", "lib"):
        (tmp_path / part).mkdir()
    script(tmp_path / "bin/llvm-as", TEST)
    (tmp_path / "lib/libLLVMCore.so").write_text("old")
    interrupt(test="../bin/llvm-as {}")
    (tmp_path / "lib/libLLVMCore.so").write_text("newer")
    with pytest.raises(api.UsageError, match="bin/llvm-as changed"):
        reduce(resume=True, test="../bin/llvm-as {}")


def test_a_changed_option_is_noticed():
    interrupt()
    with pytest.raises(api.UsageError, match="--timeout changed"):
        reduce(resume=True, timeout=9.0)


def test_a_file_that_the_command_writes_may_change():
    script(Path("test.sh"), f'sort -o sorted "$1"; {TEST}')
    Path("sorted").write_text("one")
    interrupt()
    Path("sorted").write_text("another")
    assert "Resuming" in reduce(resume=True)[1]


def test_the_outcomes_of_another_function_are_not_replayed():
    interrupt(test=lambda path: "17" in path.read_text().split())
    notes = reduce(resume=True, test=lambda path: "50" in path.read_text().split())[1]
    assert "its calls are repeated" in notes
    assert Path("out.txt").read_text() == "50\n"


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: b"not a database" * 100,
        lambda data: data[: len(data) // 2],
        lambda data: data[:8192] + b"\xff" * (len(data) - 8192),
    ],
)
def test_a_damaged_file_is_explained_and_goes_with_the_next_finished_run(damage):
    interrupt()
    [path] = saved()
    path.write_bytes(damage(path.read_bytes()))
    with pytest.raises(api.UsageError, match=f"{path.name} is damaged"):
        reduce(resume=True)
    reduce()
    assert saved() == []


def test_a_newer_format_is_explained_and_left_alone():
    interrupt()
    [path] = saved()
    with closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA user_version = 1000")
    with pytest.raises(api.UsageError, match=r"newer irreduce \(format 1000"):
        reduce(resume=True)
    reduce()
    assert saved() == [path]


def test_a_run_that_finishes_leaves_a_running_twin_alone():
    with job([], checkpoints=3) as first:
        twin = irreduce("in.txt", "--test", "./test.sh", "--resume")
        assert "Another run of in.txt is still going on" in twin.stderr
        assert Path("in.reduced.txt").read_text() == NEEDLES
        first.reduce(first.failures()[0], None)
    assert "Resuming" in reduce(resume=True)[1]


def test_a_false_start_without_resume_costs_nothing(log):
    reduce(checkpoints=4)
    furthest = len(log.read_text())
    reduce(checkpoints=1)
    with job([]), job([], resume=True):  # As --list does.
        pass
    reduce(timeout=9.0)
    assert f"Resuming: {furthest} calls" in reduce(resume=True)[1]
    assert saved() == []


def test_abandoned_runs_go_after_a_month():
    interrupt(timeout=9.0)
    os.utime(saved()[0], (0, 0))
    reduce()
    assert saved() == []


def test_a_refused_input_is_not_saved():
    with pytest.raises(api.NotReproducedError):
        reduce(test="false")
    assert saved() == []


def test_an_unwritable_cache_does_not_end_the_run():
    folder().parent.write_text("a file in the way")
    assert reduce()[1].count("Cannot save the run") == 1
    assert Path("out.txt").read_text() == NEEDLES


def test_saving_catches_up_once_it_can(log, monkeypatch):
    monkeypatch.setattr(journal, "RETRY_SECONDS", 0)
    folder().parent.write_text("a file in the way")
    with job([], checkpoints=3) as running:
        folder().parent.unlink()
        running.reduce(running.failures()[0], None)
    assert reduce(resume=True)[0].calls == len(log.read_text())


def test_a_disk_that_fills_up_does_not_end_the_run():
    cache = os.environ["XDG_CACHE_HOME"]
    small = ["bwrap", "--dev-bind", "/", "/", "--size", str(100 << 10), "--tmpfs", cache]
    if not shutil.which("bwrap") or subprocess.run([*small, "true"]).returncode:
        missing("a bubblewrap that works")
    command = [sys.executable, "-m", "irreduce", "in.txt", "--test", "./test.sh"]
    done = subprocess.run([*small, *command], capture_output=True, text=True)
    assert done.returncode == 0
    assert "disk is full" in done.stderr
    assert Path("in.reduced.txt").read_text() == NEEDLES


def test_a_call_that_met_a_full_disk_is_made_again(tmp_path, log):
    full = f"test -e {tmp_path}/full && echo 'cc: No space left on device'"
    script(Path("test.sh"), f"echo >> {log}; {full}; {TEST}")
    (tmp_path / "full").touch()
    interrupt()
    (tmp_path / "full").unlink()
    log.write_text("")
    # Each of the two slots may drop a call when the run turns to its saved result.
    assert reduce(resume=True)[0].calls - len(log.read_text()) <= 2


def test_the_verifier_pays_for_none_of_this():
    Path("in.ll").write_bytes(corpus_bytes("ll-phi-preds-numba/kmeans.ll.xz"))
    code = "import irreduce, sys; irreduce.reduce('in.ll'); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "irreduce.engine.driver" in modules
    assert {"sqlite3", "distributed", "dask", "platformdirs"}.isdisjoint(modules)
    assert not folder().parent.exists()


def test_format_1_resumes(log, monkeypatch):
    """Never make this fixture again: it stands for the files that users already have."""
    shutil.copytree(FORMAT_1, ".", dirs_exist_ok=True)
    folder().mkdir(parents=True)
    prefix = hashlib.sha256(bytes(Path("in.txt").absolute())).hexdigest()[:16]
    path = Path(shutil.move("run.sqlite", folder() / f"{prefix}-fixture.sqlite"))
    with closing(SavedRun(path)) as run:
        assert {b"17", b"50"} <= set(run.best()["in.txt"].split())
    monkeypatch.setenv("CALLS", str(log))
    reduction, notes = reduce(resume=True, jobs=1)
    assert "calls are saved" in notes
    assert "-j 3" in notes
    # However the search changes, it begins with the input, whose outcome is saved.
    assert len(log.read_text()) < reduction.calls
    assert Path("out.txt").read_text() == NEEDLES


def test_a_saved_result_that_cannot_be_gone_on_from_is_kept(monkeypatch):
    script(Path("test.sh"), f'[ -z "$WHOLE" ] || [ "$(wc -c < "$1")" = {len(LINES)} ] && {TEST}')
    interrupt()
    reached = Path("out.txt").read_text()
    monkeypatch.setattr(text, "PASSES", [Pass("tokens", text.tokens)])
    monkeypatch.setenv("WHOLE", "1")
    monkeypatch.setattr(journal.SavedRun, "outcome", lambda *key: None)
    assert "starting from the input" in reduce(resume=True)[1]
    assert Path("out.txt~").read_text() == reached != LINES


def test_a_changed_search_goes_on_from_the_saved_result(tmp_path, monkeypatch):
    script(Path("test.sh"), f'wc -c < "$1" >> {tmp_path}/sizes; {TEST}')
    interrupt()
    reached = Path("out.txt").stat().st_size
    (tmp_path / "sizes").write_text("")
    monkeypatch.setattr(text, "PASSES", [Pass("tokens", text.tokens), *text.PASSES])
    reduction, notes = reduce(resume=True)
    assert "going on from its best result" in notes
    sizes = sorted(map(int, (tmp_path / "sizes").read_text().split()))
    # Each of the two slots may have begun a call of the new search before that was noticed.
    assert sizes[-3] <= reached < len(LINES)
    assert (Path("out.txt").read_text(), reduction.has_origin) == (NEEDLES, False)


def test_a_time_limit_that_ends_the_replay_keeps_the_saved_result():
    interrupt()
    reached = Path("out.txt").read_text()
    _, notes = reduce(resume=True, time_limit=1e-6)
    assert Path("out.txt").read_text() == reached
    assert "Time ran out retracing the saved run" in notes


def test_a_python_oracle_has_the_identity_that_format_1_saved():
    packages = tuple((name, "1") for name in DISTRIBUTIONS[:6])
    python = Interpreter("python", "3.11.7", packages, has_gpu=False, roots=())
    assert (
        identity(PythonOracle(python, PythonCommand(""), None))
        == "fb378b92b7e02f325071dcee6a23f574"
    )
