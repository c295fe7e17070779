import json
import shutil
import subprocess

import nbformat
import pytest
from support import CORPUS, contents, irreduce, need, reduce_case

from irreduce.languages.julia.model import pluto

BAD_IR = 'f() = Base.llvmcall("%a = add i8 %b, 0\\n%b = add i8 0, 0\\nret i8 0", Int8, Tuple{})'


@pytest.fixture(autouse=True)
def julia():
    need("julia")


def test_pasted_pluto_cells_become_a_notebook_that_holds_the_slice(tmp_path):
    home = shutil.copytree(CORPUS / "jl-pluto-notebook", tmp_path / "home")
    run = "julia --startup-file=no -L devicecheck.jl {}"
    done = irreduce("pasted.jl", "--run", run, "-j1", "--json", "facts.json", cwd=home)
    assert done.returncode == 0, done.stderr
    result = (home / "pasted.reduced.jl").read_bytes()
    assert result.startswith(pluto.TITLE) and len(pluto.cells(result)) == 1
    assert b"z[1:" in result
    assert json.loads((home / "facts.json").read_text())["oracle_calls"] < 150
    assert subprocess.run(["./check.sh", "pasted.reduced.jl"], cwd=home).returncode == 0


def test_three_levels_of_include_merge_into_one_file(tmp_path):
    out, facts = reduce_case("jl-project-includes", tmp_path)
    assert [path.name for path in out.iterdir()] == ["main.jl"]
    assert 6 in facts["origin"]["lines"]["src/physics/stencil.jl"]


def test_a_dev_package_is_reduced_in_a_copy(tmp_path):
    out, facts = reduce_case("jl-project-dev", tmp_path)
    assert sorted(path.name for path in out.iterdir()) == [
        "Manifest.toml",
        "Project.toml",
        "run.jl",
    ]
    assert (out / "run.jl").read_text().strip() == "Int(1 / 0.3)"
    assert facts["origin"]["lines"]["dev/Stencils/src/filters.jl"] == [4]


def test_a_jupyter_notebook_takes_in_the_file_that_it_includes(tmp_path):
    (tmp_path / "fast.jl").write_text(f"unused() = 1\n{BAD_IR}\n")
    cells = [
        "]status",
        'include("fast.jl")',
        "n = 0\nfor i in 1:2\n    n += i\nend",
        "try f() catch e; print(e.msg) end",
    ]
    notebook = nbformat.v4.new_notebook(
        cells=[nbformat.v4.new_code_cell(cell) for cell in cells],
        metadata={"kernelspec": {"name": "julia-1", "display_name": "Julia", "language": "julia"}},
    )
    nbformat.write(notebook, tmp_path / "a.ipynb")
    done = irreduce("a.ipynb", "--oracle", "does not dominate", "-j1")
    assert done.returncode == 0, done.stderr
    result = nbformat.read(tmp_path / "a.reduced.ipynb", 4)
    code = "\n".join(cell.source for cell in result.cells)
    assert "llvmcall" in code and not any(word in code for word in ("include", "unused", "for"))


@pytest.mark.parametrize(
    ("code", "arguments", "status", "said"),
    [
        ("1", ["--julia", "no-such-julia"], 2, "no-such-julia was not found"),
        ("1", ["--julia", "false"], 2, "does not run as Julia"),
        ("x = 1\ny = (2 +\n", [], 2, "a.jl has a syntax error at line 2"),
        ("using NoSuchPackage", [], 1, "needs the package NoSuchPackage"),
    ],
)
def test_refusals(tmp_path, code, arguments, status, said):
    (tmp_path / "a.jl").write_text(code)
    before = contents(tmp_path)
    done = irreduce("a.jl", *arguments)
    assert (done.returncode, contents(tmp_path)) == (status, before)
    assert said in done.stderr
