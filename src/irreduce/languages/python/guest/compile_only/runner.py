"""Run a Numba, Triton or CuPy program with no GPU: each launch only compiles its kernel.

    python compile_only.py sm_80 script.py [ARGUMENT...]
    python compile_only.py gfx942 -m module [ARGUMENT...]

Kernels are compiled down to the device binary, so every compiler error is the real one. They never
run, so the numbers that a program prints mean nothing. This file needs only Python 3.9.
"""

from __future__ import annotations

import os
import runpy
import sys
from collections.abc import Callable
from typing import Any

from .device import Device
from .for_cupy import fit_cupy
from .for_numba import fit_numba
from .for_torch import fit_torch
from .for_triton import fit_triton
from .hooks import MISFIT, AfterImport

TESTED = {
    "numba.cuda": "numba-cuda 0.23 to 0.30",
    "triton": "Triton 3.2 to 3.9",
    "torch": "torch 2.6 to 2.14",
    "cupy": "CuPy 14",
}


def install(target: str) -> None:
    def fitter(fit: Callable[[Any, Device], None]) -> Callable[[Any], None]:
        def checked(module: Any) -> None:
            try:
                fit(module, Device(target))
            except (AttributeError, ImportError, TypeError) as error:
                version = getattr(module, "__version__", "")
                remedy = f"install {TESTED[module.__name__]}, or run it on a GPU"
                sys.exit(f"{MISFIT} {module.__name__} {version} ({error}): {remedy}")

        return checked

    fits = {"numba.cuda": fit_numba, "triton": fit_triton, "torch": fit_torch, "cupy": fit_cupy}
    for name, fit in fits.items():
        AfterImport(name, fitter(fit))


def run(arguments: list[str]) -> None:
    """Do as `python ARGUMENTS` does, in a process whose sys.path[0] is ours to replace."""
    if arguments[0] == "-m":
        sys.argv, sys.path[0] = arguments[1:], os.getcwd()
        runpy.run_module(arguments[1], run_name="__main__", alter_sys=True)
    else:
        sys.argv, sys.path[0] = arguments, os.path.dirname(os.path.abspath(arguments[0]))
        runpy.run_path(os.path.abspath(arguments[0]), run_name="__main__")


if __name__ == "__main__":
    if len(sys.argv) < 3 or not sys.argv[1].startswith(("sm_", "gfx")):
        sys.exit(__doc__)
    # The program is about to become __main__, and Dynamo looks our globals up by this name.
    __name__ = "compile_only"
    sys.modules[__name__] = sys.modules["__main__"]
    install(sys.argv[1])
    run(sys.argv[2:])
