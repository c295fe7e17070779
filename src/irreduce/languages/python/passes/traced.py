"""Passes that use one traced run: what never ran, and the launch that failed."""

import codecs
import json
import re
from bisect import bisect_right
from collections.abc import Hashable, Iterator, Mapping
from pathlib import PurePosixPath

from irreduce.core.failure import Hints, Place
from irreduce.core.oracle import Call
from irreduce.core.program import Ask, Edit
from irreduce.languages.python.findings import read_findings
from irreduce.languages.python.model.program import PythonProgram
from irreduce.languages.python.model.trace import Plan, Trace
from irreduce.languages.python.passes import outline
from irreduce.source import layout
from irreduce.source.grammar import Function
from irreduce.source.spans import Change
from irreduce.source.syntax import Node, line_starts

# A traced run is dear, so it is repeated only for a program that has shrunk to this share.
RETRACE_SHRINK = 0.6
# Each costs a call that compiles, and the innermost, which come first, are the likeliest.
MOST_LAUNCHES = 12


def study(seconds: float, program: PythonProgram, ask: Ask) -> PythonProgram:
    candidate = program.candidate
    is_recent = program.trace and candidate.size.bytes > RETRACE_SHRINK * program.trace.size
    if program.trace and is_recent and program.trace.was_open == program.is_open:
        return program
    return knowing(program, ask(Call(candidate, seconds, probe="trace")).data)


def files_of_launches(findings: bytes) -> set[str]:
    """Those that a replay takes its functions from."""
    rows = (row for row in read_findings(findings) if row[0] == "begin")
    return {file for _, _, ways in rows for plan in ways for file in _files(plan)}


def _files(plan: Plan) -> set[str]:
    return {step[0] for step in plan["steps"] if not isinstance(step, str)}


def knowing(program: PythonProgram, findings: bytes) -> PythonProgram:
    candidate = program.candidate
    lines: set[tuple[str, int]] = set()
    compiled: set[str] = set()
    plans: dict[int, list[Plan]] = {}
    zeros: dict[Hashable, tuple[list[int], str]] = {}
    last: list[Plan] = []
    for row in read_findings(findings):
        match row:
            case "line", file, line:
                lines.add((file, line))
            case "compiled", _, name:
                compiled.add(name)
            case "value", file, line, shape, dtype:
                if statement := program.statement_at(Place(file, line)):
                    zeros[program.identity(statement)] = shape, dtype
            case "begin", number, ways:
                plans[number] = ways
            case "end", number if number in plans:
                last = plans.pop(number)
    failed = [plan for number in sorted(plans, reverse=True) for plan in plans[number]] or last
    unrun = frozenset(map(program.identity, _unrun(program, lines, compiled) if lines else ()))
    if lines and not program.is_open:
        unrun = frozenset(outline.idle(program, lines))
    result = program.copied()
    result.trace = Trace(
        candidate.digest,
        candidate.size.bytes,
        program.is_open,
        unrun,
        zeros,
        (*failed[:MOST_LAUNCHES],),
    )
    return result


