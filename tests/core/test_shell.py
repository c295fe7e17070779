import shlex
import subprocess

import pytest

from irreduce.core.shell import fill, parse

NASTY = 'it\'s "a" $(touch x) `y`.ll'


@pytest.mark.parametrize("braces", ["{}", "'{}'", '"{}"', '"$(printf %s {})"'])
def test_a_path_stays_one_word_of_text(braces):
    command = fill(f"printf '[%s]' {braces}", shlex.quote(NASTY))
    assert subprocess.check_output(command, shell=True, text=True) == f"[{NASTY}]"


def test_what_only_looks_like_the_placeholder_stays():
    assert fill("é ${} \\{} {}", "x") == "é ${} \\{} x"


@pytest.mark.parametrize(
    ("text", "programs"),
    [
        ("A=1 timeout -k 1 5s env B=2 opt {} | tee log", ["opt", "tee"]),
        ("if ! llc {}; then x=$(ptxas a); fi # lli", ["llc", "", "ptxas"]),
        ("sh -c 'cd a && lli {}'", ["sh", "cd", "lli"]),
        ("cat <<E\nlli\nE\n{} > out", ["cat", "{}"]),
        ("echo 'lli; make'", ["echo"]),
        ("timeout -s KILL 5 env -u HOME ./a", ["./a"]),
    ],
)
def test_the_programs_that_are_started(text, programs):
    assert [command.program for command in parse(text).started()] == programs


def test_the_files_that_are_written():
    text = "a -o b < no | c > 'd e' f; g | tee -a h; { i; } >> j; k -opt -o/l; m() { n; } >p"
    assert list(parse(text).written()) == ["b", "d e", "h", "j", "/l", "p"]


@pytest.mark.parametrize(
    "text", ["a | b", "a > b", "a $b", "a *.py", 'a "`b`"', "a; b", "a 'b", "a &", "a <<< b", "a $"]
)
def test_what_needs_a_shell_is_not_plain(text):
    assert parse(text).plain is None


def test_a_plain_command_has_the_words_that_a_shell_would_give_it():
    arguments = r"""'a $b' "c \" d"e f\ g\* {} x={} -é 1 # note"""
    plain = parse(f"A='1 2' printf '[%s]' {arguments}").plain
    said = subprocess.check_output(f"printf '[%s]' {arguments}", shell=True, text=True)
    assert "".join(f"[{word.value}]" for word in plain.words[2:]) == said
    assert plain.environment == (("A", "1 2"),)
