from contextlib import closing
from pathlib import Path
from subprocess import check_output

import pytest
from support import alone, corpus_bytes, need

from irreduce.core.failure import Hints, Place
from irreduce.core.oracle import Containment, answered
from irreduce.languages.julia.model import pluto
from irreduce.languages.julia.model.observed import Trace
from irreduce.languages.julia.model.order import sorted_by_need
from irreduce.languages.julia.model.program import JuliaProgram, Surroundings
from irreduce.languages.julia.oracles.parser import JuliaParser
from irreduce.languages.julia.passes import PASSES
from irreduce.source.passes import ANONYMIZE
from irreduce.source.syntax import ERROR

BY_NAME = {row.name: row for row in (*PASSES, *ANONYMIZE)}


PARSER = JuliaParser(("julia",))


@pytest.fixture(scope="module")
def ask():
    need("julia")
    with closing(PARSER.start(Containment())) as session:
        yield lambda oracle, call: session.run(call)


def read(ask, files, entry="a.jl", surroundings=None, kind=JuliaProgram):
    return answered(kind(files, entry, PARSER, surroundings).probed(), ask)


def outcomes(ask, program, name):
    return alone(program, BY_NAME[name], ask=ask)


def text(program):
    return program.candidate.files[program.entry].decode()


@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        ("fold", "f(2 * 4 * 2^1)", "f(16)"),
        ("fold", 'f("a" * "b")', 'f("ab")'),
        ("updates", "a = f()\na += b", "a = f()\na = b"),
        ("loops", "for i in 3:3\n    f(i)\nend\n", "f(3)\n"),
        ("comprehensions", "g([f(x) for x in [a]])", "g([f(a)])"),
        ("lambdas", "k(i) = f(i)\ngo(k, 8)", "go(i -> f(i), 8)"),
        ("inline-functions", "@inline f(a) = h(a)\ng(f(3))", "g(h(3))"),
        (
            "llvm-arguments",
            'Base.llvmcall("%2 = add i8 %0, 1", Int8, Tuple{Int8}, x)',
            'Base.llvmcall("%1 = add i8 undef, 1", Int8, Tuple{})',
        ),
        ("docstrings", '"Adds."\nf(x) = x\nf(1)', "f(x) = x\nf(1)"),
        ("parameters", "f(a, b) = a\nf(1, 2)", "f(a) = a\nf(1)"),
        ("parameters", "f(a; k = 1) = a\nf(1, k = 2)", "f(a) = a\nf(1)"),
        ("parameters", "k(i, a, b) = b\ngo(k, 8, 1, 2)", "k(i, b) = b\ngo(k, 8, 2)"),
        ("inline-arguments", "f(a) = g(a)\nf(1 + 2)", "f() = g(1 + 2)\nf()"),
        ("inline-functions", "f(a) = 2a\ng(f(3 + x))", "g(2 * (3 + x))"),
        ("defaults", "f(a; k = 3) = a + k\nf(1)", "f(a) = a + 3\nf(1)"),
        ("fields", "struct S\n a\n b\nend\nS(1, 2).b", "struct S\n b\nend\nS(2).b"),
        ("docstrings", '"Adds."\nf(x)\ng(1)', "g(1)"),
        (
            "fields",
            "struct S{A,B}\n a::A\n b::B\nend\nS(1, 2).b",
            "struct S{B}\n b::B\nend\nS(2).b",
        ),
        ("type-parameters", "struct S{A}\n a::A\nend\nS{Int}(1)", "struct S\n a\nend\nS(1)"),
        ("functors", "struct S\n a\nend\n(m::S)(x) = m.a + x\ngo(S(2))", "s(x) = 2 + x\ngo(s)"),
        ("lookups", "T = [1, 1, (2, 3)]\nf(T[3])", "f((2, 3))"),
        ("own-functions", "Base.size(x) = 1\nsize(2)", "size(x) = 1\nsize(2)"),
        ("annotations", "try\n f()\ncatch e\nend", "try\n f()\ncatch\nend"),
        ("listed-names", "using A: b, c\nc()", "using A: c\nc()"),
        ("listed-names", 'export @b_str, c\nb"1"', 'export @b_str\nb"1"'),
        ("unreachable", "const P{T} = Tuple{T}\nf(1)", "f(1)"),
        ("statements", 'f()\n\ng()\n\nh("""\n\n\n""")', 'f()\n\nh("""\n\n\n""")'),
        ("wrappers", "struct S\n a\nend\nf(s) = s.a\nf(S(2))", "f(s) = s\nf(2)"),
        ("annotations", "f(x::Int) = x\nf(1)", "f(x) = x\nf(1)"),
        ("type-variables", "f(x::T) where {T} = T(x)", "f(x::Int) = Int(x)"),
        ("macros", "@cuda threads=2 f(x)", "@cuda f(x)"),
        ("macros", "@inline f(x) = x", "f(x) = x"),
        ("unquote", "@generated f(x) = :(g($x))", "f(x) = g(x)"),
        ("lets", "let a = g()\n    h(a, a)\nend", "a = g()\nh(a, a)"),
        ("loops", "for T in (A, B)\n    f(T)\nend\n", "f(A)\n"),
        ("hoist", "if a\n    f()\nelseif b\n    g()\nelse\n    h()\nend\n", "g()\n"),
        ("items", "f((a, b))", "f((a,))"),
        ("items", "using A, B", "using B"),
        ("direct-calls", "Base.invokelatest(f, 1)", "f(1)"),
        ("modules", "module M\nexport f\nf() = 1\nend\nusing .M\nM.f()\n", "f() = 1\nf()\n"),
        ("short-functions", "function f(x)\n    return g(x)\nend", "f(x) = g(x)"),
        ("margins", "    if a\n        f()\n    end", "if a\n    f()\nend"),
        ("interpolations", 'F = "i8"\ng("add $F")', 'g("add i8")'),
        ("string-lines", 'g("""\n%a = x\nret %a\n""")', 'g("""\nret undef\n""")'),
        ("anonymize-names", "secret(x) = x\nsecret(1)", "f1(x) = x\nf1(1)"),
    ],
)
def test_pass(ask, name, before, after):
    program = read(ask, {"a.jl": before.encode()})
    assert after in map(text, outcomes(ask, program, name))


