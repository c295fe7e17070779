"""What the passes for executed modules propose, and what they may not."""

import os
import subprocess
from pathlib import Path
from textwrap import dedent

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from support import corpus_bytes, need

from irreduce.core.failure import Hints
from irreduce.core.oracle import Outcome
from irreduce.failures.undefined import findings
from irreduce.languages.llvm.executed import guards
from irreduce.languages.llvm.executed.passes import PASSES
from irreduce.languages.llvm.executed.program import ExecutedModule
from irreduce.languages.llvm.executed.trace import Tracer

BY_NAME = {row.name: row for row in PASSES}
HARMLESS = ("unrun", "fold", "dead-code", "inline", "snapshots", "parameters", "attributes")
COUNT_TO_24 = """
    br label %loop
    loop:
    %i = phi i32 [ 0, %entry ], [ %next, %loop ]
    {}
    %next = add i32 %i, 1
    %more = icmp ult i32 %i, 23
    br i1 %more, label %loop, label %done
    done:"""
FILL = COUNT_TO_24.format(
    "%p = getelementptr [24 x i32], ptr @a, i32 0, i32 %i\nstore i32 %i, ptr %p"
)
ARRAY = "@a = global [24 x i32] zeroinitializer"


@pytest.fixture(autouse=True)
def interpreter():
    need("lli-19")


def executed(data):
    entry_points, tracer = frozenset({"@main"}), Tracer("lli-19 -O0 {}", 60)
    return ExecutedModule("a.ll", data, called_from_outside=entry_points, tracer=tracer)


def main(body, *others):
    lines = "".join(f"  {line.strip()}\n" for line in body.strip().splitlines())
    text = "\n".join([*map(dedent, others), "declare i32 @putchar(i32)"])
    return executed(f"{text}\ndefine i32 @main() {{\nentry:\n{lines}}}\n".encode())


def run(candidate, command="lli-19 -O0 {}"):
    Path("a.ll").write_bytes(candidate.files["a.ll"])
    Path("probe").write_bytes(b"")
    env = {**os.environ, "PROBE": "probe"}
    ran = subprocess.run(command.replace("{}", "a.ll"), shell=True, capture_output=True, env=env)
    return Outcome(
        (ran.stdout + ran.stderr).decode(), ran.returncode, 0, Path("probe").read_bytes()
    )


def listed(name, module):
    if study := BY_NAME[name].study:
        module = study(module, lambda call: run(call.candidate, call.probe))
    return module, [*BY_NAME[name].edits(module, Hints())]


def candidates(name, module):
    module, edits = listed(name, module)
    return [made for edit in edits if (made := module.apply([edit]))]


def lines(module):
    return [line.strip() for line in module.entities["@main"].text.splitlines()[1:-1]]


def test_a_block_that_never_ran_goes():
    module = main("""
        %n = call i32 @putchar(i32 65)
        %failed = icmp slt i32 %n, 0
        br i1 %failed, label %bad, label %good
        bad:
        ret i32 1
        good:
        ret i32 0""")
    assert [*map(lines, candidates("unrun", module))] == [
        ["%n = call i32 @putchar(i32 65)", "ret i32 0"]
    ]


def test_a_value_becomes_the_last_that_it_had_or_the_first():
    module = main(
        COUNT_TO_24.format("%x = add i32 %i, 65\ncall i32 @putchar(i32 %x)") + "\nret i32 0"
    )
    printed = [run(made.candidate).output for made in candidates("observed-values", module)]
    assert printed[:2] == ["X" * 24, "A" * 24]


def test_no_edit_of_a_value_leaves_a_loop_that_cannot_end():
    module = main(COUNT_TO_24.format("call i32 @putchar(i32 65)") + "\nret i32 0")
    made = [*candidates("observed-values", module), *candidates("arithmetic", module)]
    assert made
    assert {run(one.candidate, "timeout 5 lli-19 {}").status for one in made} == {0}


