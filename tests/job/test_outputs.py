"""No file of the user's is lost to a result."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
from support import IRREDUCE, contents, irreduce, script

from irreduce import UsageError, reduce
from irreduce.core.events import Checkpoint
from irreduce.core.options import Options
from irreduce.job import inputs, outputs
from irreduce.job.job import Job

BROKEN = "define void @f() {\n  fence acquire\n  %a = add i8 %a, 1\n  ret void\n}\n"
REDUCED = BROKEN.replace("  fence acquire\n", "")
AT_ONCE = ("--time-limit", "0.000001")
ON_FOLDER = ("proj", "--run", "! grep -rh bug {}", "-j1")


@pytest.fixture(autouse=True)
def files():
    Path("a.ll").write_text(BROKEN)
    Path("proj").mkdir()
    Path("proj/a.txt").write_text("bug\nidle\n")
    Path("proj/b.txt").write_text("idle\n")


def backups():
    return {path.name: path.read_text() for path in Path().glob("*~*")}


@pytest.mark.parametrize("is_saved", [False, True])
def test_resume_does_not_take_a_folder_that_the_run_never_wrote(is_saved):
    Path("other").mkdir()
    Path("other/b.txt").write_text("mine")
    if is_saved:
        assert "--resume" in irreduce(*ON_FOLDER, "-o", "out", *AT_ONCE).stderr
    done = irreduce(*ON_FOLDER, "-o", "other", "--resume")
    assert (done.returncode, "is not empty" in done.stderr) == (2, True)
    assert contents(Path("other")) == {Path("other/b.txt"): b"mine"}


def test_resume_takes_its_own_folder_and_keeps_what_the_user_added():
    irreduce(*ON_FOLDER, "-o", "out", *AT_ONCE)
    Path("out/empty/inner").mkdir(parents=True)
    Path("out/link").symlink_to("../proj")
    assert irreduce(*ON_FOLDER, "-o", "out", "--resume").returncode == 0
    assert sorted(os.listdir("out")) == ["a.txt", "empty", "link"]
    assert (os.readlink("out/link"), os.listdir("out/empty")) == ("../proj", ["inner"])


def test_resume_replaces_the_report_of_a_stopped_run_unless_it_was_edited():
    command = ("a.ll", "--report", "bug")
    irreduce(*command, *AT_ONCE)
    issue = Path("bug/issue.md").read_text()
    assert "stopped early" in issue
    assert irreduce(*command).returncode == 2
    Path("bug/issue.md").write_text("mine")
    assert irreduce(*command, "--resume").returncode == 2
    Path("bug/issue.md").write_text(issue)
    assert irreduce(*command, "--resume").returncode == 0
    assert "stopped early" not in Path("bug/issue.md").read_text()
    assert (Path("bug/.unfinished").exists(), backups()) == (False, {})


def test_the_input_is_known_from_another_directory(tmp_path):
    result = reduce("a.ll")
    os.chdir("proj")
    with pytest.raises(UsageError, match="is the input"):
        result.write(tmp_path / "a.ll")
    result.write("a.ll")
    assert (Path("a.ll").read_text(), (tmp_path / "a.ll").read_text()) == (REDUCED, BROKEN)


@pytest.mark.parametrize("flag", ["-o", "--json"])
def test_the_input_is_known_as_standard_input(flag):
    with open("a.ll") as stream:
        done = subprocess.run([*IRREDUCE, "-", flag, "a.ll"], stdin=stream, capture_output=True)
    assert (done.returncode, Path("a.ll").read_text()) == (2, BROKEN)


@pytest.mark.parametrize(
    "arguments",
    [
        ["--json", "a.reduced.ll"],
        ["--all", "--json", "a.reduced/1-a.reduced.ll"],
        ["--test", "t.sh", "-o", "t.sh"],
        ["--test", "./t.sh -v", "--json", "t.sh"],
        ["--run", "./t.sh {}", "-o", "t.sh"],
        ["--test", "t.sh", "--with", "proj/b.txt", "-o", "proj/b.txt"],
    ],
    ids=" ".join,
)
def test_an_output_replaces_neither_another_nor_what_the_check_needs(arguments):
    script(Path("t.sh"), "grep -q add $1")
    before = contents(Path())
    done = irreduce("a.ll", *arguments)
    assert (done.returncode, "choose another path" in done.stderr) == (2, True)
    assert contents(Path()) == before


@pytest.mark.parametrize(
    ("result", "ir"),
    [
        ("k.reduced.py", "k.reduced.ll"),
        ("out/kernel.py", "out/kernel.reduced.ll"),
        ("x.ll", "x.reduced.ll"),
        ("x.reduced.ll", "x.reduced.ir.ll"),
        ("/dev/null", "a.reduced.ll"),
    ],
)
def test_where_emitted_ir_goes(result, ir):
    assert outputs.ir_path(Path(result), inputs.read("a.ll"), ".ll", ".reduced") == Path(ir)


def test_emitted_ir_replaces_nothing():
    program = f"import llvmlite.binding as llvm\nllvm.parse_assembly({BROKEN!r}).verify()\n"
    Path("k.py").write_text(program)
    Path("a.reduced.ll").write_text("mine")
    done = irreduce("k.py", "--emit-ir", "--python", sys.executable, "-o", "a.py", *AT_ONCE)
    assert done.stderr.count("stopped by --time-limit") == 2
    assert (Path("a.ll").read_text(), backups()) == (BROKEN, {"a.reduced.ll~": "mine"})


def test_an_edited_default_result_is_kept():
    for edit, backup in (("one", "a.reduced.ll~"), ("two", "a.reduced.ll~2")):
        Path("a.reduced.ll").write_text(edit)
        assert f"is kept as {backup}." in irreduce("a.ll").stderr
    assert "is kept" not in irreduce("a.ll").stderr
    Path("a.reduced.ll").write_text("three")
    irreduce("a.ll", "-o", "a.reduced.ll")
    assert backups() == {"a.reduced.ll~": "one", "a.reduced.ll~2": "two"}
    assert Path("a.reduced.ll").read_text() == REDUCED


@pytest.mark.parametrize("edit", ["", "mine\n"])
def test_resume_backs_up_only_an_edited_result(edit):
    seen = []

    def interrupt(event):
        seen.append(isinstance(event, Checkpoint))
        if seen[-1] and sum(seen) == 2:
            raise KeyboardInterrupt

    Path("a.txt").write_text("".join(f"w{i}\n" for i in range(16)))
    result, options = Path("a.reduced.txt"), Options(run="! grep w5 {}", jobs=1)
    with Job(inputs.read("a.txt"), options, interrupt) as job:
        assert not job.reduce(job.failures()[0], result).is_minimal
    result.write_text(left := result.read_text() + edit)
    assert "Resuming" in irreduce("a.txt", "--run", options.run, "--resume").stderr
    assert backups() == ({"a.reduced.txt~": left} if edit else {})


def test_all_has_a_folder_for_an_input_without_an_extension():
    Path("plain").write_text("bug\nidle\n")
    assert irreduce("plain", "--all", "--run", "! grep bug {}").returncode == 0
    assert os.listdir("plain.reduced") == ["1-plain.reduced"]


def test_a_folders_result_cannot_replace_the_working_directory(tmp_path):
    for name in ("project", "empty"):
        (tmp_path / name).mkdir()
    (tmp_path / "project/a.txt").write_text("a\n")
    done = irreduce("../project", "--run", "grep a a.txt && false", "-o", ".", cwd="empty")
    assert (done.returncode, "is the working directory" in done.stderr) == (2, True)
