"""The examples of docs/architecture.md, run as they stand."""

import json
import os
import re
import shutil
from pathlib import Path

import pytest
from support import alone, irreduce, need

import irreduce as api
from irreduce.core.options import Options
from irreduce.job import inputs
from irreduce.languages.llvm.model.module import Module
from irreduce.oracles.command_task import command_task
from irreduce.source.spans import Sources

PAGE = (Path(__file__).parent.parent / "docs/architecture.md").read_text()
PACKAGE = Path(api.__file__).parent


def section(title):
    return PAGE.split(f"\n## {title}\n")[1].split("\n## ")[0]


def examples(title):
    return re.findall(r"^```\w+\n(.*?)^```$", section(title), re.MULTILINE | re.DOTALL)


def test_the_worked_reduction_makes_exactly_those_calls():
    title, made = "One reduction, call by call", []
    given, result = examples(title)
    rows = [line.split("|") for line in section(title).split("\n") if re.match(r"\| \d", line)]
    told = [[cell.strip(" `") for cell in row[2:5]] for row in rows]

    def has_a_shl(path):
        outline = re.findall(r"@\w+|\b(?:add|shl|mul|ret)\b", path.read_text())
        made.append([" ".join(outline), "accepted" if "shl" in outline else "rejected"])
        return "shl" in outline

    Path("two.ll").write_text(given)
    reduced = api.reduce("two.ll", test=has_a_shl)
    passes = {calls: name for name, calls, _ in reduced._reduction.steps[1:]}
    assert [[passes.get(number, ""), *call] for number, call in enumerate(made, 1)] == told
    assert (reduced.text, reduced.minimal) == (result, True)


def test_the_example_pass_removes_each_fence():
    exec(examples("Adding a pass")[0], names := {})
    text = "define void @f() {{\n{}  ret void\n}}\n".format
    fences = ["  fence acquire\n", "  fence release\n"]
    module = Module.read("t.ll", text("".join(fences)).encode())
    assert [made.text for made in alone(module, names["ROW"])] == list(map(text, fences[::-1]))


def test_the_example_language_is_one_folder_and_one_row(tmp_path):
    need("sqlite3")
    language, row, given, result = examples("Adding a language")
    languages = shutil.copytree(PACKAGE, tmp_path / "site/irreduce") / "languages"
    (languages / "sql").mkdir()
    (languages / "sql/__init__.py").touch()
    (languages / "sql/language.py").write_text(language)
    with (languages / "registry.py").open("a") as registry:
        registry.write(row)
    (home := tmp_path / "home").mkdir()
    (home / "shop.sql").write_text(given)
    environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
    arguments = ["shop.sql", "-j1", "--json", "facts.json", "--report", "bug"]
    done = irreduce(*arguments, cwd=home, env=environment)
    assert done.returncode == 0, done.stderr
    assert (home / "shop.reduced.sql").read_text() == result
    assert "CHECK constraint failed" in json.loads((home / "facts.json").read_text())["message"]
    assert "CHECK constraint failed" in (home / "bug/issue.md").read_text()


def test_a_language_that_names_no_command_is_refused():
    Path("shop.sql").write_text("SELECT 1;")
    source = inputs.read("shop.sql")
    with pytest.raises(api.UsageError, match=r"say how shop\.sql fails"):
        command_task(Sources(source.files, source.name), [], source, Options())


def test_each_path_that_the_page_names_exists():
    root = Path(__file__).parent.parent
    paths = (path for top in ("src", "tests", "corpus") for path in (root / top).rglob("*"))
    known = "\n".join(map(str, paths)) + "\n"
    named = re.findall(r"`(\w[\w/]*/|\w[\w/]*\.py)`", PAGE)
    absent = [name for name in named if f"/{name}" not in known]
    assert absent == ["languages/sql/language.py"]
