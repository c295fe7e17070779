"""Whole reductions of modules that are run, with real miscompiles."""

import json
import re
import shutil
import subprocess

import pytest
from support import CORPUS, irreduce, need, reduce_case, script

INTERCHANGE = CORPUS / "ll-interchange-wrong-output"
PRINT = """
@format = constant [4 x i8] c"%d\\0A\\00"
declare i32 @printf(ptr, ...)
"""


def words(text):
    return len(re.findall(r'"[^"]*"|[-\w.$@%!#]+|\S', text))


def test_a_miscompile_under_an_everyday_script_ends_small_and_well_defined(tmp_path):
    out, facts = reduce_case(INTERCHANGE.name, tmp_path)
    assert words(out.read_text()) <= 300
    assert "[2 x [2 x i32]]" in out.read_text()
    assert facts["oracle_calls"] <= 150


def test_the_guilty_pass_of_a_miscompile_is_found(tmp_path):
    need("opt-14", "lli-14")
    shutil.copy(INTERCHANGE / "floor.ll", "a.ll")
    bad = "opt-14 -passes='sroa,loop(loop-interchange),dce,adce' {} | lli-14 -O0"
    arguments = ["--good", "lli-14 -O0 {}", "--run", bad, "--reduce-passes", "--json", "facts.json"]
    done = irreduce("a.ll", *arguments, "-j1")
    assert done.returncode == 0, done.stderr
    assert (
        "-passes=loop-interchange " in json.loads((tmp_path / "facts.json").read_text())["command"]
    )
    assert subprocess.run([INTERCHANGE / "check.sh", "a.reduced.ll"]).returncode == 0


def test_a_test_that_would_take_an_overflow_is_not_given_one(tmp_path):
    """`%sum` is needed only so that `%next` does not overflow."""
    need("lli-19", "clang-19")
    (tmp_path / "a.ll").write_text(f"""{PRINT}
@most = global i32 2147483647
define i32 @main() {{
  %most = load volatile i32, ptr @most
  %sum = sub i32 %most, 5
  %next = add nsw i32 %sum, 1
  call i32 (ptr, ...) @printf(ptr @format, i32 %next)
  ret i32 0
}}""")
    needs = 'grep -q "add nsw i32 %[a-z0-9]*, 1$" "$1" && grep -q "load volatile" "$1" && grep -q 2147483647 "$1"'
    script(tmp_path / "test.sh", f'{needs} && [ -n "$(lli-19 "$1")" ]')
    done = irreduce("a.ll", "--test", "./test.sh", "-j1")
    assert "AddressSanitizer" in done.stderr
    assert " sub i32 " in (tmp_path / "a.reduced.ll").read_text()


def test_a_failure_that_needs_no_run_is_reduced_like_any_other(tmp_path):
    need("lli-22")
    (tmp_path / "a.ll").write_text("""
define i8 @broken(i8 %x) {
  %a = mul i8 %b, %x
  %b = add i8 %x, 1
  ret i8 %a
}
define i32 @main() {
  call i8 @broken(i8 1)
  ret i32 0
}""")
    assert irreduce("a.ll", "--run", "lli-22 {}", "--oracle", "dominate").returncode == 0
    assert "define void @broken()" in (tmp_path / "a.reduced.ll").read_text()


def test_a_module_without_main_keeps_the_signature_that_its_harness_calls(tmp_path):
    need("clang-19")
    (tmp_path / "main.c").write_text(
        "int printf(const char *, ...), kernel(int, int);\n"
        'int main(void) { printf("%d", kernel(6, 7)); }'
    )
    (tmp_path / "a.ll").write_text("""
define i32 @kernel(i32 %unused, i32 %x) {
  %a = mul i32 %x, %x
  %b = xor i32 %a, 1
  ret i32 %b
}""")
    assert subprocess.run(["clang-19", "-c", "main.c"]).returncode == 0
    good = "clang-19 -w main.o {} && ./a.out"
    bad = "sed s/mul/add/ {} > b.ll && clang-19 -w main.o b.ll && ./a.out"
    done = irreduce("a.ll", "--good", good, "--run", bad, "-j1")
    result = (tmp_path / "a.reduced.ll").read_text()
    assert "i32 @kernel(i32 %unused, i32 %x)" in result, done.stderr
    assert "xor" not in result


