"""Each pass, as before and after."""

import random
import subprocess
import textwrap
from dataclasses import replace

import pytest
from support import alone, edited, need

from irreduce.core.failure import Hints
from irreduce.languages.mir.model.program import MirFile
from irreduce.languages.mir.passes import PASSES

ROWS = {row.name: row for row in PASSES}


def read(body, fields="", ir=""):
    text = f"{ir}---\nname: f\n{fields}body: |\n{textwrap.indent(textwrap.dedent(body), '  ')}"
    return replace(MirFile.read("a.mir", text.encode()), source=None)


def bodies(program, name, hints=Hints()):  # noqa: B008
    """Each result's body, with `|` between its lines."""
    found = (made.text.partition("body: |\n")[2] for made in alone(program, ROWS[name], hints))
    return [" | ".join(filter(None, map(str.strip, text.split("\n")[:-2]))) for text in found]


def at_once(program, *names):
    for name in names:
        firsts = {edit.target: edit for edit in reversed([*ROWS[name].edits(program, Hints())])}
        program = edited(program, [*firsts.values()])
    return program


DIAMOND = """\
    bb.0:
      JCC_1 %bb.2, 4, implicit undef $eflags
    bb.1:
      %0:gr32 = MOV32ri 1
      JMP_1 %bb.3
    bb.2:
      %1:gr32 = MOV32ri 2
    bb.3:
      %2:gr32 = PHI %0, %bb.1, %1, %bb.2
      RET 0, %2
"""


def test_a_branch_to_a_removed_block_is_sent_on_and_the_phi_follows():
    assert bodies(read(DIAMOND), "blocks")[1] == (
        "bb.0: | %1:gr32 = IMPLICIT_DEF | JCC_1 %bb.3, 4, implicit undef $eflags"
        " | bb.1: | %0:gr32 = MOV32ri 1 | JMP_1 %bb.3"
        " | bb.3: | %2:gr32 = PHI %0, %bb.1, %1, %bb.0 | RET 0, %2"
    )


def test_a_block_that_loses_its_branch_is_fallen_into():
    assert bodies(read(DIAMOND), "branches")[1] == (
        "bb.0: | bb.1: | %0:gr32 = MOV32ri 1 | bb.2: | %1:gr32 = MOV32ri 2"
        " | bb.3: | %2:gr32 = PHI %1, %bb.2 | RET 0, %2"
    )


def test_a_removed_generic_instruction_leaves_its_type():
    body = "bb.0:\n  %0:_(s8) = G_IMPLICIT_DEF\n  %1:_(s32) = G_ZEXT %0(s8)\n  RET 0, implicit %1"
    assert bodies(read(body), "instructions")[1] == (
        "bb.0: | %0:_(s8) = G_IMPLICIT_DEF | %1:_(s32) = G_IMPLICIT_DEF | RET 0, implicit %1"
    )


def test_a_physical_register_stays_defined_if_a_part_of_it_is_read():
    body = "bb.0:\n  $rax = MOV64ri 1, implicit-def $rcx\n  RET 0, $al"
    assert bodies(read(body), "instructions")[1] == "bb.0: | $rax = IMPLICIT_DEF | RET 0, $al"


def test_of_many_definitions_that_are_read_in_part_only_the_last_stays():
    program = read("bb.0:\n  $rax = A\n  $rax = B\n  RET 0, $al")
    made = edited(program, [*ROWS["instructions"].edits(program, Hints())][1:])
    assert made.text.endswith("bb.0:\n    $rax = IMPLICIT_DEF\n    RET 0, $al\n...\n")


def test_no_pair_of_registers_is_left_half_defined():
    program = read("bb.0:\n  liveins: $r16\n  $r17 = IMPLICIT_DEF\n  RET implicit $r17r16")
    assert bodies(program, "instructions") == ["bb.0: | liveins: $r16 | $r17 = IMPLICIT_DEF"]
    assert bodies(program, "headings") == []


def test_a_bundle_comes_apart_with_its_header():
    body = "bb.0:\n  BUNDLE {\n    $r0 = A\n    B internal $r0\n  }"
    assert bodies(read(body), "instructions")[-1] == "bb.0: | $r0 = A | B $r0"


def test_the_quoted_instruction_is_found_under_llcs_numbers_and_kept_alive():
    body = """\
        bb.0:
          %7:_(s8) = G_IMPLICIT_DEF
          %5:_(s8) = G_ADD %7, %7
          %1:_(s8) = G_ADD %5, %7
          RET 0
    """
    hints = Hints(quotes=("%1:_(s8) = G_ADD %0:_, %0:_",))
    assert bodies(read(body), "quoted", hints)[1] == (
        "bb.0: | %7:_(s8) = G_IMPLICIT_DEF | %5:_(s8) = G_ADD %7, %7 | RET 0, implicit %5"
    )


