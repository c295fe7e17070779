import json
import shutil
import subprocess
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from support import alone, irreduce, need, script

from irreduce.core.options import Options
from irreduce.core.oracle import Call, Containment
from irreduce.job import inputs
from irreduce.job.job import Job
from irreduce.languages.cxx.executed import build, guards, passes, signatures
from irreduce.languages.cxx.program import CxxProgram

GOOD, BAD = "gcc {} && ./a.out", "gcc -DSTEP=2 {} && ./a.out"
HEAD = "#include <stdio.h>\n#ifndef STEP\n#define STEP 1\n#endif\n"
SOUND = 'int main() {\n  int n = 1;\n  if (n > 5) {\n    n = 9;\n  }\n  printf("n=%d\\n", n + STEP);\n}\n'
# Each still prints another number under BAD.
UNDEFINED = {
    'int main() { int a[1] = {0}, i = 1; a[i - 2] = i; puts(STEP > 1 ? "n=2" : "n=1"); }': "index",
    'int main() { int *p = __builtin_malloc(4); printf("n=%d\\n", !!*p + 5 * STEP); }': "another",
    'int f() {} int main() { f(); printf("n=%d\\n", STEP); }': "-Wreturn-type",
    'int k; int f() { return ++k; } int main() { printf("n=%d %d %d\\n", STEP, f(), f()); }': "another",
}


def program(text):
    return CxxProgram({"a.c": text.encode()}, "a.c")


def test_the_guards_tell_undefined_programs_from_a_sound_one(tmp_path):
    need("gcc", "gcov", "clang-19")
    (tmp_path / "a.c").write_text(HEAD + SOUND)
    options = Options(good=(GOOD,), run=BAD, jobs=1)
    with Job(inputs.read("a.c"), options, lambda event: None) as job:
        task = job.task
        assert task.guards and not job.failures()[0].undefined
    with closing(task.oracle.start(Containment())) as session:
        for text, finding in UNDEFINED.items():
            edited = program(HEAD + text)
            (failure,) = task.read(session.run(Call(edited.candidate)), edited)
            assert any(found.startswith(finding) for found in failure.undefined), text
        row = next(row for row in task.passes if row.name == "unrun")
        (cut,) = alone(row.study(task.program, session.run), row)
    assert cut.candidate.files["a.c"].decode() == HEAD + SOUND.replace("    n = 9;\n", "")


@pytest.mark.parametrize("tool", ["valgrind", "zeros"])
def test_without_memory_sanitizer_an_unwritten_read_is_still_found(tool, tmp_path, monkeypatch):
    need("gcc", *{tool} - {"zeros"})
    monkeypatch.setattr(guards, "clangs", list)
    if tool == "zeros":
        monkeypatch.setattr(shutil, "which", partial(without_valgrind, shutil.which))
    text = HEAD + 'int main() { int a[2], *p = a; p[1] = 0; printf("n=%d\\n", STEP + 5 * !p[1]); }'
    (tmp_path / "a.c").write_text(text)
    with Job(inputs.read("a.c"), Options(good=(GOOD,), run=BAD, jobs=1), print) as job:
        assert not job.failures()[0].undefined
    edited, last = program(text.replace("p[1] = 0;", "")), job.task.oracle.guards[-1]
    with closing(job.task.oracle.start(Containment())) as session:
        ran = session.run(last.call(edited.candidate, None))
    assert tool in last.name and last.findings(ran, ran)


def without_valgrind(which, name, *more, **options):
    return None if name == "valgrind" else which(name, *more, **options)


