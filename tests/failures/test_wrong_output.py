import re

import pytest

from irreduce.core.failure import Goal, Run
from irreduce.core.oracle import Outcome
from irreduce.failures.wrong_output import DIFFERENT, WrongOutputReader, packed
from irreduce.source.spans import Sources

PROGRAM = Sources({"a.c": b'puts(x ? "ok" : "FAIL"); puts("skipped");'}, "a.c")


def read(right, wrong, status=0, errors="", again=None, wanted=None):
    good, bad = Run("good", right + "\n", "", 0), Run("bad", wrong + "\n", errors, status)
    runs = [good, bad, good, bad._replace(output=again) if again else bad]
    return WrongOutputReader(wanted)(Outcome("", DIFFERENT, 0, packed(runs)), PROGRAM)


def keeps(original, candidate):
    return bool(Goal.keeping(original[0], original, None).find(candidate))


@pytest.mark.parametrize(
    ("original", "candidate"),
    [
        (("step 3: mean=1 var=20", "step 3: mean=1 var=21"), ("step var=0", "step var=1")),
        (("sum    7.25", "sum 1007.25"), ("sum 1", "sum 0")),
        (("crc = 1e5c09ab", "crc = 00ff12e4"), ("crc = 0000000a", "crc = 00000001")),
        (("crc = 1E5C09AB", "crc = 00FF12E4"), ("crc = FF", "crc = 0")),
        (("x 1.0000001f0", "x 1.0f0"), ("x 3.0000002", "x 3.0")),
        (("test 1 ok", "test 1 FAIL"), ("test 0 ok", "test 0 FAIL")),
        (("text: khoor", "text: khour"), ("text: k", "text: u")),
        (("a\nend", "a"), ("end 2\nb", "b")),
    ],
)
def test_the_same_value_may_shrink(original, candidate):
    assert keeps(read(*original), read(*candidate))


@pytest.mark.parametrize(
    "candidate",
    [
        ("other 1", "other 2"),
        ("sum 0.30000000000000004", "sum 0.3"),
        ("sum 1.0000001", "sum 1.0"),
        ("sum 5.5e-17", "sum 0.0"),
        ("sum 1", "sum 1.0"),
        ("sum -0.0", "sum 0.0"),
        ("sum nan", "sum 1.0"),
        ("sum 18446744073709551617", "sum 1"),
        ("sum 0x7f3a12bc0010", "sum 0x55d0c0ffee10"),
        ("sum np.float64(1.0)", "sum 1.0"),
        ("sum [1 2]", "sum [1, 2]"),
    ],
)
def test_a_wrong_number_does_not_become_a_harmless_difference(candidate):
    assert read(*candidate)
    assert not keeps(read("sum 35.0", "sum 250.0"), read(*candidate))


def test_a_verdict_stays_that_verdict():
    assert not keeps(read("test ok", "test FAIL"), read("test ok", "test skipped"))
    assert not keeps(read("found True", "found False"), read("found np.True_", "found True"))


def test_the_bad_command_may_not_begin_to_fail_or_to_vary():
    original = read("sum 1", "sum 2")
    assert not keeps(original, read("sum 1", "sum 2", 1, "KeyError: 3"))
    assert not keeps(original, read("sum 1", "sum 2", again="sum 3"))
    assert keeps(read("sum 1", "sum 2", again="sum 3"), original)


def test_a_program_that_dies_does_not_become_a_compiler_that_does():
    dies = read("a", "", 139, "bash: line 1: 12 Segmentation fault ./a.out")
    assert dies[0].message == "ends with SIGSEGV, where the good command succeeds"
    assert keeps(dies, read("b", "", 139, "bash: line 1: 345 Segmentation fault ./a.out"))
    assert not keeps(dies, read("a", "", 139, "LLVM ERROR: Cannot select"))


def test_the_line_that_prints_the_label_is_a_hint():
    program = Sources({"a.py": b'"The load."\nprint("peak", 1, "load", x)\n'}, "a.py")
    good, bad = (Run(value, f"peak 1 load {value}", "", 0) for value in "12")
    (failure,) = WrongOutputReader(None)(Outcome("", DIFFERENT, 0, packed([good, bad])), program)
    assert [place.line for place in failure.hints.places] == [2]


def test_oracle_chooses_among_the_values_of_a_line():
    lines = "row mean=1 var=2", "row mean=3 var=4"
    assert read(*lines)[0].signature[-1] == "row mean"
    assert read(*lines, wanted=re.compile("var"))[0].signature[-1] == "row var"
