"""Numba and numba-cuda."""

from __future__ import annotations

import sys
from typing import Any

from ..recording.recorder import Recorder, wrap
from ..recording.replay import Replay, vars_of
from ..recording.values import in_parentheses, is_a
from .framework import Framework

# Options that are the default, or that say nothing about the compilation.
UNREMARKABLE = ("device", "nopython", "cache", "extensions")
DEFAULTS = {"inline": "never", "opt": True}


class NumbaReplay(Replay):
    _launched: Any = None

    def launch(self, jitted: Any, signature: Any, through_kernel: bool) -> dict[str, Any]:
        """A device function can be launched itself, unless what it returns matters."""
        if isinstance(signature, str):
            signature = sys.modules["numba.core.sigutils"].normalize_signature(signature)[0]
        kinds = getattr(signature, "args", signature)
        self._launched = None if through_kernel else jitted
        name = self.bind(jitted.py_func.__name__, jitted)
        if through_kernel:
            parameters = ", ".join(jitted.py_func.__code__.co_varnames[: len(kinds)])
            call, name = f"{name}({parameters})", self._reserve("kernel", None)
            jit = f"{self.module('numba.cuda')}.jit"
            self._steps.append(f"@{jit}\ndef {name}({parameters}):\n    {call}")
        grid = "[1, 1]" if is_a(jitted, "CUDADispatcher") else ""
        return self._plan(f"{name}{grid}({', '.join(map(self.sample, kinds))})")

    def _decorator(self, value: Any) -> str | None:
        if is_a(value, "CUDADispatcher"):
            name, options = f"{self.module('numba.cuda')}.jit", value.targetoptions
        elif is_a(value, "CPUDispatcher"):
            name = self.bind("njit", sys.modules["numba"].njit)
            options = {key: vars_of(v).get("enabled", v) for key, v in value.targetoptions.items()}
        else:
            return None
        given = {"device": True} if options.get("device") and value is not self._launched else {}
        for key, option in options.items():
            if key not in UNREMARKABLE and (option != DEFAULTS[key] if key in DEFAULTS else option):
                given[key] = option
        return self._called(name, given)

    def sample(self, kind: Any) -> str:
        """A small value that Numba gives this type."""
        plain = {"int64": "1", "float64": "1.0", "bool": "True", "none": "None"}
        if is_a(kind, "Literal"):
            return self.spell(kind.literal_value)
        if is_a(kind, "Omitted"):
            return self.spell(kind.value)
        if is_a(kind, "Dispatcher"):
            return self.spell(kind.dispatcher)
        if is_a(kind, "UnicodeType"):
            return '"a"'
        if is_a(kind, "EnumMember"):
            return self.spell(next(iter(kind.instance_class)))
        if is_a(kind, "Optional"):
            return self.sample(kind.type)
        if is_a(kind, "BaseTuple"):
            return self._sequence(getattr(kind, "instance_class", tuple), [*map(self.sample, kind)])
        if is_a(kind, "List"):
            return f"[{self.sample(kind.dtype)}]"
        if is_a(kind, "Array"):
            return self._sample_array(kind)
        if is_a(kind, "ClassInstanceType"):
            return f"{self._jitclass(kind)}()"
        if is_a(kind, "DictType", "ListType"):
            typed = self.module("numba.typed")
            if is_a(kind, "ListType"):
                return f"{typed}.List.empty_list({self._type(kind.item_type)})"
            return f"{typed}.Dict.empty({self._type(kind.key_type)}, {self._type(kind.value_type)})"
        if str(kind) in plain:
            return plain[str(kind)]
        return f"{self._dtype_of(kind)}(1)" if is_a(kind, "Number") else self._sample_record(kind)

    def _type(self, kind: Any) -> str:
        numba = self.module("numba")
        is_named = getattr(sys.modules["numba"], str(kind), None) is kind
        return f"{numba}.{kind}" if is_named else f"{numba}.typeof({self.sample(kind)})"

    def _jitclass(self, kind: Any) -> str:
        """Its fields and methods. Nothing runs, so its constructor need fill in nothing."""
        known = (name for name, value in self._values.items() if value is kind)
        if name := next(known, None):
            return name
        name = self._reserve(kind.classname, kind)
        fields = ", ".join(f'"{field}": {self._type(of)}' for field, of in kind.struct.items())
        members = [
            f"{method} = {self.bind(method, jitted.py_func)}"
            for method, jitted in kind.jit_methods.items()
            if method != "__init__"
        ]
        members += [
            f"{field} = property({self.bind(field, both['get'].py_func)})"
            for field, both in kind.jit_props.items()
        ]
        jitclass = self.bind("jitclass", sys.modules["numba.experimental"].jitclass)
        lines = [f"class {name}:", "def __init__(self):\n        pass", *members]
        self._steps.append(f"@{jitclass}({{{fields}}})\n" + "\n    ".join(lines))
        return name

    def _sample_array(self, kind: Any) -> str:
        # An array with one element in a row would count as contiguous in every order.
        size = "1" if kind.layout == "C" else "3"
        shape = size if kind.ndim == 1 else in_parentheses([size] * kind.ndim)
        more = "" if str(kind.dtype) == "float64" else f", {self._dtype_of(kind.dtype)}"
        more += ', order="F"' if kind.layout == "F" else ""
        return f"{self.module('numpy')}.ones({shape}{more})" + (
            "[::2]" if kind.layout == "A" else ""
        )

    def _sample_record(self, kind: Any) -> str:
        if not is_a(kind, "Record"):
            raise LookupError(kind)
        return f"{self.module('numpy')}.ones(1, {self._dtype_of(kind)})[0]"

    def _dtype_of(self, kind: Any) -> str:
        return self.dtype(
            kind.dtype if is_a(kind, "Record") else sys.modules["numpy"].dtype(str(kind))
        )


