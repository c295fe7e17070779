"""Watches one run. Each finding is a line of JSON, written at once, since the run may crash."""

from __future__ import annotations

import contextlib
import functools
import importlib
import json
import os
import sys
import threading
from collections import Counter
from collections.abc import Callable
from typing import Any

from .compile_only import AfterImport
from .own_code import OwnCode
from .replay import Replay

# A loop launches one kernel again and again. Past this count, a launch is noted only if it fails.
LAUNCHES_AHEAD = 8


def start(probe: str, findings: str, own: OwnCode) -> None:
    descriptor = os.open(findings, os.O_WRONLY | os.O_CREAT | os.O_APPEND)

    def note(*finding: Any) -> None:
        os.write(descriptor, json.dumps(finding).encode() + b"\n")

    if probe == "ir":
        AfterImport("llvmlite.binding", functools.partial(_watch_llvm, note))
        AfterImport("numba.cuda", functools.partial(_watch_nvvm, note))
    else:
        _trace_lines(note, own)
        _Launches(note, own)


def _wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    if inner := getattr(owner, name, None):
        setattr(owner, name, lambda *args, **keywords: around(inner, *args, **keywords))


def _trace_lines(note: Callable[..., None], own: OwnCode) -> None:
    seen: set[tuple[str, int]] = set()

    def on_line(frame: Any, event: str, _: Any) -> Any:
        place = frame.f_code.co_filename, frame.f_lineno
        if event == "line" and place not in seen:
            seen.add(place)
            note("line", own.name(place[0]), place[1])
        return on_line

    def on_call(frame: Any, event: str, _: Any) -> Any:
        return on_line if own.name(frame.f_code.co_filename) else None

    threading.settrace(on_call)
    sys.settrace(on_call)


class _Launches:
    """Notes each compilation as it begins and as it succeeds. What is left open has failed."""

    def __init__(self, note: Callable[..., None], own: OwnCode) -> None:
        self._note, self._own = note, own
        self._counts: Counter[Any] = Counter()
        self._number = 0
        AfterImport("numba", self._watch_numba)
        AfterImport("numba.cuda", self._watch_numba_cuda)
        AfterImport("triton", self._watch_triton)

    def _watch_numba(self, numba: Any) -> None:
        _wrap(numba.core.dispatcher.Dispatcher, "compile", self._compile)

    def _watch_numba_cuda(self, cuda: Any) -> None:
        for name in ("compile", "compile_device"):
            _wrap(sys.modules["numba.cuda.dispatcher"].CUDADispatcher, name, self._compile)

    def _watch_triton(self, triton: Any) -> None:
        _wrap(triton.runtime.JITFunction, "run", self._run)
        generator = importlib.import_module("triton.compiler.code_generator").CodeGenerator
        _wrap(generator, "visit_Assign", self._assign)

    def _assign(self, inner: Any, generator: Any, statement: Any) -> None:
        """Notes the type that a Triton kernel's variable gets."""
        inner(generator, statement)
        with contextlib.suppress(AttributeError, LookupError, TypeError):
            kind = generator.lscope[statement.targets[0].id].type
            if (file := self._own.name(generator.file_name)) and not kind.scalar.is_ptr():
                language = vars(sys.modules["triton.language"]).items()
                names = [
                    k for k, v in language if type(v) is type(kind.scalar) and v == kind.scalar
                ]
                shape = [int(size) for size in kind.shape] if kind.is_block() else []
                self._note("value", file, generator.begin_line + statement.lineno, shape, names[0])

    def _compile(self, inner: Any, jitted: Any, *args: Any, **keywords: Any) -> Any:
        ways = (False, True) if inner.__name__ == "compile_device" else (False,)
        return self._watched(
            jitted.py_func,
            lambda: [Replay(self._own).numba_launch(jitted, args[0], way) for way in ways],
            lambda: inner(jitted, *args, **keywords),
        )

    def _run(self, inner: Any, jitted: Any, *args: Any, **keywords: Any) -> Any:
        return self._watched(
            jitted.fn,
            lambda: [Replay(self._own).triton_launch(jitted, args, keywords)],
            lambda: inner(jitted, *args, **keywords),
        )

    def _watched(self, function: Any, describe: Any, proceed: Callable[[], Any]) -> Any:
        code = function.__code__
        if not self._own.name(code.co_filename):
            return proceed()
        self._number += 1
        self._counts[code] += 1
        number, is_ahead = self._number, self._counts[code] <= LAUNCHES_AHEAD

        def begin() -> None:
            self._note("compiled", self._own.name(code.co_filename), code.co_name)
            with contextlib.suppress(Exception):  # What cannot be replayed is reduced in place.
                self._note("begin", number, describe())

        if is_ahead:
            begin()
        try:
            result = proceed()
        except Exception:
            if not is_ahead:
                begin()
            raise
        if is_ahead:
            self._note("end", number)
        return result


def _watch_llvm(note: Callable[..., None], llvm: Any) -> None:
    def parse(inner: Any, text: str, *args: Any, **keywords: Any) -> Any:
        try:
            return inner(text, *args, **keywords)
        except RuntimeError:
            note("llvm", text)
            raise

    def verify(inner: Any, module: Any) -> None:
        try:
            inner(module)
        except RuntimeError:
            note("llvm", str(module))
            raise

    _wrap(llvm, "parse_assembly", parse)
    _wrap(llvm.ModuleRef, "verify", verify)


def _watch_nvvm(note: Callable[..., None], cuda: Any) -> None:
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
                        note("nvvm", nvvm.llvm_replace(module), options.get("arch", ""))
                        break
            raise

    _wrap(nvvm, "compile_ir", compile_ir)
