"""Tells the candidate's code from the libraries, which may be installed in the same folder."""

from __future__ import annotations

import os


class OwnCode:
    def __init__(self, folder: str, files: list[str], borrowed: dict[str, str]) -> None:
        """`borrowed` are installed files that count too, by the names that they would get."""
        self._names: dict[str, str] = {}
        for name, path in {**borrowed, **{n: os.path.join(folder, n) for n in files}}.items():
            while name:  # A namespace package is known by its folder alone.
                self._names[path] = name
                name, path = os.path.dirname(name), os.path.dirname(path)

    def name(self, path: str) -> str | None:
        """The path inside the candidate."""
        return self._names.get(os.path.normpath(path) if "./" in path else path)
