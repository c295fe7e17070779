"""All that a bug report says, scrubbed of what is private and ready for any format."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

from irreduce.core.candidate import Size
from irreduce.core.explanation import Explanation, Sentence
from irreduce.core.failure import Place
from irreduce.core.language import Link
from irreduce.core.reduction import Step
from irreduce.failures.symbols import demangled
from irreduce.report.excerpts import Excerpt
from irreduce.report.privacy import Privacy
from irreduce.report.progress import printable


class Transcript(NamedTuple):
    command: str
    output: str


@dataclass(frozen=True, kw_only=True)
class Report:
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
    link: Link | None = None
    before: Size
    after: Size
    calls: int
    seconds: float
    steps: tuple[Step, ...]
    caveats: tuple[str, ...]
    ir: "Report | None" = None
    """Of the same failure, a level below."""
    guilty_pass: str = ""
    expected: Transcript | None = None
    """Under `--good`, the good command's run. `command` and `output` are then the bad one's."""
    passes: tuple[str, ...] = ()
    """Those that `--reduce-passes` has left."""
    guards: str = ""
    """What checked for undefined behaviour, as a sentence."""
    undefined: str = ""
    """A warning, if that found some."""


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
    return replace(
        explanation,
        why=tuple(map(sentence, explanation.why)),
        graph=graph,
        why_in_input=tuple(map(sentence, explanation.why_in_input)),
        sites=tuple(s._replace(frames=tuple(map(place, s.frames))) for s in explanation.sites),
        origin=replace(
            origin,
            functions=tuple(clean(demangled(name)) for name in origin.functions),
            lines={clean(name): numbers for name, numbers in origin.lines.items()},
        ),
    )
