import hashlib
import html
import json
import os
import re
import shutil
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path

import pytest
from markdown_it import MarkdownIt
from support import CORPUS, contents, irreduce, need, script

from irreduce import UsageError, reduce

DOMINANCE = """\
declare i32 @secret_rate(ptr)
declare void @secret_sink(i32)
define void @secret_pricing() personality ptr null {
secret_start:
  %secret_value = invoke i32 @secret_rate(ptr null) to label %secret_join unwind label %secret_then
secret_then:
  %secret_caught = landingpad i8 cleanup
  br label %secret_join
secret_join:
  call void @secret_sink(i32 %secret_value)
  ret void
}
"""
HOSTILE = "``` </script><img src=x> '$(touch hit)' `touch hit` {{x}} [[y]] --> CHECK: RUN: false"
CRASH = """\
target triple = "nvptx64-nvidia-cuda"
define i32 @f(ptr %p) {
  %v = load atomic i32, ptr %p acquire, align 4
  ret i32 %v
}
"""
VERIFY = "opt-22 -passes=verify -disable-output"


def report(name, text, *arguments, **options):
    Path(name).write_text(text)
    done = irreduce(f"./{name}", *arguments, "--report", "bug", **options)
    assert done.returncode == 0, done.stderr
    return done.stderr


def reproduce(folder="bug", **environment):
    """Moved, and run from another directory."""
    moved = shutil.copytree(folder, Path("else where").resolve(), dirs_exist_ok=True)
    before, command = contents(moved), [moved / "reproduce.sh"]
    done = subprocess.run(
        command, cwd="/", env={**os.environ, **environment}, capture_output=True, text=True
    )
    assert contents(moved) == before
    return done


def passes_lit(test, version=22):
    """Its RUN line, with LLVM's own `not` and FileCheck."""
    need(f"opt-{version}", f"FileCheck-{version}")
    tools = Path(shutil.which(f"opt-{version}")).resolve().parent
    test = Path(test).resolve()
    line = re.search(r"RUN: (.*)", test.read_text())[1]
    line = line.replace("%s", str(test)).replace("%S", str(test.parent))
    environment = {**os.environ, "PATH": f"{tools}{os.pathsep}{os.environ['PATH']}"}
    return subprocess.run(["bash", "-o", "pipefail", "-c", line], env=environment).returncode == 0


def everything(folder="bug"):
    files = contents(Path(folder))
    return b"\n".join(os.fsencode(path) + data for path, data in files.items()).decode()


