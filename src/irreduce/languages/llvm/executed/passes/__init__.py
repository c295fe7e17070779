"""The passes for a module that is run, in the order they run.

No function can go before the calls to it, so the search works down from the entry points: it thins
them out, inlines what they still call, and only then looks into every function.
"""

from collections.abc import Iterator
from typing import Any

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Stage
from irreduce.languages.llvm.executed.passes import control, details, sizes, structure, values
from irreduce.languages.llvm.executed.program import ExecutedModule
from irreduce.languages.llvm.model.edits import Local, Together
from irreduce.languages.llvm.passes import guesses, metadata, names


def in_entry_points(edits: details.Edits) -> details.Edits:
    def first(module: ExecutedModule, hints: Hints) -> Iterator[Edit]:
        for edit in edits(module, hints):
            part = edit.edits[0] if isinstance(edit, Together) else edit
            if not (isinstance(part, Local) and part.key in module.entry_points):
                break  # A module lists its roots first.
            yield edit

    return first


TRACED = ExecutedModule.traced
PASSES: tuple[Pass[Any], ...] = (
    Pass("entry-points", structure.entry_points, Stage.FIRST),
    Pass("debug-info", guesses.debug_info, Stage.FIRST),
    Pass("unrun", structure.unrun, Stage.FIRST, study=TRACED),
    Pass("fold", structure.fold, Stage.FIRST),
    Pass("dead-code", structure.dead_code, Stage.FIRST),
    Pass("entry-calls", in_entry_points(values.calls)),
    Pass("entry-objects", values.objects),
    Pass("entry-results", in_entry_points(values.call_results), study=TRACED),
    Pass("entry-loops", in_entry_points(control.loops)),
    Pass("inline", structure.inline),
    Pass("unused", details.unused, Stage.FINE),
    Pass("attributes", details.attributes, Stage.FINE),
    Pass("calls", values.calls, Stage.FINE),
    Pass("sizes", sizes.sizes, Stage.FINE, batch=False),
    Pass("loops", control.loops, Stage.FINE),
    Pass("bounds", sizes.bounds, Stage.FINE),
    Pass("branches", control.branches, Stage.FINE),
    Pass("statics", structure.statics, Stage.FINE, study=TRACED),
    Pass("snapshots", structure.snapshots, Stage.FINE, study=TRACED),
    Pass("effects", values.effects, Stage.FINE),
    Pass("flags", details.flags, Stage.FINE),
    Pass("observed-values", values.observed_values, Stage.FINE, study=TRACED),
    Pass("arithmetic", values.arithmetic, Stage.FINE),
    Pass("twins", values.twins, Stage.FINE),
    Pass("indices", details.indices, Stage.FINE),
    Pass("lookups", values.lookups, Stage.FINE),
    Pass("parameters", structure.parameters, Stage.FINE),
    Pass("vectors", sizes.vectors, Stage.POLISH, batch=False),
    Pass("rows", sizes.rows, Stage.POLISH, batch=False),
    Pass("initializers", details.initializers, Stage.POLISH),
    Pass("constants", details.constants, Stage.POLISH),
    Pass("layout", details.layout, Stage.POLISH),
    Pass("metadata-fields", metadata.fields, Stage.POLISH),
    Pass("names", details.own_names(names.names), Stage.POLISH),
)
ANONYMIZE: Pass[Any] = Pass("anonymize", details.own_names(names.anonymize), Stage.POLISH)