def test_an_executed_program_loses_its_calls_and_then_their_callees(tmp_path):
    need("lli-22")
    functions = "".join(f"define i32 @f{i}(i32 %x) {{\n  ret i32 {i}\n}}\n" for i in range(40))
    calls = "".join(f"  %r{i} = call i32 @f{i}(i32 {i})\n" for i in range(40))
    (tmp_path / "a.ll").write_text(f"{functions}define i32 @main() {{\n{calls}  ret i32 %r17\n}}\n")
    irreduce("a.ll", "--run", "lli-22 {}", "-j1", "--json", "facts.json")
    assert (tmp_path / "a.reduced.ll").read_text() == "define i32 @main() {\n  ret i32 17\n}\n"
    assert json.loads((tmp_path / "facts.json").read_text())["oracle_calls"] <= 35


def test_a_guard_gives_the_program_its_arguments_and_takes_any_status(tmp_path):
    need("lli-19", "clang-19")
    (tmp_path / "a.ll").write_text("""
define i32 @main(i32 %count, ptr %words) {
  %status = add nsw i32 %count, 2147483645
  ret i32 221
}""")
    script(tmp_path / "test.sh", 'grep -q 2147483645 "$1" && { lli-19 "$1" a b; [ $? = 221 ]; }')
    assert (
        "poison from add nsw"
        in irreduce("a.ll", "--test", "./test.sh", "--time-limit", "0.1").stderr
    )


def test_bitcode_that_the_test_rejects_as_it_is_written_is_refused(tmp_path):
    need("opt-14", "lli-14")
    assert (
        subprocess.run(
            ["opt-14", "-module-summary", INTERCHANGE / "floor.ll", "-o", "a.bc"]
        ).returncode
        == 0
    )
    shutil.copy("a.bc", "own.bc")
    script(tmp_path / "test.sh", '! cmp -s "$1" own.bc && [ "$(lli-14 "$1")" = 3 ]')
    assert irreduce("a.bc", "--test", "./test.sh").returncode == 1


@pytest.mark.parametrize("writer", ["swab", "bcopy"])
def test_a_read_of_unwritten_memory_is_seen_even_behind_a_false_alarm(writer, tmp_path):
    """MemorySanitizer knows that `bcopy` writes `%first`, but not that `swab` does."""
    need("lli-19", "clang-19", "valgrind")
    (tmp_path / "a.ll").write_text(f"""{PRINT}
declare ptr @malloc(i64)
declare ptr @memfrob(ptr, i64)
declare void @{writer}(ptr, ptr, i64)
define i32 @main() {{
  %first = call ptr @malloc(i64 8)
  call void @{writer}(ptr @format, ptr %first, i64 4)
  %second = call ptr @malloc(i64 8)
  %same = call ptr @memfrob(ptr %second, i64 0)
  store i32 77, ptr %same
  %a = load i32, ptr %first
  %b = load i32, ptr %second
  %sum = add i32 %a, %b
  call i32 (ptr, ...) @printf(ptr @format, i32 %sum)
  ret i32 0
}}""")
    needs = "grep -c 'load i32, ptr %[fs]' $1 | grep -q 2 && grep -q 'call ptr @memfrob' $1 && grep -q 'call void' $1"
    script(tmp_path / "test.sh", f'{needs} && [ -n "$(lli-19 "$1")" ]')
    done = irreduce("a.ll", "--test", "./test.sh", "-j1")
    assert ("valgrind" in done.stderr) == (writer == "swab")
    assert "store i32" in (tmp_path / "a.reduced.ll").read_text()
