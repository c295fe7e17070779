import subprocess

import pytest
from support import edited, need

from irreduce.core.failure import Hints
from irreduce.languages.cxx.passes import PASSES
from irreduce.languages.cxx.program import CxxProgram
from irreduce.source import parsed

BY_NAME = {row.name: row for row in PASSES}


def after(data, *names):
    """With all the edits of each pass at once, as the first call tries them."""
    program = CxxProgram({"a.ii": data}, "a.ii")
    for name in names:
        program = edited(program, [*BY_NAME[name].edits(program, Hints())]) or program
    return program.candidate.files["a.ii"]


@pytest.mark.parametrize(
    ("header", "own", "kept", "gone"),
    [
        (
            "template <class T> struct list {};\ntemplate <class T> struct set {};\n"
            "template <class T> bool operator==(list<T>, list<T>);\n"
            "template <class T> bool operator==(set<T>, set<T>);\n",
            "list<int> a;",
            "operator==(list",
            "set",
        ),
        (
            "template <class T> struct list;\ntemplate <class T> struct hash;\n"
            "template <class T> struct hash<list<T>> {};\ntemplate <> struct hash<int> {};\n",
            "hash<int> a;",
            "hash<int> {}",
            "list",
        ),
        (
            "struct V { int *begin(); int *end(); int front(); };\n",
            "void f(V v) { for (int a : v); }",
            "begin(); int *end()",
            "front",
        ),
        (
            "struct E;\nconstexpr int g(int a) {\nif (a)\n{ a++; }\nelse if (sizeof(E *))\n{ a--; }\n}\n",
            "int a[g(1)];",
            "struct E;",
            "\0",
        ),
        (
            "constexpr int n() { return 1; }\nconstexpr int m() { return 2; }\n"
            "template <int = n()> struct S {};\n",
            "int f(S<>) { return m(); }",
            "return 1",
            "return 2",
        ),
        (
            "template <class T> void g(T a) requires requires { a.b; } { h(); }\n",
            "void f() { g(1); }",
            "requires { a.b; };",
            "h()",
        ),
    ],
)
def test_headers_keep_what_is_reached(monkeypatch, header, own, kept, gone):
    monkeypatch.setattr(parsed, "LARGE_BYTES", 0)
    text = f'# 1 "h" 3\n{header}# 1 "own"\n{own}\n'
    left = after(text.encode(), "headers-unreached", "headers-bodies").decode()
    assert own in left and kept in left and gone not in left, left


@pytest.mark.parametrize("standard", ["c++17", "c++20"])
def test_two_guesses_leave_valid_code_of_the_real_containers(standard):
    need("clang++-19")
    source = b"""
        #include <map>
        #include <string>
        #include <vector>
        void f(std::map<std::string, std::vector<int>> &m) {
          m["a"] = {1, 2};
          for (auto &[key, values] : m) values.push_back((key + "b").size());
        }"""
    clang = ["clang++-19", f"-std={standard}", "-x", "c++", "-"]
    whole = subprocess.run([*clang, "-E"], input=source, capture_output=True, check=True).stdout
    left = after(whole, "headers-unreached", "headers-bodies")
    subprocess.run([*clang, "-w", "-fsyntax-only"], input=left, check=True)
    assert len(left) < len(whole) / 2
