"""The passes that only Python needs, and the order of them all."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Stage
from irreduce.languages.python.model.program import PythonProgram
from irreduce.languages.python.passes import (
    flatten,
    loops,
    outline,
    project,
    strings,
    traced,
    values,
)
from irreduce.source import layout
from irreduce.source import passes as shared
from irreduce.source.passes import coarse
from irreduce.source.spans import Change

CLAUSES = ("elif_clause", "else_clause", "except_clause", "finally_clause")


def docstrings(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a string that stands alone."""
    for statement in program.statements:
        if statement.kind == "expression_statement" and statement.children[0].kind == "string":
            yield program.edit("docstring", statement, drops=[statement])


def decorators(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a decorator."""
    for node in program.nodes:
        function = node.parent and program.function(node.parent)
        is_launched = function and not all(c.inlinable for c in program.invocations(function))
        is_only = node.parent and len(node.parent.parts) == 2
        if node.kind == "decorator" and not (is_launched and is_only):
            change = layout.without_statement(program.data(node), node.span)
            yield program.edit("decorator", node, [change])


def clauses(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Remove an `else`, `elif`, `except` or `finally`, a comprehension's `if`, or base classes."""
    for node in reversed(program.nodes):
        if node.kind in CLAUSES:
            change = layout.without_statement(program.data(node), node.span)
            yield program.edit("clause", node, [change])
        elif node.parent and (node.kind == "if_clause" or node.role == "superclasses"):
            before = node.parent.children[node.parent.children.index(node) - 1]
            yield program.edit("clause", node, [Change(node.span._replace(start=before.span.end))])


def annotations(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a type annotation, or a parameter's default."""
    for node in program.nodes:
        is_default = node.role == "value" and node.parent and "default_param" in node.parent.kind
        if node.parent and (is_default or node.role in ("type", "return_type")):
            before = node.parent.children[node.parent.children.index(node) - 2]
            span = node.span._replace(start=before.span.end)
            yield program.edit("annotation", node, [Change(span)])


def bare_values(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Keep only the value that a statement assigns, returns or tests."""
    for statement in program.statements:
        inner = statement.children[0] if statement.kind == "expression_statement" else statement
        value = inner.child("right") if "assignment" in inner.kind else None
        if statement.kind in ("return_statement", "assert_statement", "raise_statement"):
            value = next(iter(statement.parts), None)
        elif statement.kind in ("if_statement", "while_statement", "for_statement"):
            value = statement.child("condition") or statement.child("right")
        if value and any(value.find("call", "subscript", "binary_operator", "attribute")):
            is_used = bool(program.names.uses_outside(statement))
            change = Change(statement.span, (value.span,))
            yield program.edit("value", statement, [change], variant=is_used)


def unpack(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Turn `a, b = x, y` into two statements, and keep those whose target is used."""
    for statement in program.statements:
        inner = statement.children[0] if statement.kind == "expression_statement" else statement
        left, right = inner.child("left"), inner.child("right")
        if inner.kind != "assignment" or not left or not right or "pattern" not in left.kind:
            continue
        if right.kind in ("expression_list", "tuple", "list") and len(left.parts) == len(
            right.parts
        ):
            data = program.data(statement)
            gap = layout.newline(data) + layout.indent_at(data, statement.span.start)
            pieces: list[layout.Piece] = []
            for target, value in zip(left.parts, right.parts, strict=True):
                symbol = program.names.defines.get(target)
                is_used = not symbol or symbol.uses
                pieces += (gap, target.span, b" = ", value.span) if is_used else (gap, value.span)
            yield program.edit("unpack", statement, [Change(statement.span, (*pieces[1:],))])


def interpolations(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a field of an f-string or the text between two, or replace one of a single field."""
    for node in program.nodes:
        fields = [child for child in node.children if child.kind == "interpolation"]
        for piece in node.children[1:-1] if fields else ():
            yield program.edit("field", piece, [Change(piece.span)])
        if len(fields) == 1 and len(node.children) == 3:
            yield program.edit("value", node, [program.substitute(node, fields[0].parts[0])])
            yield program.edit("value", node, [Change(node.span, (b'"a"',))], variant="text")
        if node.kind == "string" and not fields and program.text(node.span)[:2] in (b'f"', b"f'"):
            yield program.edit("field", node, [Change(node.span._replace(end=node.span.start + 1))])


def grids(program: PythonProgram, hints: Hints) -> Iterator[Edit]:
    """Launch a single block. Other passes leave grids alone, so that launches stay valid."""
    for node in program.nodes:
        if program.is_launch(node):
            parts = program.parts(node)
            grid = b"1, 1" if len(parts) > 1 else b"(1,)"
            yield program.edit("grid", node, [Change(layout.covering(parts), (grid,))])


def passes(trace_seconds: float | None, may_remove_files: bool = True) -> list[Pass[Any]]:
    """`trace_seconds` limits a traced run. None where the oracle cannot make one."""
    study = partial(traced.study, trace_seconds) if trace_seconds else None
    table: list[Pass[Any]] = [
        Pass("launch", traced.launch, Stage.FIRST, study=study),
        Pass("unloaded", outline.unloaded, Stage.FIRST, study=study),
        Pass("uncalled", outline.uncalled, Stage.FIRST, study=study),
        Pass("package-imports", outline.package_imports, Stage.FIRST),
        *coarse.PASSES,
        Pass("unrun", traced.unrun, study=study),
        Pass("recorded-values", traced.recorded_values, study=study),
        Pass("files", project.files),
        Pass("docstrings", docstrings),
        Pass("merge", project.merge, Stage.FINE),
        Pass("fields", flatten.fields, Stage.FINE),
        Pass("classes", flatten.classes, Stage.FINE),
        Pass("generators", flatten.generators, Stage.FINE),
        Pass("loops", loops.loops, Stage.FINE),
        Pass("comprehensions", loops.comprehensions, Stage.FINE),
        Pass("zips", loops.zips, Stage.FINE),
        Pass("wrappers", flatten.wrappers, Stage.FINE),
        Pass("plain-attributes", flatten.plain_attributes, Stage.FINE),
        Pass("unpack", unpack, Stage.FINE),
        Pass("bare-values", bare_values, Stage.FINE),
        Pass("clauses", clauses, Stage.FINE),
        Pass("grids", grids, Stage.FINE),
        Pass("twins", values.twins, Stage.FINE),
        Pass("siblings", values.siblings, Stage.FINE),
        Pass("sink", values.sink, Stage.FINE),
        *shared.PASSES,
        *strings.PASSES,
        Pass("interpolations", interpolations, Stage.FINE),
        Pass("decorators", decorators, Stage.FINE),
        Pass("annotations", annotations, Stage.FINE),
        Pass("data", project.data_lines, Stage.FINE),
    ]
    return [row for row in table if may_remove_files or row.name not in ("files", "merge")]