def test_methods_go_with_the_last_value_of_their_type(ask):
    source = "struct A end\nBase.size(::A) = 1\nf(::A) = 1\nf(x) = 2\nf(A())\nf(0)\n"
    program = read(ask, {"a.jl": source.encode()})
    assert "f(x) = 2\nf(0)\n" in map(text, outcomes(ask, program, "top-level"))


def test_no_edit_leaves_a_name_or_a_type_undefined(ask):
    program = read(ask, {"a.jl": b"struct A end\nA(x) = A()\ny = 1\nA(y)\n"})
    for result in map(text, outcomes(ask, program, "statements")):
        assert "A(y)" not in result or ("struct A" in result and "y = 1" in result)


@pytest.mark.parametrize("start", ["Base.length", "import Base: length\nlength"])
def test_no_edit_makes_a_method_of_bases_apply_to_every_type(ask, start):
    source = f"struct A end\n{start}(a::A, n::Int) = n\nlength(A(), 1)\n"
    results = list(map(text, outcomes(ask, read(ask, {"a.jl": source.encode()}), "annotations")))
    assert results == [source.replace("::Int", "")]


def test_an_argument_that_allocates_stays_outside_the_kernel(ask):
    program = read(ask, {"a.jl": b"k(z) = z[1:2]\nlaunch(k, zeros(4))"})
    assert outcomes(ask, program, "inline-arguments") == []


def test_includes_merge_innermost_first_and_keep_their_origin(ask):
    files = {
        "a.jl": b'include(joinpath(@__DIR__, "src", "b.jl"))\nf()\n',
        "src/b.jl": b'for name in ["c"]\n    include("$name.jl")\nend\n',
        "src/c.jl": b"\nf() = error()\n",
    }
    seen = Surroundings(includes={Place("src/b.jl", 2): ("src/c.jl",)})
    (program,) = outcomes(ask, read(ask, files, surroundings=seen), "merge-includes")
    (program,) = outcomes(ask, program, "merge-includes")
    assert program.candidate.files == {"a.jl": b"f() = error()\nf()\n"}
    assert program.original_lines(Place("a.jl", 1)) == [Place("src/c.jl", 2)]


def observed(ask, files, compiled=(), defines=None, read_files=("a.jl",)):
    places = {Place("a.jl", line) for line in compiled}
    names = {Place("a.jl", line): found for line, found in (defines or {}).items()}
    return read(ask, files).observing(Trace({*read_files}, {}, names, places))


def test_methods_that_were_never_compiled_go_together(ask):
    source = b"f(x) = x > 0 ? x : g(x)\nf(x, y) = y\ng(x) = 1\ng(x::Int) = 2\nf(1)\n"
    program = observed(ask, {"a.jl": source}, compiled=[1])
    edited = program.apply([*BY_NAME["idle-methods"].edits(program, Hints())])
    result = answered(edited.repaired(program), ask)
    assert text(result) == "f(x) = x > 0 ? x : g(x)\nfunction g end\nf(1)\n"


def test_a_macro_stays_while_a_name_that_it_defines_is_used(ask):
    files = {"a.jl": b"@kinds Big\n@kinds Small\nf(BigKind())\n"}
    program = observed(ask, files, defines={1: {"BigKind"}, 2: {"SmallKind"}})
    results = {text(result) for result in outcomes(ask, program, "top-level")}
    assert results == {"@kinds Big\nf(BigKind())\n", "@kinds Big\n@kinds Small\n"}


def test_files_that_were_never_loaded_go_together(ask):
    old = b'VERSION < v"1" && include("old.jl")\nonly([])\n'
    program = observed(ask, {"a.jl": old, "old.jl": b"only(x) = x[1]\n", "test.jl": b"f()"})
    edited = program.apply([*BY_NAME["unused-files"].edits(program, Hints())])
    assert answered(edited.repaired(program), ask).candidate.files == {"a.jl": old}


