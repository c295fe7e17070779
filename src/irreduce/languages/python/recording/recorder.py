"""What a probe finds. Each finding is a line of JSON, written at once, since the run may crash."""

from __future__ import annotations

import contextlib
import json
import os
from collections import Counter
from collections.abc import Callable
from typing import Any

from .own_code import OwnCode

# A loop launches one kernel again and again. Past this count, a launch is noted only if it fails.
LAUNCHES_AHEAD = 8


def wrap(owner: Any, name: str, around: Callable[..., Any]) -> None:
    if inner := getattr(owner, name, None):
        setattr(owner, name, lambda *args, **keywords: around(inner, *args, **keywords))


class Recorder:
    def __init__(self, findings: str, own: OwnCode) -> None:
        self.own = own
        self._descriptor = os.open(findings, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
        self._counts: Counter[Any] = Counter()
        self._number = 0
        self.settings: dict[str, dict[str, Any]] = {}
        """The keywords last given to a function that sets up compilations, by its name."""

    def note(self, *finding: Any) -> None:
        os.write(self._descriptor, json.dumps(finding).encode() + b"\n")

    def keep_settings(self, module: Any, name: str) -> None:
        """Keeps in `settings` the keywords that a module's function is called with."""

        def watched(inner: Any, *args: Any, **keywords: Any) -> Any:
            self.settings[name] = keywords
            return inner(*args, **keywords)

        wrap(module, name, watched)

    def pending(self, function: Any, describe: Any) -> None:
        """Notes a compilation that comes later, so that it cannot be seen to succeed."""
        code = getattr(function, "__code__", None)
        self._counts[code] += 1
        if code and self.own.name(code.co_filename) and self._counts[code] == 1:
            self._number += 1
            with contextlib.suppress(Exception):
                self.note("begin", self._number, describe())

    def compiling(
        self, function: Any, describe: Any, proceed: Callable[[], Any], may_crash: bool = True
    ) -> Any:
        """Notes a compilation as it begins and as it succeeds. What is left open has failed."""
        code = function.__code__
        if not self.own.name(code.co_filename):
            return proceed()
        self._number += 1
        self._counts[code] += 1
        number, is_ahead = self._number, may_crash and self._counts[code] <= LAUNCHES_AHEAD

        def begin() -> None:
            self.note("compiled", self.own.name(code.co_filename), code.co_name)
            with contextlib.suppress(Exception):  # What cannot be replayed is reduced in place.
                self.note("begin", number, describe())

        if is_ahead:
            begin()
        try:
            result = proceed()
        except Exception:
            if not is_ahead:
                begin()
            raise
        if is_ahead:
            self.note("end", number)
        return result
