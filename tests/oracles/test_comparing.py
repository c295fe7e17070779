"""`--good`, with text for the program and `sed` for the miscompile."""

import json
import subprocess

import pytest
from support import irreduce, need, script

import irreduce as package

TEXT = "width 3\nheight 7\ndepth 7\n"
GOOD, BAD = "cat {}", "sed s/7/8/ {}"


@pytest.fixture(autouse=True)
def text(tmp_path, private_folders):
    (tmp_path / "a.txt").write_text(TEXT)


@pytest.mark.parametrize(
    ("good", "bad", "status", "said"),
    [
        (["echo no luck >&2; false {}"], BAD, 1, "The good command fails.*  | no luck"),
        (["cat {}; date +%N"], BAD, 1, "changes from run to run"),
        ([GOOD, "sed s/3/4/ {}"], BAD, 1, "Two good commands disagree.*width 3.*width 4"),
        ([GOOD], "cat {}; echo warning >&2", 1, "print the same.*2>&1"),
        (["no-such-tool {}"], BAD, 2, "not found"),
        ([GOOD], "cat --no-such-option {}", 2, "on an empty file.*no-such-option"),
    ],
)
def test_refusals(good, bad, status, said):
    done = irreduce("a.txt", *(f"--good={command}" for command in good), "--run", bad, "-j1")
    assert done.returncode == status
    assert all(part in done.stderr for part in said.split(".*")), done.stderr


def test_a_good_output_that_changes_only_now_and_then_is_refused(tmp_path):
    count = tmp_path / "count"
    count.touch()
    good = f"cat {{}}; echo >> {count}; [ $(wc -l < {count}) != 5 ] || echo surprise"
    done = irreduce("a.txt", "--good", good, "--run", BAD, "--writable", count, "-j1")
    assert done.returncode == 1
    assert "changes from run to run" in done.stderr and "surprise" in done.stderr


def test_the_summary_and_the_report_show_both_sides(tmp_path):
    (tmp_path / "a.txt").write_text(TEXT.replace("depth", "<b>```depth"))
    arguments = "--oracle", "depth", "--json", "facts.json", "--report", "bug", "-j1"
    done = irreduce("a.txt", "--good", GOOD, "--run", BAD, *arguments)
    assert "Good:     $ cat a.reduced.txt\n" in done.stderr
    assert "Bad:      $ sed s/7/8/ a.reduced.txt\n" in done.stderr
    assert "No guard checked" in done.stderr and "reproduce.sh shows the failure" in done.stderr
    happens, expected = (tmp_path / "bug/issue.md").read_text().split("## What I expected")
    assert "sed s/7/8/ a.txt" in happens and "depth 8" in happens
    assert "cat a.txt" in expected and "depth 7" in expected
    page = (tmp_path / "bug/report.html").read_text()
    assert all(part in page for part in ("$ cat a.txt", "depth 7", "depth 8", "No guard"))
    command = json.loads((tmp_path / "facts.json").read_text())["command"]
    shown = subprocess.run(["sh", "-c", command], capture_output=True, text=True)
    assert shown.returncode == 1 and "depth 7" in shown.stdout and "depth 8" in shown.stdout
    (tmp_path / "fixed.txt").write_text("depth 1\n")
    assert subprocess.run(["bug/reproduce.sh", "fixed.txt"], capture_output=True).returncode == 0


def test_each_wrong_line_is_a_failure():
    listed = irreduce("a.txt", "--good", GOOD, "--run", BAD, "--list", "-j1").stdout
    assert [line.split('"')[1] for line in listed.splitlines()] == ["height 8", "depth 8"]


def test_writes_are_confined_and_no_command_sees_those_of_another(tmp_path):
    writes = f"cat log {tmp_path}/far 2>/dev/null; echo 1 > log; echo 1 > {tmp_path}/far; "
    result = package.reduce("a.txt", good=writes + GOOD, run=writes + BAD, jobs=1)
    assert result.text.split() == ["height", "7"]
    assert [path.name for path in tmp_path.iterdir()] == ["a.txt"]


def test_a_stopped_run_resumes_only_with_the_same_good_command(tmp_path):
    arguments = "a.txt", "--run", BAD, "-j1"
    assert "--time-limit" in irreduce(*arguments, "--good", GOOD, "--time-limit", "0.01").stderr
    assert "--good" in irreduce(*arguments, "--good", "cat < {}", "--resume").stderr
    done = irreduce(*arguments, "--good", GOOD, "--resume")
    assert "Resuming" in done.stderr, done.stderr
    assert (tmp_path / "a.reduced.txt").read_text().split() == ["height", "7"]


def test_a_build_that_fails_runs_no_stale_program(tmp_path):
    need("gcc")
    (tmp_path / "a.c").write_text("int main() {}")
    script(tmp_path / "a.out", "echo stale")
    good, bad = "gcc {}; ./a.out", "gcc -no-such-option {}; ./a.out"
    done = irreduce("a.c", "--good", good, "--run", bad, "--list", "-j1")
    assert done.returncode == 2 and "stale" not in done.stdout + done.stderr
    assert (tmp_path / "a.out").exists()
