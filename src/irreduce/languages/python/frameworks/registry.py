"""The frameworks, in the order in which they are loaded."""

from . import llvmlite, numba, triton
from .framework import Framework

TORCH = Framework(distributions=("torch",), preload=("torch",))
FRAMEWORKS = (llvmlite.FRAMEWORK, numba.FRAMEWORK, TORCH, triton.FRAMEWORK)
DISTRIBUTIONS = (*(name for one in FRAMEWORKS for name in one.distributions), "numpy")
GPU_MODULES = tuple(one.gpu_module for one in FRAMEWORKS if one.gpu_module)
