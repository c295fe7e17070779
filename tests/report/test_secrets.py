"""A report holds what the failure needs, and nothing else of the user's."""

import html
import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from support import contents, irreduce, need, script

TOKEN = "hf_MADEUP0123"
FINDS_TWO = "grep -q two {} && echo error: no && exit 1"


def report(name, text, *arguments, **options):
    if text is not None:
        Path(name).write_text(text)
    done = irreduce(name, "-j1", *arguments, "--report", "bug", **options)
    assert done.returncode == 0, done.stderr
    return done.stderr


def published():
    return b"\n".join(contents(Path("bug")).values()).decode()


def reproducer():
    return sorted(os.listdir("bug/reproducer"))


def excerpt():
    rows = re.findall(r'class="kept.*?</i>(.*)', Path("bug/report.html").read_text())
    return [html.unescape(re.sub("<.*?>", "", row)) for row in rows]


def test_only_needed_files_travel_and_the_summary_lists_them():
    for name in ("NOTES.txt", "unused.txt", "extra.txt"):
        Path(name).write_text("private words\n")
    Path("pattern").write_text("two\n")
    Path(".env").write_text(f"export HF_TOKEN={TOKEN}\n")
    body = '# see NOTES.txt\n[ -f .env ] && . ./.env\nwc unused.txt\ngrep -qf pattern "$1"'
    script(Path("t.sh"), body)
    summary = report("a.txt", "one\ntwo\n", "--test", "./t.sh", "--with", "extra.txt")
    assert reproducer() == ["a.txt", "pattern", "t.sh"]
    assert "The reproducer holds: a.txt, pattern, t.sh\n" in summary
    assert "Left out as credentials: .env\n" in summary
    assert "reproduce.sh shows the failure." in summary


@pytest.mark.parametrize(
    "check", ['./helper "$1" 2>/dev/null; [ $? -gt 0 ]', '! cmp -s "$1" helper']
)
def test_a_file_whose_absence_passes_for_the_failure_travels(check):
    script(Path("helper"), 'grep -q two "$1" && exit 1; exit 0')
    script(Path("t.sh"), f'grep -q two "$1" || exit 1\n{check}')
    report("a.txt", "one\ntwo\n", "--test", "./t.sh")
    assert reproducer() == ["a.txt", "helper", "t.sh"]


def test_a_script_that_shows_nothing_takes_only_what_its_code_names():
    for name in ("NOTES.txt", "flags", "hidden", ".env"):
        Path(name).write_text("two\n")
    script(Path("t.sh"), 'cat flags .env # NOTES.txt\ngrep -qf h*n "$1"')
    assert "did not show the failure" in report("a.txt", "one\ntwo\n", "--test", "./t.sh")
    assert reproducer() == ["a.txt", "flags", "t.sh"]


def test_a_needed_credential_file_is_named_and_stays_out():
    Path(".env").write_text("WORD=two\nSERVICE=made-up-value\n")
    command = '. ./.env && grep -q "$WORD" {} && echo "error: $SERVICE" && exit 1'
    summary = report("a.txt", "one\ntwo\n", "--run", command)
    assert "reproduce.sh needs .env" in summary
    assert reproducer() == ["a.txt"]
    assert "made-up-value" not in published()


def test_a_folder_that_stopped_early_loses_its_credentials():
    Path("p").mkdir()
    Path("p/a.txt").write_text("two\n")
    Path("p/.env").write_text("SERVICE=made-up-value\n")
    report("p", None, "--run", "grep -h two a.txt && exit 3", "--time-limit", "0.001")
    assert Path("p.reduced/.env").exists()
    assert reproducer() == ["a.txt"]
    assert "made-up" not in published()


def test_secrets_of_the_command_its_script_and_the_environment_are_crossed_out():
    need("opt-22")
    body = '# was ghp_MADEUP456\nAPI_KEY=MADEUP789\necho "as $CI_TOKEN $HF_TOKEN"\n'
    script(Path("t.sh"), body + 'opt-22 -passes=verify -disable-output "$1"')
    module = "define void @f() {\n  %a = add i8 %a, 1\n  ret void\n}\n"
    environment = {**os.environ, "CI_TOKEN": "MADEUP-abc"}
    summary = report("a.ll", module, "--run", f"HF_TOKEN={TOKEN} ./t.sh {{}}", env=environment)
    assert "reproduce.sh shows the failure." in summary
    assert "MADEUP" not in published()
    assert "as xxxxxxxxxx xxxxxxxxxxxxx" in Path("bug/issue.md").read_text()


def test_a_needed_secret_of_the_command_stays_out():
    command = f'MY_TOKEN={TOKEN}; [ "${{MY_TOKEN#hf}}" != "$MY_TOKEN" ] && {FINDS_TWO}'
    assert "needs a token or key" in report("a.txt", "one\ntwo\n", "--run", command)
    assert TOKEN not in published()


def test_a_secret_that_the_message_only_quotes_is_crossed_out():
    text = f'raise KeyError("{TOKEN}")\n'
    summary = report("k.py", text, "--python", sys.executable, "--oracle", TOKEN)
    assert "reproduce.sh shows the failure" in summary
    assert TOKEN not in published()


