"""Watches one run: for "trace" its lines and launches, and for "ir" what a verifier rejects."""

from __future__ import annotations

import functools
import sys
import threading
from collections.abc import Callable
from typing import Any

from ..frameworks.registry import FRAMEWORKS
from ..recording.own_code import OwnCode
from ..recording.recorder import Recorder
from .compile_only import AfterImport


def start(probe: str, findings: str, own: OwnCode) -> None:
    recorder = Recorder(findings, own)
    if probe == "trace":
        _trace_lines(recorder.note, own)
    for framework in FRAMEWORKS:
        for module, watch in framework.probes.get(probe, {}).items():
            AfterImport(module, functools.partial(watch, recorder))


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
