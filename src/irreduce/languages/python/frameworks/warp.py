"""NVIDIA Warp."""

from __future__ import annotations

import ctypes.util
import inspect
import re
import sys
from typing import Any

from ..recording.recorder import Recorder, wrap
from ..recording.replay import Replay
from ..recording.values import is_a
from .framework import Framework

# A kernel may not.
RETURNS = re.compile(r"^\s+return +[^#\s]", re.MULTILINE)


class WarpReplay(Replay):
    def launch(self, function: Any) -> dict[str, Any]:
        """Loading a module builds its kernels, and needs no arguments."""
        warp, self._built = self.module("warp"), function
        self._returns = bool(RETURNS.search(inspect.getsource(function)))
        name = self.bind(function.__name__, function)
        if self._returns:
            kinds = {k: v for k, v in function.__annotations__.items() if k != "return"}
            parameters = ", ".join(f"{key}: {self._type(kind)}" for key, kind in kinds.items())
            head = f"def {self._reserve(f'{name}_kernel', None)}({parameters}):"
            self._steps.append(f"@{warp}.kernel\n{head}\n    {name}({', '.join(kinds)})")
        return self._plan(f"{warp}.load_module()")

    def _decorator(self, value: Any) -> str | None:
        if value is self._built:
            return f"{self.module('warp')}.{'func' if self._returns else 'kernel'}"
        return f"{self.module('warp')}.func" if is_a(value, "Function") else None

    def bind(self, name: str, value: Any) -> str:
        if not is_a(value, "Struct") or any(other is value for other in self._values.values()):
            return super().bind(name, value)
        fields = [f"{field}: {self._type(one.type)}" for field, one in value.vars.items()]
        lines = [f"class {self._reserve(name, value)}:", *fields]
        self._steps.append(f"@{self.module('warp')}.struct\n" + "\n    ".join(lines))
        return super().bind(name, value)

    def _type(self, kind: Any) -> str:
        if is_a(kind, "Struct"):
            return self.bind(kind.cls.__name__, kind)
        if hasattr(kind, "ndim") and hasattr(kind, "dtype"):
            return f"{self.module('warp')}.array(dtype={self._type(kind.dtype)}, ndim={kind.ndim})"
        return self.spell(kind)


def _watch(recorder: Recorder, warp: Any) -> None:
    def build(inner: Any, adjoint: Any, *args: Any, **keywords: Any) -> Any:
        return recorder.compiling(
            adjoint.func,
            lambda: [WarpReplay(recorder.own).launch(adjoint.func)],
            lambda: inner(adjoint, *args, **keywords),
        )

    wrap(_part("codegen").Adjoint, "build", build)


def _warm_up(is_pretend: bool) -> None:
    """With a driver, this would start CUDA, which does not survive a fork."""
    if not ctypes.util.find_library("cuda"):
        sys.modules["warp"].init()


def _skip_native_code() -> None:
    build = _part("build")
    build.build_cpu = build.build_cuda = lambda *args, **keywords: sys.exit(0)


def _part(name: str) -> Any:
    return sys.modules.get(f"warp._src.{name}") or sys.modules[f"warp.{name}"]


FRAMEWORK = Framework(
    distributions=("warp-lang",),
    preload=("warp",),
    modules=("warp",),
    entry=r"warp/(?:_src/)?codegen\.py:eval",
    warm_up=_warm_up,
    skip_back_end=_skip_native_code,
    probes={"trace": {"warp": _watch}},
)