def test_a_secret_that_the_reproducer_needs_stays_with_a_warning():
    command = "grep -q 'hf_M.*3' {} && grep -q ghp_ {} || grep -q 'hf_M.*3 x' {} && exit 3; exit 0"
    summary = report("a.txt", f"{TOKEN} ghp_OTHER4567\n", "--run", command)
    assert "WARNING: a.txt holds what looks like a token or key" in summary
    assert Path("bug/reproducer/a.txt").read_text().startswith(f"{TOKEN} xxxx")
    assert "OTHER" not in published()


def test_the_page_shows_nothing_that_was_removed():
    text = 'import json\nplan = "merger"\njson.loads("", cls=None and "bid 12")  # for acme\n'
    report("k.py", text, "--python", sys.executable)
    assert excerpt() == ["import json", 'json.loads("", … "…")  # …']
    assert not re.search("merger|acme", published())


def test_an_excerpt_of_ir_keeps_its_names_only():
    text = 'define void @"f g"() section "acme" {\n  %sum.1 = add i8 %sum.1, 1 ; bid\n'
    report("a.ll", text + "  ret void\n}\n")
    assert excerpt()[:2] == ['define void @"f g"() section "…" {', "  %sum.1 = add i8 %sum.1, 1"]


def test_anonymize_renames_plain_text_and_says_what_stays():
    text = 'func.func @acme_price(%margin: i32) {\n  "bad.op"(%margin) "for acme corp"\n}\n'
    needs = ("func @[a-z0-9_]\\+(%[a-z]", 'bad.op"(%[a-z0-9]*) "[a-z]')
    command = "".join(f"grep -q '{n}' {{}} && " for n in needs) + "echo error: no && exit 1"
    summary = report("acme.mlir", text, "--run", command, "--anonymize")
    assert not re.search(r"acme|%margin|corp\b", published())
    assert "--anonymize did not replace: func, bad, op\n" in summary


def test_anonymize_renames_a_name_that_the_message_quotes():
    need("llvm-mc-22")
    text = "acme_price:\n  nop\nacme_price:\n  nop\n"
    summary = report("a.s", text, "--run", "llvm-mc-22 {} -o /dev/null", "--anonymize")
    assert "reproduce.sh shows the failure." in summary
    assert "symbol 'v1' is already defined" in published() and "acme" not in published()


def test_anonymize_renames_a_projects_fields_and_data():
    Path("p").mkdir()
    Path("p/rows.txt").write_text("acme\n")
    lines = (
        "import sys",
        'sys.margin = open(sys.path[0] + "/rows.txt").read().split()[0]',
        "assert not (sys.margin.isalnum() and sys.margin[1])",
    )
    Path("p/main.py").write_text("\n".join(lines) + "\n")
    command = (
        f"grep -q 'sys\\.[a-z0-9]* = ' main.py && grep -q .. rows.txt && {sys.executable} main.py"
    )
    summary = report("p", None, "--entry", "main.py", "--run", command, "--anonymize")
    assert not re.search(b"acme|margin", b"".join(contents(Path("bug/reproducer")).values()))
    assert "--anonymize keeps file names: main.py, rows.txt" in summary


def test_anonymize_renames_julia_with_a_syntax_error():
    need("julia")
    command = "grep -q '[a-z][a-z0-9] = (' {} && echo ParseError && exit 1"
    report("a.jl", "acme = (\n", "--run", command, "--oracle", "ParseError", "--anonymize")
    assert "acme" not in published()


def test_anonymize_discloses_the_names_that_ir_keeps():
    text = "define void @acme() {\n  ret void\n}\n"
    summary = report("a.ll", text, "--run", FINDS_TWO.replace("two", "acme"), "--anonymize")
    assert "--anonymize did not replace: @acme\n" in summary


def test_a_notebooks_outputs_and_removed_lines_stay_out():
    output = {"output_type": "stream", "name": "stdout", "text": "acme"}
    source = "plan = 'merger'\nraise KeyError(1)"
    cell = {"cell_type": "code", "metadata": {}, "outputs": [output], "execution_count": 1}
    notebook = {"cells": [{**cell, "source": source}], "metadata": {"owner": "acme"}}
    text = json.dumps({**notebook, "nbformat": 4, "nbformat_minor": 4})
    report("n.ipynb", text, "--python", sys.executable)
    assert not re.search("acme|merger", published())
    assert b"KeyError" in subprocess.run(["bug/reproduce.sh"], capture_output=True).stderr


def test_a_report_that_could_not_be_checked_holds_no_built_program():
    Path("built").write_bytes(b"\x7fELF private code")
    Path("unnamed").touch()
    report("a.txt", "one\ntwo\n", "--run", f"test -e built && ls unn* && {FINDS_TWO}")
    assert reproducer() == ["a.txt"]


def test_a_pytest_failure_is_found_again_by_the_script():
    Path("p").mkdir()
    Path("p/test_a.py").write_text("def test_a():\n    x = 1\n    assert x == 2\n")
    said = report("p", None, "--run", f"{sys.executable} -m pytest -q test_a.py", "--time-limit=1")
    assert "reproduce.sh shows the failure" in said
