"""The preprocessor's `# 12 "file"` lines, which tell the user's own code from its headers."""

import re

MARKER = re.compile(
    rb'(?m)^#(?:line)? +(?P<line>\d+)(?: +"(?P<file>(?:\\.|[^"\\\n])*)"'
    rb"(?P<step> [12])?(?P<system> 3)?(?: 4)?)? *\r?\n"
)


def system_ranges(data: bytes) -> list[range]:
    """The offsets that come from a system header, in order."""
    found, start = [], None
    for marker in MARKER.finditer(data):
        if marker["system"] and start is None:
            start = marker.start()
        elif marker["file"] and not marker["system"] and start is not None:
            found.append(range(start, marker.start()))
            start = None
    return found if start is None else [*found, range(start, len(data))]
