"""Triton."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from typing import Any

from .device import PROCESSORS, THREADS, WARP, Device
from .hooks import MISFIT, always, nothing, override, release

HAS_A_DOT = "note: the kernel that needs too much multiplies matrices"


class TritonDriver:
    get_current_device = get_current_stream = always(0)
    launcher_cls = always(nothing)
    unload_module = clear_cache = get_empty_cache_for_benchmark = nothing

    def __init__(self, device: Device, version: str) -> None:
        self.utils, self._device = self, device
        has_thread_limit = release(version) >= (3, 4)
        self.load_binary = always((1, 1, 0, 0, THREADS) if has_thread_limit else (1, 1, 0, 0))
        target = importlib.import_module("triton.backends.compiler").GPUTarget
        wavefront = 64 if device.name.startswith("gfx9") else WARP
        self._target = (
            target("cuda", device.number, WARP)
            if device.is_nvidia
            else target("hip", device.name, wavefront)
        )

    def get_current_target(self) -> Any:
        return self._target

    def get_device_properties(self, index: int) -> dict[str, int]:
        return {
            "max_shared_mem": self._device.shared,
            "multiprocessor_count": PROCESSORS,
            "max_num_regs": 64 << 10,
            "warpSize": self._target.warp_size,
        }

    def get_active_torch_device(self) -> Any:
        return importlib.import_module("torch").device("cuda", 0)

    def get_device_interface(self) -> Any:
        return importlib.import_module("torch").cuda

    def get_benchmarker(self) -> Callable[..., Any]:
        return run_once


def run_once(call: Callable[[], Any], *arguments: Any, quantiles: Any = None, **more: Any) -> Any:
    call()
    return [1.0 for _ in quantiles] if quantiles else 1.0


def fit_triton(triton: Any, device: Device) -> None:
    if release(triton.__version__) < (3, 2):
        sys.exit(f"{MISFIT} Triton {triton.__version__}: install Triton 3.2 or later")
    triton.runtime.driver.set_active(TritonDriver(device, triton.__version__))
    with_grid = triton.runtime.KernelInterface.__getitem__

    def checked(kernel: Any, grid: Any) -> Any:
        """A real launch refuses a number too, but only after a compile that does not fail."""
        if isinstance(grid, (int, float)):
            raise TypeError(f"the grid is {grid}, and not a tuple")
        return with_grid(kernel, grid)

    override(triton.runtime.KernelInterface, __getitem__=checked)
    load = triton.compiler.CompiledKernel._init_handles

    def explained(kernel: Any) -> None:
        """Any large tile overflows shared memory, but a product's operands are another matter."""
        try:
            load(kernel)
        except triton.OutOfResources:
            if "tt.dot" in kernel.asm.get("ttir", ""):
                print(HAS_A_DOT, file=sys.stderr, flush=True)
            raise

    override(triton.compiler.CompiledKernel, _init_handles=explained)
    override(triton.testing, do_bench=run_once, do_bench_cudagraph=run_once)
