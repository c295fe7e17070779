"""Replacing parts of a library."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Callable
from typing import Any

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


def override_if_there(owner: Any, **replacements: Any) -> None:
    """For what only some releases have."""
    override(owner, **{name: new for name, new in replacements.items() if hasattr(owner, name)})


def release(version: str) -> tuple[int, ...]:
    return tuple(map(int, version.split(".")[:2]))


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
