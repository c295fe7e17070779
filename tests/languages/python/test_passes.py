import random

import pytest
from pythons import PASSES, program, results, texts, together
from support import corpus_bytes, edited

from irreduce.core.failure import Hints, Place
from irreduce.languages.python.model.program import PythonProgram

EDITS = [
    ("fold", "f(2 * (3 + 5))\n", "f(16)\n"),
    ("fold", "f(7 // 2, 1 / 2)\n", "f(7 // 2, 0.5)\n"),
    ("fold", 'f("a " + "b")\n', 'f("a b")\n'),
    ("updates", "a = 0\na += b\n", "a = 0\na = b\n"),
    ("hoist", "for i in range(1):\n    f(i)\n", "f(0)\n"),
    ("loops", "for i in range(3, 9):\n    f(i)\n", "i = 3\nf(i)\n"),
    ("comprehensions", "g([f(x) for x in [a]])\n", "g([f(a)])\n"),
    ("zips", "for a, b, c in zip(x, y, z):\n    a + c\n", "for a, c in zip(x, z):\n    a + c\n"),
    ("zips", "for i, a in enumerate(x):\n    f(a)\n", "for a in x:\n    f(a)\n"),
    ("wrappers", "class B:\n    item: int\nb = B(x)\nf(b.item)\n", "b = x\nf(b)\n"),
    ("plain-attributes", 'getattr(a, "b")()\n', "a.b()\n"),
    ("expressions", 'f({a: "b"}[c])\n', 'f("b")\n'),
    ("interpolations", 'print(f"{g()}")\n', "print(g())\n"),
    (
        "classes",
        "class C:\n    def __init__(self, a):\n        f(a)\nC(1)\n",
        "def C(a):\n    f(a)\nC(1)\n",
    ),
    ("statements", "if a:\n    b\n", "if a:\n    pass\n"),
    ("statements", "a; b\n", "b\n"),
    ("statements", "import os, sys\nos.x\nsys.y\n", "import sys\nsys.y\n"),
    ("statements", "def f():\n    g\nf()\nh\n", "h\n"),
    ("hoist", "if a:\n    b\nelse:\n    if c:\n        d\n", "if c:\n    d\n"),
    ("hoist", "for i in a:\n\tb[i]\n\tc\n", "b[0]\nc\n"),
    ("hoist", "with a: b\n", "b\n"),
    ("parameters", "def f(a, b):\n    a\nf(1, b=2)\n", "def f(a):\n    a\nf(1)\n"),
    ("parameters", "def k(a, b):\n    b\nk[g](1, 2)\n", "def k(b):\n    b\nk[g](2)\n"),
    (
        "parameters",
        "class C:\n    def __init__(self, a): pass\nC(1)\n",
        "class C:\n    def __init__(self): pass\nC()\n",
    ),
    ("inline-arguments", "def f(a):\n    g(a)\nf(3)\n", "def f():\n    g(3)\nf()\n"),
    ("inline-functions", "def f(a):\n    return a + 1\ng(f(b) * 2)\n", "g((b + 1) * 2)\n"),
    (
        "inline-functions",
        "def f(a):\n    if a:\n        g\n    return h\nif b:\n    c = f(d)\n",
        "if b:\n    if d:\n        g\n    c = h\n",
    ),
    ("inline-variables", "a = b - c\nd - a\n", "d - (b - c)\n"),
    ("inline-variables", "a = b * c\nd - a\n", "d - b * c\n"),
    ("expressions", "a = 2\nf(a.to(g) + 1)\n", "a = 2\nf(a + 1)\n"),
    ("expressions", "f(1.0 - 2)\n", "f(1.0)\n"),
    ("items", "f((a, b))\n", "f((a,))\n"),
    ("items", "f(\n    a,\n    b,\n)\n", "f(\n    a\n)\n"),
    ("unpack", "a, b = f(), g()\nh(b)\n", "f()\nb = g()\nh(b)\n"),
    ("bare-values", "a[0] += f()\n", "f()\n"),
    ("clauses", "if a:\n    b\nelif c:\n    d\nelse:\n    e\n", "if a:\n    b\nelse:\n    e\n"),
    ("decorators", "@a\n@b\ndef f(): pass\n", "@b\ndef f(): pass\n"),
    ("annotations", "def f(a: int = 1): pass\n", "def f(a: int): pass\n"),
    ("definitions", "a = 1\nf(a)\ng\n", "g\n"),
    ("interpolations", 'f"a{b}c"\n', 'f"ac"\n'),
    ("literals", "f(4096)\n", "f(16)\n"),
    ("equal-numbers", "f(64, 64)\n", "f(1, 1)\n"),
    ("comments", "a  # why\r\nb\r\n", "a\r\nb\r\n"),
    ("layout", "\n\nif a:\n\n    f(\n        b\n    )\n\n", "if a:\n    f(b)\n"),
    ("twins", "a = f()\nb = f()\ng(a, b)\n", "a = f()\ng(a, a)\n"),
    ("twins", "def k(a, b):\n    a + b\nk(f(), f())\n", "def k(a):\n    a + a\nk(f())\n"),
    ("sink", "t = 0\nfor i in r:\n    t = f()\ng(t)\n", "for i in r:\n    t = f()\n    g(t)\n"),
    ("siblings", "a = f()\nb = g()\nb.add(a)\nh(b, a)\n", "a = f()\nh(a, a)\n"),
    (
        "c++-loop-headers",
        'S = "void k() { for (int i; 1; 0) a(); }"\n',
        'S = "void k() { for (;;) a(); }"\n',
    ),
    ("loops", "for a in [b, c]:\n    f(a)\n    g\n", "a = c\nf(a)\ng\n"),
    ("generators", "def f():\n    yield a\ng(f())\n", "g([a])\n"),
    (
        "classes",
        "class N(M):\n    def forward(self, x):\n        x.y\nN(1)(a)\n",
        "def N(x):\n    x.y\nN(a)\n",
    ),
    (
        "classes",
        "class F(G):\n    @staticmethod\n    def forward(ctx, x):\n        x.y\nF.apply(a)\n",
        "def F(x):\n    x.y\nF(a)\n",
    ),
    (
        "fields",
        "class C:\n    a: int\n    def f(self): g(self.a)\nC(3).f()\n",
        "class C:\n    def f(self): g(3)\nC().f()\n",
    ),
    ("fields", "p.add_argument('--top-k', default=4)\nf(p.parse().top_k)\n", "f(4)\n"),
    (
        "parameters",
        "def f(a, b):\n    a\njax.jit(jax.grad(f))(1, 2)\n",
        "def f(a):\n    a\njax.jit(jax.grad(f))(1)\n",
    ),
    (
        "inline-arguments",
        "def f(a):\n    g(a)\npartial(f, a=3)\n",
        "def f():\n    g(3)\npartial(f)\n",
    ),
    (
        "c++-statements",
        'S = """\nvoid k() {\n  a();\n  b();\n}\n"""\n',
        'S = """\nvoid k() {\n  b();\n}\n"""\n',
    ),
    ("grids", "import triton\nk[a, 2][0]\nk[f(a)]()\n", "import triton\nk[a, 2][0]\nk[(1,)]()\n"),
]


