import subprocess
import sys
import textwrap
from pathlib import PurePath

import pytest
from pythons import PASSES, need_packages, program, write
from support import irreduce, need

from irreduce.core.failure import Failure, Hints, Place
from irreduce.core.oracle import Outcome
from irreduce.failures import measurements
from irreduce.languages.julia.failures import JuliaReader
from irreduce.languages.python.guest.measure import watch
from irreduce.languages.python.numeric import DIALECT
from irreduce.source.numeric.checks import checks
from irreduce.source.numeric.effects import Effect
from irreduce.source.numeric.rule import Kept, SameComparison

PYTHON = ("--python", sys.executable)
# `total` skips the last item. On two items, `range(1)` or no loop at all would do as well.
SKIPS_THE_LAST = """
    import math
    import random

    def total(xs):
        if not xs:
            raise ValueError("empty")
        result = 0.0
        for i in range(len(xs) - 1):
            result += xs[i] * xs[i]
        print("summed")
        return result

    def describe(xs):
        return f"{len(xs)} values"

    xs = [random.random() + 3 for _ in range(4)]
    xs = sorted(xs)
    print(describe(xs))
    expected = math.fsum(x * x for x in xs)
    assert math.isclose(total(xs), expected, rel_tol=1e-9), "differs"
    """
KERNEL = "for i in range(len(xs) - 1):\n        result += xs[i] * xs[i]\n"


def reduced(folder, name, text, *options):
    write(folder, {name: text})
    done = irreduce(name, "-j1", *options)
    assert done.returncode == 0, done.stderr
    return next(folder.glob("*.reduced.*")).read_text(), done.stderr


@pytest.fixture
def measure(capsys):
    def measured(first, second, tolerance=1e-6):
        for key, value in {"first": first, "second": second, "tolerance0": tolerance}.items():
            assert watch(1, key)(value) is value
        return measurements.measurement(measurements.rows(capsys.readouterr().err, 1))

    return measured


@pytest.mark.parametrize(
    ("arguments", "is_like"),
    [
        (([3.0, 4.0], [3.0, 4.003]), True),
        (([3.0, 4.0], [3.0, 4.1]), False),
        (([3.0, 4.0], [3.0, 4.00001]), False),
        (([0.001, 0.002], [0.001, 0.003]), False),
        (([1.0, float("nan"), 2.0], [1.0, 2.0, 2.001]), False),
        (([1.0, 2.0], [1.0, 2.001, 3.0]), False),
        (([1, 2], [1.0, 2.001]), False),
        (([2.0, 2.0], [2.0, 2.001]), False),
        (([1.0, 2.0], [1.0, 2.001], 1e-9), False),
    ],
)
def test_the_error_keeps_its_size_and_kind(measure, arguments, is_like):
    original = measure([1.0, 2.0], [1.0, 2.001])
    assert (original.error, original.scale) == (pytest.approx(0.001), 2.001)
    assert measure(*arguments).is_like(original) == is_like


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        ("np.testing.assert_allclose(a, b, 1e-3, atol=t, err_msg=m)", "a b 1e-3 t"),
        ("assert_array_almost_equal(actual=a, desired=b, decimal=3)", "a b 3"),
        ("torch.testing.assert_close(a, b, **tolerances)", "a b tolerances"),
        ("assert a.allclose(b, rtol=t), m", "a b t"),
        ("assert pytest.approx(b, rel=t) == a", "b a t"),
        ("ok = np.isclose(a, b).all()\nassert ok", "a b"),
        ("error = (a - b).abs().max()\nif error > t:\n    raise Wrong", "a b t"),
        ("def far(p, q):\n    return abs(p - q)\nassert far(a, b) < t", "a b t"),
        ("print(np.allclose(a, b))", ""),
        ("assert abs(a - b) < 3", ""),
        ("assert normal(a) == b", ""),
    ],
)
def test_what_is_compared(text, parts):
    source = program(text)
    found = [check.comparison for check in checks(source, DIALECT)]
    spelled = [source.spell(node) for one in found for node in (*one.sides, *one.tolerances)]
    assert spelled == parts.split()


