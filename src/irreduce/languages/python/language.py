"""Which inputs are Python."""

import re

from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.options import Options
from irreduce.core.oracle import Probing
from irreduce.core.reduction import Reduction
from irreduce.source.language import SourceLanguage


class Python(SourceLanguage):
    flags = ("python", "gpu", "emit_ir", "llvm")

    def claims(self, source: Input, options: Options) -> bool:
        if suffix := source.suffix(options.entry):
            return suffix in (".py", ".ipynb")
        if source.is_folder:
            return bool(re.search(r"\b(?:python|pytest)[\d.]*\b", options.run or ""))
        return bool(re.match(rb"#!.*python", source.data))

    def prepare(self, source: Input, context: Context) -> Proposals[None]:
        from irreduce.languages.python.tasks import propose

        return propose(source, context)

    def lower(
        self, reduction: Reduction, context: Context
    ) -> Probing[tuple[Input, Options] | None]:
        from irreduce.languages.python.lowering import emitted

        return emitted(reduction, context)