def unrun(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a statement that never ran, and so all that follows the failure."""
    never = program.trace.unrun if program.trace else frozenset()
    for statement in program.statements:
        if program.identity(statement) in never and not program.is_fixed(statement):
            yield program.edit("unrun", statement, drops=[statement])


def recorded_values(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """In a Triton kernel, replace what is assigned with zeros of the same shape and type."""
    zeros = program.trace.zeros if program.trace else {}
    aliases = {i.item.span.file: i.bound for i in program.imports if i.path == "triton.language"}
    for statement in reversed(program.statements) if zeros else ():
        assignment, tl = program.assignment(statement), aliases.get(statement.span.file)
        if assignment and tl and (known := zeros.get(program.identity(statement))):
            text = f"{tl}.zeros({known[0]}, {tl}.{known[1]})".encode()
            if (
                program.names.used_by(assignment.value)
                and program.text(assignment.value.span) != text
            ):
                yield program.edit("zeros", statement, [Change(assignment.value.span, (text,))])


def launch(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Replace the whole program with one failing compilation and what it refers to."""
    trace, main = program.trace, program.main
    if not trace or trace.digest != program.candidate.digest or main not in program.documents:
        return
    for number, plan in enumerate(trace.plans):
        files = {main, *_files(plan)}
        if pieces := _script(program if program.is_open else program.parsing(files), plan):
            # Without these, an installed package of the same name would be preferred.
            packages = [
                f"{folder}/__init__.py".removeprefix("./") for folder in PurePosixPath(main).parents
            ]
            kept = [name for name in packages if name in program.documents and name != main]
            others = [name for name in program.documents if name not in (main, *kept)]
            whole = program.whole(main)
            changes = [Change(whole, (*pieces,)), *(Change(program.whole(name)) for name in kept)]
            variant = number, trace.digest
            yield program.splice("launch", whole, changes, variant, others)


def _line(program: PythonProgram, node: Node, offset: int | None = None) -> int:
    starts = line_starts(program.data(node))
    return bisect_right(starts, node.span.start if offset is None else offset)


def _unrun(program: PythonProgram, lines: set[tuple[str, int]], compiled: set[str]) -> list[Node]:
    def ran(node: Node) -> bool:
        numbers = range(_line(program, node), _line(program, node, node.span.end) + 1)
        return any((node.span.file, number) in lines for number in numbers)

    idle = [function for function in program.functions if not ran(function.body)]
    kept = _compiled(program, idle, compiled)
    found: list[Node] = []
    for statement in program.statements:
        is_declaration = statement.kind in ("global_statement", "nonlocal_statement")
        if is_declaration or any(other.holds(statement) for other in [*found[-1:], *kept]):
            continue
        if not ran(statement):
            found.append(statement)
    return found


def _compiled(program: PythonProgram, idle: list[Function], names: set[str]) -> list[Node]:
    """The bodies that Python never entered, but a compiler may have read."""
    kept = [f for f in idle if program.spell(f.name) in names]
    for function in kept:
        called = set(map(program.spell, function.body.find("identifier")))
        kept += [f for f in idle if program.spell(f.name) in called and f not in kept]
    return [function.body for function in kept]


def _script(program: PythonProgram, plan: Plan) -> list[layout.Piece] | None:
    data = program.documents[program.main].data
    end = layout.newline(data)
    pieces: list[layout.Piece] = [codecs.BOM_UTF8] if data.startswith(codecs.BOM_UTF8) else []
    for node in program.trees[program.main].children[:2]:
        pieces += [program.text(node.span).rstrip(), end] if _is_coding(program, node) else []
    pieces += [
        line.encode() + end for line in ["import pytest"] * ("[" in program.test) + plan["imports"]
    ]
    was_function = True
    for step in plan["steps"]:
        is_text = isinstance(step, str)
        is_function = not is_text or "\n" in step
        pieces += [end * 2] if is_function or was_function else []
        written = [step.encode().replace(b"\n", end)] if is_text else _function(program, *step)
        if not written:
            return None
        pieces, was_function = [*pieces, *written, end], is_function
    return [*pieces, end * 2, *(line.encode() + end for line in _ending(program, plan["launch"]))]


def _ending(program: PythonProgram, launch: str) -> list[str]:
    """The launch, inside the test that the command asks for, if there is one."""
    if not program.test:
        return [launch]
    *classes, function = program.tests
    case = program.test.partition("[")[2].removesuffix("]")
    parameters = ", ".join(["self"] * bool(classes) + ["case"] * bool(case))
    lines = [f'@pytest.mark.parametrize("case", [{json.dumps(case)}])'] * bool(case)
    lines += [f"def {function}({parameters}):", f"    {launch}"]
    for name in reversed(classes):
        lines = [f"class {name}:", *(f"    {line}" for line in lines)]
    return lines


def _is_coding(program: PythonProgram, node: Node) -> bool:
    return node.kind == "comment" and program.is_fixed(node)


def _function(
    program: PythonProgram,
    file: str,
    line: int,
    name: str,
    decorator: str | None,
    renames: Mapping[str, str],
) -> list[layout.Piece] | None:
    here = (f for f in program.functions if f.node.span.file == file)
    function = next((f for f in here if _line(program, f.name) == line), None)
    if not function:
        return None
    node, data = function.node, program.data(function.node)
    swaps = [Change(function.name.span, (name.encode(),))] * (name != program.spell(function.name))
    swaps += [
        Change(use.span, (renames[spelled].encode(),))
        for use in function.node.find("identifier", "attribute")
        if (spelled := re.sub(r"\s", "", program.spell(use))) in renames
        and use.role not in ("attribute", "name")
    ]
    if not decorator:
        return layout.copied(data, node.span, b"", swaps)
    body = layout.copied(data, program.definition(node).span, b"", swaps)
    return [f"@{decorator}".encode() + layout.newline(data), *body]