def offered(text, measured, name, *effects):
    """The texts that a pass's edits with these effects give."""
    source = program(text)
    kept = Kept(Place("a.py", 1), Failure("", "", "", ()), measured, is_steady=True)
    rule = SameComparison(DIALECT, {check.label: kept for check in checks(source, DIALECT)})
    edits = (e for e in PASSES[name].edits(source, Hints()) if rule.effect(source, e) in effects)
    return [source.apply([edit]).candidate.files["a.py"].decode() for edit in edits]


WRITES_ITS_OUTPUT = """
    def kernel(out, x, dt):
        step = dt * 2
        out[0] = x * step
    x = draw() + 5
    dt = 0.5
    out = [0.0]
    kernel(out, x, dt)
    assert isclose(out[0], reference(x, dt))
    """


def test_a_call_that_writes_a_side_is_not_rewritten(measure):
    texts = offered(WRITES_ITS_OUTPUT, measure(1.0, 1.1), "expressions", Effect.SHARED)
    assert any("x = draw()\n" in text for text in texts)
    assert all("\nkernel(out, x, dt)" in text and "x * step" in text for text in texts)


@pytest.mark.parametrize("name", ["inline-functions", "inline-arguments", "inline-variables"])
def test_the_kernel_keeps_its_name_its_data_and_its_variables(measure, name):
    texts = offered(WRITES_ITS_OUTPUT, measure(1.0, 1.1), name, *[*Effect][:-1])
    assert all("def kernel(out, x, dt):\n    step = dt * 2\n" in text for text in texts)
    assert offered(WRITES_ITS_OUTPUT, measure(1.0, 1.1), name, Effect.FORBIDDEN)


def test_a_constant_keeps_its_name_inside_a_kernel(measure):
    text = "EPS = 1\ndef f(x, gain):\n    return x * gain + EPS\nassert isclose(f(2, 3), 6)\n"
    for name in ("inline-arguments", "inline-variables"):
        assert not offered(text, measure(1.0, 1.1), name, *[*Effect][:-1])
        assert offered(text, measure(1.0, 1.1), name, Effect.FORBIDDEN)


def test_a_julia_test_that_holds_a_closure_is_named_on_one_line():
    output = (
        "Test Failed at /p/a.py:1\n  Expression: f((v->begin\n        #= /p/a.py:1 =#\n"
        "        v\n    end)) ≈ 1\n   Evaluated: 2 ≈ 1\n"
    )
    read = JuliaReader(None, PurePath("/p"))
    (failure,) = read.failed_tests(Outcome(output, 1, 0), program("x = 1\n"))
    assert failure.message == "Test Failed: f((v->begin v end)) ≈ 1"
    assert failure.hints.places == (Place("a.py", 1),)


def test_a_kernel_is_found_through_a_helper_that_compares(measure):
    text = WRITES_ITS_OUTPUT.replace("assert isclose(", "check(")
    text = f"    def check(a, b):\n        assert isclose(a, b){text}"
    assert offered(text, measure(1.0, 1.1), "inline-functions", Effect.FORBIDDEN)
    texts = offered(text, measure(1.0, 1.1), "expressions", Effect.SHARED)
    assert any("x = draw()\n" in one for one in texts) and all("x * step" in one for one in texts)


def test_code_that_gives_only_zeros_stays_whole(measure):
    def may_go(line, first):
        texts = offered(WRITES_ITS_OUTPUT, measure(first, 1.1), "statements", *[*Effect][:-1])
        return any(line not in text and "isclose" in text for text in texts)

    for line in ("out[0] = x * step", "\nkernel(out, x, dt)"):
        assert may_go(line, 1.0) and not may_go(line, 0.0)


def test_one_edit_may_change_both_sides_but_not_one(measure):
    original = measure(1.0, 1.1)
    kept = {1: Kept(Place("a.py", 1), Failure("", "", "", ()), original, is_steady=True)}
    seen = {(1, "old"): original}
    rule = SameComparison(DIALECT, kept, inputs="new", earlier_inputs="old", seen=seen)
    assert not rule.allows(1, measure(1.0, 1.2))
    assert rule.allows(1, measure(2.0, 2.2))
    assert not rule.allows(1, measure(3.0, 3.3))


def test_the_inputs_shrink_and_the_formulas_stay(tmp_path):
    result, said = reduced(tmp_path, "a.py", SKIPS_THE_LAST, *PYTHON)
    assert KERNEL in result and "math.fsum(x * x for x in xs)" in result
    assert "math.isclose(total(xs), " in result and result.endswith("rel_tol=1e-9)\n")
    assert not any(word in result for word in ("sorted", "describe", "raise", "print"))
    assert "Keeping the comparison in a.py:20" in said


