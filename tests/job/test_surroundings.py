"""Closed streams, moving directories and odd names cost nothing of a run."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path

import pytest
from support import IRREDUCE, irreduce, need, script

from irreduce import reduce
from irreduce.oracles.dependencies import identity
from irreduce.oracles.predicate import DirectoryKeeping

BROKEN = "@g = global i8 0\ndefine void @f() {\n  %a = add i8 %a, 1\n  ret void\n}\n"
FINDS_TWO = "grep -q two {} && echo error: no && exit 1"
WRITES = ("-o", "out.txt", "--json", "facts.json", "--report", "bug")
CAFE = os.fsdecode(b"caf\xe9")


@pytest.fixture(autouse=True)
def text_input(private_folders):
    Path("a.txt").write_text("one\ntwo\n")


def assert_all_is_written():
    assert Path("out.txt").read_text().strip() == "two"
    assert json.loads(Path("facts.json").read_text())["minimal"]
    assert Path("bug/issue.md").exists()


def broken_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    return open(writer, "wb")


def test_a_terminal_that_closes_during_the_run():
    ours, theirs = pty.openpty()
    os.mkfifo("gate")
    wait = script(Path("wait"), f"[ ! -p {Path.cwd()}/gate ] || cat {Path.cwd()}/gate")
    command = [*IRREDUCE, "a.txt", "--run", f"{wait.absolute()}; {FINDS_TWO}", *WRITES]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as run:
        os.close(theirs)
        with open("gate", "w"):
            os.close(ours)
            os.unlink("gate")
    assert run.returncode == 0
    assert_all_is_written()


def test_only_the_first_hangup_interrupts():
    code = """if True:
        import signal
        from irreduce.cli import hang_up
        signal.signal(signal.SIGHUP, hang_up)
        try:
            signal.raise_signal(signal.SIGHUP)
        except KeyboardInterrupt:
            signal.raise_signal(signal.SIGHUP)
            raise SystemExit(7)"""
    assert subprocess.run([sys.executable, "-c", code]).returncode == 7


@pytest.mark.parametrize("redirection", ["", "2>&-", ">&- 2>&- <&-", "2>/dev/full"])
def test_streams_that_nobody_reads(redirection):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *IRREDUCE]
    with broken_pipe() as pipe:

        def status(*arguments):
            return subprocess.run([*command, *arguments], stdout=pipe, stderr=pipe).returncode

        assert status("a.txt", "--run", FINDS_TWO, *WRITES) == 0
        assert status("a.txt", "--run", FINDS_TWO, "--list") == 0
        assert status("a.txt", "--run", "true {}") == 1
        assert status("missing.ll") == 2
    assert_all_is_written()


@pytest.mark.parametrize("jobs", [1, 4])
def test_a_predicate_that_changes_directory(jobs, tmp_path):
    Path("a.txt").write_text("".join(f"line{n}\n" for n in range(40)) + "two\n")

    def fails(path):
        os.chdir(path.parent)
        return subprocess.run(["grep", "-q", "two", path.name]).returncode == 0

    result = reduce("a.txt", test=fails, output="out.txt", jobs=jobs)
    assert Path.cwd() == tmp_path
    assert Path("out.txt").read_text().strip() == result.text.strip() == "two"


@pytest.mark.parametrize("predicate", [lambda path: "two" in path.read_text(), os.path.exists, len])
def test_a_saved_run_knows_its_predicate_when_it_is_wrapped(predicate):
    assert identity(DirectoryKeeping(predicate)) == identity(predicate)


def test_a_report_from_another_directory_finds_the_commands_files(tmp_path):
    script(Path("t.sh"), 'grep -q two "$1"')
    result = reduce("a.txt", run=f"{tmp_path}/t.sh {{}} && exit 3")
    Path("other").mkdir()
    os.chdir("other")
    result.report("bug")
    os.unlink("../t.sh")
    assert subprocess.run(["bug/reproduce.sh"]).returncode == 3


def test_a_tilde_is_the_home_directory(tmp_path, monkeypatch):
    home = tmp_path / "my home"
    home.mkdir()
    monkeypatch.setenv("HOME", str(home))
    (home / "b.txt").write_text("one\ntwo\n")
    script(home / "the test", 'grep -q two "$1"')
    result = reduce("~/b.txt", test="~/the test", with_paths="~/b.txt", output="~/1")
    result.write(Path("~/2"))
    result.report("~/3")
    irreduce("a.txt", "--run", FINDS_TWO, "--output=~/4", "--json=~/5", "--report=~/6")
    assert sorted(os.listdir(home)) == [*"123456", "b.txt", "the test"]
    assert not os.path.exists("~")


@pytest.mark.parametrize(
    ("suffix", "text", "arguments"),
    [
        (".ll", BROKEN, ()),
        (".ll", BROKEN, ("--anonymize",)),
        (".txt", "one\ntwo\n", ("--run", FINDS_TWO)),
        (".py", "x = 1\nraise KeyError(2)\n", ("--python", sys.executable)),
    ],
)
def test_names_that_are_not_utf8(suffix, text, arguments):
    os.mkdir(CAFE)
    os.chdir(CAFE)
    Path(CAFE + suffix).write_text(text)
    out, facts, bug = (f"{CAFE}{number}" for number in (1, 2, 3))
    done = irreduce(CAFE + suffix, *arguments, "-o", out, "--json", facts, "--report", bug)
    assert done.returncode == 0, done.stderr
    assert json.loads(Path(facts).read_text())["output"]["path"] == out
    assert Path(out).stat().st_size < len(text)
    assert "did not show" not in done.stderr and "<html" in Path(bug, "report.html").read_text()


def test_anonymize_hides_a_name_that_is_not_utf8():
    need("clang-19")
    Path(f"{CAFE}.c").write_text("int f() { return x; }\n")
    irreduce(f"{CAFE}.c", "--run", "clang-19 -fsyntax-only {}", "--anonymize", "--report", "bug")
    issue = Path("bug/issue.md").read_text()
    assert "reduced.c:1" in issue and "caf" not in issue


def test_a_julia_project_with_a_name_that_is_not_utf8():
    need("julia")
    os.mkdir("p")
    Path("p/main.jl").write_text("sqrt(-1.0)\n")
    Path("p", f"{CAFE}.jl").write_text("a = 1\n")
    assert list(reduce("p", entry="main.jl", jobs=1).files) == ["main.jl"]


def test_a_folder_whose_names_are_not_utf8_is_resumed():
    os.mkdir(CAFE)
    Path(CAFE, f"{CAFE}.txt").write_text("one\ntwo\n")
    arguments = (CAFE, "--run", f"grep -h two {CAFE}.txt && exit 3", "--report", "bug")
    assert irreduce(*arguments, "--time-limit", "0.001").returncode == 0
    done = irreduce(*arguments, "--resume")
    assert "Resuming" in done.stderr and "reproduce.sh shows the failure." in done.stderr
    assert Path("bug/reproducer", f"{CAFE}.txt").read_text().strip() == "two"
