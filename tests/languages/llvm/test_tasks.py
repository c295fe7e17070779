"""The main job, and LLVM IR under a command."""

import json
import re
import shutil
import subprocess

import pytest
from support import CORPUS, case_names, corpus_bytes, irreduce, need, reduce_case

from irreduce import UsageError, reduce
from irreduce.languages.llvm.oracles import installs

TWO_FAULTS = """\
define i8 @first(i8 %x) {
  %a = mul i8 %b, %x
  %b = add i8 %x, 1
  ret i8 %a
}
define i8 @second(i8 %x) {
  %c = sdiv i8 %d, %x
  %d = sub i8 %x, 1
  ret i8 %c
}
"""
SLOW = {"ll-long-pipeline-fixpoint"}


def words(text):
    return len(re.findall(r'"[^"]*"|[-\w.$@%!#]+|\S', text))


def test_the_main_job_needs_nothing_but_python(tmp_path):
    big = CORPUS / "ll-dom-cxx-invoke-g/ledger.ll.xz"
    done = irreduce(big, "--oracle", "does not dominate", "-o", "small.ll", "--json", "facts.json")
    assert done.returncode == 0
    assert done.stdout == ""
    facts = json.loads((tmp_path / "facts.json").read_text())
    assert facts["input"]["lines"] == 48646
    assert facts["output"]["lines"] <= 13
    assert facts["oracle_calls"] <= 80
    assert facts["signature"] == ["Instruction does not dominate all uses!", "invoke", "call"]
    assert ["run_script" in name for name in facts["origin"]["functions"]] == [True]
    assert facts["minimal"]
    assert (tmp_path / "small.ll").read_text().rstrip() in done.stderr


@pytest.mark.parametrize("name", sorted(set(case_names("verifier", "command", "backend")) - SLOW))
def test_corpus_case_ends_within_twice_its_floor(name, tmp_path):
    out, facts = reduce_case(name, tmp_path)
    floor = words((CORPUS / name / "floor.ll").read_text())
    assert words(out.read_text()) <= 2 * floor
    assert facts["minimal"]


def test_text_under_a_message_chooses_between_two_failures(tmp_path):
    (tmp_path / "a.ll").write_text(TWO_FAULTS)
    assert irreduce("a.ll", "--oracle", "sdiv").returncode == 0
    assert "mul" not in (result := (tmp_path / "a.reduced.ll").read_text())
    assert "= sub" in result
    assert irreduce("a.ll", "--regex", "--oracle", r"= m\w+ i8").returncode == 0
    assert "= add" in (tmp_path / "a.reduced.ll").read_text()


def test_list_shows_each_failure_and_all_reduces_each(tmp_path):
    (tmp_path / "a.ll").write_text(TWO_FAULTS)
    listed = irreduce("a.ll", "--list").stdout.splitlines()
    assert [("add, mul" in row, "sub, sdiv" in row) for row in listed] == [(1, 0), (0, 1)]
    assert irreduce("a.ll", "--all", "-o", "out", "--json", "facts.json").returncode == 0
    results = [path.read_text() for path in sorted((tmp_path / "out").iterdir())]
    assert [("mul" in text, "sdiv" in text) for text in results] == [(1, 0), (0, 1)]
    assert len(json.loads((tmp_path / "facts.json").read_text())) == 2


def test_origin_gives_the_lines_that_survive(tmp_path):
    (tmp_path / "a.ll").write_text(TWO_FAULTS)
    irreduce("a.ll", "--oracle", "sdiv", "--json", "facts.json")
    origin = json.loads((tmp_path / "facts.json").read_text())["origin"]
    assert (origin["functions"], origin["lines"]) == (["second"], {"a.ll": [6, 7, 8, 9]})


def test_another_failure_is_named_with_the_way_to_keep_it(tmp_path):
    (tmp_path / "a.ll").write_text(TWO_FAULTS)
    done = irreduce("a.ll", "--oracle", "PHI")
    assert done.returncode == 1
    assert "--oracle 'Instruction does not dominate all uses!'" in done.stderr
    assert not (tmp_path / "a.reduced.ll").exists()


def test_the_same_input_gives_the_same_output(tmp_path, monkeypatch):
    results = set()
    for seed in "123":
        monkeypatch.setenv("PYTHONHASHSEED", seed)
        irreduce(CORPUS / "ll-phi-preds-numba/kmeans.ll.xz", "-o", "out.ll", "-j", seed)
        results.add((tmp_path / "out.ll").read_text())
    assert len(results) == 1


def test_typed_pointers_choose_an_llvm_that_speaks_them():
    need("opt-14")
    done = irreduce(CORPUS / "rep-token-typed-pointers/preserve.ll", "-o", "out.ll")
    assert "Using LLVM 14" in done.stderr
    assert "opt-14 -passes=verify" in done.stderr


