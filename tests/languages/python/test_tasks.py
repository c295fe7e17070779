import json
import subprocess
import sys
import venv

import nbformat
import pytest
from pythons import need_packages, write
from support import contents, irreduce, reduce_case, script

PYTHON = ("--python", sys.executable, "-j1")
PROJECT = {
    "pkg/__init__.py": "VERSION = 1\n",
    "pkg/__main__.py": "import sys\nfrom .core import load\nprint('start')\nload(sys.argv[1])\n",
    "pkg/core.py": """
        import json
        def load(name):
            return json.loads(open(name).read())
        def idle():
            return 1
        """,
    "pkg/spare.py": "x = 1\n",
    "data.json": '{"a": 1}\n{"b": 2}\n{"c": 3}\n',
    "notes.txt": "nothing\n",
}


def reduced(*arguments, **options):
    done = irreduce(*arguments, **options)
    assert done.returncode == 0, done.stderr
    return done


def names(folder):
    return sorted(path.relative_to(folder).as_posix() for path in contents(folder))


@pytest.mark.parametrize(
    ("name", "packages", "lines", "calls"),
    [
        ("py-numba-ode-ensemble", ["numba-cuda"], 12, 80),
        ("py-numba-lbm-package", ["numba-cuda"], 12, 80),
        ("py-numba-notebook", ["numba-cuda"], 50, 150),
        ("py-triton-attention", ["triton", "torch"], 14, 160),
        ("rep-py-stubborn-children", [], 6, 80),
    ],
)
def test_corpus(name, packages, lines, calls, tmp_path):
    need_packages(*packages)
    _, facts = reduce_case(name, tmp_path)
    assert facts["output"]["lines"] <= lines
    assert facts["oracle_calls"] <= calls


def test_a_module_command_reduces_modules_and_data(tmp_path):
    write(tmp_path / "p", PROJECT)
    reduced("p", "--run", "python -m pkg data.json", *PYTHON)
    result = tmp_path / "p.reduced"
    assert names(result) == ["data.json", "pkg/__main__.py"]
    assert (result / "data.json").read_text().count("\n") == 2
    again = subprocess.run(
        [sys.executable, "-m", "pkg", "data.json"], cwd=result, capture_output=True
    )
    assert b"JSONDecodeError: Extra data" in again.stderr


def test_a_pytest_command_keeps_its_test(tmp_path):
    test = """
        from pkg.core import load
        def test_fine():
            assert True
        def test_load():
            name = "data.json"
            assert load(name) == 1
        """
    write(tmp_path / "p", {**PROJECT, "tests/test_a.py": test})
    reduced("p", "--run", "python -m pytest tests/test_a.py::test_load", *PYTHON)
    assert names(tmp_path / "p.reduced") == ["data.json", "tests/test_a.py"]
    assert (tmp_path / "p.reduced/tests/test_a.py").read_text().split() == [
        *("import", "json", "def", "test_load():", 'json.loads(open("data.json").read())')
    ]


def test_the_copy_is_imported_though_the_original_is_installed(tmp_path):
    files = {"run.py": "import pkg\n", "lib/pkg/__init__.py": "a = 1\nraise KeyError(a)\n"}
    project = write(tmp_path / "p", files)
    venv.create(tmp_path / "env", symlinks=True)
    (next(tmp_path.glob("env/lib/*/site-packages")) / "p.pth").write_text(str(project / "lib"))
    reduced("p", "--entry", "run.py", "--python", tmp_path / "env/bin/python", "-j1")
    assert b"raise KeyError(1)" in b"".join(contents(tmp_path / "p.reduced").values())


def test_a_program_that_loads_the_original_is_refused(tmp_path):
    run = f"import sys\nsys.path.insert(0, {str(tmp_path / 'p')!r})\nimport m\n"
    write(tmp_path / "p", {"run.py": run, "m.py": "1 / 0\n"})
    done = irreduce("p", "--entry", "run.py", *PYTHON)
    assert (done.returncode, "not the copy" in done.stderr) == (2, True)


@pytest.mark.parametrize(
    ("head", "word"),
    [(b"# coding: latin-1\r\n", b"caf\xe9"), (b"\xef\xbb\xbf", b"caf\xc3\xa9")],
)
def test_encoding_line_ends_and_tabs_are_kept(head, word, tmp_path):
    loop = b'try:\r\n\tint("%s")\r\nexcept ValueError as e:\r\n\tprint(e)\r\n' % word
    (tmp_path / "a.py").write_bytes(head + b"spare = 1\r\n" + loop)
    reduced("a.py", "--oracle", "base 10: 'caf\xe9'", *PYTHON)
    assert (tmp_path / "a.reduced.py").read_bytes() == head + loop


@pytest.mark.parametrize(
    ("text", "flags", "status", "words"),
    [
        ("x = 1\ndef f(:\n", (), 1, "has a syntax error at a.py:2"),
        ("import not_installed\n", (), 1, "lacks a module"),
        ("input()\n", (), 1, "waits for input"),
        ("print(1)\n", (), 1, "does not fail"),
        ("1 / 0\n", ("--gpu", "ampere"), 2, "is not a target"),
        ("1 / 0\n", ("--python", "no-such-python"), 2, "was not found"),
        ("1 / 0\n", ("--python", "true"), 2, "not a working Python"),
        ("1 / 0\n", ("--run", "python {} | cat"), 2, "has no effect"),
    ],
)
def test_refusals(text, flags, status, words, tmp_path):
    (tmp_path / "a.py").write_text(text)
    done = irreduce("a.py", *PYTHON, *flags)
    assert (done.returncode, words in done.stderr) == (status, True), done.stderr


