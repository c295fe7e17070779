import base64
import json

import pytest

from irreduce.languages.llvm import explorer


def session(link):
    state = base64.urlsafe_b64decode(link.url.partition("/clientstate/")[2])
    return json.loads(state)["sessions"][0]


def test_a_link_holds_the_module_and_the_options():
    link = explorer.link("; é?>>\n", "llc-16 -mcpu=sm_80 -o /dev/null {}".split(), 16)
    assert link.url.startswith("https://godbolt.org/clientstate/")
    assert session(link)["source"] == "; é?>>\n"
    assert session(link)["compilers"] == [{"id": "llc1600", "options": "-mcpu=sm_80"}]


def test_enzyme_has_its_own_site():
    command = "opt -load-pass-plugin /x/LLVMEnzyme-18.so -passes=enzyme -enzyme-print -S {}"
    link = explorer.link("", command.split(), 18)
    assert link.url.startswith("https://enzyme.mit.edu/explorer/clientstate/")
    assert session(link)["compilers"] == [
        {"id": "opt18-enzyme-main", "options": "-enzyme-print -S"}
    ]


@pytest.mark.parametrize(
    ("module", "command"),
    [
        ("", "opt -load=Mine.so {}"),
        ("", "opt -profile=/home/alice/p {}"),
        ("", "./check.sh {}"),
        ("x" * 9000, "opt {}"),
    ],
    ids=["plugin", "file", "script", "long"],
)
def test_no_link_for_what_the_site_cannot_run(module, command):
    assert explorer.link(module, command.split(), 18) is None


@pytest.mark.parametrize(
    ("major", "id"),
    [(17, "opt1701"), (19, "opt1910"), (22, "opt2210"), (99, "opt-assertions-trunk")],
)
def test_the_link_is_to_the_same_release(major, id):
    assert session(explorer.link("", ["opt", "{}"], major))["compilers"][0]["id"] == id
