"""Replaces an f-string or a template with the source that it gives, so that this can be reduced."""

import json
from collections.abc import Iterator

from irreduce.core.growth import Best, Growth, Trial
from irreduce.core.language import Context
from irreduce.core.oracle import Call
from irreduce.languages.python.growth.tasks import PROBE_SECONDS, parts, task_for
from irreduce.languages.python.guest.probes import TEXT_PROBE
from irreduce.languages.python.model.embedded import dialect_of
from irreduce.languages.python.model.program import PythonProgram
from irreduce.source import layout
from irreduce.source.spans import Change
from irreduce.source.syntax import Node

BUILDERS = ("call", "binary_operator", "concatenated_string", "string")
# Any source has one of these, and most programs without one need no run to tell.
SIGNS = (b";", b"define ", b"__global__", b"read", b"render")


def with_rendered_texts(best: Best, trial: Trial, context: Context) -> Iterator[Best]:
    program, oracle = parts(best)
    nodes = [node for node in program.nodes if _may_build_text(program, node)]
    if not nodes or not any(
        sign in text.data for text in program.documents.values() for sign in SIGNS
    ):
        return
    wrapped = program.edited(
        Change(node.span, (f"{TEXT_PROBE}({number}, ".encode(), node.span, b")"))
        for number, node in enumerate(nodes)
    )
    found = context.ask(oracle, Call(wrapped.candidate, PROBE_SECONDS, probe="texts")).data
    texts = dict(map(json.loads, found.split(b"\n")[:-1]))
    changes = [
        Change(nodes[number].span, (literal,))
        for number, text in texts.items()
        if (literal := _literal(text, program.data(nodes[number])))
    ]
    if changes:
        grown = program.edited(changes)
        note = "Reducing the source that the program builds, in place of the code that builds it."
        growth = Growth(task_for(grown, best), note, lambda p: p.sort_key < program.sort_key)
        if isinstance(result := trial(best, growth), Best):
            yield result


def _may_build_text(program: PythonProgram, node: Node) -> bool:
    """Not in a kernel, whose compiler would read our wrapper."""
    if node.kind not in BUILDERS or not node.parent:
        return False
    if any(
        a.kind in ("decorated_definition", "string", "concatenated_string")
        for a in node.ancestors()
    ):
        return False
    is_literal = node.kind == "string" and not any(node.find("interpolation", "escape_sequence"))
    return not is_literal and node.parent.kind != "expression_statement"


def _literal(text: str, file: bytes) -> bytes | None:
    data = text.encode(errors="replace")
    if not dialect_of(data) or b'"""' in data:
        return None
    body = b"\n" + data.strip() + b"\n"
    return b'r"""%s"""' % body.replace(b"\n", layout.newline(file))
