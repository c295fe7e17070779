"""Which inputs are C and its kin."""

from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.lowering import Above, Lowering
from irreduce.core.options import Options
from irreduce.source.language import SourceLanguage

SUFFIXES = (".cu", ".cuh", ".hip", ".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".i", ".ii")


class Cxx(SourceLanguage):
    flags = ("gpu", "emit_ir")

    def claims(self, source: Input, options: Options) -> bool:
        return bool(source.crash_script) or source.suffix(options.entry) in SUFFIXES

    def prepare(self, source: Input, context: Context) -> Proposals[None]:
        from irreduce.languages.cxx.crashes import tasks as crashes
        from irreduce.languages.cxx.tasks import propose

        if source.crash_script:
            return crashes.propose(source, source.crash_script, context)
        return propose(source, context.options)

    def lower(self, above: Above) -> Lowering:
        from irreduce.languages.llvm.front_ends.lowering import lower

        return lower(above)
