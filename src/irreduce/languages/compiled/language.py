"""Rust, Objective-C and OpenCL, under `--emit-ir`."""

from irreduce.core.input import Input
from irreduce.core.lowering import Above, Lowering
from irreduce.core.options import Options
from irreduce.languages.text.language import Text

SUFFIXES = (".rs", ".m", ".mm", ".mi", ".mii", ".cl")


class CompiledText(Text):
    flags = ("emit_ir",)

    def claims(self, source: Input, options: Options) -> bool:
        return options.emit_ir and source.suffix(options.entry) in SUFFIXES

    def lower(self, above: Above) -> Lowering:
        from irreduce.languages.llvm.front_ends.lowering import lower

        return lower(above)
