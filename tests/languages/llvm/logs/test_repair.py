import random
import re

import pytest
from llvmlite import binding
from support import corpus_bytes

from irreduce.languages.llvm.logs import dumps, repair, statements, transcript

DIAMOND = """\
define i32 @f(i1 %c, i32 %n) {
top:
  %first = add i32 %n, 1
  br label %fork

fork:                                             ; preds = %top
  br i1 %c, label %left, label %join

left:                                             ; preds = %fork
  %x = mul i32 %first, 2
  br label %join

join:                                             ; preds = %left, %fork
  %y = sub i32 %x, %first
  ret i32 %y
}""".split("\n")


def repairs(lines):
    log = dumps.read(statements.read(transcript.read("\n".join(lines))))
    return [repair.repaired(dump, log.reports, ()) for dump in log.dumps]


def complaints(lines):
    said = ""
    for mended in repairs(lines):
        try:
            binding.parse_assembly(mended.data.decode(), binding.create_context()).verify()
        except RuntimeError as error:
            said += str(error)
    return said


def functions(name):
    found = re.findall(r"(?ms)^define .*?^}$", corpus_bytes(name).decode())
    return [function.split("\n") for function in found if 20 < function.count("\n") < 600]


def test_no_cut_of_a_healthy_function_at_any_line_makes_a_failure():
    lines = min(functions("ll-gpu-ptxas-inline-asm/warp.ll"), key=len)
    for at in range(1, len(lines)):
        for paste in (lines[at:], lines[:at], lines[:at] + lines[at + 1 :]):
            assert not complaints(paste), "\n".join(paste)


@pytest.mark.parametrize(
    "name",
    [
        "jl-log-two-functions/terminal.log",
        "jl-real-invalid-ir/kernel.opt.ll",
        "ll-broken-after-pass/ledger.ll.xz",
        "ll-gpu-shared-overflow/tiles.ll.xz",
        "ll-nvvm-atomic-load/segment.ll",
    ],
)
def test_no_piece_cut_out_of_a_healthy_function_makes_a_failure(name):
    chance = random.Random(4)
    healthy = [lines for lines in functions(name) if "@diffe" not in lines[0]]
    for _ in range(5):
        lines = chance.choice(healthy)
        i, j = sorted(chance.sample(range(1, len(lines)), 2))
        for paste in (lines[i:j], lines[:i] + lines[j:], [*lines[:i], "...", *lines[j:]]):
            assert not complaints(paste), "\n".join(paste)


@pytest.mark.parametrize("cut", range(7))
def test_a_violation_that_the_lines_prove_survives_a_cut_top(cut):
    assert complaints(DIAMOND[cut:]).split("\n")[:3] == [
        "Instruction does not dominate all uses!",
        "  %x = mul i32 %first, 2",
        "  %y = sub i32 %x, %first",
    ]


def test_a_block_that_the_definition_cannot_lead_to_proves_a_violation():
    lines = [line.replace("%left, %fork", "%left, %right") for line in DIAMOND[8:]]
    assert "does not dominate" in complaints(lines)
    with_dead_code = [*lines[:-1], "dead:  ; No predecessors!", "  unreachable", "}"]
    assert not complaints(with_dead_code)


def test_a_violation_that_the_lines_do_not_prove_is_healed():
    # Without its label, the block of %x may as well be %fork, which dominates the use.
    assert not complaints(DIAMOND[9:])


def test_a_report_of_those_very_lines_vouches_for_a_violation():
    lines = [f"{line}, !dbg !{i}" if " = " in line[:8] else line for i, line in enumerate(DIAMOND)]
    report = ["Instruction does not dominate all uses!", lines[9], lines[13], "..."]
    assert "does not dominate" in complaints(report + lines[9:])
    of_another_copy = [line.replace("!dbg !", "!dbg !7") for line in report]
    assert not complaints(of_another_copy + lines[9:])


def test_the_quotes_under_a_report_are_not_taken_for_the_function():
    report = [
        "Instruction does not dominate all uses!",
        "  %b = add i32 %a, 1",
        "  %a = add i32 1, 1",
    ]
    assert not complaints([*report, "  br label %end", "end:  ; preds = %x", "  ret void", "}"])


def test_cases_cut_out_of_a_switch_make_no_failure():
    paste = """\
define i32 @f(i32 %n) {
top:
  switch i32 %n, label %other [
  ]
other:  ; preds = %top
  br label %end
end:  ; preds = %top, %other
  %r = phi i32 [ 1, %top ], [ 2, %other ]
  ret i32 %r
}"""
    assert not complaints(paste.split("\n"))


def test_what_is_only_used_is_declared():
    paste = """\
define void @f(%pair* %p) #4 comdat !dbg !3 {
  %at = getelementptr %pair, %pair* %p, i64 0, i32 1, i64 3, !tbaa !9
  %x = load float, float* %at
  call void @llvm.dbg.value(metadata float %x, metadata !5, metadata !DIExpression())
  %n = call i32 (i8*, ...) @print(i8* bitcast (i64* @7 to i8*), float %x) #5
  store i32 %n, i32 addrspace(3)* @count
  store i32 <badref>, i32* null
  ret void
}""".split("\n")
    [mended] = repairs(paste)
    assert not complaints(paste)
    assert [line.text for line in mended.lines if line.number < 0] == [
        "%pair = type { i8, [1 x float] }",
        "$f = comdat any",
        "@unnamed.7 = external global i64",
        "declare i32 @print(i8*, ...)",
        "@count = external addrspace(3) global i32",
    ]
    assert mended.summary == (
        "declared 3 global names from their uses; made up 1 type; "
        "dropped 5 references to missing attributes and metadata; replaced 1 <badref>"
    )


def test_a_lone_function_has_the_types_and_target_of_the_module_before_it():
    module = ["; ModuleID = 'm'", 'target triple = "x86_64"', "%T = type { i64, double }"]
    lone = [
        "*** IR Dump After X on f ***",
        "define void @f() {",
        "  %a = alloca %T",
        "  ret void",
        "}",
    ]
    assert repairs(module + lone)[1].data.decode().split("\n")[:2] == module[1:]
