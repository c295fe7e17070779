import json
import os
import subprocess

import pytest
from support import irreduce, need, reduce_case


def test_a_header_a_macro_and_a_template_become_one_kernel(tmp_path):
    out, facts = reduce_case("cu-shared-overflow", tmp_path)
    assert not any(word in out.read_text() for word in ("#", "template", "namespace", "clear"))
    assert "tiles.cuh" in facts["origin"]["lines"]


def test_c_under_any_compiler(tmp_path):
    need("clang-19")
    (tmp_path / "a.c").write_text(
        "#include <stdio.h>\ntypedef struct { int a, b; } Pair;\n"
        'static int sum(Pair p) { if (p.a) __asm__("nop; bogus;"); return p.a + p.b; }\n'
        'int main(int n, char **v) { Pair p = {n, 2}; printf("%d", sum(p)); }\n'
    )
    done = irreduce("a.c", "--run", "clang-19 -c -o /dev/null {}", "--oracle", "bogus", "-j1")
    assert done.returncode == 0, done.stderr
    result = (tmp_path / "a.reduced.c").read_text()
    assert "bogus" in result and len(result) < 50, result


@pytest.mark.parametrize(
    ("name", "arguments", "said"),
    [
        ("a.cu", ["--gpu", "sm_80"], "nvcc was not found"),
        ("a.hip", [], "hipcc was not found"),
        ("a.cu", ["--gpu", "rules"], "give one such as sm_80"),
        ("a.cu", ["--gpu", "sm_80", "--run", "cat {}"], "keep one"),
        ("a.c", [], "--run 'clang -O2 -c {}'"),
    ],
)
def test_refusals(tmp_path, name, arguments, said):
    (tmp_path / name).write_text("int a;")
    done = irreduce(name, *arguments, env={**os.environ, "PATH": str(tmp_path)})
    assert done.returncode == 2
    assert said in done.stderr


def test_an_architecture_that_nvcc_does_not_know(tmp_path):
    need("nvcc")
    (tmp_path / "a.cu").write_text("int a;")
    done = irreduce("a.cu", "--gpu", "sm_13")
    assert done.returncode == 2
    assert "check --gpu" in done.stderr


def test_preprocessed_headers_go_but_for_what_the_error_needs(tmp_path):
    need("g++")
    source = '#include <utility>\nint f(std::pair<int, int> p) { return p.first("a"); }\n'
    command = ["g++", "-E", "-x", "c++", "-o", tmp_path / "a.ii", "-"]
    subprocess.run(command, input=source, text=True, check=True)
    done = irreduce("a.ii", "--run", "g++ -fsyntax-only {}", "--json", "facts.json", "-j1")
    assert done.returncode == 0, done.stderr
    result = (tmp_path / "a.reduced.ii").read_text()
    assert "first" in result and len(result) < 200, result
    assert json.loads((tmp_path / "facts.json").read_text())["oracle_calls"] < 200