def test_an_array_shrinks_with_the_loop_over_it():
    module = main(f"{FILL}\n%x = load i32, ptr @a\nret i32 %x", ARRAY)
    smallest = candidates("sizes", module)[0].text
    assert "@a = global [2 x i32]" in smallest
    assert "icmp ult i32 %i, 1\n" in smallest


def test_a_table_takes_the_place_of_the_loop_that_filled_it():
    (made,) = candidates("snapshots", main(f"{FILL}\n%x = load i32, ptr @a\nret i32 %x", ARRAY))
    assert f"[{', '.join(f'i32 {i}' for i in range(24))}]" in made.text
    assert lines(made) == ["%x = load i32, ptr @a", "ret i32 %x"]


def test_the_loop_and_the_array_behind_a_call_go_with_it():
    module = main(f"{FILL}\n%x = load i32, ptr @a\ncall i32 @putchar(i32 %x)\nret i32 0", ARRAY)
    (made,) = candidates("calls", module)
    assert lines(made) == ["ret i32 0"]
    assert "@a" not in made.text


def test_code_that_was_dead_before_an_edit_stays():
    module = main("%dead = load i32, ptr @a\ncall i32 @putchar(i32 65)\nret i32 0", ARRAY)
    assert [*map(lines, candidates("calls", module))] == [["%dead = load i32, ptr @a", "ret i32 0"]]


def test_a_loop_over_a_container_runs_once_or_gets_a_counter():
    module = main(
        """
        br label %test
        test:
        %p = phi ptr [ @a, %entry ], [ %q, %body ]
        %more = icmp ne ptr %p, getelementptr (i32, ptr @a, i32 24)
        br i1 %more, label %body, label %done
        body:
        call i32 @putchar(i32 65)
        %q = getelementptr i32, ptr %p, i32 1
        br label %test
        done:
        ret i32 0""",
        ARRAY,
    )
    made = candidates("loops", module)
    assert [len(run(one.candidate).output) for one in made] == [0, 1, 2, 3, 8]
    assert not any("@a" in one.text for one in made)


def test_the_store_that_a_load_needs_stays():
    module = main("""
        %pair = alloca { i32, i32 }
        %second = getelementptr { i32, i32 }, ptr %pair, i32 0, i32 1
        store i32 1, ptr %pair
        store i32 2, ptr %second
        %x = load volatile i32, ptr %second
        ret i32 %x""")
    assert len(listed("effects", module)[1]) == 2
    assert [run(made.candidate).status for made in candidates("effects", module)] == [2]


def test_what_a_call_or_an_access_relies_on_stays():
    module = main(
        "%x = load i32, ptr @a, align 1\n%y = call signext i8 @_Z1fc(i8 signext 1)\nret i32 %x",
        ARRAY,
        "declare signext i8 @_Z1fc(i8 signext)",
    )
    assert not candidates("attributes", module)
    assert not candidates("parameters", module)
    assert all("@_Z1fc(" in made.text for made in candidates("names", module))


@pytest.mark.parametrize(
    ("operation", "is_poison"),
    [
        ("add nsw i8 127, 1", True),
        ("add nuw i8 127, 1", False),
        ("sub nuw i8 1, 2", True),
        ("mul nsw i8 -64, 2", False),
        ("shl nsw i8 64, 1", True),
        ("lshr i8 1, 8", True),
        ("sdiv exact i8 7, 2", True),
        ("ashr exact i8 -8, 2", False),
        ("or disjoint i8 3, 1", True),
        ("zext nneg i4 -1 to i8", True),
        ("trunc nuw i16 256 to i8", True),
        ("fptosi double 128.0 to i8", True),
        ("fptosi float -128.0 to i8", False),
        ("fptoui float -0.5 to i8", False),
        ("fdiv nnan double 0.0, 0.0", True),
        ("fdiv fast float -1.0, 0.0", True),
        ("fdiv nnan double 1.0, 0.0", False),
    ],
)
def test_poison_is_found(operation, is_poison):
    ran = run(guards.checked(main(f"%x = {operation}\nret i32 0").candidate))
    assert (ran.status, bool(findings(ran.output))) == (0, is_poison)


