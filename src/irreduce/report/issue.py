"""issue.md, to paste into GitHub or Discourse."""

import re
from collections.abc import Iterable, Iterator
from pathlib import PurePosixPath

from pygments.lexers import get_all_lexers

from irreduce.core.explanation import Graph, Sentence
from irreduce.report.contents import Report
from irreduce.report.progress import describe
from irreduce.report.script import FOLDER
from irreduce.report.wording import (
    clipped,
    origin_sentences,
    package_sentences,
    site_sentence,
    telling,
)

GITHUB_LIMIT = 65_536
LISTING_ROOM, OUTPUT_ROOM = 36_000, 8_000
STROKES = {"cause": "#1a7f37", "fault": "#cf222e"}
EDGE_STROKE = "#bf8700"


def issue(report: Report) -> str:
    """What does not fit is cut, and said to be."""
    share = 1.0
    while True:
        text = "\n\n".join(_paragraphs(report, share)) + "\n"
        if len(text.encode("utf-16-le", errors="replace")) // 2 < GITHUB_LIMIT:
            return text
        if share < 0.01:
            return text[: GITHUB_LIMIT // 2 - 1]
        share /= 2


def code(text: str) -> str:
    """An inline span that nothing in the text can end."""
    text = " ".join(text.splitlines()) or " "
    ticks = "`" * (_longest_ticks(text) + 1)
    return f"{ticks} {text} {ticks}" if "`" in text else f"{ticks}{text}{ticks}"


def fenced(text: str, language: str = "text") -> str:
    ticks = "`" * max(3, _longest_ticks(text) + 1)
    return f"{ticks}{language}\n{text.rstrip()}\n{ticks}"


def mermaid(graph: Graph) -> str:
    lines = ["flowchart TD"]
    for index, node in enumerate(graph.nodes):
        marked = (f"{s.role}: {clipped(s.text, 60)}" for s in node.statements if s.role)
        label = "<br>".join(map(_entities, [clipped(node.label, 60), *marked]))
        lines.append(f'  n{index}["{label}"]')
        strokes = [STROKES[role.look] for role in node.roles]
        lines += [f"  style n{index} stroke:{stroke},stroke-width:3px" for stroke in strokes[-1:]]
    for edge in graph.edges:
        look = edge.role.look if edge.role else ""
        arrow = "-.->" if look == "missing" else "==>" if look else "-->"
        words = str(edge.role) if look in ("missing", "mismatch") else edge.label
        label = f'|"{_entities(words)}"|' if words else ""
        lines.append(f"  n{edge.source} {arrow}{label} n{edge.target}")
    if marked_edges := ",".join(str(i) for i, edge in enumerate(graph.edges) if edge.role):
        lines.append(f"  linkStyle {marked_edges} stroke:{EDGE_STROKE}")
    return "\n".join(lines)


def _paragraphs(report: Report, share: float) -> Iterator[str]:
    explanation = report.explanation
    yield f"# {code(report.title)}"
    if report.undefined:
        yield f"**Warning.** {_prose(report.undefined)}"
    yield "## Reproducer"
    yield from _listings(report, int(LISTING_ROOM * share))
    if report.command and not report.expected:
        yield fenced(_shortened(report.command, int(OUTPUT_ROOM * share)), "sh")
    if report.attachments:
        names = ", ".join(map(code, report.attachments[:10]))
        yield f"The command also needs {names}, from the report's {code(FOLDER)} folder."
    yield from map(
        _prose, filter(None, [report.needs, report.guards, report.doubt, *report.caveats])
    )
    if report.link:
        yield f"[Open in {report.link.title}]({report.link.url})"
    yield "## What happens"
    if report.command and report.expected:
        yield fenced(_shortened(report.command, int(OUTPUT_ROOM * share)), "sh")
    yield fenced(_shortened(report.output, int(OUTPUT_ROOM * share)))
    if passes := report.passes:
        yield f"It needs the pass{'es' * (len(passes) > 1)} {', '.join(map(code, passes))}."
    yield from (sentence.render(code) for sentence in explanation.why)
    if explanation.graph:
        yield fenced(mermaid(explanation.graph), "mermaid")
    if ir := report.ir:
        yield "## The same failure in IR"
        if ir.guilty_pass:
            yield f"It is in the pass {code(ir.guilty_pass)}."
        yield from _listings(ir, int(LISTING_ROOM * share) // 2)
        if ir.command:
            yield fenced(_shortened(ir.command, int(OUTPUT_ROOM * share)), "sh")
        yield from map(_prose, filter(None, [ir.needs, ir.doubt]))
        yield f"Its own report is in the folder {code('ir')}."
    yield "## What I expected"
    if expected := report.expected:
        yield "What this prints:"
        yield fenced(_shortened(expected.command, int(OUTPUT_ROOM * share)), "sh")
        yield fenced(_shortened(expected.output, int(OUTPUT_ROOM * share)))
    else:
        yield "_Describe the expected behaviour here._"
    sites = map(site_sentence, telling(explanation.sites))
    kept = [*origin_sentences(explanation.origin), *package_sentences(explanation.packages)]
    if origin := [*sites, *explanation.why_in_input, *kept]:
        yield "## Where it came from"
        yield _bullets(origin)
    yield "## Versions"
    versions = "\n".join(f"{name}: {version}" for name, version in report.versions.items())
    yield fenced(_shortened(versions, int(OUTPUT_ROOM * share)))
    yield f"Reduced by irreduce from {describe(report.before)} to {describe(report.after)}."


def _listings(report: Report, room: int) -> Iterator[str]:
    for index, (name, text) in enumerate(report.listings.items()):
        if room <= 0:
            yield f"{len(report.listings) - index} more did not fit: attach {code(FOLDER)}."
            return
        yield f"{code(name)}:" if len(text) <= room else f"The start of {code(name)} (attach it):"
        yield fenced(text[:room], _language(name))
        room -= len(text) + len(name) + 20


def _language(name: str) -> str:
    """No guess where languages share a suffix: `.pl` is Perl or Prolog."""
    pattern = "*" + PurePosixPath(name).suffix
    found = [aliases[0] for _, aliases, patterns, _ in get_all_lexers() if pattern in patterns]
    return found[0] if len(found) == 1 else "text"


def _bullets(sentences: Iterable[Sentence]) -> str:
    return "\n".join(f"- {sentence.render(code)}" for sentence in sentences)


def _prose(text: str) -> str:
    """For our own sentences, which may have code spans, and a path or a name in them."""
    return re.sub(r"(`[^`\n]+`)|[\\`*_<>\[\]&#@|~$!]", lambda m: m[1] or "\\" + m[0], text)


def _shortened(text: str, room: int) -> str:
    """Verifiers say what matters first, and crashes last."""
    if len(text) <= room:
        return text
    return f"{text[: room // 2]}\n[{len(text) - room:,} characters left out]\n{text[-room // 2 :]}"


def _longest_ticks(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)


def _entities(text: str) -> str:
    """Mermaid's own escapes, for all but letters, digits and harmless marks."""
    return re.sub(r"[^A-Za-z0-9 ,.=]", lambda found: f"#{ord(found[0])};", text)
