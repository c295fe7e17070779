import json
import subprocess
import sys

import pytest
from support import CORPUS, irreduce, need


def reduced(tmp_path, name, *arguments):
    done = irreduce(CORPUS / name, *arguments, "-o", "out.ll", "--json", "facts.json")
    assert done.returncode == 0, done.stderr
    return done.stderr, json.loads((tmp_path / "facts.json").read_text())["origin"]


@pytest.mark.parametrize(
    ("name", "source", "shown", "written"),
    [
        ("ll-dom-cxx-invoke-g/ledger.ll.xz", "src/ledger.cpp", "ledger.cpp:49", ".tags.insert("),
        ("jl-token-dominance/greenhouse.ll.xz", "source.jl", "src/greenhouse.jl:79", "p[6:end]"),
    ],
)
def test_the_summary_names_the_users_own_line(tmp_path, name, source, shown, written):
    summary, origin = reduced(tmp_path, name)
    assert f"The definition comes from {shown} in " in summary
    assert f"The use comes from {shown} in " in summary
    first = origin["sources"][0]
    assert (first["role"], f"{first['file']}:{first['line']}") == ("definition", shown)
    assert first["frames"][0]["file"] != first["file"]  # The innermost frame is the library's.
    lines = ((CORPUS / name).parent / source).read_text().split("\n")
    assert written in lines[first["line"] - 1]


def test_invalid_ir_is_explained_by_source_line(tmp_path):
    name = "jl-real-invalid-ir/kernel.opt.ll"
    summary, _ = reduced(tmp_path, name, "--gpu", "rules", "--oracle", "jl_alloc_genericmemory")
    assert "The usual cause is an allocation on the heap" in summary
    for line in (10, 11, 12, 13):  # Each of these allocates, though only one was asked about.
        assert f"At /project/kernel.jl:{line}, " in summary


def test_a_log_is_explained_in_the_names_that_it_has(tmp_path):
    summary, origin = reduced(tmp_path, "jl-log-top-cut/terminal.log")
    assert "In the input, the definition is %325, in block %L848" in summary
    assert origin["functions"] == []  # The paste lacks the function's header.


def test_a_program_gets_its_original_lines(tmp_path):
    (tmp_path / "a.py").write_text("x = 1\ny = 2\n\n\nraise KeyError('lost')\n")
    summary = irreduce("a.py", "--python", sys.executable).stderr
    assert "The message points at a.py:5" in summary
    assert "Line 5 of a.py" in summary


def test_the_summary_loads_none_of_the_reports_libraries():
    command = [sys.executable, "-X", "importtime", "-m", "irreduce", "-o", "out.ll"]
    command.append(CORPUS / "rep-log-badref-empty-phi/floor.ll")
    said = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    assert "irreduce.languages.llvm.explanation.explain" in said
    assert not [n for n in ("networkx", "jinja2", "pygments", "nbformat") if n in said]


def test_a_line_number_of_the_result_goes_with_its_name(tmp_path):
    need("g++")
    (tmp_path / "a.cpp").write_text("int a;\nint b;\nint c = missing;\n")
    summary = irreduce("a.cpp", "--run", "g++ -fsyntax-only {}").stderr
    assert "Failure:  a.reduced.cpp:1:" in summary
