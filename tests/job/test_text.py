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
