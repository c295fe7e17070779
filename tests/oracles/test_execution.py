import shutil
from pathlib import Path

import pytest
from support import script

from irreduce.core.options import Options
from irreduce.core.task import Execution
from irreduce.oracles.execution import declared

PROGRAM = b"define i32 @main() {\n  ret i32 0\n}\n"


def runs(data, options):
    return declared(options, data) is not Execution.NEVER


@pytest.mark.parametrize(
    "command",
    [
        "lli-19 {}",
        "opt -O2 {} | $LLI",
        "clang -O2 {} -o a && ./a",
        "llc {} -o a.s; gcc a.s; ./a.out",
        "llc {} -o a.s && aarch64-linux-gnu-gcc a.s",
        "llc -filetype=obj {} -o a.o && ld a.o -o a && ./a",
        "mlir-runner {}",
        "make check FILE={}",
        "bash -e {}",
        "sqlite3 < {}",
        "sh",
    ],
)
def test_commands_that_run_their_input(command):
    assert runs(PROGRAM, Options(run=command))


@pytest.mark.parametrize(
    "command",
    [
        "opt -O2 -disable-output {}",
        "clang-19 -O2 -c {} -o /dev/null",
        "llc -o k.ptx {} && ptxas k.ptx",
        "sh check.sh {}",
        "python3 check.py {}",
        "ld.lld -shared {} 2>&1 | grep error",
    ],
)
def test_commands_that_only_compile_it(command):
    assert not runs(PROGRAM, Options(run=command))


def test_scripts_are_read_without_their_comments():
    script(Path("t.sh"), '# unlike lli\nopt "$1"')
    assert not runs(PROGRAM, Options(test="t.sh"))
    script(Path("t.sh"), './inner.sh "$1"')
    script(Path("inner.sh"), 'lli "$1"')
    assert runs(PROGRAM, Options(test="t.sh"))


def test_a_binary_of_the_users_own_may_run_a_module_that_has_a_main():
    shutil.copy(shutil.which("true"), "harness")
    assert runs(PROGRAM, Options(run="./harness {}"))
    assert not runs(b"declare void @f()\n", Options(run="./harness {}"))


@pytest.mark.parametrize(
    ("body", "execution"),
    [
        ('[ "$(lli "$1")" != 7 ]', Execution.OUTPUT_MATTERS),
        ('$CC "$1" -o "$d/a" && "$d/a" | grep -q 7', Execution.OUTPUT_MATTERS),
        ('BUILD="clang $1 -o a"; $BUILD && "$PWD/a"', Execution.OUTPUT_MATTERS),
        ('TOOL=clang; $TOOL "$1" -o a && timeout -s KILL 5 ./a', Execution.OUTPUT_MATTERS),
        ('bash <<END\nclang "$1" -o a\nEND', Execution.RUNS),
        ('$HARNESS "$1"', Execution.RUNS),
        ('IN=$1; opt "$IN"', Execution.NEVER),
        ('clang "$1" -o a 2>&1 | grep -q PLEASE', Execution.RUNS),
        ('$LLVM/bin/opt "$1" 2>&1 | grep -q PLEASE', Execution.NEVER),
    ],
)
def test_a_test_that_judges_what_native_code_computes_is_known_beforehand(body, execution):
    script(Path("t.sh"), body)
    assert declared(Options(test="t.sh"), PROGRAM) is execution


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ('run(["clang", "-c", argv[1]])', False),
        ('run(f"clang {argv[1]} && ./a.out")', True),
        ('run(f"""\n  clang {argv[1]}\n  ./a.out\n""")', True),
    ],
)
def test_a_script_in_python_is_read_by_its_strings(line, expected):
    Path("t.py").write_text(line)
    assert runs(PROGRAM, Options(test="python3 t.py")) == expected