@pytest.mark.parametrize(("name", "before", "after"), EDITS)
def test_pass_offers(name, before, after):
    assert after in texts(name, before)


@pytest.mark.parametrize(
    ("name", "before", "never"),
    [
        ("statements", "a = 1\nf(a)\n", "f(a)\n"),
        ("statements", "a = 1\na = a + 1\n", "a = a + 1\n"),
        ("statements", "import a\nimport a.b\na.b.c\n", "import a\na.b.c\n"),
        ("hoist", "while a:\n    break\n", "break\n"),
        ("comments", "# coding: latin-1\na\n", "a\n"),
        ("items", "import triton\nk[(1, 2)]()\n", "import triton\nk[(1,)]()\n"),
        ("expressions", "import triton\nk[(1,)]()\n", "import triton\nk[0]()\n"),
    ],
)
def test_no_call_is_spent_on(name, before, never):
    assert never not in texts(name, before)


@pytest.mark.parametrize("wrapper", ["", "@triton.autotune(configs, [])\n"])
def test_a_triton_kernel_keeps_its_addresses_under_any_wrapper(wrapper):
    imports = "import triton\nimport triton.language as tl\n"
    kernel = f"{imports}{wrapper}@triton.jit\ndef k(p, i):\n    tl.store(p + i, 1)\nk[g](a, b)\n"
    offered = texts("expressions", kernel)
    assert kernel.replace("p + i", "p") in offered
    assert kernel.replace("p + i", "i") not in offered


