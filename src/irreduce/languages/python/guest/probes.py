"""Watches one run.

"trace" finds its lines and launches, "launches" only those, "ir" what a verifier rejects, "modules"
what it loads, and "texts" the values of the expressions that rendering.py has wrapped.
"""

from __future__ import annotations

import builtins
import functools
import os
import sys
import threading
from collections.abc import Callable
from typing import Any

from ..frameworks.registry import FRAMEWORKS
from ..recording.own_code import OwnCode
from ..recording.recorder import Recorder
from .compile_only.hooks import AfterImport

TEXT_PROBE = "irreduce_sees"


def start(probe: str, findings: str, own: OwnCode) -> None:
    recorder = Recorder(findings, own)
    if probe == "trace":
        _trace_lines(recorder.note, own)
    if probe == "modules":
        sys.meta_path.insert(0, _Loads(recorder.note, own))
    if probe == "texts":
        vars(builtins)[TEXT_PROBE] = functools.partial(_note_text, recorder.note)
    for framework in FRAMEWORKS:
        for module, watch in framework.probes.get(
            "trace" if probe == "launches" else probe, {}
        ).items():
            AfterImport(module, functools.partial(watch, recorder))


def found_by_others(finder: Any, name: str, path: Any, target: Any) -> Any:
    others = sys.meta_path[sys.meta_path.index(finder) + 1 :]
    return next(filter(None, (other.find_spec(name, path, target) for other in others)), None)


class _Loads:
    """Notes the modules that are neither the candidate's nor Python's, and their data files."""

    def __init__(self, note: Callable[..., None], own: OwnCode) -> None:
        self._note, self._own = note, own
        self._packages: dict[str, None] = {}
        sys.addaudithook(self._audit)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        spec = found_by_others(self, name, path, target)
        file = spec.origin if spec and spec.has_location else ""
        is_pythons = file.startswith(os.path.dirname(os.__file__)) and "-packages" not in file
        if file and not is_pythons and not self._own.name(file):
            self._note("module", name, file)
            if "." not in name and spec.submodule_search_locations:
                self._packages[os.path.dirname(file) + os.sep] = None
        return spec

    def _audit(self, event: str, arguments: Any) -> None:
        if event == "open" and isinstance(arguments[0], (str, os.PathLike)):
            file = os.fsdecode(arguments[0])
            if file.startswith(tuple(self._packages)) and not file.endswith((".py", ".pyc")):
                self._note("data", "", file)


def _note_text(note: Callable[..., None], number: int, value: Any) -> Any:
    if isinstance(value, str):
        note(number, value)
    return value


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
