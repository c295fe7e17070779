"""The passes for CUDA C++, in the order in which they run."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Stage
from irreduce.languages.cxx.passes import (
    calls,
    classes,
    declarations,
    layout,
    library,
    preprocessor,
    templates,
)
from irreduce.languages.cxx.program import CxxProgram
from irreduce.source import passes as shared
from irreduce.source.passes import coarse, text
from irreduce.source.spans import Span, Splice
from irreduce.source.syntax import ERROR


def _touches(edit: Edit, spans: list[Span]) -> bool:
    changes = edit.changes if isinstance(edit, Splice) else ()
    return any(
        file == span.file and start <= span.end and span.start <= end
        for (file, start, end), _ in changes
        for span in spans
    )


def _if_misparsed(row: Pass[Any]) -> Pass[Any]:
    """A pass over plain text, for the statements that the parser could not read."""

    def edits(program: CxxProgram, hints: Hints) -> Iterable[Edit]:
        if not program.is_misparsed:
            return ()
        lost = [program.statement_of(node).span for node in program.nodes if node.kind == ERROR]
        return (edit for edit in row.edits(program, hints) if _touches(edit, lost))

    return replace(row, name=f"text-{row.name}", edits=edits, stage=Stage.POLISH)


PASSES: tuple[Pass[Any], ...] = (
    Pass("line-markers", preprocessor.line_markers, Stage.FIRST),
    *library.PASSES,
    Pass("outline-unmentioned", coarse.unmentioned, Stage.FIRST),
    # Bodies use operators and constructors without naming them, so those can go only afterwards.
    *sorted(coarse.PASSES, key=lambda row: row.edits is not coarse.bodies),
    Pass("noise", preprocessor.noise, Stage.FIRST),
    Pass("files", preprocessor.files),
    # Each type that goes takes templates along, so these come before the edits of expressions.
    Pass("bases", declarations.bases, Stage.FINE),
    Pass("types", declarations.types, Stage.FINE),
    Pass("aliases", templates.aliases, Stage.FINE),
    *shared.PASSES,
    Pass("merge-includes", preprocessor.merge_includes),
    Pass("conditionals", preprocessor.conditionals),
    Pass("pragmas", preprocessor.pragmas),
    Pass("namespaces", declarations.namespaces),
    Pass("reopenings", declarations.reopenings),
    Pass("prototypes", calls.prototypes),
    Pass("ranges", declarations.ranges),
    Pass("template-arguments", templates.template_arguments),
    Pass("macros", preprocessor.macros, Stage.FINE),
    Pass("deduced-types", templates.deduced_types, Stage.FINE),
    Pass("declarators", declarations.declarators, Stage.FINE),
    Pass("loops", declarations.loops, Stage.FINE),
    Pass("loop-headers", declarations.loop_headers, Stage.FINE),
    Pass("unknown-values", calls.unknown_values, Stage.FINE),
    Pass("specializations", classes.specializations, Stage.FINE),
    Pass("inline-bases", classes.inline_bases, Stage.FINE),
    Pass("twins", classes.twins, Stage.FINE),
    Pass("wrappers", classes.wrappers, Stage.FINE),
    Pass("structs", classes.structs, Stage.FINE),
    Pass("results", declarations.results, Stage.POLISH),
    Pass("assembly", declarations.assembly, Stage.POLISH),
    Pass("qualifiers", declarations.qualifiers, Stage.POLISH),
    Pass("parameter-names", calls.parameter_names, Stage.POLISH),
    Pass("reflow", layout.reflow, Stage.POLISH),
    *(_if_misparsed(row) for row in text.PASSES if row.name != "files"),
)
