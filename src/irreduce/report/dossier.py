"""All that a bug report says, scrubbed of what is private and ready for any format."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from irreduce.core.candidate import Files, Size
from irreduce.core.explanation import Explanation, Sentence
from irreduce.core.failure import Place
from irreduce.core.program import Origin
from irreduce.core.reduction import Step
from irreduce.report.explorer import Link
from irreduce.report.privacy import Privacy
from irreduce.report.progress import printable
from irreduce.report.wording import clipped, runs

CONTEXT_LINES, MOST_KEPT_LINES, LONGEST_LINE = 2, 60, 240


class Line(NamedTuple):
    number: int
    text: str
    is_kept: bool


class Excerpt(NamedTuple):
    """The lines of one input file that survive, with their neighbours."""

    file: str
    passages: list[list[Line]]


@dataclass(frozen=True, kw_only=True)
class Dossier:
    title: str
    listings: Mapping[str, str]
    """The reproducer's text, by file name."""
    attachments: tuple[str, ...]
    """The other files that the command needs."""
    command: str | None
    needs: str
    output: str
    doubt: str
    """Why the command was not seen to show the failure. Empty if it was."""
    explanation: Explanation
    excerpts: tuple[Excerpt, ...]
    versions: Mapping[str, str]
    link: Link | None
    before: Size
    after: Size
    calls: int
    seconds: float
    steps: tuple[Step, ...]
    caveats: tuple[str, ...]


def readable(data: bytes) -> str:
    return printable(data.decode(errors="replace").replace("\r\n", "\n"))


def excerpts(origin: Origin, files: Files, privacy: Privacy) -> Iterator[Excerpt]:
    room = MOST_KEPT_LINES
    for name, numbers in origin.lines.items():
        if name not in files or not (kept := numbers[:room]):
            continue
        room -= len(kept)
        lines = files[name].removesuffix(b"\n").split(b"\n")
        near = {n + step for n in kept for step in range(-CONTEXT_LINES, CONTEXT_LINES + 1)}
        shown = sorted(number for number in near if 0 < number <= len(lines))
        texts = {n: privacy.scrubbed(readable(lines[n - 1].rstrip())) for n in shown}
        passages = [
            [Line(n, clipped(texts[n], LONGEST_LINE), n in numbers) for n in run]
            for run in runs(shown)
        ]
        yield Excerpt(name, passages)


def scrubbed(explanation: Explanation, privacy: Privacy) -> Explanation:
    def clean(text: str) -> str:
        return printable(privacy.scrubbed(text))

    def sentence(old: Sentence) -> Sentence:
        return old._replace(quotes=tuple(map(clean, old.quotes)))

    def place(old: Place) -> Place:
        return Place(clean(old.file), old.line, clean(old.function))

    graph, origin = explanation.graph, explanation.origin
    if graph:
        nodes = (
            node._replace(
                label=clean(node.label),
                statements=tuple(s._replace(text=clean(s.text)) for s in node.statements),
            )
            for node in graph.nodes
        )
        graph = graph._replace(function=clean(graph.function), nodes=tuple(nodes))
    return Explanation(
        why=tuple(map(sentence, explanation.why)),
        graph=graph,
        why_in_input=tuple(map(sentence, explanation.why_in_input)),
        sites=tuple(s._replace(frames=tuple(map(place, s.frames))) for s in explanation.sites),
        origin=replace(origin, functions=tuple(map(clean, origin.functions))),
    )