def test_a_miscompile_is_reduced_and_blamed_on_a_pass(tmp_path):
    need("clang-19")
    (tmp_path / "a.c").write_text(
        'int printf(const char *, ...);\ndouble x = __builtin_nan("");\nint main() {\n'
        '  printf("d=%f\\n", x - x);\n}\n'
    )
    good, bad = "clang-19 {} && ./a.out", "clang-19 -O1 -ffast-math {} && ./a.out"
    arguments = "--reduce-passes", "--json", "facts.json", "--report", "bug", "-j1"
    done = irreduce("a.c", "--good", good, "--run", bad, *arguments)
    assert "Pass:     EarlyCSEPass" in done.stderr, done.stderr
    assert "reproduce.sh shows the failure" in done.stderr and "WARNING" not in done.stderr
    assert json.loads((tmp_path / "facts.json").read_text())["passes"] == ["EarlyCSEPass"]
    strict = ["clang-19", "-fsyntax-only", "-Wall", "-Werror", "a.reduced.c"]
    assert subprocess.run(strict).returncode == 0


def test_a_script_has_guards_too_and_they_warn_of_the_programs_own_bug(tmp_path):
    need("gcc")
    (tmp_path / "a.c").write_text("int main(int n, char **v) { return n + BIG < n; }\n")
    build_it = 'gcc -DBIG=2147483646 -O0 "$1" -o run-it'
    test = script(tmp_path / "t.sh", f"{build_it} && ./run-it one")
    done = irreduce("a.c", "--test", test, "--time-limit", "0.01", "--report", "bug", "-j1")
    assert "WARNING: a.c has undefined behaviour already: signed integer overflow" in done.stderr
    for said in (done.stderr, *(Path("bug", n).read_text() for n in ("issue.md", "report.html"))):
        assert "undefined behaviour in the result" in said and "AddressSanitizer" in said


@pytest.mark.parametrize(
    ("good", "arguments", "run"),
    [
        (
            "gcc -O2 -std=c99 -D N=2 -fwrapv {} b.c -o x -lz && echo 5 | ./x -v | tail -1",
            ("-std=c99", "-D N=2", "{}", "b.c", "-lz"),
            ': && echo 5 | "$PROBE.out" -v | tail -1',
        ),
        (
            "cc -Iinc -c {} -o a.o && cc -c b.c && cc a.o b.o && timeout 5 ./a.out < in",
            ("-Iinc", "{}", "b.c"),
            ': && : && : && timeout 5 "$PROBE.out" < in',
        ),
    ],
)
def test_the_guards_build_and_run_as_the_good_command_does(good, arguments, run, tmp_path):
    (tmp_path / "a.c").write_text(SOUND)
    found = build.of_the_check(inputs.read("a.c"), Options(good=(good,), run=BAD))
    assert (found.arguments, found.run) == (arguments, run)


def test_signatures_and_returns_stay():
    given = "double sin(double x); int f() { return 1; } int main(int n, char **v) { sin(n); }"
    screen = signatures.screen(program(given))
    assert screen(program("double sin(double); void f() {} int main() { sin(0); }"))
    for old, new in [("double x", ""), ("int n, ", ""), ("int main", "void main"), ("return", "")]:
        assert not screen(program(given.replace(old, new))), old


def test_no_edit_is_listed_that_plainly_makes_a_loop_endless():
    loop = program("int main() { int s = 0, n = 9; for (int i = 0; i < n; i++) s += i; }")
    rows = [row for row in passes.passes(None, 1) if row.name in ("expressions", "declarators")]
    texts = [p.candidate.files["a.c"] for row in rows for p in alone(loop, row)]
    assert any(b"i < 0; i++" in text for text in texts)
    assert all(b"int i = 0; i < " in text and b"; i++)" in text for text in texts)


def test_an_argument_of_printf_goes_with_its_conversion():
    printing = program('void f(int a) { printf("a=%d, 5%% b=%5.2f\\n", a, 1.5); }')
    row = next(row for row in passes.passes(None, 1) if row.name == "conversions")
    assert [p.candidate.files["a.c"][16:-3] for p in alone(printing, row)] == [
        b'printf(", 5%% b=%5.2f\\n", 1.5)',
        b'printf("a=%d\\n", a)',
    ]
