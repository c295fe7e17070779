"""The passes for a program that must stay one that runs, and means something."""

import re
from bisect import bisect_right
from collections.abc import Callable, Hashable, Iterable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from irreduce.core.failure import Hints
from irreduce.core.oracle import Call
from irreduce.core.program import Ask, Edit, Pass, Stage
from irreduce.languages.cxx.executed.build import Build
from irreduce.languages.cxx.passes import PASSES
from irreduce.languages.cxx.program import CxxProgram
from irreduce.source.passes.prints import with_prints
from irreduce.source.spans import Change, Span
from irreduce.source.syntax import Node, line_starts

# These give code that only a compiler would be content with.
ONLY_TO_COMPILE = ("headers-bodies", "loop-headers", "prototypes", "ranges", "unknown-values")
LOOPS = ("for_statement", "while_statement", "do_statement")
ORDERS = ("<", "<=", ">", ">=", "!=")
COUNTED_LINE = re.compile(r"(?m)^ *(?:(#+|=+)|\d+\*?): *(\d+):|^ *-: *0:Source:(.*)")
CONVERSION = re.compile(rb"%%|%[-+ #0-9.]*[hlLzjt]*[a-zA-Z]|%")
# A traced run is dear, so it is repeated only for a program that has shrunk to this share.
RETRACE_SHRINK = 0.5


def _loop_controls(program: CxxProgram) -> Iterator[Node]:
    """Without any of these a loop never runs, or never ends, and that costs a whole timeout."""
    for loop in (node for node in program.nodes if node.kind in LOOPS):
        if update := loop.child("update"):
            yield from update.walk()
        test = loop.child("condition")
        while test and test.kind in ("condition_clause", "parenthesized_expression") and test.parts:
            test = test.parts[-1]
        if test and test.kind == "binary_expression" and program.spell(test.children[1]) in ORDERS:
            yield from (test, *test.parts[0].walk())


def _local_initializers(program: CxxProgram) -> Iterator[Node]:
    for function in program.functions:
        yield from (node.children[-1] for node in function.body.find("init_declarator"))


SPARED = {"expressions": _loop_controls, "declarators": _local_initializers}


def _sparing(row: Pass[Any], spared: Callable[[CxxProgram], Iterable[Node]]) -> Pass[Any]:
    """Without the edits at these nodes."""

    def edits(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
        roles = ("expression", "declarator")
        targets = {(role, program.identity(node)) for node in spared(program) for role in roles}
        return (edit for edit in row.edits(program, hints) if edit.target not in targets)

    return replace(row, edits=edits)


def passes(build: Build | None, seconds: float) -> list[Pass[Any]]:
    """With a build, gcov says what never ran, in a call that may take that many seconds."""
    table = [row for row in PASSES if row.name not in ONLY_TO_COMPILE]
    table = [_sparing(row, SPARED[row.name]) if row.name in SPARED else row for row in table]
    at = [row.name for row in table].index("statements")
    table[at:at] = [Pass("unrun", unrun, study=partial(_traced, build, seconds))] if build else []
    at = [row.name for row in table].index("expressions")
    table.insert(at, Pass("conversions", conversions, Stage.FINE))
    return with_prints(table)


def unrun(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a statement that never ran."""
    for statement in program.statements:
        if program.identity(statement) in program.unrun:
            yield program.edit("unrun", statement, drops=[statement])


def conversions(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove an argument of `printf`, with its conversion and the text before that."""
    for call in (node for node in program.nodes if node.kind == "call_expression"):
        items = call.parts[-1].parts if program.spell(call.parts[0]).endswith("printf") else []
        at = next((i for i, item in enumerate(items) if item.kind == "string_literal"), None)
        if at is None:
            continue
        (file, start, end), values = items[at].span, items[at + 1 :]
        found = [c for c in CONVERSION.finditer(program.data(call), start, end) if c[0] != b"%%"]
        if len(found) != len(values) or any(conversion[0] == b"%" for conversion in found):
            continue
        start = program.data(call).index(b'"', start) + 1
        for conversion, value in zip(found, values, strict=True):
            piece = Change(Span(file, start, conversion.end()))
            yield program.edit("conversion", value, [piece], drops=[value])
            start = conversion.end()


def _traced(build: Build, seconds: float, program: CxxProgram, ask: Ask) -> CxxProgram:
    size = program.candidate.size.bytes
    if program.is_outlined or 0 < RETRACE_SHRINK * program.traced_bytes < size:
        return program
    compiling = build.command(["g++" if build.is_cxx else "gcc", "-w", "--coverage"])
    probe = (
        f'rm -f "$PROBE".out-*; {compiling} && ( {build.run}\n) >/dev/null; '
        f'cd {build.folder} && gcov --stdout "$PROBE".out-*.gcda > "$PROBE"'
    )
    counts = ask(Call(program.candidate, seconds, probe=probe)).data.decode(errors="replace")
    traced = program.copied()
    traced.unrun, traced.traced_bytes = frozenset(_unrun(program, _lines(program, counts))), size
    return traced


def _lines(program: CxxProgram, counts: str) -> dict[tuple[str, int], bool]:
    """Whether each line that has code ran. A header's may be listed several times."""
    ran: dict[tuple[str, int], bool] = {}
    file = ""
    for never, line, path in COUNTED_LINE.findall(counts):
        if path:
            file = max((n for n in program.documents if f"/{path}".endswith(f"/{n}")), default="")
        else:
            ran[file, int(line)] = ran.get((file, int(line))) or not never
    return ran


def _unrun(program: CxxProgram, ran: dict[tuple[str, int], bool]) -> Iterator[Hashable]:
    starts = {file: line_starts(text.data) for file, text in program.documents.items()}

    def counted(node: Node) -> set[bool]:
        file, start, end = node.span
        lines = range(bisect_right(starts[file], start), bisect_right(starts[file], end - 1) + 1)
        return {ran[file, line] for line in lines if (file, line) in ran}

    # A function that was never called goes whole, once its callers have.
    for function in (f for f in program.functions if True in counted(f.body)):
        last: Node | None = None
        for statement in program.statements_in(function.body):
            is_its_end = statement.parent is function.body and program.returned(statement)
            if counted(statement) == {False} and not (
                is_its_end or (last and last.holds(statement))
            ):
                yield program.identity(last := statement)
