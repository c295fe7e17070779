"""What the user's tool is asked, beside whether a candidate fails."""

import re
from bisect import bisect_right
from dataclasses import replace
from itertools import accumulate

from irreduce.core.candidate import Candidate
from irreduce.core.oracle import Call
from irreduce.core.program import Ask
from irreduce.languages.mlir.model import reader, types
from irreduce.languages.mlir.model.module import ENCODING, Module
from irreduce.languages.mlir.tool import Opt
from irreduce.source.pipeline import PROBE_SECONDS

GENERIC = ("--mlir-print-op-generic", "--mlir-print-debuginfo", "--mlir-print-local-scope")
POSITION = re.compile(r'":(\d+):(\d+)\)$')


def printing(opt: Opt, candidate: Candidate, *flags: str) -> Call:
    return Call(replace(candidate, command=None), PROBE_SECONDS, probe=opt.printing(*flags))


def with_types(opt: Opt, module: Module, ask: Ask) -> Module:
    """Generic syntax has every type. Without its `loc`, an operation prints its own position."""
    if module.is_large:
        return module
    tree = module.tree
    unclear = (op for op in tree.operations if op.results and not types.is_spelled_out(op))
    if not (forms := {op: f for op in unclear if (f := types.form(op)) not in module.learnt}):
        return module
    text = bytearray(module.data)
    for start, end in tree.locations:
        text[start:end] = b" " * (end - start)
    outcome = ask(printing(opt, Candidate({module.entry: bytes(text)}, module.entry), *GENERIC))
    generic = reader.read(outcome.data.decode(ENCODING))
    located = {span.end: POSITION.search(span.of(generic.text)) for span in generic.locations}
    told: dict[tuple[int, int], list[str]] = {}
    for operation in generic.operations:
        if position := located.get(operation.span.end):
            told.setdefault((int(position[1]), int(position[2])), types.result_types(operation))
    starts = [0, *accumulate(len(line) + 1 for line in tree.text.split("\n"))]
    meanings = _meanings(module)
    learnt = dict(module.learnt)
    for operation, form in forms.items():
        line = bisect_right(starts, at := operation.name_span.start)
        found = told.get((line, at - starts[line - 1] + 1), [])
        is_whole = len(found) == len(operation.results)
        learnt[form] = tuple(_aliased(one, meanings) for one in found) if is_whole else ()
    studied = module.copied()
    studied.learnt = learnt
    return studied


def with_custom_syntax(opt: Opt, module: Module, ask: Ask) -> Module:
    tree = module.outline
    is_generic = any(op.is_generic for op in tree.functions or tree.top.operations)
    if module.reprinted is not None or not is_generic or tree.locations:
        return module
    outcome = ask(printing(opt, module.candidate))
    studied = module.copied()
    studied.reprinted = outcome.data if outcome.status == 0 else b""
    return studied


def _meanings(module: Module) -> list[tuple[str, str]]:
    """Each alias and its text. The parts of one are defined before it."""
    tree = module.outline
    texts = ((name, span.of(tree.text).partition("=")[2]) for name, span in tree.aliases)
    return [(name, " ".join(text.split())) for name, text in texts if re.match(r" *[#!a]", text)]


def _aliased(text: str, meanings: list[tuple[str, str]]) -> str:
    for name, meaning in meanings:
        text = re.sub(rf"{re.escape(meaning)}(?![\w.<])", name, text) if meaning in text else text
    return text