def test_unused_objects_go_in_any_order_and_the_rest_are_numbered_from_zero():
    stack = "stack:\n" + "".join(
        f"- {{ id: {n}, size: {n + 1},\n    offset: 0 }}\n" for n in range(3)
    )
    program = read("bb.4:\n  %x:gr64 = LEA64r %stack.1", stack)
    assert len(alone(read("bb.0:\n  A %stack.1", stack), ROWS["items"])) == 2
    assert at_once(program, "defaults", "items", "numbers").text == (
        "---\nname: f\nstack:\n  - { id: 0, size: 2 }\n"
        "body: |\n  bb.0:\n    %0:gr64 = LEA64r %stack.0\n...\n"
    )


def test_a_call_site_follows_its_call():
    program = read("bb.0:\n  A\n  CALL", "callSites:\n  - { bb: 0, offset: 1 }\n")
    without_call, without_a = alone(program, ROWS["instructions"])
    assert "callSites" not in without_call.text
    assert "{ bb: 0, offset: 0 }" in without_a.text


def test_the_properties_that_passes_assert_stay():
    program = read("bb.0:\n  RET 0", "legalized: true\ntracksRegLiveness: true\nalignment: 4\n")
    assert "legalized: true\ntracksRegLiveness: true\nbody" in at_once(program, "fields").text


IR = """\
--- |
  target triple = "x86_64"
  @G = global i32 0
  @unused = global i32 0
  define void @f(ptr %0) {
    %2 = load i32, ptr @unused
    %3 = getelementptr i8, ptr %0, i64 4
    ret void
  }
...
"""
LOAD = "bb.0 (%ir-block.1):\n  $eax = LOAD @G :: (load (s32) from %ir.3 + 4)"


def test_the_ir_keeps_only_what_the_machine_code_names():
    text = at_once(read(LOAD, ir=IR), "ir-section").text
    assert " ".join(text.split()) == (
        '--- | target triple = "x86_64" @G = global i32 0 define void @f() { ret void } ... '
        "--- name: f body: | bb.0: $eax = LOAD @G :: (load (s32)) ..."
    )


def test_an_intrinsic_needs_no_ir():
    program = read(
        "bb.0:\n  G_INTRINSIC intrinsic(@llvm.trap)",
        ir=IR.replace("@G =", "declare void @llvm.trap()\n  @G ="),
    )
    assert at_once(program, "ir-section").ir is None


def test_a_memory_operand_follows_its_ir_value():
    texts = [made.text for made in alone(read(LOAD, ir=IR), ROWS["ir-instructions"])]
    (text,) = (text for text in texts if "getelementptr" in text)
    assert ("%v3 = getelementptr" in text, "from %ir.v3 + 4)" in text) == (True, True)


@pytest.mark.parametrize("needs_triple", [False, True])
def test_the_triple_stays_unless_the_command_names_one(needs_triple):
    program = replace(read("bb.0:\n  RET 0", ir=IR), needs_triple=needs_triple)
    assert ("triple" in at_once(program, "ir-section").text) == needs_triple


SOURCE = """
int g(int *); double sum;
int f(int n, int *p) {
  int a[4] = {n}, s = 0;
  for (int i = 0; i < n; i++)
    switch (p[i]) {
      case 0: s += g(a); break;
      case 1: sum += 1.5; break;
      case 2: *p = 3; continue;
      case 3: return s;
      case 4: s *= p[2];
    }
  return s;
}
"""


@pytest.mark.parametrize(
    ("version", "target", "stop"),
    [
        (14, "x86_64", "-stop-after=livedebugvalues"),
        (19, "riscv64", "-stop-after=finalize-isel"),
        (19, "aarch64", "-global-isel -stop-after=regbankselect"),
    ],
)
def test_edits_keep_real_mir_valid(version, target, stop):
    need(f"clang-{version}", llc := f"llc-{version}")
    command = f"clang-{version} --target={target} -O1 -g -S -emit-llvm -xc - -o - | {llc} {stop}"
    made = subprocess.run(command, shell=True, input=SOURCE.encode(), capture_output=True)
    program, chance = MirFile.read("a.mir", made.stdout.replace(b" nusw", b"")), random.Random(0)
    for name in "branches blocks instructions debug-info defaults merge-blocks numbers".split():
        edits = list(ROWS[name].edits(program, Hints()))
        program = program.apply(chance.sample(edits, (len(edits) + 2) // 3))
        verify = [llc, "-x", "mir", "-run-pass=none", "-o", "/dev/null"]
        done = subprocess.run(verify, input=program.text, text=True, capture_output=True)
        assert done.returncode == 0, (name, done.stderr)
