import pytest
from support import alone, corpus_bytes

from irreduce.languages.cxx.passes import PASSES
from irreduce.languages.cxx.program import CxxProgram

BY_NAME = {row.name: row for row in PASSES}


def outcomes(program, name):
    simpler = alone(program, BY_NAME[name])
    return [result.candidate.files["a.cu"].decode() for result in simpler]


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "template-arguments",
            "template <int N> void f() { g(N); }\nvoid k() { f<sizeof(T)>(); }",
            "void f() { g(sizeof(T)); }\nvoid k() { f(); }",
        ),
        (
            "template-arguments",
            "template <class T, int N = 2> struct S { T a[N]; };\nS<int> s;",
            "template <class T> struct S { T a[2]; };\nS<int> s;",
        ),
        (
            "deduced-types",
            "template <class T> void f(T a) {}\nvoid k(half x) { f(x); }",
            "void f(half a) {}\nvoid k(half x) { f(x); }",
        ),
        ("fold", "int a[2 * 8 + 7 / 2];", "int a[19];"),
        ("updates", "void f() { a <<= b; }", "void f() { a = b; }"),
        ("loops", "void f() { for (int i = 3; i < 4; ++i) g(i); }", "void f() { g(3); }"),
        ("loops", "void f() { for (auto &x : {a}) { g(x); } }", "void f() { g(a); }"),
        ("bases", "struct S : B<int> {};", "struct S {};"),
        (
            "ranges",
            "void f(vector<K> &v) { for (auto &k : v) g(k); }",
            "void f(vector<K> &v) { K k; g(k); }",
        ),
        (
            "namespaces",
            "namespace n {\nint a;\n}\nnamespace n {\nint b = n::a;\n}\n",
            "int a;\nint b = a;\n",
        ),
        ("aliases", "struct L { using S = int; };\ntypename L::S x;", "int x;"),
        (
            "namespaces",
            "namespace n {\nint a;\n}\nusing namespace n;\nint b = n::a;",
            "int a;\nint b = a;",
        ),
        (
            "conditionals",
            "void f() {\n#if A\n  a();\n#else\n  b();\n#endif\n}",
            "void f() {\n  b();\n}",
        ),
        ("macros", "#define TWICE(x) x + x\nint a = TWICE(b);", "int a = b + b;"),
        (
            "parameters",
            "__global__ void k(int a, int b) { g(b); }\nint main() { k<<<1, 1>>>(2, 3); }",
            "__global__ void k(int b) { g(b); }\nint main() { k<<<1, 1>>>(3); }",
        ),
        (
            "parameters",
            "struct S { S(int a) {} };\nvoid k(int n) { S s(n); }",
            "struct S { S() {} };\nvoid k(int n) { S s; }",
        ),
        (
            "inline-functions",
            "static int f(int a) { return a + 1; }\nint k(int b) { return 2 * f(b); }",
            "int k(int b) { return 2 * (b + 1); }",
        ),
        ("hoist", "void f() { for (int i = 0; i < 4; ++i) g(i); }", "void f() { g(0); }"),
        (
            "expressions",
            'void f(int *p) { asm("" ::"l"(p)); }',
            'void f(int *p) { asm("" ::"l"(0L)); }',
        ),
        ("assembly", 'void f() { asm("a; b;"); }', 'void f() { asm("a;"); }'),
        ("declarators", "int a = 1, b;", "int b;"),
        ("results", "float f() { return g(); }", "void f() { g(); }"),
        ("qualifiers", "static int a;", "int a;"),
        ("statements", "struct S {};\nint a;\n", "int a;\n"),
        ("types", "V<S> v;", "S * v;"),
        ("aliases", "typedef int &R;\nR f();", "int & f();"),
        (
            "reopenings",
            "namespace n { int a; }\nnamespace n { int b; }",
            "namespace n { int a;  int b; }",
        ),
        (
            "prototypes",
            "void g(S a, int);\nint f() { g(s, 1); }",
            "void g(int);\nint f() { g(1); }",
        ),
        ("parameter-names", "void g(int a, S *b);", "void g(int, S *);"),
        (
            "ranges",
            "void f(map<K, V> &m) { for (auto &[k, v] : m) g(v); }",
            "void f(map<K, V> &m) { K k; V v; g(v); }",
        ),
        (
            "unknown-values",
            "struct V { int size(); };\nvoid f(V v) { int a[v.size()]; }",
            "int v1;\nstruct V {  };\nvoid f(V v) { int a[v1]; }",
        ),
        (
            "inline-bases",
            "template <class T> struct B { T a; };\nstruct D : B<long> {};",
            "struct D  { long a;};",
        ),
        (
            "specializations",
            "template <class T> struct S {};\ntemplate <class U> struct S<U *> { U a; };",
            "template <class U> struct S { U a; };",
        ),
        (
            "specializations",
            "template <class T = int> struct S;\ntemplate <class U> struct S {};",
            "template <class U = int> struct S {};",
        ),
        (
            "twins",
            "struct A { int f(); };\nstruct B { int f(); };\nB b;",
            "struct A { int f(); };\nA b;",
        ),
        ("structs", "class A : public B {\npublic:\n  int a;\n};", "struct A : B {\n  int a;\n};"),
        (
            "wrappers",
            "struct S { float a; };\nint f(struct S *s) { return s->a; }",
            "int f(float *s) { return s[0]; }",
        ),
        ("loop-headers", "void f() { for (int i; a; 0) g(); }", "void f() { while (a) g(); }"),
        ("aliases", "typedef long size_t;\nsize_t a;", "long a;"),
        ("pragmas", "#pragma omp parallel for if (a)\n", "#pragma omp parallel if (a)\n"),
        ("text-tokens", "API EXPORT int a b c;", "EXPORT int a b c;"),
    ],
)
def test_pass(name, before, after):
    assert after in outcomes(CxxProgram({"a.cu": before.encode()}, "a.cu"), name)


