"""Modules from a newer LLVM than the one that checks them."""

import os
import random
import subprocess

import pytest
from support import irreduce, missing, need, script

from irreduce import NotReproducedError, UsageError, reduce
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.respelling import respelled
from irreduce.languages.llvm.oracles.server import Library

NEW = """\
target triple = "x86_64-unknown-linux-gnu"
define float @f(float %x, i1 %c, ptr dead_on_return(4) %p) #0 {
entry:
  %a = uitofp fast i1 %c to float
  br i1 %c, label %left, label %join
left:
  %b = fadd float f0x3F333333, 1.000000e-01
  br label %join
join:
  %r = fadd float %b, +snan(0x3)
  ret float %r
}
attributes #0 = { denormal_fpenv(preservesign) memory(read, target_mem: none) }
"""
BITS = {"half": 16, "bfloat": 16, "float": 32, "double": 64, "x86_fp80": 80, "fp128": 128}
LITERALS = "+inf -inf +qnan -nan(0x5) +snan(0x3) 1.0e-01 -0.0 0x1.8p+3 6.0e-08 3.0e+04".split()


def test_a_respelled_literal_has_the_same_value_in_llvm_23():
    if not (path := os.environ.get("LIBLLVM_23")):
        missing("LIBLLVM_23, the path of a libLLVM 23")
    chance = random.Random(0)
    constants = [f"{kind} {literal}" for kind in BITS for literal in LITERALS]
    for kind, bits in [*BITS.items(), ("ppc_fp128", 128)] * 50:
        constants.append(f"{kind} f0x{chance.getrandbits(bits):0{bits // 4}X}")
    new = "".join(f"@g{n} = global {text}\n" for n, text in enumerate(constants)).encode()
    llvm = Library(path)
    assert llvm.text(llvm.parse(respelled(new))) == llvm.text(llvm.parse(new))
    need("opt-14")
    subprocess.run(["opt-14", "-disable-output"], input=respelled(new), check=True)


@pytest.mark.parametrize("literal", [*LITERALS, "f0x3F333333"])
def test_a_new_literal_is_an_operand(literal):
    phi = Instruction(0, 0, "%m", f"phi float [ {literal}, %a ], [ %x, %b ]")
    assert [(e.value.value, e.label) for e in phi.incoming] == [(literal, "%a"), ("%x", "%b")]


@pytest.mark.parametrize(
    ("name", "before"), [("a.ll", ""), ("a.log", "Instruction does not dominate all uses!\n")]
)
def test_the_verifiers_failure_is_kept_and_not_the_parse_error(name, before, tmp_path):
    (tmp_path / name).write_text(before + NEW)
    result = reduce(name)
    assert "does not dominate" in result.message
    assert len(result.text.splitlines()) <= 9


def test_the_result_keeps_its_own_spelling_under_a_test(tmp_path):
    (tmp_path / "a.ll").write_text(NEW.replace("float %b,", "float %a,"))
    script(tmp_path / "t.sh", 'grep -q "fadd float f0x3F333333" "$1"')
    assert irreduce("a.ll", "--test", "./t.sh").returncode == 0
    assert "br " not in (tmp_path / "a.reduced.ll").read_text()


def test_syntax_that_cannot_be_respelled_asks_for_the_newer_llvm(tmp_path):
    (tmp_path / "a.ll").write_text(NEW + "@g = global b8 0\n")
    with pytest.raises(UsageError, match="needs LLVM 23 or newer"):
        reduce("a.ll")


def test_the_users_older_llvm_is_told_from_a_parse_error_too(tmp_path):
    (tmp_path / "a.ll").write_text('@g = global b8 0\n!0 = !{!"clang version 23.1.0"}\n')
    with pytest.raises(NotReproducedError, match="this file needs LLVM 23"):
        reduce("a.ll", llvm=22)


def test_a_complaint_that_may_be_the_older_verifiers_own_is_no_default(tmp_path):
    ident = '!llvm.ident = !{!0}\n!0 = !{!"clang version 40.1.0"}\n'
    (tmp_path / "a.ll").write_text(f"@h = common global i32 1\n{ident}")
    with pytest.raises(NotReproducedError, match=r"mismatch of versions.*LLVM 40"):
        reduce("a.ll")
    assert reduce("a.ll", oracle="zero initializer").minimal


def test_a_front_ends_inexact_float_is_still_a_parse_error(tmp_path):
    (tmp_path / "a.ll").write_text("@a = global i8 0\n@g = global float 0.1\n")
    assert reduce("a.ll", llvm=22).text == "@g = global float 0.1\n"
