import base64
import json

import pytest

from irreduce.languages.llvm import explorer
from irreduce.report.privacy import Privacy
from irreduce.report.script import Script, Variable

ALICE = Privacy("/home/alice", "alice")


def script(command):
    return Script.of(command, lambda name, word: Variable(name, word, word, word))


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("opt-19 -O2 {}", '"$OPT" -O2 x.ll'),
        ("A=1 timeout 5 llc -o opt '{}'", "A=1 timeout 5 \"$LLC\" -o opt ''x.ll''"),
        ("opt-14 {} | opt-22 && opt-14 -h", '"$OPT" x.ll | "$OPT_2" && "$OPT" -h'),
        ("opt '-load-pass-plugin=/a b/P.so' {}", '"$OPT" -load-pass-plugin="$PLUGIN" x.ll'),
        ("clang++ -shared -o out.so {}", '"$CLANGXX" -shared -o out.so x.ll'),
        ("grep 'opt x' {} /home/alice/words", "grep 'opt x' x.ll \"$HOME\"/words"),
    ],
)
def test_tools_and_plugins_become_variables(command, line):
    assert script(command).text("x.ll", "", ALICE).splitlines()[-1] == line


def session(link):
    state = base64.urlsafe_b64decode(link.url.partition("/clientstate/")[2])
    return json.loads(state)["sessions"][0]


def test_a_link_holds_the_module_and_the_options():
    link = explorer.link("; é?>>\n", script("llc-16 -mcpu=sm_80 -o /dev/null {}"), 16)
    assert link.url.startswith("https://godbolt.org/clientstate/")
    assert session(link)["source"] == "; é?>>\n"
    assert session(link)["compilers"] == [{"id": "llc1600", "options": "-mcpu=sm_80"}]


def test_enzyme_has_its_own_site():
    command = "opt -load-pass-plugin /x/LLVMEnzyme-18.so -passes=enzyme -enzyme-print -S {}"
    link = explorer.link("", script(command), 18)
    assert link.url.startswith("https://enzyme.mit.edu/explorer/clientstate/")
    assert session(link)["compilers"] == [
        {"id": "opt18-enzyme-main", "options": "-enzyme-print -S"}
    ]


@pytest.mark.parametrize(
    ("module", "command"),
    [
        ("", "opt -load=Mine.so {}"),
        ("", "llc {} && ptxas x.s"),
        ("", "opt -profile=/home/alice/p {}"),
        ("", "./check.sh {}"),
        ("x" * 9000, "opt {}"),
    ],
    ids=["plugin", "two tools", "file", "script", "long"],
)
def test_no_link_for_what_the_site_cannot_run(module, command):
    assert explorer.link(module, script(command), 18) is None
