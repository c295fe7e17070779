"""report.html: one file, with no script and nothing to fetch."""

from collections.abc import Sequence

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import TextLexer, get_lexer_for_filename
from pygments.util import ClassNotFound

from irreduce.core.explanation import Sentence
from irreduce.report import drawing, plot, wording
from irreduce.report.contents import Report
from irreduce.report.progress import describe

MOST_LINES, LONGEST_LINE = 2000, 2000


def page(report: Report) -> str:
    environment = Environment(
        loader=PackageLoader("irreduce.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {"sentence": _sentence, "describe": describe, "prose": _prose}
    graph = report.explanation.graph
    statements = (
        (statement for node in graph.nodes for statement in node.statements) if graph else ()
    )
    return environment.get_template("report.html").render(
        report=report,
        explanation=report.explanation,
        roles={statement.text: statement.role for statement in statements if statement.role},
        picture=graph and drawing.draw(graph),
        progress=plot.plot(report.steps),
        highlighted=_highlighted,
        most_lines=MOST_LINES,
        drawing=drawing,
        plot=plot,
        wording=wording,
    )


def _sentence(sentence: Sentence) -> Markup:
    return Markup.escape(sentence.template).format(
        *map(Markup("<code>{}</code>").format, sentence.quotes)
    )


def _prose(text: str) -> Markup:
    """For our own sentences, which may have code spans."""
    pieces = enumerate(text.split("`"))
    return Markup().join(Markup("<code>{}</code>").format(p) if i % 2 else p for i, p in pieces)


def _highlighted(name: str, lines: Sequence[str]) -> list[Markup]:
    try:
        lexer: Lexer = get_lexer_for_filename(name, stripnl=False)
    except ClassNotFound:
        lexer = TextLexer(stripnl=False)
    text = "".join(wording.clipped(line, LONGEST_LINE) + "\n" for line in lines)
    return list(map(Markup, highlight(text, lexer, HtmlFormatter(nowrap=True)).split("\n")))
