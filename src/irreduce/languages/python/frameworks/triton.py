"""Triton."""

from __future__ import annotations

import contextlib
import importlib
import itertools
import sys
from functools import partial
from typing import Any

from ..recording.recorder import Recorder, wrap
from ..recording.replay import Replay
from ..recording.values import is_a
from .framework import Framework

# Triton compiles a kernel anew for a pointer that is no multiple of this.
ALIGNMENT = 16


class TritonReplay(Replay):
    def launch(self, jitted: Any, args: Any, keywords: dict[str, Any]) -> dict[str, Any]:
        name = self.bind(jitted.fn.__name__, jitted)
        given = [self.spell(value) for value in args]
        given += [
            f"{key}={self.spell(value)}"
            for key, value in keywords.items()
            if key not in ("grid", "warmup") and (value is not None or key in jitted.arg_names)
        ]
        if keywords.get("warmup"):
            return self._plan(f"{name}.warmup({', '.join([*given, 'grid=(1,)'])})")
        return self._plan(f"{name}[(1,)]({', '.join(given)})")

    def _decorator(self, value: Any) -> str | None:
        if not is_a(value, "JITFunction") or type(value).__module__ != "triton.runtime.jit":
            return None
        options = {key: getattr(value, key, None) for key in ("noinline", "do_not_specialize")}
        return self._called(f"{self.module('triton')}.jit", {k: v for k, v in options.items() if v})

    def _is_constant(self, value: Any) -> bool:
        return is_a(value, "constexpr") or super()._is_constant(value)

    def _library_value(self, value: Any) -> str:
        if is_a(value, "constexpr"):
            return f"{self.module('triton.language')}.constexpr({self.spell(value.value)})"
        if is_a(value, "MockTensor"):
            return f"{self.module('triton')}.MockTensor({self.spell(value.dtype)})"
        if is_a(value, "TensorDescriptor") and not hasattr(value, "layout"):
            block, rank = self.spell(list(value.block_shape)), len(value.block_shape)
            shape, dtype = "1, " * (rank - 1) + str(ALIGNMENT), self.spell(value.base.dtype)
            base = f'{self.module("torch")}.empty({shape}, dtype={dtype}, device="cuda")'
            base = self._variable("base", base)
            return f"{self.bind('TensorDescriptor', type(value))}.from_tensor({base}, {block})"
        if is_a(value, "TensorWrapper"):
            base, dtype = self.spell(value.base), self.spell(value.dtype)
            return f"{self.module('triton')}.reinterpret({base}, {dtype})"
        if is_a(value, "Tensor") and value.data_ptr() % ALIGNMENT:
            return super()._library_value(value).replace("empty(1", "empty(2", 1) + "[1:]"
        return super()._library_value(value)


def _watch(recorder: Recorder, triton: Any) -> None:
    def run(inner: Any, jitted: Any, *args: Any, **keywords: Any) -> Any:
        return recorder.compiling(
            jitted.fn,
            lambda: [TritonReplay(recorder.own).launch(jitted, args, keywords)],
            lambda: inner(jitted, *args, **keywords),
        )

    def assign(inner: Any, generator: Any, statement: Any) -> None:
        """Notes the type that a kernel's variable gets."""
        inner(generator, statement)
        with contextlib.suppress(AttributeError, LookupError, TypeError):
            kind = generator.lscope[statement.targets[0].id].type
            if (file := recorder.own.name(generator.file_name)) and not kind.scalar.is_ptr():
                scalar, language = kind.scalar, vars(sys.modules["triton.language"]).items()
                names = [k for k, v in language if type(v) is type(scalar) and v == scalar]
                shape = [int(size) for size in kind.shape] if kind.is_block() else []
                line = generator.begin_line + statement.lineno
                recorder.note("value", file, line, shape, names[0])

    wrap(triton.runtime.JITFunction, "run", run)
    generator = importlib.import_module("triton.compiler.code_generator").CodeGenerator
    wrap(generator, "visit_Assign", assign)


def _watch_ir(recorder: Recorder, triton: Any) -> None:
    """Notes each kernel's IR as its first stage leaves it, and then if its last stage ends."""
    numbers = itertools.count()

    def add_stages(inner: Any, backend: Any, stages: Any, options: Any, *more: Any) -> None:
        inner(stages, options, *more)
        number, (first, *_, last) = next(numbers), stages
        usual, target = vars(backend.parse_options({})), backend.target
        chosen = {
            name: value
            for name, value in vars(options).items()
            if isinstance(value, (int, str)) and value != usual.get(name)
        }

        def begin(stage: Any, *args: Any) -> Any:
            module = stage(*args)
            described = [target.backend, target.arch, target.warp_size]
            recorder.note("triton", number, first, str(module), described, chosen)
            return module

        def end(stage: Any, *args: Any) -> Any:
            binary = stage(*args)
            recorder.note("triton compiled", number)
            return binary

        stages[first], stages[last] = partial(begin, stages[first]), partial(end, stages[last])

    def make_backend(inner: Any, target: Any) -> Any:
        backend = inner(target)
        wrap(backend, "add_stages", lambda adding, *args: add_stages(adding, backend, *args))
        return backend

    wrap(importlib.import_module("triton.compiler.compiler"), "make_backend", make_backend)


def _idle():  # type: ignore[no-untyped-def]
    pass


def _warm_up(is_pretend: bool) -> None:
    if is_pretend:
        sys.modules["triton"].jit(_idle)[(1,)]()


FRAMEWORK = Framework(
    distributions=("triton",),
    preload=("triton", "triton.language"),
    modules=("triton",),
    entry=r"triton/runtime/jit\.py:run",
    gpu_module="triton",
    compiling=r'/triton/.*", line \d+, in \w*compile\w*\n|\ntriton\.[\w.]*errors\.\w+: ',
    sound_launch="import triton\n@triton.jit\ndef idle(n):\n    pass\nidle[(1,)](2)\n",
    warm_up=_warm_up,
    probes={"trace": {"triton": _watch}, "ir": {"triton": _watch_ir}},
)
