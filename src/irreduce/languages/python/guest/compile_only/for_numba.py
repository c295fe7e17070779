"""numba-cuda."""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import sys
from collections.abc import Callable
from typing import Any

from .device import WARP, Device, Queue
from .hooks import MISFIT, always, nothing, override


class NumbaContext:
    """Device memory is ordinary memory."""

    synchronize = reset = nothing
    create_stream = create_event = create_external_stream = get_default_stream = always(Queue())
    get_legacy_default_stream = get_per_thread_default_stream = always(Queue())
    defer_cleanup = mempin = always(contextlib.nullcontext())

    def __init__(self, device: Device, driver: Any) -> None:
        self.device, self._driver = device, driver

    def memalloc(self, size: int) -> Any:
        block = ctypes.create_string_buffer(size + 1)
        memory = self._driver.MemoryPointer(self, ctypes.c_void_p(ctypes.addressof(block)), size)
        memory.block = block
        return memory

    def memhostalloc(self, size: int, *arguments: Any, **keywords: Any) -> Any:
        class Block(ctypes.c_char * size):  # type: ignore[misc]
            __cuda_memory__, _cuda_memsize_ = True, size

        block = Block()
        block.device_ctypes_pointer = ctypes.c_void_p(ctypes.addressof(block))
        return block

    memallocmanaged = memhostalloc

    def get_memory_info(self) -> Any:
        return self._driver.MemoryInfo(self.device.total_memory, self.device.total_memory)


def fit_numba(cuda: Any, device: Device) -> None:
    if not device.is_nvidia:
        sys.exit(f"{MISFIT} numba.cuda on {device.name}: choose an NVIDIA target such as sm_80")
    if getattr(cuda, "implementation", "") != "NVIDIA":
        sys.exit(f"{MISFIT} the CUDA target that is built into Numba: install numba-cuda")
    driver, devices, dispatcher = (
        importlib.import_module(f"numba.cuda.{name}")
        for name in ("cudadrv.driver", "cudadrv.devices", "dispatcher")
    )
    context = NumbaContext(device, driver)
    override(
        devices._runtime,
        get_or_create_context=always(context),
        ensure_context=always(contextlib.nullcontext()),
    )
    override(cuda, is_available=always(True), detect=always(True), select_device=always(device))
    override(type(cuda.gpus), lst=[device], current=device)
    override(cuda, close=nothing, event_elapsed_time=always(1.0))
    # The driver's entry points are looked up on first use, which would load it.
    vars(driver.driver).update(
        cuMemcpyHtoD=ctypes.memmove,
        cuMemcpyDtoH=ctypes.memmove,
        cuMemcpyDtoD=ctypes.memmove,
        cuMemsetD8=ctypes.memset,
    )
    override(driver, get_devptr_for_active_ctx=lambda at: driver.binding.CUdeviceptr(at))
    vars(driver).update(_to_core_stream=nothing)  # Older releases have no such function.
    override(dispatcher._Kernel, bind=lambda kernel: kernel.library.get_cubin(), launch=nothing)
    override(dispatcher.ForAll, _compute_thread_per_block=always(WARP))
    unit = importlib.import_module("numba.cuda.cudadrv.nvvm").CompilationUnit
    override(unit, verify=with_log(unit.verify), compile=with_log(unit.compile))


def with_log(step: Callable[..., Any]) -> Callable[..., Any]:
    """numba-cuda reports libNVVM's status and drops its log, which says what is wrong."""

    def logged(unit: Any, *arguments: Any, **keywords: Any) -> Any:
        try:
            return step(unit, *arguments, **keywords)
        except Exception:
            print(unit.get_log(), file=sys.stderr, flush=True)
            raise

    return logged
