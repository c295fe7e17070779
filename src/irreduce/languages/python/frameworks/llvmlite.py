"""llvmlite, used directly or by Numba."""

from __future__ import annotations

from typing import Any

from ..recording.recorder import Recorder, wrap
from .framework import Framework


def _watch_llvm(recorder: Recorder, llvm: Any) -> None:
    def parse(inner: Any, text: str, *args: Any, **keywords: Any) -> Any:
        try:
            return inner(text, *args, **keywords)
        except RuntimeError:
            recorder.note("llvm", text)
            raise

    def verify(inner: Any, module: Any) -> None:
        try:
            inner(module)
        except RuntimeError:
            recorder.note("llvm", str(module))
            raise

    wrap(llvm, "parse_assembly", parse)
    wrap(llvm.ModuleRef, "verify", verify)


FRAMEWORK = Framework(
    distributions=("llvmlite",),
    preload=("llvmlite.binding", "llvmlite.ir"),
    modules=("llvmlite",),
    probes={"ir": {"llvmlite.binding": _watch_llvm}},
)
