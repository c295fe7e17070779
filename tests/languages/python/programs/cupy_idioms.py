"""CuPy code that is valid on a GPU, up to its last kernel."""

import cupy as cp
from numba import cuda


@cuda.jit
def fill(array):
    array[0] = 1


x = cp.random.rand(4, dtype=cp.float32) + cp.arange(4, dtype=cp.float32)
assert isinstance(x, cp.ndarray)
with cp.cuda.Device(0), cp.cuda.Stream():
    fill[1, 1](x)
assert [str(types[0].dtype) for types in fill.signatures] == ["float32"]
assert cp.asnumpy(x).shape == x.get().shape
HEADERS = "#include <cuda_fp16.h>\n#include <cupy/complex.cuh>\n"
cp.RawKernel(HEADERS + 'extern "C" __global__ void good(float* x) {}', "good")((1,), (1,), (x,))
cp.cuda.Stream.null.synchronize()
cp.RawModule(code='extern "C" __global__ void bad() { missing(); }').get_function("bad")
