"""Julia under `--good`."""

from support import irreduce, need


def test_a_false_inbounds_is_the_programs_own_bug(tmp_path):
    need("julia")
    (tmp_path / "a.jl").write_text(
        'f(v) = @inbounds v[2]\nv = [1, 2]\npop!(v)\nf(v)\nprintln("level ", Base.JLOptions().opt_level)\n'
    )
    arguments = "--good", "julia -O0 {}", "--run", "julia -O1 {}", "--time-limit", "0.01", "-j1"
    said = irreduce("a.jl", *arguments).stderr
    assert 'prints "level 1" instead of "level 0"' in said
    assert "undefined behaviour in the result: BoundsError (julia --check-bounds=yes)" in said
