"""Text that no language claims."""

import subprocess

from support import corpus_bytes, irreduce, need, script


def test_ptx_reduces_against_ptxas(tmp_path):
    need("llc-22", "ptxas")
    module = corpus_bytes("rep-test-moves-input/kernel.ll")
    subprocess.run(["llc-22", "-mcpu=sm_80", "-o", "k.ptx"], input=module, check=True)
    text = (tmp_path / "k.ptx").read_text()
    (tmp_path / "k.ptx").write_text(text.replace("popc.b32", "popc.b16"))
    done = irreduce("k.ptx", "--run", "ptxas -arch=sm_80 -o /dev/null {}")
    assert done.returncode == 0, done.stderr
    result = (tmp_path / "k.reduced.ptx").read_text()
    assert "popc.b16" in result
    assert len(result.splitlines()) <= 12 < len(text.splitlines()) / 4


MIR = """\
--- |
  define void @f(ptr %p) {
    br label %1
  1:
    br label %1
  }
...
---
name: f
tracksRegLiveness: true
body: |
  bb.0 (%ir-block.0):
    %0:gr64 = IMPLICIT_DEF

  bb.1 (%ir-block.1):
    %1:gr64 = PHI %0, %bb.0, %2, %bb.1
    %2:gr64 = MOV64rm %1, 1, $noreg, 0, $noreg :: (load (s64) from %ir.p)
    %3:gr64 = MOV32ri 1
    JMP_1 %bb.1
...
"""


def test_mir_loses_its_embedded_module_and_a_cycle_of_values(tmp_path):
    need("llc-19")
    (tmp_path / "a.mir").write_text(MIR)
    llc = "llc-19 -mtriple=x86_64 -run-pass=none -verify-machineinstrs {} -o /dev/null"
    done = irreduce("a.mir", "--run", llc, "-j1")
    assert done.returncode == 0, done.stderr
    result = (tmp_path / "a.reduced.mir").read_text()
    assert ("MOV32ri" in result, "define" in result, "PHI" in result) == (True, False, False)


def test_brackets_stay_balanced_where_the_test_needs_that(tmp_path):
    (tmp_path / "a.mlir").write_text(
        "module {\n  func @a(%x: i1, %y: i2) {\n    bug(1, 2)\n  }\n}\n"
    )
    balanced = "[ $(tr -cd '({' < a.mlir | wc -c) = $(tr -cd ')}' < a.mlir | wc -c) ]"
    test = script(tmp_path / "t.sh", f"{balanced} && grep -q 'bug(' a.mlir")  # As under C-Vise.
    assert irreduce("a.mlir", "--test", test).returncode == 0
    assert (tmp_path / "a.reduced.mlir").read_text().strip() == "bug()"


def test_a_command_without_braces_reads_standard_input(tmp_path):
    (tmp_path / "a.txt").write_text("one\ntwo\nthree\n")
    assert irreduce("a.txt", "--run", "grep two", "--oracle", "two").returncode == 0
    assert (tmp_path / "a.reduced.txt").read_text() == "two\n"


def test_a_folder_loses_its_files_and_an_existing_result_is_not_overwritten(tmp_path):
    (tmp_path / "d/sub").mkdir(parents=True)
    (tmp_path / "d/a.txt").write_text("a\n")
    (tmp_path / "d/sub/b.txt").write_text("b\nbug\n")
    arguments = ("d", "--run", "grep -rh bug .", "--oracle", "bug")
    assert irreduce(*arguments).returncode == 0
    assert [p.read_text() for p in (tmp_path / "d.reduced").rglob("*.txt")] == ["bug\n"]
    assert "exists and is not empty" in irreduce(*arguments).stderr
