"""Reading what a probe noted while the user's program ran."""

import json
from typing import Any


def read_findings(data: bytes) -> list[Any]:
    """One for each whole line of JSON: a crash may have cut the last line short."""
    return [json.loads(line) for line in data.split(b"\n")[:-1]]
