"""The frameworks, in the order in which they are loaded."""

from itertools import chain

from . import jax, llvmlite, numba, torch, triton, warp
from .framework import Framework

CUPY = Framework(
    distributions=("cupy", "cupy-cuda12x", "cupy-cuda13x"),
    preload=("cupy",),
    modules=("cupy", "cupyx", "cupy_backends"),
    gpu_module="cupy",
    compiling=r"\ncupy\.cuda\.compiler\.CompileException",
)
NVRTC = Framework(
    distributions=("cuda-core", "nvidia-cuda-nvrtc-cu12", "nvidia-cuda-nvrtc"),
    preload=("cuda.core", "cuda.bindings.nvrtc"),
    modules=("cuda", "pycuda"),
)
FRAMEWORKS = (
    *(one.FRAMEWORK for one in (llvmlite, numba, torch, triton, jax, warp)),
    CUPY,
    NVRTC,
)
# A saved run knows its interpreter by these packages' versions, in this order.
FORMAT_1 = ("numba", "numba-cuda", "llvmlite", "triton", "torch", "numpy")
DISTRIBUTIONS = tuple(dict.fromkeys(chain(FORMAT_1, *(one.distributions for one in FRAMEWORKS))))
TOOLS = frozenset(chain(("numpy", "pytest"), *(one.modules for one in FRAMEWORKS)))
GPU_MODULES = tuple(one.gpu_module for one in FRAMEWORKS if one.gpu_module)