def test_an_llvm_that_aborts_while_reading_is_restarted(tmp_path):
    need("opt-16")
    flag = '!llvm.module.flags = !{!0}\n!0 = !{i32 2, !"Debug Info Version", i32 3}\n'
    (tmp_path / "a.ll").write_text(TWO_FAULTS + flag)
    assert irreduce("a.ll", "--llvm", "16").returncode == 0
    assert len((tmp_path / "a.reduced.ll").read_text().splitlines()) == 5


@pytest.mark.parametrize("kind", ["opt", "libLLVM", "julia", "static opt"])
def test_llvm_may_be_named_by_any_of_its_parts(kind, tmp_path):
    need("julia" if kind == "julia" else "opt-19")
    opt = shutil.which("opt-19")
    (tmp_path / "opt").write_text(f'#!/bin/sh\nexec {opt} "$@"\n')
    (tmp_path / "opt").chmod(0o755)
    linked = subprocess.run(["ldd", opt], capture_output=True, text=True, check=True).stdout
    library = re.search(r"=> (\S*libLLVM\S*)", linked)[1]
    named = {"opt": opt, "libLLVM": library, "julia": "julia", "static opt": "./opt"}[kind]
    (tmp_path / "a.ll").write_text(TWO_FAULTS)
    assert irreduce("a.ll", "--llvm", named).returncode == 0
    assert len((tmp_path / "a.reduced.ll").read_text().splitlines()) == 5


def test_a_missing_llvm_says_what_to_install(tmp_path):
    (tmp_path / "a.ll").write_text(TWO_FAULTS)
    done = irreduce("a.ll", "--llvm", "9")
    assert (done.returncode, "apt install llvm-9" in done.stderr) == (2, True)


def test_bitcode_comes_back_as_bitcode_and_the_signature_is_worked_out(tmp_path):
    need("llvm-as-22", "llvm-dis-22", "llc-22")
    source = corpus_bytes("rep-test-moves-input/kernel.ll")
    subprocess.run(["llvm-as-22", "-o", "k.bc"], input=source, check=True)
    done = irreduce("k.bc", "--run", "llvm-dis-22 -o - {} | llc-22 -mcpu=sm_52 -o /dev/null")
    assert done.returncode == 0, done.stderr
    text = subprocess.check_output(["llvm-dis-22", "-o", "-", "k.reduced.bc"], text=True)
    assert (text.count("define"), text.count(" call ")) == (1, 1)
    assert "match.any.sync" in text


def test_valid_input_stays_valid_under_a_test_that_would_take_anything(tmp_path):
    (tmp_path / "a.ll").write_text(
        "declare token @llvm.coro.id(i32, ptr, ptr, ptr)\n"
        "define void @f() personality ptr null {\n  invoke void @f() to label %a unwind label %b\n"
        "a:\n  ret void\nb:\n  %e = landingpad i8 cleanup\n  ret void\n}\n"
    )
    assert irreduce("a.ll", "--test", "grep -q invoke").returncode == 0
    assert "landingpad" in (tmp_path / "a.reduced.ll").read_text()
    assert irreduce("a.reduced.ll").returncode == 1


@pytest.mark.parametrize("older", [("--llvm", "14"), ("--run", "opt-14 -disable-output {}")])
def test_an_llvm_that_is_too_old_is_not_the_bug(older, tmp_path):
    need("opt-14")
    (tmp_path / "a.ll").write_text("declare void @f(ptr captures(none))\n")
    done = irreduce("a.ll", *older)
    assert (done.returncode, "mismatch of versions" in done.stderr) == (1, True)


def test_a_parse_error_is_no_default_where_every_llvm_is_old(tmp_path, monkeypatch):
    """As beside Numba 0.61, whose llvmlite has LLVM 15."""
    need("opt-15")
    old = installs.named("15")
    monkeypatch.setattr(installs, "bundled", lambda: old)
    monkeypatch.setattr(installs, "installed", tuple)
    (tmp_path / "a.ll").write_text("declare void @f(ptr captures(none))\n")
    with pytest.raises(UsageError, match=r"may be in a newer dialect.*pipx"):
        reduce("a.ll")
    assert "captures" in reduce("a.ll", oracle="expected").text


def test_the_triple_stays_for_a_back_end_even_if_it_is_the_hosts(tmp_path):
    need("llc-22")
    (tmp_path / "a.ll").write_text(
        'target triple = "x86_64-unknown-linux-gnu"\n'
        'define void @f() {\n  call void asm "bogus", ""()\n  ret void\n}\n'
    )
    assert irreduce("a.ll", "--run", "llc-22 -filetype=obj -o /dev/null {}").returncode == 0
    assert "target triple" in (tmp_path / "a.reduced.ll").read_text()


def test_a_candidate_that_prints_the_message_and_then_hangs_is_refused(tmp_path):
    (tmp_path / "a.txt").write_text("KEY\nSTOP\n")
    command = "grep KEY {}; grep -q STOP {} || sleep 30"
    irreduce("a.txt", "--run", command, "--oracle", "KEY", "--timeout", "1")
    assert (tmp_path / "a.reduced.txt").read_text().split() == ["KEY", "STOP"]