def test_nested_hoists_add_up():
    after = together("hoist", program("if a:\n    while b:\n        c\n        d\n    e\n"))
    assert after.candidate.files["a.py"] == b"c\nd\ne\n"


def test_focus_keeps_the_named_line_and_what_it_needs():
    before = program("def f():\n    a = 1\n    b = 2\n    if c:\n        g(a)\n        h(b)\n")
    (after,) = results("focus", before, Hints(places=(Place("a.py", 5),)))
    assert after.candidate.files["a.py"] == b"def f():\n    a = 1\n    if c:\n        g(a)\n"


def test_a_method_that_is_called_is_not_unused():
    text = "class C:\n    def used(self): pass\n    def idle(self): pass\nC().used()\n"
    assert texts("unused", text) == [text.replace("    def idle(self): pass\n", "")]


def test_origin_and_identities_survive_anonymizing():
    before = program("import os\n\ndef price(secret):\n    os.write(1, secret)\n# x\nprice(b'k')\n")
    after = together("anonymize-names", together("comments", before))
    assert after.candidate.files["a.py"] == (
        b"import os\n\ndef f1(v1):\n    os.write(1, v1)\nf1(b'k')\n"
    )
    assert after.identities() == {"f1": "price", "v1": "secret"}
    assert after.origin().functions == ("price",)
    assert after.origin().lines == {"a.py": (1, 3, 4, 6)}


def test_equal_strings_become_one_neutral_string():
    assert texts("anonymize-strings", "{'a key': 1}['a key']\n") == ["{'v1': 1}['v1']\n"]


def test_a_module_is_merged_into_its_importer():
    files = {
        "run.py": b"from pkg import tools\ntools.f()\n",
        "pkg/tools.py": b"from .base import g\ndef f(): g()\n",
        "pkg/base.py": b"def g(): pass\n",
    }
    merged = results("merge", PythonProgram(files, "run.py"))[0]
    assert merged.candidate.files == {
        "run.py": b"from pkg.base import g\ndef f(): g()\n\nf()\n",
        "pkg/base.py": files["pkg/base.py"],
    }


def test_a_name_that_another_file_imports_is_in_use():
    files = {"run.py": b"from m import f\nf()\n", "m.py": b"def f(): pass\ndef g(): pass\n"}
    (after,) = results("unused", PythonProgram(files, "run.py"))
    assert after.candidate.files["m.py"] == b"def f(): pass\n"


@pytest.mark.parametrize(
    "name", ["py-triton-moe-dot/experts.py", "py-numba-shared-tiles/stereo.py"]
)
def test_random_walks_only_meet_valid_programs_with_their_line_ends(name):
    chance, steps = random.Random(5), 0
    now = PythonProgram({"a.py": corpus_bytes(name).replace(b"\n", b"\r\n")}, "a.py")
    pythons = [row for name, row in PASSES.items() if not name.startswith(("c++-", "llvm-"))]
    for source in chance.choices(pythons, k=120):
        edits = list({edit.target: edit for edit in source.edits(now, Hints())}.values())
        if after := edited(now, chance.sample(edits, min(len(edits), 2))):
            now, steps, data = after, steps + 1, after.candidate.files["a.py"]
            compile(data, name, "exec")
            assert data.count(b"\n") == data.count(b"\r\n")
    assert steps > 30


def test_a_lone_pass_is_not_offered_for_removal():
    assert not list(PASSES["statements"].edits(program("if a:\n    pass\n"), Hints()))[1:]


def test_an_edit_that_plainly_leaves_a_name_undefined_is_not_parsed(monkeypatch):
    before = program("a = f()\ng(a)\n")
    _, definition = PASSES["statements"].edits(before, Hints())
    monkeypatch.setattr(PythonProgram, "parse", lambda *_: pytest.fail("it was parsed"))
    assert edited(before, [definition]) is None


@pytest.mark.parametrize(
    "sum", ["1 // 0", "9**99", "2 ** 31 * 4", "1.5 << 1", "010 + 1", "'a' * 2"]
)
def test_what_has_no_plain_value_is_not_folded(sum):
    assert not texts("fold", f"f({sum})\n")
