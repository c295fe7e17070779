import subprocess

import pytest
from support import irreduce, need, script

from irreduce.languages.llvm.model.bitstream import writer_version

MODULE = """\
target datalayout = "e"
declare void @g(i8)
define void @f(i8 %x, i8 %hay) {
  %a = add i8 %x, 1
  call void @g(i8 %hay)
  %b = mul i8 %x, 2
  %c = udiv i8 %x, 3
  %d = sub i8 %x, 4
  ret void
  uselistorder i8 %x, { 1, 3, 2, 0 }
}
"""


def assembled(tmp_path, version, *flags, text=MODULE):
    need(f"opt-{version}")
    command = [f"opt-{version}", "-disable-verify", *flags, "-o", "a.bc"]
    subprocess.run(command, input=text.encode(), check=True)
    return tmp_path / "a.reduced.bc"


@pytest.mark.parametrize("version", [14, 16, 19])
def test_the_result_is_written_by_the_llvm_that_wrote_the_input(version, tmp_path):
    result = assembled(tmp_path, version, text=MODULE.replace("i8 %hay)\n", "i8 %d)\n"))
    assert irreduce("a.bc").returncode == 0
    assert writer_version(result.read_bytes()) == version


def test_a_summary_is_kept_where_the_failure_needs_it(tmp_path):
    result = assembled(tmp_path, 19, "-module-summary")
    script(tmp_path / "t.sh", """llvm-dis-19 < "$1" | grep -q '^^.*name: "f"'""")
    assert "needs its summary" in irreduce("a.bc", "--test", "./t.sh").stderr
    assert subprocess.run(["./t.sh", result]).returncode == 0
    assert b"udiv" not in subprocess.check_output(["opt-19", "-S", result])


def test_the_order_of_uses_is_kept_through_edits_where_the_failure_needs_it(tmp_path):
    result = assembled(tmp_path, 19, "-preserve-bc-uselistorder")
    printed = 'llvm-dis-19 -preserve-ll-uselistorder < "$1" > out'
    script(tmp_path / "t.sh", f"{printed}; grep -q uselistorder out && grep -q mul out")
    assert "needs its use-list order" in irreduce("a.bc", "--test", "./t.sh").stderr
    text = subprocess.check_output(["opt-19", "-S", "-preserve-ll-uselistorder", result], text=True)
    assert (text.count(" = ") - text.count("filename") - text.count("ModuleID"), "@g" in text) == (
        2,
        False,
    )
    assert "uselistorder i8 %x, { 1, 0 }" in text


def test_a_failure_that_no_rewritten_bitcode_shows_is_refused(tmp_path):
    assembled(tmp_path, 19)
    (tmp_path / "a.bc").rename(tmp_path / "own.bin")
    (tmp_path / "own.bin").write_bytes(data := (tmp_path / "own.bin").read_bytes() + bytes(8))
    (tmp_path / "a.bc").write_bytes(data)
    run = "cmp -s own.bin {} && echo 'error: theirs' || echo 'error: ours'"
    done = irreduce("a.bc", "--run", run)
    assert done.returncode == 2
    assert 'fails with "error: theirs", but when LLVM' in done.stderr
    assert not (tmp_path / "a.reduced.bc").exists()


def test_a_command_gets_bitcode_under_the_inputs_own_name(tmp_path):
    assembled(tmp_path, 19)
    (tmp_path / "a.bc").rename(tmp_path / "a.o")
    script(tmp_path / "t.sh", '[ "${1##*.}" = o ] && llvm-dis-19 < "$1" | grep -q udiv')
    assert irreduce("a.o", "--test", "./t.sh").returncode == 0
    assert b"mul" not in subprocess.check_output(["opt-19", "-S", "a.reduced.o"])


def test_a_tool_that_is_too_old_for_the_bitcode_is_named(tmp_path):
    assembled(tmp_path, 19)
    need("opt-14")
    done = irreduce("a.bc", "--run", "opt-14 -disable-output {}")
    assert (done.returncode, "LLVM 14 cannot read a.bc" in done.stderr) == (1, True), done.stderr
    assert "--resume" not in done.stderr


def test_a_test_that_misses_its_first_runs_is_flaky_and_needs_no_other_stand_in(tmp_path):
    assembled(tmp_path, 19)
    count = f"echo >> {tmp_path}/count; n=$(wc -l < {tmp_path}/count)"
    shows = 'llvm-dis-19 < "$1" | grep -q udiv'
    script(tmp_path / "t.sh", f"{count}; [ $n != 1 ] && [ $n != 3 ] && {shows}")
    done = irreduce("a.bc", "--test", "./t.sh", "-j1", "--writable", tmp_path / "count")
    assert (done.returncode, "needs" in done.stderr) == (0, False), done.stderr
