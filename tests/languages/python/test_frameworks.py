import subprocess
import sys
from dataclasses import replace
from functools import partial
from pathlib import Path

import pytest
from pythons import need_packages, write
from support import irreduce

from irreduce.core.failure import Hints
from irreduce.core.options import Options
from irreduce.core.oracle import Call
from irreduce.job import inputs
from irreduce.job.job import Job
from irreduce.languages.python.interpreter import Interpreter
from irreduce.languages.python.passes import traced
from irreduce.languages.python.standalone import runner_script

PROGRAMS = Path(__file__).with_name("programs")
DYNAMO = """
    import torch
    class Router(torch.nn.Module):
        def forward(self, x):
            return x.argmax(-1), x.sum()
    class Mixture(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.router, self.embed = Router(), torch.nn.Linear(2, 2)
        def forward(self, x):
            choice, load = self.router(self.embed(x))
            return load if len(choice.nonzero()) == 0 else x
    torch.compile(torch.nn.Sequential(Mixture()), fullgraph=True)(torch.ones(3, 2))
    """
PALLAS = """
    import jax
    from jax.experimental import pallas as pl
    def body(x, y):
        y[...] = jax.lax.asinh(x[...])
    def network(x):
        rows = pl.BlockSpec((8, 128), lambda i: (i, 0))
        return pl.pallas_call(body, x, grid=(2,), in_specs=[rows], out_specs=rows)(x).sum()
    jax.export.export(jax.jit(network), platforms=["tpu"])(jax.numpy.ones((16, 128)))
    """
WARP = """
    import warp as wp
    @wp.func
    def count(n: int):
        total = 0
        for i in range(n):
            total += 1
        return total
    @wp.kernel
    def outer(out: wp.array(dtype=int)):
        out[0] = count(out[1])
    wp.launch(outer, 1, [wp.zeros(2, dtype=int)])
    """
JITCLASS = """
    from numba import int64, njit, typed
    from numba.experimental import jitclass
    @jitclass([("size", int64)])
    class Box:
        def __init__(self, size):
            self.size = size
    @njit
    def feed(box, seen):
        seen[box.size].missing
    def main():
        feed(Box(len("host")), typed.Dict.empty(int64, int64))
    main()
    """
DESCRIPTOR = """
    import torch, triton
    import triton.language as tl
    from triton.tools.tensor_descriptor import TensorDescriptor
    @triton.autotune([triton.Config({})], [])
    @triton.jit
    def copy(tiles):
        tl.static_assert(tiles.block_shape[1] != 32, "wide")
    def main():
        copy[(1,)](TensorDescriptor.from_tensor(torch.ones(64, 64).cuda(), [16, 32]))
    main()
    """


def on_the_pretend_gpu(program):
    Path("runner.py").write_bytes(runner_script())
    command = ["python", "-B", "runner.py", "sm_80", PROGRAMS / program]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_everyday_torch_works_on_the_pretend_gpu():
    need_packages("torch", "triton", "numba-cuda")
    done = on_the_pretend_gpu("torch_idioms.py")
    assert (done.returncode, done.stdout) == (0, ""), done.stderr


def test_cupy_gets_as_far_as_its_faulty_kernel():
    need_packages("cupy-cuda12x", "numba-cuda")
    assert 'identifier "missing" is undefined' in on_the_pretend_gpu("cupy_idioms.py").stderr


@pytest.mark.parametrize(
    ("package", "program", "failure", "host"),
    [
        ("torch", DYNAMO, "Could not guard", "class "),
        ("jax", PALLAS, "NotImplementedError: Unimplemented primitive", "BlockSpec"),
        ("warp-lang", WARP, "WarpCodegenError: Error mutating a constant", "launch"),
        ("numba", JITCLASS, "Unknown attribute 'missing'", "host"),
        ("triton", DESCRIPTOR, "wide", "autotune"),
    ],
    ids=["dynamo", "pallas", "warp", "jitclass", "descriptor"],
)
def test_the_failing_function_is_replayed_without_its_host(package, program, failure, host):
    need_packages(package)
    write(Path(), {"a.py": program})
    options = Options(jobs=1)
    with Job(inputs.read("a.py"), options, lambda event: None) as job:
        task, shown = job.task, job.failures()[0]
        ask = partial(job._runner.ask, task.oracle)
        traced_program = traced.study(60, task.program, ask)
        script = traced_program.apply([next(traced.launch(traced_program, Hints()))])
        again = task.read(ask(Call(script.candidate)), script)[0]
    assert failure in shown.message
    assert again.signature == shown.signature
    assert host not in script.candidate.files["a.py"].decode()


def test_an_overflow_keeps_its_product():
    need_packages("triton")
    kernel = """
        import triton
        import triton.language as tl
        @triton.jit
        def k(p):
            at = p + tl.arange(0, 128)[:, None] * 256 + tl.arange(0, 256)
            tl.store(p + tl.arange(0, 128)[:, None] + tl.arange(0, 128), tl.dot(tl.load(at), tl.load(at).T))
        k[(1,)](triton.MockTensor(tl.float32), num_warps=16)
        """
    write(Path(), {"a.py": kernel})
    with Job(inputs.read("a.py"), Options(gpu="sm_86", jobs=1), lambda event: None) as job:
        assert "in a matrix product" in job.failures()[0].signature


@pytest.mark.parametrize(("jobs", "slots"), [(None, 1), (2, 2)])
def test_a_real_gpu_gets_one_call_at_a_time_unless_more_are_asked_for(jobs, slots, monkeypatch):
    real = Interpreter.survey
    monkeypatch.setattr(Interpreter, "survey", lambda *given: replace(real(*given), has_gpu=True))
    monkeypatch.setattr("irreduce.job.runners.usable_cores", lambda: 8)
    write(Path(), {"a.py": "1 / 0\nimport triton\n"})
    options = Options(jobs=jobs, python=sys.executable)
    with Job(inputs.read("a.py"), options, lambda event: None) as job:
        assert job._runner.slots(job.task.oracle) == slots


def test_a_templated_cupy_kernel_keeps_its_argument_types_and_its_report_holds():
    need_packages("cupy-cuda12x")
    program = """
        import cupy
        kind = "char"
        source = f'extern "C" __global__ void k({kind}* p) {{ atomicAdd(p, *p); }}'
        cupy.RawKernel(source, "k")((1,), (1,), ())
        """
    write(Path(), {"a.py": program})
    done = irreduce("a.py", "--gpu", "sm_80", "--report", "r")
    assert "reproduce.sh shows the failure." in done.stderr
    assert ("char* p" in (text := Path("a.reduced.py").read_text()), "kind" in text) == (
        True,
        False,
    )
    assert "atomicAdd(p, *p)" in text
