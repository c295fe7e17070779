import shlex
import subprocess

import pytest

from irreduce.core.shell import fill

NASTY = 'it\'s "a" $(touch x) `y`.ll'


@pytest.mark.parametrize("braces", ["{}", "'{}'", '"{}"', '"$(printf %s {})"'])
def test_a_path_stays_one_word_of_text(braces):
    command = fill(f"printf '[%s]' {braces}", shlex.quote(NASTY))
    assert subprocess.check_output(command, shell=True, text=True) == f"[{NASTY}]"