def test_a_failure_that_needs_a_fresh_process_is_reduced_in_those(tmp_path):
    (tmp_path / "a.py").write_text("import sys\nspare = 1\nsys.modules['_irreduce']\n")
    assert "fresh Python" in reduced("a.py", *PYTHON).stderr
    assert "spare" not in (tmp_path / "a.reduced.py").read_text()


def test_a_hang_is_kept(tmp_path):
    (tmp_path / "a.py").write_text("print(1)\nwhile True:\n    pass\n")
    reduced("a.py", "--hang", "--timeout", "0.5", *PYTHON)
    assert (tmp_path / "a.reduced.py").read_text() == "while True:\n    pass\n"


def test_a_test_script_is_given_notebooks_and_shell_escapes_never_run(tmp_path):
    cells = [f"!touch {tmp_path}/ran", "secret = 2", "%time print(secret / 0)"]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbformat.write(notebook, tmp_path / "n.ipynb")
    script(tmp_path / "check", 'grep -q nbformat "$1" && grep -q "/ 0" "$1"')
    for flags in (PYTHON, ("--test", "./check")):
        reduced("n.ipynb", *flags)
        cells = json.loads((tmp_path / "n.reduced.ipynb").read_text())["cells"]
        assert [cell["source"] for cell in cells] == [["1 / 0"]]
    assert not (tmp_path / "ran").exists()


def test_anonymize_leaves_no_name_of_the_author(tmp_path):
    text = "def payroll(salary):\n    payroll(salary)\n\n\npayroll('confidential')\n"
    (tmp_path / "a.py").write_text(text)
    reduced("a.py", "--anonymize", *PYTHON)
    assert (tmp_path / "a.reduced.py").read_text() == "def f1():\n    f1()\n\n\nf1()\n"


def test_emit_ir_gives_both_reproducers(tmp_path):
    ir = (
        r"define i32 @f() {\n%spare = mul i32 3, 3\n"
        r"%a = add i32 %b, %spare\n%b = add i32 1, 1\nret i32 %a\n}"
    )
    text = f'import llvmlite.binding as llvm\nprint(1)\nllvm.parse_assembly("{ir}").verify()\n'
    (tmp_path / "a.py").write_text(text)
    reduced("a.py", "--emit-ir", *PYTHON)
    assert "print" not in (tmp_path / "a.reduced.py").read_text()
    module = (tmp_path / "a.reduced.ll").read_text()
    assert ("add" in module, "mul" in module) == (True, False)


def test_a_large_project_is_cut_down_before_it_is_analysed(tmp_path):
    idle = "".join(f"def idle_{n}(a):\n    return a + {n}  # {'.' * 300}\n" for n in range(400))
    files = {"run.py": "import used\nused.fail()\n", "used.py": f"{idle}def fail():\n    [][0]\n"}
    write(tmp_path / "p", {**files, "spare.py": idle, "notes.txt": "nothing\n"})
    reduced("p", "--entry", "run.py", "--json", "facts.json", *PYTHON)
    assert contents(tmp_path / "p.reduced") == {tmp_path / "p.reduced/run.py": b"[][0]\n"}
    assert json.loads((tmp_path / "facts.json").read_text())["oracle_calls"] < 40


TWO_SUBSCRIPTS = [
    'def parse(s):\n    return s.split(",")\n',
    'row = []\nrow = parse("a,b")\nfirst = row[0]\n',
    "table = [first]\nprint(table[len(row)])\n",
]


@pytest.mark.parametrize("name", ["a.py", "a.ipynb", "p"])
def test_an_everyday_exception_stays_at_its_line(name, tmp_path):
    library, *rest = TWO_SUBSCRIPTS
    main = "from lib import parse\n" + "".join(rest)
    write(tmp_path, {"a.py": "".join(TWO_SUBSCRIPTS), "p/lib.py": library, "p/run.py": main})
    cells = list(map(nbformat.v4.new_code_cell, TWO_SUBSCRIPTS))
    nbformat.write(nbformat.v4.new_notebook(cells=cells), tmp_path / "a.ipynb")
    entry = ("--entry", "run.py") if name == "p" else ()
    reduced(name, *entry, "--json", "facts.json", *PYTHON)
    [(file, numbers)] = json.loads((tmp_path / "facts.json").read_text())["origin"]["lines"].items()
    lines = (tmp_path / (name if entry else "") / file).read_text().split("\n")
    kept = "\n".join(lines[number - 1] for number in numbers)
    assert "table[len(row)]" in kept


@pytest.mark.parametrize("imports", ["from m import (\\\n    f)", "from m import g, \\\n    f"])
def test_an_import_may_go_on_after_a_backslash(tmp_path, imports):
    write(
        tmp_path / "p", {"m.py": "def f(): [][0]\ndef g(): pass\n", "run.py": f"{imports}\nf()\n"}
    )
    reduced("p", "--entry", "run.py", *PYTHON)
    assert contents(tmp_path / "p.reduced") == {tmp_path / "p.reduced/run.py": b"[][0]\n"}