def test_loose_keeps_only_the_exception(tmp_path):
    text = "import math\nassert math.isclose(math.sqrt(2), 1.4)\n"
    result, said = reduced(tmp_path, "a.py", text, "--loose", *PYTHON)
    assert "sqrt" not in result and "Keeping the comparison" not in said


def test_a_large_program_is_cut_by_its_outline(tmp_path):
    idle = "".join(f"def idle_{i}(x):\n    return x + {i}  # {'-' * 200}\n" for i in range(100))
    result, _ = reduced(tmp_path, "a.py", idle + textwrap.dedent(SKIPS_THE_LAST), *PYTHON)
    assert KERNEL in result and "idle" not in result


def test_values_that_differ_in_each_run_keep_all_their_code(tmp_path):
    text = SKIPS_THE_LAST.replace("random.random()", "random.SystemRandom().random()")
    result, said = reduced(tmp_path, "a.py", text, *PYTHON)
    assert KERNEL in result and "sorted(xs)" in result and "describe" not in result
    assert "differ from run to run" in said


@pytest.mark.parametrize("side", ["unittest.TestCase().fail()", "None"])
def test_a_side_that_raises_is_another_failure(tmp_path, side):
    write(tmp_path, {"a.py": f"import math, unittest\nassert math.isclose({side}, 1)\n"})
    done = irreduce("a.py", "--list", *PYTHON)
    assert "Error" in done.stdout and "Keeping the comparison" not in done.stderr


def test_approx_under_pytest(tmp_path):
    text = """
        import pytest
        def total(xs):
            return sum(xs[1:])
        def test_total():
            xs = [3.5, 4.5]
            assert total(xs) == pytest.approx(sum(xs))
        """
    result, _ = reduced(tmp_path, "test_a.py", text, "--run", f"{sys.executable} -m pytest {{}}")
    assert "return sum(xs[1:])" in result and "assert total(" in result
    assert " == pytest.approx(sum(" in result


def test_a_half_precision_sum_keeps_its_error(tmp_path):
    need_packages("numpy")
    text = """
        import numpy as np

        def running_sum(x):
            out, total = np.empty_like(x), x.dtype.type(0)
            for i in range(len(x)):
                total += x[i]
                out[i] = total
            return out

        x = np.random.default_rng(0).uniform(1, 2, 5000)
        x = np.clip(x, 1.1, 1.9).astype(np.float16)
        np.testing.assert_allclose(running_sum(x), np.cumsum(x, dtype=float), rtol=1e-2)
        """
    result, _ = reduced(tmp_path, "a.py", text)
    assert "(running_sum(x), np.cumsum(x, dtype=float), rtol=1e-2)" in result
    assert "total += x[i]" in result and "out[i] = total" in result and "clip" not in result
    said = subprocess.run(["python", "a.reduced.py"], capture_output=True, text=True).stderr
    error = float(said.partition("Max absolute difference")[2].partition(": ")[2].split()[0])
    assert 300 < error < 30_000


def test_tritons_interpreter_needs_no_pretend_gpu(tmp_path):
    need_packages("triton")
    text = 'import os\nos.environ["TRITON_INTERPRET"] = "1"\nimport triton\n1 / 0\n'
    write(tmp_path, {"a.py": text})
    done = irreduce("a.py", "--list")
    assert "ZeroDivisionError" in done.stdout and "GPU" not in done.stderr


def test_a_julia_test_keeps_both_sides_and_its_tolerance(tmp_path):
    need("julia")
    text = """
        using Test
        function squares(x)
            out = similar(x)
            out[1] = 0
            for i in 2:length(x)
                out[i] = x[i] * x[i] + 0.001
            end
            out
        end
        x = [0.0, 1.5, 2.5]
        @test length(x) == 3
        @test squares(x) ≈ x .^ 2 rtol=1e-8
        """
    result, said = reduced(tmp_path, "a.jl", text)
    assert "Keeping the comparison in a.jl:12" in said
    assert "x[i] * x[i] + 0.001" in result and "out[1] = 0" in result and "== 3" not in result
    assert "@test squares(x) ≈ x .^ 2 rtol=1e-8" in result
