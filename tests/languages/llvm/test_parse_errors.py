"""Mistakes that front ends make, and damage that copying does."""

import html
import subprocess
import textwrap

import pytest
from support import irreduce, need

from irreduce import reduce

CHAIN = "".join(f"  %{n} = mul i32 %{n - 1}, 3\n" for n in range(1, 21))
AFTER = "".join(f"  %{n} = xor i32 %{n - 1}, 5\n" for n in range(21, 41))
DOMINANCE = """\
target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
@_ZTV1B = external global ptr
define i32 @_Z3badb(i1 %c, <2 x i8> %v) {
entry:
  br i1 %c, label %a, label %b
a:                                                ; preds = %entry, and more words to make it long
  %x = call i32 @_ZNK1S4sizeEv(ptr @_ZTV1B)
  br label %b
b:
  %y = mul i32 %x, 3
  ret i32 %y
}
declare i32 @_ZNK1S4sizeEv(ptr)
"""


def misnumbered(mistake, label="entry:\n"):
    start = f"define i32 @f(i32 %x) {{\n{label}  %0 = add i32 %x, 1\n{CHAIN}"
    return f"declare i32 @g()\n{start}{mistake}{AFTER}  ret i32 %40\n}}\n"


@pytest.mark.parametrize("llvm", [14, 22])
@pytest.mark.parametrize(
    ("text", "why"),
    [
        (misnumbered("  ret i32 %20\n  br label %on\non:\n"), "follows a terminator"),
        (misnumbered("  call i32 @g()\n"), "left unnamed"),
        (misnumbered("  %20 = add i32 %x, 1\n"), "used already"),
        (misnumbered("", label=""), "entry block has no label"),
    ],
    ids=["block", "call", "twice", "entry"],
)
def test_a_misnumbered_function_shrinks_and_keeps_its_cause(text, why, llvm, tmp_path):
    need(f"opt-{llvm}")
    (tmp_path / "a.ll").write_text(text)
    assert why in irreduce("a.ll", "--run", f"opt-{llvm} -S {{}}", "--oracle", "numbered").stderr
    said = subprocess.run([f"opt-{llvm}", "-S", "a.reduced.ll"], capture_output=True, text=True)
    assert "expected to be numbered" in said.stderr
    assert len((tmp_path / "a.reduced.ll").read_text().splitlines()) <= 9


def test_a_skipped_number_is_a_mistake_only_for_an_old_llvm(tmp_path):
    need("opt-14")
    (tmp_path / "a.ll").write_text(misnumbered("").replace("%20", "%x20"))
    result = reduce("a.ll", llvm=14, oracle="numbered")
    assert result.text.count("=") == 1


def test_code_after_a_return_stays_and_gets_no_label(tmp_path):
    body = "start:\n  %p = alloca i32\n  ret i32 0\n  store i32 42, ptr %p\n"
    (tmp_path / "a.ll").write_text(f"define i32 @f() {{\n{body}}}\n")
    assert "  ret void\n  store i32" in reduce("a.ll").text


def demangled(text):
    names = {
        "_ZTV1B": "vtable for B",
        "_Z3badb": "bad(bool)",
        "_ZNK1S4sizeEv": "S<a, b>::n() const",
    }
    for mangled, name in names.items():
        text = text.replace(mangled, name)
    return text


def broken_at(width, **how):
    return lambda text: "".join(
        f"{part}\n" for line in text.splitlines() for part in textwrap.wrap(line, width, **how)
    )


@pytest.mark.parametrize(
    "damage",
    [
        demangled,
        lambda text: "\n".join(
            line[at : at + 80] for line in text.split("\n") for at in range(0, len(line) or 1, 80)
        ),
        lambda text: broken_at(72)(text.partition("\n")[2]),
        html.escape,
        lambda text: text.replace("  ", "\xa0\xa0"),
    ],
    ids=["demangled", "terminal", "mail", "html", "spaces"],
)
def test_damage_from_copying_is_mended_and_named(damage, tmp_path):
    (tmp_path / "a.ll").write_text(damage(DOMINANCE))
    done = irreduce("a.ll")
    assert "damaged in copying" in done.stderr
    assert "Failure:  Instruction does not dominate" in done.stderr


@pytest.mark.parametrize(
    ("damage", "status"),
    [("c++filt", 0), ("fold -w 80", 0), ("fold -s -w 72", 0), ("fmt -w 90", 1)],
)
def test_a_damaged_copy_of_clangs_output_is_mended_or_named(damage, status, tmp_path):
    need("clang++-19", damage.split()[0])
    name = "a_template_with_a_name_that_is_longer_than_a_whole_line_of_a_narrow_terminal_is"
    source = (
        f"template <class T> T {name}(T x) {{ return x * x; }}\nint f() {{ return {name}(2); }}"
    )
    command = ["clang++-19", "-xc++", "-S", "-emit-llvm", "-o-", "-"]
    text = subprocess.check_output(command, input=source, text=True)
    broken = text.replace("mul nsw i32 %3, %4", "mul nsw i32 %3, %5")
    (tmp_path / "a.ll").write_text(subprocess.check_output(damage.split(), input=broken, text=True))
    done = irreduce("a.ll")
    assert done.returncode == status, done.stderr
    assert ("how it was copied" if status else "Failure:  Only PHI nodes") in done.stderr


def test_names_like_those_that_stand_for_numbers_stay_names(tmp_path):
    (tmp_path / "a.ll").write_text(misnumbered("  %v1 = call i32 @g()\n  %20 = add i32 %v1, 1\n"))
    assert len(reduce("a.ll").text.splitlines()) <= 7


def test_a_parse_error_behind_such_damage_is_no_default(tmp_path):
    (tmp_path / "a.ll").write_text(demangled(DOMINANCE).replace("mul i32", "mul oops"))
    done = irreduce("a.ll")
    assert (done.returncode, "cannot all be undone (line 10" in done.stderr) == (1, True)
