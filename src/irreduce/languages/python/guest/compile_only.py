"""Run a Numba or Triton program with no GPU: each launch compiles its kernel, and stops there.

    python compile_only.py sm_80 script.py [ARGUMENT...]
    python compile_only.py gfx942 -m module [ARGUMENT...]

Kernels are compiled down to the device binary, so every compiler error is the real one. They never
run, so the numbers that a program prints mean nothing. This file needs only Python 3.9.
"""

from __future__ import annotations

import contextlib
import ctypes
import importlib
import os
import re
import runpy
import sys
from collections.abc import Callable
from typing import Any

# Kibibytes of shared memory that one block may ask for. Triton rejects a kernel that needs more.
SHARED_KIB = {
    "sm_70": 96,
    "sm_80": 163,
    "sm_86": 99,
    "sm_87": 163,
    "sm_89": 99,
    "sm_90": 227,
    "sm_100": 227,
    "sm_103": 227,
    "sm_120": 99,
    "sm_121": 99,
    "gfx950": 160,
}
DEFAULT_SHARED_KIB = 64
PROCESSORS, WARP, THREADS = 108, 32, 1024
MISFIT = "compile-only launches do not fit"


def nothing(*arguments: Any, **keywords: Any) -> None:
    pass


def always(value: Any) -> Callable[..., Any]:
    return lambda *arguments, **keywords: value


def override(owner: Any, **replacements: Any) -> None:
    """Most hooks are private, so one that has moved must not go unnoticed."""
    for name, replacement in replacements.items():
        getattr(owner, name)
        setattr(owner, name, replacement)


class Queue:
    """A stream or an event on which nothing is ever pending."""

    handle = cuda_stream = 0
    record = wait = synchronize = wait_stream = wait_event = add_callback = __init__ = nothing
    query, elapsed_time, __bool__ = always(True), always(1.0), always(False)

    def auto_synchronize(self) -> contextlib.nullcontext[Queue]:
        return contextlib.nullcontext(self)


class Device:
    """What Numba and torch ask about a GPU."""

    id, uuid, total_memory = 0, "compile-only", 16 << 30
    MULTIPROCESSOR_COUNT = multi_processor_count = PROCESSORS
    WARP_SIZE = warp_size = WARP
    MAX_THREADS_PER_BLOCK = MAX_BLOCK_DIM_X = MAX_BLOCK_DIM_Y = THREADS
    MAX_BLOCK_DIM_Z, MAX_GRID_DIM_X, MAX_GRID_DIM_Y, MAX_GRID_DIM_Z = 64, 2**31 - 1, 65535, 65535
    MAX_SHARED_MEMORY_PER_BLOCK = 48 << 10
    __enter__ = __exit__ = nothing

    def __init__(self, target: str) -> None:
        self.name = self.gcnArchName = target
        self.is_nvidia = target.startswith("sm_")
        self.number = int(target[3:].rstrip("af")) if self.is_nvidia else 90
        self.major, self.minor = self.compute_capability = divmod(self.number, 10)
        self.shared = (
            SHARED_KIB.get(re.sub(r"^(sm_\d+).*", r"\1", target), DEFAULT_SHARED_KIB) << 10
        )
        self.supports_float16 = self.number >= 53
        self.supports_bfloat16 = self.number >= 80
        self.supports_fp8 = self.number >= 89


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


class TritonDriver:
    get_current_device = get_current_stream = always(0)
    launcher_cls = always(nothing)
    unload_module = clear_cache = get_empty_cache_for_benchmark = nothing

    def __init__(self, device: Device, version: str) -> None:
        self.utils, self._device = self, device
        has_thread_limit = tuple(map(int, version.split(".")[:2])) >= (3, 4)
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
        return importlib.import_module("torch").device("cuda")

    def get_device_interface(self) -> Any:
        return importlib.import_module("torch").cuda

    def get_benchmarker(self) -> Callable[..., Any]:
        return query_tool


def query_tool(call: Callable[[], Any], *arguments: Any, quantiles: Any = None, **more: Any) -> Any:
    call()
    return [1.0 for _ in quantiles] if quantiles else 1.0


def fit_triton(triton: Any, device: Device) -> None:
    triton.runtime.driver.set_active(TritonDriver(device, triton.__version__))
    override(triton.testing, do_bench=query_tool, do_bench_cudagraph=query_tool)


def fit_torch(torch: Any, device: Device) -> None:
    def placed(value: Any) -> Any:
        name = value.type if isinstance(value, torch.device) else value
        return "cpu" if isinstance(name, str) and name.partition(":")[0] == "cuda" else value

    class OnTheHost(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, call: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            kwargs = dict(kwargs or {})
            if call is not torch.device:
                args = [placed(value) for value in args]
                kwargs = {name: placed(value) for name, value in kwargs.items()}
                if isinstance(kwargs.get("device"), int):
                    kwargs["device"] = "cpu"
            return call(*args, **kwargs)

    override(
        torch.cuda,
        **dict.fromkeys(("_lazy_init", "synchronize", "set_device", "empty_cache"), nothing),
        is_available=always(True),
        is_bf16_supported=always(device.supports_bfloat16),
        device_count=always(1),
        current_device=always(0),
        current_stream=always(Queue()),
        device=always(contextlib.nullcontext()),
        get_device_name=always(device.name),
        get_device_capability=always(device.compute_capability),
        get_device_properties=always(device),
        Event=Queue,
    )
    override(torch.Tensor, is_cuda=True, cuda=lambda tensor, *arguments, **keywords: tensor)
    OnTheHost().__enter__()


class AfterImport:
    """Calls a function on a module as soon as the program has imported it."""

    def __init__(self, name: str, action: Callable[[Any], None]) -> None:
        self._name, self._action, self._busy = name, action, False
        if name in sys.modules:
            action(sys.modules[name])
        else:
            sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != self._name or self._busy:
            return None
        self._busy = True
        try:
            spec: Any = importlib.import_module("importlib.util").find_spec(name)
        finally:
            self._busy = False
        if spec and spec.loader:
            load = spec.loader.exec_module

            def load_and_act(module: Any) -> None:
                load(module)
                self._action(module)

            spec.loader.exec_module = load_and_act
        return spec


def install(target: str) -> None:
    def fitter(fit: Callable[[Any, Device], None]) -> Callable[[Any], None]:
        def checked(module: Any) -> None:
            try:
                fit(module, Device(target))
            except (AttributeError, ImportError, TypeError) as error:
                version = getattr(module, "__version__", "")
                sys.exit(f"{MISFIT} {module.__name__} {version} ({error}): run it on a GPU")

        return checked

    for name, fit in (("numba.cuda", fit_numba), ("triton", fit_triton), ("torch", fit_torch)):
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
    install(sys.argv[1])
    run(sys.argv[2:])
