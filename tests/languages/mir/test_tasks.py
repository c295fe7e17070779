"""Whole runs, under the real llc."""

from pathlib import Path

from support import irreduce, need, reduce_case, script

# AVR's expansion of a COPY reads both halves of the pair, though one is dead.
HALF_DEAD = """\
# RUN: not --crash llc -mtriple=avr -run-pass=postrapseudos \\
# RUN:   -verify-machineinstrs -o - %s 2>&1 | FileCheck %s
---
name: innocent
body: |
  bb.0:
    RET
...
---
name: secret_name
tracksRegLiveness: true
body: |
  bb.0:
    $r16 = LDIRdK 1 ; A comment.
    $r17 = LDIRdK 2
    $r20 = MOVRdRr killed $r16
    $r3r2 = COPY $r17r16
    RET
...
"""
LLC = "llc-14 -mtriple=avr -run-pass=postrapseudos -verify-machineinstrs -o /dev/null {}"


def reduced(*arguments, text=HALF_DEAD):
    need("llc-14")
    Path("a.mir").write_bytes(text.encode())
    done = irreduce("a.mir", *arguments, "-j1")
    assert done.returncode == 0, done.stderr
    return Path("a.reduced.mir").read_text(), done.stderr


def test_the_legalizers_failure_ends_as_one_instruction(tmp_path):
    out, stats = reduce_case("mir-riscv-legalizer", tmp_path)
    assert out.read_text().endswith(
        "  bb.0:\n"
        "    %0:_(<3 x s8>) = G_IMPLICIT_DEF\n"
        "    %1:_(<4 x s8>) = G_SHUFFLE_VECTOR %0, %0, shufflemask(0, 1, 2, undef)\n"
        "    PseudoRET implicit %1\n...\n"
    )
    assert 'target triple = "riscv64"' in out.read_text()
    assert stats["oracle_calls"] <= 35


def test_bad_machine_code_after_a_pass_stays_after_it():
    result, _ = reduced("--run", LLC, "--anonymize", text=HALF_DEAD.replace("\n", "\r\n"))
    assert result == (
        "---\nname: f\ntracksRegLiveness: true\nbody: |\n  bb.0:\n"
        "    $r16 = IMPLICIT_DEF\n    $r17 = IMPLICIT_DEF\n"
        "    $r20 = MOVRdRr killed $r16\n    $r3r2 = COPY $r17r16\n...\n"
    )


def test_a_script_is_not_shown_invalid_mir(tmp_path):
    """This one would take the instruction without its required operand."""
    text = "name: f\nbody: |\n  bb.0:\n    %0:gr32 = MOV32r0 implicit-def $eflags\n"
    llc = 'llc-14 -mtriple=x86_64 -run-pass=none -o /dev/null "$1"'
    test = script(tmp_path / "t.sh", f'{llc}; grep -q MOV32r0 "$1"')
    assert "MOV32r0 implicit-def $eflags" in reduced("--test", test, text=text)[0]


def test_a_failure_that_needs_a_comment_is_reduced_as_text(tmp_path):
    result, said = reduced("--test", script(tmp_path / "t.sh", 'grep -q comment "$1"'))
    assert "a.mir fails only as it is written, so it is reduced as text" in said
    assert result.strip() == "comment."


def test_without_a_command_the_run_line_is_suggested():
    done = irreduce("-", input=HALF_DEAD)
    assert done.returncode == 2
    assert f"add --run '{LLC.replace('llc-14', 'llc')}' (from its RUN line)" in done.stderr
