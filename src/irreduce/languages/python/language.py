"""Which inputs are Python."""

import re
from collections.abc import Iterator
from dataclasses import replace

from irreduce.core.explanation import Explanation
from irreduce.core.growth import Best, Trial
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.lowering import Above, Lowering
from irreduce.core.options import Options
from irreduce.core.reduction import Reduction
from irreduce.source.language import SourceLanguage


class Python(SourceLanguage):
    flags = ("python", "gpu", "emit_ir", "llvm", "keep_package")

    def claims(self, source: Input, options: Options) -> bool:
        if suffix := source.suffix(options.entry):
            return suffix in (".py", ".ipynb")
        if source.is_folder:
            return bool(re.search(r"\b(?:python|pytest)[\d.]*\b", options.run or ""))
        return bool(re.match(rb"#!.*python", source.data))

    def prepare(self, source: Input, context: Context) -> Proposals[None]:
        from irreduce.languages.python.numeric import DIALECT
        from irreduce.languages.python.tasks import propose
        from irreduce.source.numeric.tasks import keeping_comparisons

        return keeping_comparisons(propose(source, context), DIALECT, context.options)

    def regrow(self, best: Best, trial: Trial, context: Context) -> Iterator[Best]:
        from irreduce.languages.python.packages.copies import without_packages

        return without_packages(best, trial, context)

    def explain(self, reduction: Reduction) -> Explanation:
        from irreduce.languages.python.model.program import PythonProgram
        from irreduce.languages.python.packages.taking import owed

        assert isinstance(reduction.program, PythonProgram)
        return replace(super().explain(reduction), packages=tuple(owed(reduction.program)))

    def lower(self, above: Above) -> Lowering:
        from irreduce.languages.python.lowering import lower

        return lower(above)