def test_in_packages_callers_are_cut_before_their_callees(ask):
    package = (
        b"leaf() = begin\n    1\n    2\nend\nfunction top()\n    leaf()\n    3\nend" + b"\n#" * 200
    )
    program = read(ask, {"a.jl": b'include("p.jl")\ntop()\n', "p.jl": package})
    edits = BY_NAME["top-down"].edits(program, Hints())
    cut = [program.spell(edit.drops[0]) for edit in edits if edit.drops]
    assert cut == ["3", "leaf()", "2", "1"]


def test_an_extension_merges_before_the_package_that_it_imports(ask):
    files = {"P/src/P.jl": b"module P\nend\n", "P/ext/E.jl": b"module E\nusing P\nend\n"}
    script = read(ask, {"a.jl": b"using P\n"})
    program = answered(
        script.with_packages(files, {"P": "P/src/P.jl"}, ("P/ext/E.jl",)).probed(), ask
    )
    for _ in files:
        (program,) = outcomes(ask, program, "merge-packages")
    merged = b"module P\nend\n\nmodule E\nusing ..P\nend\n\nusing .P\n"
    assert program.candidate.files == {"a.jl": merged}


def test_a_statement_that_is_added_to_a_notebook_gets_a_cell(ask):
    data = corpus_bytes("jl-pluto-notebook/spring.jl")
    program = read(ask, {"a.jl": data}, kind=pluto.PlutoProgram)
    result = answered(program.edited(program.appended([b"import A", b"A.f()"])).probed(), ask)
    order = text(result).partition("# ╔═╡ Cell order:\n")[2]
    assert len(result.cells) == len(program.cells) + 2
    assert sorted(row[4:] for row in order.splitlines()) == sorted(c.uuid for c in result.cells)
    assert [*map(len, result.cells.values())].count(1) == [*map(len, program.cells.values())].count(
        1
    ) + 2


def test_a_cell_takes_its_row_of_the_order_along(ask):
    data = corpus_bytes("jl-pluto-notebook/spring.jl")
    program = read(ask, {"a.jl": data}, kind=pluto.PlutoProgram)
    results = [*outcomes(ask, program, "top-level"), *outcomes(ask, program, "hoist")]
    assert len(results) > 8
    for result in results:
        cells, _, order = text(result).partition("# ╔═╡ Cell order:\n")
        assert sorted(row[4:] for row in order.splitlines()) == sorted(c.uuid for c in result.cells)
        assert all(len(statements) == 1 for statements in result.cells.values())
        assert cells.startswith("### A Pluto.jl notebook ###\n# v") and cells.endswith("\n\n")
        if "using Printf, Random" in cells:
            assert pluto.environment(cells.encode()) == pluto.environment(data)


def test_pasted_statements_are_sorted(ask):
    program = read(ask, {"a.jl": b"f(n)\nn = 2\nf(x) = g(x)\nusing G\n"})
    assert text(sorted_by_need(program)).split("\n\n") == [
        *("using G", "f(x) = g(x)", "n = 2", "f(n)", "")
    ]


@pytest.mark.parametrize("name", ["cartesian.jl", "Enums.jl", "simdloop.jl"])
def test_every_pass_lists_edits_for_files_of_base(ask, name):
    where = 'print(Sys.BINDIR, "/../share/julia/base")'
    base = Path(check_output(["julia", "--startup-file=no", "-e", where], text=True))
    program = read(ask, {name: (base / name).read_bytes()}, name)
    assert not any(node.kind == ERROR for node in program.nodes)
    assert sum(len(list(row.edits(program, Hints()))) for row in BY_NAME.values()) > 300


def test_a_pasted_cell_gets_the_blank_line_that_pluto_cuts_off(ask):
    cells = [f"# ╔═╡ {n:08}-0000-0000-0000-000000000000\nx{n} = {n}\n" for n in (1, 2)]
    program = read(ask, {"a.jl": "".join(cells).encode()}, kind=pluto.PlutoProgram)
    assert f"{cells[0]}\n{cells[1]}\n# ╔═╡ Cell order:" in text(program.completed())


def test_an_edit_starts_no_parser_until_it_is_repaired(ask):
    program = read(ask, {"a.jl": b"x = 1\nf()\n"})
    edit = next(iter(BY_NAME["top-level"].edits(program, Hints())))
    made = program.apply([edit])
    probe = next(made.repaired(program))
    assert (probe.oracle, probe.call.candidate) == (PARSER, made.candidate)


def test_a_large_file_is_cut_without_a_tree_for_each_candidate(ask, monkeypatch):
    spare = "".join(f'"{"." * 2500}"\nf{n}!(x) = f{n + 1}!(x)\n' for n in range(50))
    spare = f"const f50 = 1\n{spare}"
    kept = "function g()\n    h()\nend\ng()\n"
    program = read(ask, {"a.jl": f"module M\n{spare}end\n{kept}".encode()})
    assert program.outline.files
    monkeypatch.setattr(JuliaProgram, "parse", lambda *_: pytest.fail("it was parsed"))
    results = outcomes(ask, program, "outline-roots")
    assert list(map(text, results)) == [f"module M\n{spare}end\n", f"module M\nend\n{kept}"]
