"""The pretend GPU as one script. A fresh process runs the very file that a report carries."""

import functools
import re
from pathlib import Path

RUNNER = "compile_only.py"
PARTS = Path(__file__).with_name("guest") / "compile_only"
HEADER = re.compile(r'""".*?"""\n+from __future__ import annotations\n+', re.DOTALL)
OWN_IMPORT = re.compile(r"^from \.(\w+) import (?:\([^)]*\)|.*)\n", re.MULTILINE)


@functools.cache
def runner_script() -> bytes:
    bodies: dict[str, str] = {}

    def add(module: str) -> str:
        text = (PARTS / f"{module}.py").read_text()
        for needed in OWN_IMPORT.findall(text):
            add(needed)
        bodies.setdefault(module, OWN_IMPORT.sub("", HEADER.sub("", text, count=1)))
        return text

    header = HEADER.findall(add("runner"))[0]
    return "".join([header, "\n\n".join(bodies.values())]).encode()
