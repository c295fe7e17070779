import pytest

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


@pytest.mark.parametrize(
    ("command", "words"),
    [("opt '-O2' {}", ["opt", "-O2", "{}"]), ("llc {} && ptxas x.s", None), ("A=1 opt {}", None)],
)
def test_only_one_tool_with_fixed_arguments_has_words(command, words):
    assert script(command).words == words
