"""Which inputs are Julia."""

import re
from collections.abc import Iterator
from dataclasses import replace

from irreduce.core.explanation import Explanation, Sentence
from irreduce.core.growth import Best, Trial
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.lowering import Above, Lowering
from irreduce.core.options import Options
from irreduce.core.reduction import Reduction
from irreduce.source.language import SourceLanguage

REPLAYED = (
    "The result starts from the values that {} was given in your run. "
    "If those were wrong already, the fault is in a caller."
)


class Julia(SourceLanguage):
    flags = ("julia", "keep_package", "emit_ir")

    def claims(self, source: Input, options: Options) -> bool:
        suffix = source.suffix(options.entry)
        if suffix == ".ipynb":
            notebook = source.files[source.entry(options.entry)]
            return bool(re.search(rb'"(?:language|name)":\s*"julia', notebook))
        runs_julia = source.is_folder and re.search(r"\bjulia[\d.]*\b", options.run or "")
        return suffix == ".jl" or bool(runs_julia and not suffix)

    def prepare(self, source: Input, context: Context) -> Proposals[None]:
        from irreduce.languages.julia.numeric import DIALECT
        from irreduce.languages.julia.tasks import propose
        from irreduce.source.numeric.tasks import keeping_comparisons

        return keeping_comparisons(propose(source, context), DIALECT, context.options)

    def regrow(self, best: Best, trial: Trial, context: Context) -> Iterator[Best]:
        from irreduce.languages.julia.packages.copies import without_packages

        return without_packages(best, trial, context)

    def explain(self, reduction: Reduction) -> Explanation:
        from irreduce.failures.reasons import with_reasons
        from irreduce.languages.julia.model.program import JuliaProgram
        from irreduce.languages.julia.packages.credits import owed

        program, explanation = (
            reduction.program,
            with_reasons(super().explain(reduction), reduction),
        )
        if not isinstance(program, JuliaProgram):
            return explanation
        doubts = [Sentence(REPLAYED, (program.replayed,))] if program.replayed else []
        return replace(
            explanation,
            why_in_input=(*explanation.why_in_input, *doubts),
            packages=(*owed(program, is_finished=not reduction.ending.is_early),),
        )

    def lower(self, above: Above) -> Lowering:
        from irreduce.languages.julia.lowering import lower

        return lower(above)