class Tags(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.found = []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.found.append((tag, dict(attributes)))


def test_a_verifier_report_is_whole_and_reproduces():
    need("opt-22", "FileCheck-22")
    summary = report("test.ll", DOMINANCE)
    assert "reproduce.sh shows the failure." in summary and "test.ll passes FileCheck." in summary
    assert sorted(os.listdir("bug")) == [
        *("issue.md", "report.html", "reproduce.sh", "reproducer", "test.ll")
    ]
    assert Path("bug/reproducer/test.ll").read_text() == Path("test.reduced.ll").read_text()
    assert "does not dominate all uses" in reproduce().stderr
    issue = Path("bug/issue.md").read_text()
    for part in ("```mermaid", "godbolt.org/clientstate/", "LLVM version 22", "What I expected"):
        assert part in issue
    assert passes_lit("bug/test.ll")
    test = Path("bug/test.ll")
    test.write_text(test.read_text().replace("(i32 %secret_value)", "(i32 0)"))
    assert not passes_lit(test)


def test_a_crash_is_a_test_that_expects_a_crash():
    need("llc-19")
    report("k.ll", CRASH, "--run", "llc-19 -mcpu=sm_80 -o /dev/null {}")
    assert "Cannot select" in reproduce().stderr
    assert "RUN: not --crash llc -mcpu=sm_80" in Path("bug/test.ll").read_text()
    assert passes_lit("bug/test.ll", 19)


def test_a_script_that_moves_its_input_travels_with_its_files():
    need("llc-22")
    home = shutil.copytree(CORPUS / "rep-test-moves-input", "home")
    irreduce("floor.ll", "--test", "./user-test.sh", "--report", "../bug", cwd=home)
    shutil.rmtree(home)
    assert "Cannot select" in reproduce().stdout
    assert passes_lit("bug/test.ll")


def test_tools_and_plugins_can_be_overridden(tmp_path):
    need("opt-22", "clang-19")
    plugin = tmp_path / "lib" / "P.so"
    plugin.parent.mkdir()
    subprocess.run(["clang-19", "-shared", "-xc", "/dev/null", "-o", plugin], check=True)
    (tmp_path / "work").mkdir()
    os.chdir("work")
    report("a.ll", DOMINANCE, "--run", f"{VERIFY} -load={plugin} {{}}")
    digest = hashlib.sha256(plugin.read_bytes()).hexdigest()
    assert digest in Path("bug/issue.md").read_text()
    assert digest in Path("bug/reproduce.sh").read_text()
    assert "does not dominate" in reproduce().stderr
    other = script(tmp_path / "other", 'echo "$@"')
    said = reproduce(OPT=os.path.relpath(other, "/"), PLUGIN="/mine.so").stdout
    assert said == "-passes=verify -disable-output -load=/mine.so a.ll\n"


def test_hostile_text_stays_text(tmp_path):
    need("opt-22")
    name = "-$(touch hit) `x` <b>'.ll"
    text = DOMINANCE.replace("%secret_then", f'%"{HOSTILE}"').replace("secret_then", f'"{HOSTILE}"')
    Path("words").write_text(HOSTILE + "\n")
    command = f"grep -qFf words {{}} && {VERIFY} {{}}"
    summary = report(name, text, "--run", command, "--oracle", "dominate")
    assert "test.ll passes FileCheck." in summary
    assert "does not dominate" in reproduce().stderr
    assert passes_lit("bug/test.ll")
    assert "; END." in Path("bug/test.ll").read_text()
    assert not list(tmp_path.rglob("hit"))

    rendered = MarkdownIt().render(Path("bug/issue.md").read_text())
    assert {tag for tag, _ in Tags(rendered).found} <= set("h1 h2 p pre code em ul li".split())
    assert rendered.count("<h2>") == 5
    graph = html.unescape(re.search(r'language-mermaid">(.*?)</code>', rendered, re.DOTALL)[1])
    assert "touch hit" in graph
    for label in re.findall(r'n\d+\["(.*)"\]', graph):
        assert re.fullmatch(r"(?:[\w ,.=]|#\d+;|<br>)*", label)

    page = Path("bug/report.html").read_text()
    assert not {tag for tag, _ in Tags(page).found} & {"script", "img"}
    assert HOSTILE in html.unescape(page)


def test_a_hostile_message_stays_text(tmp_path):
    Path("words").write_text(f"error: {HOSTILE}\n")
    report("a.txt", "one\ntwo\n", "--run", "grep -q two {} && cat words && exit 3")
    assert reproduce().stdout == f"error: {HOSTILE}\n"
    assert not list(tmp_path.rglob("hit"))
    assert "<img" not in MarkdownIt().render(Path("bug/issue.md").read_text())
    assert "<img" not in Path("bug/report.html").read_text()


def test_the_page_needs_no_network_and_follows_the_colour_scheme(tmp_path):
    need("chromium")
    report("a.ll", DOMINANCE)
    page = Path("bug/report.html").read_text()
    links = [(tag, a.get("href") or a.get("src")) for tag, a in Tags(page).found]
    assert [(tag, url[:5]) for tag, url in links if url] == [("link", "data:"), ("a", "https")]
    assert not re.search(r"@import|url\((?!#)", page)
    # The page allows no script, so the copy that measures itself does without that policy.
    probe = """<script>
      const spills = [...document.querySelectorAll(".block")].filter(block =>
        block.getBBox().width > block.firstElementChild.getBBox().width + 1).length;
      const style = (what) => getComputedStyle(document.querySelector(what));
      document.title = JSON.stringify([
        style("body").backgroundColor, style(".block.fault rect").stroke,
        document.querySelectorAll(".edge.path").length, spills,
        document.documentElement.scrollWidth <= innerWidth]);
    </script>"""
    Path("probe.html").write_text(re.sub(r"<meta http-equiv.*", "", page) + probe)
    flags = (
        "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
        "--disable-component-update --disable-sync --dump-dom"
    ).split() + ["--no-sandbox"] * (os.geteuid() == 0)
    for scheme, paper, red in (
        (1, "255, 255, 255", "196, 38, 46"),
        (0, "15, 19, 24", "255, 128, 121"),
    ):
        own = [
            f"--user-data-dir=profile{scheme}",
            f"--blink-settings=preferredColorScheme={scheme}",
        ]
        command = ["chromium", *flags, *own, (tmp_path / "probe.html").as_uri()]
        dom = subprocess.run(command, capture_output=True, text=True, timeout=120).stdout
        measured = json.loads(re.search("<title>(.*?)</title>", dom)[1])
        assert measured == [f"rgb({paper})", f"rgb({red})", 2, 0, True]


def test_the_home_directory_is_scrubbed_and_the_script_still_finds_it(tmp_path, monkeypatch):
    need("opt-22")
    home = tmp_path / "alice"
    (home / "bin").mkdir(parents=True)
    (home / "bin/opt").symlink_to(shutil.which("opt-22"))
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("LOGNAME", "alice")
    (tmp_path / "work").mkdir()
    os.chdir("work")
    text = f'source_filename = "{home}/a.c"\n{DOMINANCE}; /home/bob/b.c /scratch/alice/c.c\n'
    command = f"grep -q source_filename {{}} && {home}/bin/opt -passes=verify -disable-output {{}}"
    assert "reproduce.sh shows the failure." in report("a.ll", text, "--run", command)
    assert not re.search("alice|bob", everything())
    assert "does not dominate" in reproduce().stderr


def test_a_path_that_the_failure_needs_stays_and_is_pointed_out():
    command = "grep -q /home/b[o]b/ {} && echo error: no && exit 1"
    summary = report("a.txt", "x\n/home/bob/\n", "--run", command)
    assert "no path in the reproducer was scrubbed" in summary
    assert reproduce().returncode == 1


def test_anonymize_leaves_nothing_of_the_input():
    need("opt-22")
    text = (
        'source_filename = "/data/secret.c"\n$secret_pricing = comdat any\n$secret_c = comdat any\n'
        '@secret_key = constant [7 x i8] c"secret\\00", section "secret_s", comdat($secret_c)\n'
        + DOMINANCE.replace("() personality", "() comdat personality")
        .replace("ptr null)", "ptr @secret_key)")
        .replace("(i32 %secret_value)", "(i32 %secret_value), !tag !0")
        .replace("  ret void", "  ret void ; secret")
        + '!0 = !{!"secret note"}\n'
    )
    needed = ("source_filename", 'c"', "section", "comdat personality", "comdat(", '!"')
    command = "".join(f"grep -qF '{word}' {{}} && " for word in needed) + VERIFY + " {}"
    summary = report("secret.ll", text, "--run", command, "--oracle", "dominate", "--anonymize")
    assert "secret_pricing" in summary  # The user's own terminal still says where it came from.
    assert "reproduce.sh shows the failure." in summary
    assert "secret" not in everything()
    assert "normal edge" in Path("bug/issue.md").read_text()


def test_anonymize_hides_source_locations():
    need("opt-22")
    irreduce(
        CORPUS / "ll-dbg-wrong-subprogram/jobs.ll.xz",
        "-o",
        "o.ll",
        "--anonymize",
        "--report",
        "bug",
    )
    assert not re.search("jobs|Z5words|basic_string", everything())
    assert "wrong subprogram" in reproduce().stderr


def test_a_test_that_needs_the_files_name_keeps_it_and_says_so():
    script(Path("check"), "grep -q two secret.txt")
    summary = report("secret.txt", "one\ntwo\n", "--test", "./check", "--anonymize")
    assert "needs the file's own name" in summary
    assert "Not anonymized, so read before sharing: check." in summary
    assert reproduce().returncode == 0


def test_an_anonymous_program():
    text = "def secret_f(secret_x):\n    raise KeyError(3)\n\nsecret_f(1)\n"
    report("secret.py", text, "--anonymize", "--python", sys.executable)
    assert "secret" not in everything()
    assert "KeyError" in reproduce(PYTHON=sys.executable).stderr


def test_a_notebook_is_reproduced_as_a_script():
    cells = [
        {"cell_type": "code", "metadata": {}, "outputs": [], "execution_count": None, "source": s}
        for s in ("x = 1", "raise KeyError('lost')")
    ]
    notebook = {"cells": cells, "metadata": {}, "nbformat": 4, "nbformat_minor": 4}
    summary = report("n.ipynb", json.dumps(notebook), "--python", sys.executable)
    assert "reproduce.sh shows the failure" in summary
    assert Path("bug/reproducer/n.ipynb").read_text() == Path("n.reduced.ipynb").read_text()
    assert "KeyError" in reproduce().stderr


def test_a_folder():
    Path("p").mkdir()
    Path("p/a.txt").write_text("one\ntwo\n")
    Path("p/b.txt").write_text("three\n")
    irreduce("p", "--run", "grep -h two * && exit 3", "--report", "bug")
    assert (reproduce().stdout, reproduce().returncode) == ("two\n", 3)


def test_bitcode_is_reported_as_text():
    need("opt-22", "llvm-as-22")
    Path("a.ll").write_text(DOMINANCE)
    subprocess.run(["llvm-as-22", "-disable-verify", "a.ll", "-o", "b.bc"], check=True)
    irreduce("b.bc", "--report", "bug")
    assert "define void" in Path("bug/reproducer/b.ll").read_text()
    assert "does not dominate" in reproduce().stderr


def test_a_logs_surviving_lines_are_shown_in_the_log():
    irreduce(CORPUS / "rep-log-powershell-utf16/build.log", "-o", "o.ll", "--report", "bug")
    kept = re.findall(r'class="kept.*', Path("bug/report.html").read_text())
    assert [line for line in kept if "%out = phi" in line]


def test_a_hang():
    command = "grep -q two {} && sleep 60"
    summary = report("a.txt", "two\n", "--run", command, "--hang", "--timeout", "0.5")
    assert "reproduce.sh shows the failure." in summary
    assert "still running after 0.5 s" in Path("bug/issue.md").read_text()


def test_a_script_that_does_not_reproduce_is_said_not_to():
    Path("needed").write_text("error: here\n")
    summary = report("a.txt", "one\ntwo\n", "--run", "grep -q two {} && cat n*d && exit 1")
    for text in (summary, Path("bug/issue.md").read_text(), Path("bug/report.html").read_text()):
        assert "reproduce.sh did not show the failure" in text
        assert "shows the failure" not in text


def test_the_issue_fits_github():
    text = "".join(f"line {n} 😀`\n" for n in range(20_000))
    command = "[ $(wc -l < {}) = 20000 ] && cat {} && exit 1"
    report("a.txt", text, "--run", command, "--time-limit", "0.01")
    issue = Path("bug/issue.md").read_text()
    assert len(issue.encode("utf-16-le")) // 2 < 65_536
    assert "(attach it)" in issue and "characters left out" in issue and "## Versions" in issue


def test_each_of_several_results_gets_a_folder():
    need("opt-22")
    phi = "define void @g() {\na:\n  br label %b\nb:\n  %p = phi i8 [ 0, %b ]\n  ret void\n}\n"
    report("a.ll", DOMINANCE + phi, "--all")
    assert "does not dominate" in reproduce("bug/1").stderr
    assert "PHI node entries" in reproduce("bug/2").stderr


@pytest.mark.parametrize("existing", ["bug", "bug/notes"])
def test_an_existing_report_is_refused_before_any_work(tmp_path, existing):
    Path(existing).parent.mkdir(exist_ok=True)
    Path(existing).write_text("mine")
    Path("a.ll").write_text(DOMINANCE)
    before = contents(tmp_path)
    done = irreduce("a.ll", "--report", "bug")
    assert done.returncode == 2 and "choose another" in done.stderr
    assert contents(tmp_path) == before


def test_a_report_that_fails_costs_nothing_of_the_result():
    Path("a.ll").write_text(DOMINANCE)
    done = irreduce("a.ll", "-o", "bug/test.ll", "--json", "facts.json", "--report", "bug")
    assert done.returncode == 2 and "bug/test.ll exists" in done.stderr
    assert os.listdir("bug") == ["test.ll"]
    assert (
        Path("bug/test.ll").stat().st_size
        == json.loads(Path("facts.json").read_text())["output"]["bytes"]
    )


def test_a_predicate_has_no_stock_command():
    Path("a.txt").write_text("one\ntwo\n")
    result = reduce("a.txt", test=lambda path: "two" in path.read_text())
    result.report("bug")
    assert Path("bug/reproducer/a.txt").read_text() == result.text
    done = reproduce()
    assert done.returncode == 2 and "Python function" in done.stderr
    with pytest.raises(UsageError, match="is not empty"):
        result.report("bug")


@pytest.mark.parametrize("selection", [(), ("--oracle", "bad word")])
def test_a_message_that_holds_the_inputs_path_is_still_seen_from_the_script(selection):
    command = 'grep -q needle {} && echo "bad word at" {} line 2 && exit 1'
    said = report("a.pl", "hay\nneedle\n", "--run", f"{command}; exit 0", *selection)
    assert "did not show the failure" not in said
    assert "```text\nneedle" in Path("bug/issue.md").read_text()
