"""CuPy, whose arrays call the driver from C. NumPy's stand in for them, and raw kernels compile."""

from __future__ import annotations

import importlib
import warnings
from collections.abc import Callable
from typing import Any

from .device import Device, Queue
from .hooks import always, nothing, override

# What adds the folders of CuPy's and the toolkit's headers to the options, by release.
HEADERS = ("assemble_cupy_compiler_options", "add_runtime_include_dirs", "add_cupy_include_dirs")


def fit_cupy(cupy: Any, device: Device) -> None:
    _fit_arrays(cupy, device)
    _fit_raw_kernels(cupy, device)
    stream = type("Stream", (Queue,), {"null": Queue()})
    override(cupy, is_available=always(True))
    override(
        cupy.cuda,
        is_available=always(True),
        Device=always(_Ordinal(device)),
        Stream=stream,
        Event=Queue,
        get_current_stream=always(stream()),
        get_elapsed_time=always(1.0),
    )
    override(cupy.cuda.runtime, deviceSynchronize=nothing, getDeviceCount=always(1))


class _Ordinal(Queue):
    id = 0

    def __init__(self, device: Device) -> None:
        self.compute_capability, self.mem_info = str(device.number), (device.total_memory,) * 2


def _fit_arrays(cupy: Any, device: Device) -> None:
    numpy, ordinal = importlib.import_module("numpy"), _Ordinal(device)

    class Array(numpy.ndarray):  # type: ignore[misc,name-defined]
        device = ordinal

        @property
        def __cuda_array_interface__(self) -> dict[str, Any]:
            return {**self.__array_interface__, "version": 2}

        def get(self, *arguments: Any, **keywords: Any) -> Any:
            return numpy.array(self)

    def placed(function: Callable[..., Any], dtype_comes_last: bool) -> Callable[..., Any]:
        def call(*arguments: Any, **keywords: Any) -> Any:
            # CuPy's random functions take a type, which NumPy's do not.
            dtype = keywords.pop("dtype", None) if dtype_comes_last else None
            result = function(*arguments, **keywords)
            is_array = isinstance(result, (numpy.ndarray, numpy.generic))
            return numpy.asarray(result, dtype).view(Array) if is_array else result

        return call

    for part in ("", ".random", ".linalg", ".fft"):
        ours, theirs = (importlib.import_module(name + part) for name in ("cupy", "numpy"))
        for name, function in vars(theirs).items():
            is_function = callable(function) and not isinstance(function, type)
            if is_function and not name.startswith("_") and name in vars(ours):
                setattr(ours, name, placed(function, part == ".random"))
    override(cupy, ndarray=Array, asnumpy=lambda array, *more, **keywords: numpy.array(array))


def _fit_raw_kernels(cupy: Any, device: Device) -> None:
    compiler = importlib.import_module("cupy.cuda.compiler")
    architecture = always((f"-arch={device.name}", "cubin"))
    override(
        compiler, _get_arch=always(str(device.number)), _get_arch_for_options_for_nvrtc=architecture
    )

    class RawModule:
        def __init__(
            self, *, code: str, options: Any = (), name_expressions: Any = None, **more: Any
        ) -> None:
            self.code, self.options, self._names = code, tuple(options), name_expressions

        def compile(self, log_stream: Any = None) -> None:
            options = self.options
            for step in filter(None, (getattr(cupy._core.core, name, None) for name in HEADERS)):
                options = step(options)
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", DeprecationWarning)
                compiler.compile_using_nvrtc(self.code, options, name_expressions=self._names)

        def get_function(self, name: str) -> Callable[..., None]:
            self.compile()
            return nothing

    class RawKernel(RawModule):
        def __init__(
            self, code: str, name: str, options: Any = (), *rest: Any, **more: Any
        ) -> None:
            super().__init__(code=code, options=options)
            self.name, self._is_compiled = name, False

        def __call__(self, grid: Any, block: Any, args: Any, **more: Any) -> None:
            if not (
                self.name and all(isinstance(one, (tuple, list)) for one in (grid, block, args))
            ):
                raise TypeError("a launch needs a kernel's name, and three tuples")
            if not self._is_compiled:
                self.compile()
            self._is_compiled = True

    override(cupy, RawModule=RawModule, RawKernel=RawKernel)
