"""The input's surviving lines, without the parts of them that were removed."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from irreduce.core.candidate import Files
from irreduce.core.program import Origin
from irreduce.report.credentials import is_credential_file
from irreduce.report.privacy import Privacy
from irreduce.report.progress import printable, readable
from irreduce.report.wording import clipped, runs

MOST_LINES, LONGEST_LINE = 60, 240
WORD = re.compile(r"\w+|[^\x00-\x7f]")
ELISIONS = re.compile(r"…(?:[-\s.,:/+=]*…)+")


class Line(NamedTuple):
    number: int
    text: str


class Excerpt(NamedTuple):
    file: str
    passages: list[list[Line]]


def excerpts(
    origin: Origin, inputs: Files, reproducer: str, parts: str, privacy: Privacy
) -> Iterator[Excerpt]:
    room, words = MOST_LINES, set(WORD.findall(reproducer))

    def if_kept(part: re.Match[str]) -> str:
        text = part[0]
        if part.lastgroup == "string" and text not in reproducer:
            return f"{text[0]}…{text[0]}"
        if part.lastgroup == "word" and text not in words:
            return "…"
        return "" if part.lastgroup == "comment" else text

    def shown(line: bytes) -> str:
        text = re.sub(parts, if_kept, privacy.crossed(readable(line)))
        return clipped(privacy.scrubbed(ELISIONS.sub("…", text).rstrip()), LONGEST_LINE)

    for name, numbers in origin.lines.items():
        if name not in inputs or is_credential_file(name, inputs[name]):
            continue
        lines = inputs[name].removesuffix(b"\n").split(b"\n")
        if kept := sorted(number for number in numbers[:room] if 0 < number <= len(lines)):
            room -= len(kept)
            passages = [[Line(n, shown(lines[n - 1].rstrip())) for n in run] for run in runs(kept)]
            yield Excerpt(printable(privacy.scrubbed(name)), passages)