@settings(
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=2,
    suppress_health_check=[*HealthCheck],
)
@given(data=st.data())
def test_harmless_passes_change_nothing_of_what_real_code_prints(data):
    module = executed(corpus_bytes("ll-wrong-output-kahan/stats.ll.xz"))
    expected = run(module.candidate).output
    for name in ("entry-points", *data.draw(st.permutations(HARMLESS))):
        module, edits = listed(name, module)
        step = 1 if name == "entry-points" else data.draw(st.integers(1, 2))
        module = module.apply([*{edit.target: edit for edit in edits[::step]}.values()])
    assert "total 16777716" in expected
    assert run(module.candidate).output == expected


def test_an_array_on_the_heap_becomes_a_global_and_is_no_longer_freed():
    filling = FILL.replace("@a", "%a")
    ending = "%x = load i32, ptr %p\ncall void @free(ptr %a)\nret i32 %x"
    library = 'source_filename = "a.c"\n' + "declare ptr @malloc(i64)\ndeclare void @free(ptr)"
    module = main(f"%a = call ptr @malloc(i64 96)\n{filling}\n{ending}", library)
    (made,) = candidates("statics", module)
    assert "@data = global [24 x i32] zeroinitializer" in made.text
    assert run(made.candidate).status == 23


def test_a_loop_ends_sooner_or_begins_later():
    loop = COUNT_TO_24.format("%x = add i32 %i, 65\ncall i32 @putchar(i32 %x)")
    module = main(f"{loop}\nret i32 0")
    made = candidates("bounds", module)
    assert {"ABC", "WX"} < {run(one.candidate).output for one in made}
    assert all(one.sort_key < module.sort_key for one in made)


def test_harmless_poison_does_not_hide_another_kind():
    module = main(
        "%x = shl i8 1, 9\n%y = add nsw i8 127, 1\ncall void @llvm.assume(i1 false)\nret i32 0"
    )
    found = findings(run(guards.checked(module.candidate)).output)
    assert found == ["poison from add nsw", "poison from assume", "poison from shl too far"]


def test_what_must_outlive_a_longjmp_stays_volatile():
    module = main(
        "%p = alloca i32\nstore volatile i32 1, ptr %p\n%r = call i32 @_setjmp(ptr @a) #0\n"
        "%x = load volatile i32, ptr %p\nret i32 %x",
        ARRAY,
        "declare i32 @_setjmp(ptr)\nattributes #0 = { returns_twice }",
    )
    assert not [*candidates("fold", module), *candidates("flags", module)]
    assert all("returns_twice" in made.text for made in candidates("attributes", module))


def test_a_numbered_block_whose_address_is_taken_is_traced():
    module = executed(b"""
@next = global ptr blockaddress(@main, %2)
define i32 @main() {
  %1 = load ptr, ptr @next
  indirectbr ptr %1, [label %2, label %3]
2:
  ret i32 0
3:
  ret i32 1
}""")
    (made,) = candidates("unrun", module)
    assert "ret i32 1" not in made.text


@pytest.mark.parametrize(
    ("written", "found"), [(8, []), (7, ["use-of-uninitialized-value in a load"])]
)
def test_a_load_of_unwritten_bytes_is_found_though_arithmetic_hides_them(written, found):
    need("clang-19")
    module = main(
        f"""%p = alloca i64
        store i{8 * written} 1, ptr %p
        %v = load <8 x i8>, ptr %p
        %x = extractelement <8 x i8> %v, i32 7
        %wide = zext i8 %x to i32
        %product = mul i32 %wide, 160
        %high = lshr i32 %product, 16
        ret i32 %high"""
    )
    ran = run(guards.watched(module.candidate), "clang-19 -w -fsanitize=memory {} && ./a.out")
    assert (ran.status, findings(ran.output)) == (0, found)
