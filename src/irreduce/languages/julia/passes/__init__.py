"""Julia's passes, in the order in which they run."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Stage
from irreduce.languages.julia.model.program import JuliaProgram
from irreduce.languages.julia.passes import control, files, forms, macros, strings, traced, types
from irreduce.source import passes as shared
from irreduce.source.passes import coarse

# Above this a program is mostly packages, whose signatures dispatch leaves little room to change.
MANY_LINES = 500


def _once_small(
    edits: Callable[[Any, Hints], Iterable[Edit]], program: JuliaProgram, hints: Hints
) -> Iterable[Edit]:
    return edits(program, hints) if program.candidate.size.lines <= MANY_LINES else ()


SHARED = {row.name: row for row in shared.PASSES}
OWN: tuple[Pass[Any], ...] = (
    Pass("outline-idle", traced.idle_at_first, Stage.FIRST),
    *coarse.PASSES,
    Pass("unused-files", files.unused_files),
    Pass("idle-methods", traced.idle_methods),
    Pass("unreachable", forms.unreachable),
    SHARED["comments"],
    Pass("docstrings", forms.docstrings),
    Pass("top-level", forms.top_level),
    Pass("listed-names", forms.listed_names),
    SHARED["focus"],
    Pass("main-line", forms.main_line),
    Pass("top-down", forms.top_down),
    SHARED["unused"],
    replace(SHARED["parameters"], edits=partial(_once_small, SHARED["parameters"].edits)),
    Pass("fields", partial(_once_small, types.fields)),
    SHARED["statements"],
    Pass("merge-includes", files.merge_includes),
    Pass("merge-packages", files.merge_packages),
    Pass("modules", forms.modules),
    Pass("files", files.files),
    SHARED["hoist"],
    Pass("lets", control.lets),
    Pass("loops", control.loops),
    Pass("string-lines", strings.lines),
    Pass("llvm-lines", strings.llvm_lines),
    Pass("macros", macros.macros, Stage.FINE),
    Pass("type-variables", types.type_variables, Stage.FINE),
    Pass("type-parameters", types.type_parameters, Stage.FINE),
    Pass("own-functions", forms.own_functions, Stage.FINE),
    Pass("functors", types.functors, Stage.FINE),
    Pass("interpolations", strings.interpolations, Stage.FINE),
    Pass("unquote", macros.unquote, Stage.FINE),
    Pass("annotations", types.annotations, Stage.FINE),
    Pass("lookups", control.lookups, Stage.FINE),
    Pass("comprehensions", control.comprehensions, Stage.FINE),
    Pass("defaults", control.defaults, Stage.FINE),
    Pass("inline-arguments", control.inline_arguments, Stage.FINE),
    Pass("direct-calls", control.direct_calls, Stage.FINE),
    Pass("late-parameters", SHARED["parameters"].edits, Stage.FINE),
    Pass("late-fields", types.fields, Stage.FINE),
    Pass("wrappers", types.wrappers, Stage.POLISH),
    Pass("lambdas", control.lambdas, Stage.POLISH),
    Pass("llvm-arguments", strings.llvm_arguments, Stage.POLISH),
    Pass("llvm-flags", strings.llvm_flags, Stage.POLISH),
    Pass("margins", forms.margins, Stage.POLISH),
    Pass("short-functions", forms.short_functions, Stage.POLISH),
)
TRACING = ("unused-files", "idle-methods", "unreachable", "statements")
PASSES = (*OWN, *(row for name, row in SHARED.items() if all(own.name != name for own in OWN)))


def with_tracing(passes: Sequence[Pass[Any]], folder: Path) -> tuple[Pass[Any], ...]:
    """For an oracle with a server."""
    study = partial(traced.study, folder)
    return tuple(replace(row, study=study) if row.name in TRACING else row for row in passes)