def _watch_compiles(recorder: Recorder, numba: Any) -> None:
    def compile_(inner: Any, jitted: Any, *args: Any, **keywords: Any) -> Any:
        ways = (False, True) if inner.__name__ == "compile_device" else (False,)
        return recorder.compiling(
            jitted.py_func,
            lambda: [NumbaReplay(recorder.own).launch(jitted, args[0], way) for way in ways],
            lambda: inner(jitted, *args, **keywords),
        )

    if numba.__name__ == "numba":
        wrap(numba.core.dispatcher.Dispatcher, "compile", compile_)
    else:
        for name in ("compile", "compile_device"):
            wrap(sys.modules["numba.cuda.dispatcher"].CUDADispatcher, name, compile_)


def _watch_nvvm(recorder: Recorder, cuda: Any) -> None:
    nvvm = sys.modules["numba.cuda.cudadrv.nvvm"]

    def compile_ir(inner: Any, modules: Any, **options: Any) -> Any:
        try:
            return inner(modules, **options)
        except Exception as error:
            for module in [modules] if isinstance(modules, str) else modules:
                try:
                    inner(module, **options)
                except Exception as alone:
                    if str(alone).split("\n")[0] == str(error).split("\n")[0]:
                        recorder.note("nvvm", nvvm.llvm_replace(module), options.get("arch", ""))
                        break
            raise

    wrap(nvvm, "compile_ir", compile_ir)


def _add(values: Any) -> None:
    for i in range(values.size):
        values[i] += values[:1][0] * 2


def _warm_up(is_pretend: bool) -> None:
    if "numba.cuda" not in sys.modules:
        sys.modules["numba"].njit(_add)(sys.modules["numpy"].ones(1))
    elif is_pretend:
        sys.modules["numba.cuda"].jit(_add)[1, 1](sys.modules["numpy"].ones(1))


FRAMEWORK = Framework(
    distributions=("numba", "numba-cuda"),
    preload=("numba", "numba.cuda"),
    modules=("numba", "numba_cuda", "cuda"),
    entry=r"numba/(?:core|cuda)/dispatcher\.py:_compile_for_args",
    gpu_module="numba.cuda",
    compiling=r'/numba/cuda/.*", line \d+, in (?:\w*compile\w*|get_cubin)\n',
    sound_launch="from numba import cuda\ncuda.jit(lambda a: None)[1, 1](cuda.device_array(1))\n",
    warm_up=_warm_up,
    probes={
        "trace": {"numba": _watch_compiles, "numba.cuda": _watch_compiles},
        "ir": {"numba.cuda": _watch_nvvm},
    },
)
