"""What sanitizers and interpreters print of undefined behaviour."""

import re

from irreduce.failures.masks import mask

POISON = "irreduce: poison from"
"""What our own checks in a module begin with."""
REPORTS = (
    re.compile(r"(?:ERROR|WARNING): \w+Sanitizer: (?:attempting )?([\w-]+)"),
    re.compile(r": runtime error: ([^:\n]+)"),
    re.compile(r"Immediate UB detected: ([^\n.]+)"),
    re.compile(rf"(?<={POISON[:10]})({POISON[10:]} [\w ]+)"),
)


def findings(output: str) -> list[str]:
    """Each kind once, without what changes as the program shrinks."""
    found = (re.sub("'[^']*'", "_", said) for report in REPORTS for said in report.findall(output))
    return sorted({mask(said, {}) for said in found})
