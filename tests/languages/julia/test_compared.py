"""Julia under `--good`."""

from support import need

from irreduce.core.options import Options
from irreduce.job import inputs
from irreduce.job.job import Job

PAST_THE_END = "f(v) = @inbounds v[2]\nv = [1, 2]\npop!(v)\nf(v)\n"


def test_a_guard_finds_a_false_inbounds(tmp_path):
    need("julia")
    (tmp_path / "a.jl").write_text(f'{PAST_THE_END}println("level ", Base.JLOptions().opt_level)\n')
    options = Options(good=("julia -O0 {}",), run="julia -O1 {}", jobs=1)
    with Job(inputs.read("a.jl"), options, lambda event: None) as job:
        (failure,) = job.failures()
    assert failure.message == 'prints "level 1" instead of "level 0"'
    assert failure.undefined == {"BoundsError (julia --check-bounds=yes)"}
