import re

import pytest
from pythons import program

from irreduce.core.failure import Place
from irreduce.core.oracle import Outcome
from irreduce.languages.python.failures import PythonReader
from irreduce.source.spans import Change, Span

PROGRAM = program("def step(peak, top):\n    for i in top:\n        peak = peak + 1\n")


def read(output, status=1, wanted=None):
    reader = PythonReader(wanted and re.compile(wanted), "/u", frozenset(PROGRAM.identities()))
    return reader(Outcome(output, status, 0), PROGRAM)


def raised(message, *functions):
    frames = "".join(f'  File "/lib/x.py", line 7, in {f}\n    code\n' for f in functions)
    user = '  File "/u/a.py", line 3, in step\n    peak = peak + 1  # echo\n'
    return f"Traceback (most recent call last):\n{user}{frames}{message}\n"


def triton(name, size, dtype):
    return (
        "triton.compiler.errors.CompilationError: at 2:4:\ndef step(peak, top):\n"
        f"    for i in top:\n    ^\nAssertionError('{name} has type <[{size}], {dtype}>')\n"
    )


def linker(complaint):
    return raised(f"m.LinkError: ERROR_PTX_COMPILE (4)\nlog: ptxas error   : {complaint}", "link")


def nvvm(block, reason):
    log = f"error: Error: :  Function `_Z1k' Basic Block `{block}': \n  context: %a\n  {reason}\n"
    return log + raised("m.nvvmError: ERROR_INVALID_IR (6)", "verify")


NESTED = "n.TypingError: " + "Failed in cuda mode pipeline (step: a)\n" * 3 + "No good"


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (triton("peak", "'64', '32'", "fp16"), triton("top", "'1'", "fp16")),
        (raised(NESTED, "f"), raised("n.TypingError: No good", "f")),
        (raised("E: at 0x1f in /tmp/a/b", "f"), raised("E: at 0x2e in /tmp/c", "f")),
        (linker("'_Z1kv' uses 0x1f bytes"), linker("'_Z4mainv' uses 0xff bytes")),
        (nvvm("B0", "No atomics"), nvvm("B7", "No atomics")),
    ],
)
def test_the_same_bug(one, other):
    assert read(one)[0].signature == read(other)[0].signature


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (triton("peak", "'1'", "fp16"), triton("peak", "'1'", "bf16")),
        (raised("E: no", "slice", "allocate"), raised("E: no", "new_list", "allocate")),
        (raised("KeyError: 'peak'"), raised("KeyError: 'top'")),
        (raised("OSError: [Errno 2] x"), raised("OSError: [Errno 13] x")),
        (linker("too much shared data"), linker("unknown modifier")),
        (nvvm("B0", "No atomics"), nvvm("B0", "No fences")),
    ],
)
def test_another_bug(one, other):
    assert read(one)[0].signature != read(other)[0].signature


def test_echoed_source_is_no_part_of_a_failure():
    excerpt = 'n.TypingError: bad\nFile "a.py", line 3:\n    peak = 1  # echo\n    ^\n'
    for output in (raised(excerpt), triton("x", "1", "i1"), "a.py:1: UserWarning: w\n  echo\n"):
        assert not any(re.search("echo|for i", f.text) for f in read(output, wanted="echo|for i"))


def test_the_caret_gives_the_place():
    assert read(triton("peak", "1", "fp16"))[0].hints.places == (Place("a.py", 2),)


def test_a_printed_line_is_a_failure_with_its_exit_status():
    quiet, loud = (read("it broke\n", status, "broke")[0] for status in (0, 1))
    assert quiet.message == "it broke"
    assert quiet.signature != loud.signature


def test_the_exception_that_ended_the_program_is_the_default():
    between = "\nDuring handling of the above exception, another exception occurred:\n\n"
    failures = read(raised("KeyError: 1") + between + raised("ValueError: v"))
    assert [failure.message for failure in failures] == ["ValueError: v", "KeyError: 1"]


@pytest.mark.parametrize("margin", ["[rank0]: ", "INTERNALERROR> ", "    | "])
def test_a_traceback_with_a_margin(margin):
    output = "".join(margin + line for line in raised("KeyError: 1", "f").splitlines(keepends=True))
    assert read(output)[0].signature == read(raised("KeyError: 1", "f"))[0].signature


def signatures(subject, line, message="IndexError: out of range", below=""):
    output = (
        f'Traceback (most recent call last):\n  File "/u/a.py", line {line}\n{below}{message}\n'
    )
    return [
        f.signature for f in PythonReader(None, "/u", frozenset())(Outcome(output, 1, 0), subject)
    ]


@pytest.mark.parametrize(
    ("message", "below", "is_pinned"),
    [
        ("IndexError: out of range", "", True),
        ("IndexError: out of range", '  File "/lib/x.py", line 7, in f\n', False),
        ("numba.TypingError: no", "", False),
        ("RecursionError: too deep", "", False),
    ],
)
def test_only_an_everyday_exception_in_own_code_is_pinned(message, below, is_pinned):
    one, other = (signatures(PROGRAM, line, message, below) for line in (2, 3))
    assert (one != other) == is_pinned


def test_a_subscript_that_is_inlined_into_the_failing_line_is_still_another_bug():
    before = program("x = [][0]\nif x:\n    [x][1]\n")
    after = before.edited([Change(Span("a.py", 21, 22), (Span("a.py", 4, 9),))])
    echo = "    [[][0]][1]\n"
    assert signatures(after, 3, below=f"{echo}    ~~~~~~~^^^\n") == signatures(before, 3)
    assert signatures(after, 3, below=f"{echo}     ~~^^^\n") == signatures(before, 1)


def test_a_failed_extension_build_is_its_compilers_error():
    def failure(error):
        output = (
            'Traceback (most recent call last):\n  File "x.py", line 1, in run\n'
            "subprocess.CalledProcessError: Command '['ninja']' returned non-zero exit status 1.\n\n"
            "The above exception was the direct cause of the following exception:\n\n"
            'Traceback (most recent call last):\n  File "x.py", line 2, in build\n'
            f"RuntimeError: Error building extension 'e': [1/3] nvcc -c e.cu\ne.cu(3): error: {error}\n"
        )
        return PythonReader(None, "/", frozenset())(Outcome(output, 1, 0), program(""))[0]

    one, other = failure("too much shared data"), failure("expected a statement")
    assert one.message == "RuntimeError: Error building extension 'e': too much shared data"
    assert one.signature != other.signature
