import json
import os
import subprocess
from pathlib import Path

import pytest
from support import contents, irreduce, need

from irreduce.oracles.tools import ENVIRONMENT

SOURCE = """#include <stddef.h>
#define WIDTH sizeof(size_t)
int unused(int a) { return a + WIDTH; }
#pragma clang __debug parser_crash
"""


@pytest.fixture
def pair():
    need("clang-19")
    Path("a.c").write_text(SOURCE)
    command = "clang-19 -O1 -DX=1 -c a.c -fcrash-diagnostics-dir=crash".split()
    subprocess.run(command, capture_output=True, env=os.environ | ENVIRONMENT)
    source, script = sorted(Path("crash").iterdir())
    return script, source


def test_the_source_and_the_flags_shrink(pair):
    script, source = pair
    elsewhere = script.read_text().replace("/usr/lib/llvm-19", "/gone")
    script.write_text(f"{elsewhere}touch {Path.cwd()}/ran\n")
    before = contents(Path("crash"))
    done = irreduce(script, "-o", "small.c", "--json", "facts.json", "--report", "report", "-j1")
    assert done.returncode == 0, done.stderr
    assert Path("small.c").read_text().strip() == "#pragma clang __debug parser_crash"
    facts = json.loads(Path("facts.json").read_text())
    assert facts["command"].split()[:3] + facts["command"].split()[4:] == [
        *("clang-19", "-cc1", "-triple", "small.c")
    ]
    assert facts["oracle_calls"] < 40
    (line,) = facts["origin"]["lines"][source.name]
    assert "parser_crash" in source.read_text().split("\n")[line - 1]
    assert "-ferror-limit" not in Path("report/reproduce.sh").read_text()
    assert contents(Path("crash")) == before and not Path("ran").exists()


def test_neither_file_is_written_over(pair):
    script, source = pair
    before = contents(Path("crash"))
    for flag, path in [("-o", source), ("-o", script), ("--json", source)]:
        done = irreduce(script, flag, path)
        assert done.returncode == 2 and "is the input" in done.stderr
    assert contents(Path("crash")) == before


@pytest.mark.parametrize(
    ("changes", "status", "said"),
    [
        ({"a-": "moved-"}, 2, "which is not beside it"),
        ({"llvm-19/bin/clang": "llvm-19/bin/rm"}, 2, "only a clang is started"),
        ({"/usr/lib": "/gone", "version 19": "version 3"}, 2, "on PATH as clang-3"),
        ({'"-cc1"': '"-c"'}, 2, "one -cc1 command"),
        ({'"-cc1"': '"-cc1" "-no-such-flag"'}, 1, "does not crash here"),
    ],
)
def test_refusals(pair, changes, status, said):
    text = pair[0].read_text()
    for old, new in changes.items():
        text = text.replace(old, new)
    Path("crash/other.sh").write_text(text)
    done = irreduce("crash/other.sh")
    assert done.returncode == status and said in done.stderr, done.stderr


def test_an_error_behind_the_crash_is_not_let_in():
    need("clang-19")
    Path("b.c").write_text("int a =\n#pragma clang __debug crash\n  2;\nint *b = &a;\n")
    run = "clang-19 -fno-crash-diagnostics -c -o /dev/null {}"
    done = irreduce("b.c", "--run", run, "-j1")
    assert "checks that the program stays valid" in done.stderr
    check = "clang-19 -Xclang -disable-pragma-debug-crash -fsyntax-only b.reduced.c"
    assert subprocess.run(check.split()).returncode == 0


def test_a_pasted_crash_points_at_its_script(pair):
    script = pair[0]
    Path("said.log").write_text(
        "fatal error: error in backend: oops\n"
        f"clang-19: note: diagnostic msg: {pair[1]}\nclang-19: note: diagnostic msg: {script}\n"
    )
    done = irreduce("said.log")
    assert f"irreduce {script}" in done.stdout + done.stderr
