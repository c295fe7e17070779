"""Replaces an f-string or a template with the source that it gives, so that this can be reduced."""

import re

from irreduce.core.oracle import Call, Probe, Probing
from irreduce.languages.python.findings import read_findings
from irreduce.languages.python.guest.probes import TEXT_PROBE
from irreduce.languages.python.model.embedded import dialect_of
from irreduce.languages.python.model.program import PythonProgram
from irreduce.languages.python.oracle import PythonOracle
from irreduce.source import layout
from irreduce.source.spans import Change
from irreduce.source.syntax import Node

# Not `str(module)`: where code builds IR with objects, the bug is in that code.
FILLS_IN = re.compile(rb"(?:format(?:_map)?|substitute|render|replace|join|dedent|read(?:_text)?)$")
# Without one of these in a string, a program is not worth a run to find out.
SIGN = re.compile(rb"__global__|__device__|\bdefine .*@|(?s:\) *\{.{0,2000};)|\.(?:cu|cpp|ll)\b")
# A kernel's compiler would read our wrapper.
OPAQUE = ("string", "concatenated_string", "decorator")


def rendered(
    program: PythonProgram, oracle: PythonOracle, seconds: float
) -> Probing[PythonProgram | None]:
    """None if the program builds no source."""
    if not any(SIGN.search(program.text(n.span)) for n in program.nodes if n.kind == "string"):
        return None
    nodes = [node for node in program.nodes if _may_build_text(program, node)]
    if not nodes:
        return None
    wrapped = program.edited(
        Change(node.span, (f"{TEXT_PROBE}({number}, ".encode(), node.span, b")"))
        for number, node in enumerate(nodes)
    )
    outcome = yield Probe(oracle, Call(wrapped.candidate, seconds, probe="texts"))
    last_values = dict(read_findings(outcome.data))
    changes = [
        Change(nodes[number].span, (literal,))
        for number, text in last_values.items()
        if (literal := _literal(text, program.data(nodes[number])))
    ]
    return program.edited(changes) if changes else None


def _may_build_text(program: PythonProgram, node: Node) -> bool:
    if node.kind == "call":
        builds = bool(FILLS_IN.search(program.text(node.children[0].span)))
    elif node.kind == "binary_operator":
        builds = node.children[1].kind in ("+", "%")
    else:
        is_computed = node.kind == "string" and any(node.find("interpolation", "escape_sequence"))
        builds = is_computed or node.kind == "concatenated_string"
    return builds and not (
        any(outer.kind in OPAQUE for outer in node.ancestors()) or program.is_compiled(node)
    )


def _literal(text: str, file: bytes) -> bytes | None:
    data = text.encode(errors="replace")
    if not dialect_of(data) or b'"""' in data:
        return None
    body = b"\n" + data.strip() + b"\n"
    return b'r"""%s"""' % body.replace(b"\n", layout.newline(file))
