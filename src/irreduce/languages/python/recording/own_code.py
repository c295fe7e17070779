"""Tells the candidate's code from the libraries, which may be installed in the same folder."""

from __future__ import annotations

import os


class OwnCode:
    def __init__(self, folder: str, files: list[str]) -> None:
        self._names = {os.path.join(folder, name): name for name in files}
        for name in files:  # A namespace package is known by its folder alone.
            while name := os.path.dirname(name):
                self._names[os.path.join(folder, name)] = name

    def name(self, path: str) -> str | None:
        """The path inside the candidate."""
        return self._names.get(os.path.normpath(path) if "./" in path else path)
