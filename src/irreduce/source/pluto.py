"""The cells of a Pluto notebook, which may also be pasted into a log."""

import re
from typing import NamedTuple

MARKER = re.compile("^# ╔═╡ (?:([0-9a-f-]{36})|Cell order:)[ \t]*\r?$".encode(), re.MULTILINE)
ENVIRONMENT = re.compile(rb'(?ms)^PLUTO_(PROJECT|MANIFEST)_TOML_CONTENTS = """\r?\n(.*?)^"""')


class Cell(NamedTuple):
    uuid: str
    start: int
    """Of the comment that marks it."""
    code: int
    end: int


def cells(data: bytes) -> list[Cell]:
    markers = list(MARKER.finditer(data))
    ends = [*(marker.start() for marker in markers[1:]), len(data)]
    return [
        Cell(marker[1].decode(), marker.start(), min(marker.end() + 1, end), end)
        for marker, end in zip(markers, ends, strict=False)
        if marker[1]
    ]


def environment(data: bytes) -> dict[str, bytes]:
    """The Project.toml and Manifest.toml that a notebook carries."""
    return {f"{name.decode().title()}.toml": text for name, text in ENVIRONMENT.findall(data)}