def test_only_what_is_compiled_on_demand_goes_with_its_last_use():
    source = b"__device__ void d() {}\n__global__ void k() {}\nvoid f() {\nd(), k();\n}\n"
    kept = "__global__ void k() {}\nvoid f() {\n}\n"
    assert kept in outcomes(CxxProgram({"a.cu": source}, "a.cu"), "statements")


def test_a_used_definition_stays_even_where_the_parser_is_lost():
    source = b"struct S {};\nS s;\nAPI EXPORT int a b c;\n"
    results = outcomes(CxxProgram({"a.cu": source}, "a.cu"), "statements")
    assert results and all("struct S" in result for result in results if "S s;" in result)


def test_a_header_is_merged_where_it_is_first_included():
    files = {
        "a.cu": b'#include "h.cuh"\n#include "h.cuh"\nS s;\n',
        "inc/h.cuh": b"#pragma once\nstruct S {};\n",
    }
    assert outcomes(CxxProgram(files, "a.cu"), "merge-includes") == ["struct S {};\nS s;\n"]


def test_the_nbody_program_is_parsed_without_error():
    program = CxxProgram({"a.cu": corpus_bytes("cu-ptxas-cp-async/nbody.cu")}, "a.cu")
    assert not program.is_misparsed
    assert {"kick", "copy_bytes", "prefetch"} < set(program.origin().functions)


def test_what_is_left_of_a_large_file_is_laid_out_anew():
    left = (
        "namespace std\n{\n  template<typename T>\n    struct A\n    {\n      T\n      f();\n"
        "    };\n}\nvoid f(int a,\n       int b)\n{\n#pragma unroll\n if (a)\n   {\n g(); // Why.\n"
        " h();\n   }\n else\n   {\n }\n}\n"
    )
    program = CxxProgram({"a.cu": left.encode()}, "a.cu")
    assert not outcomes(program, "reflow")
    program._began_outlined = True
    assert outcomes(program, "reflow") == [
        "namespace std {\ntemplate<typename T> struct A { T f(); };\n}\nvoid f(int a, int b) {\n"
        "#pragma unroll\n  if (a) {\n    g(); // Why.\n    h();\n  } else {}\n}\n"
    ]
