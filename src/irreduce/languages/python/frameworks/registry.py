"""The frameworks, in the order in which they are loaded."""

from itertools import chain

from . import llvmlite, numba, triton
from .framework import Framework

TORCH = Framework(distributions=("torch",), preload=("torch",))
FRAMEWORKS = (llvmlite.FRAMEWORK, numba.FRAMEWORK, TORCH, triton.FRAMEWORK)
# A saved run knows its interpreter by these packages' versions, in this order.
FORMAT_1 = ("numba", "numba-cuda", "llvmlite", "triton", "torch", "numpy")
DISTRIBUTIONS = tuple(dict.fromkeys(chain(FORMAT_1, *(one.distributions for one in FRAMEWORKS))))
GPU_MODULES = tuple(one.gpu_module for one in FRAMEWORKS if one.gpu_module)
