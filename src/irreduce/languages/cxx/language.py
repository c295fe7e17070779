"""Which inputs are C and its kin."""

from collections.abc import Sequence

from irreduce.core.growth import Best
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.lowering import Above, Lowering
from irreduce.core.options import Options
from irreduce.core.oracle import Probing
from irreduce.source.language import SourceLanguage

SUFFIXES = (".cu", ".cuh", ".hip", ".c", ".h", ".cc", ".cpp", ".cxx", ".hpp", ".i", ".ii")


class Cxx(SourceLanguage):
    flags = ("gpu", "emit_ir", "reduce_passes")

    def claims(self, source: Input, options: Options) -> bool:
        if source.is_folder and options.good and not options.entry:
            return any(name.endswith((".c", ".cc", ".cpp", ".cxx", ".cu")) for name in source.files)
        return bool(source.crash_script) or source.suffix(options.entry) in SUFFIXES

    def prepare(self, source: Input, context: Context) -> Proposals[None]:
        from irreduce.languages.cxx.crashes import tasks as crashes
        from irreduce.languages.cxx.tasks import propose

        if context.options.reduce_passes:
            from irreduce.languages.cxx.executed import bisection

            bisection.check(context.options)
        if source.crash_script:
            return crashes.propose(source, source.crash_script, context)
        return propose(source, context.options)

    def blame(self, best: Best, options: Options) -> Probing[Sequence[str]]:
        from irreduce.languages.cxx.executed.bisection import guilty

        assert best.failure.runs
        return guilty(best.task.oracle, best.program.candidate, best.failure.runs[0], options)

    def lower(self, above: Above) -> Lowering:
        from irreduce.languages.llvm.front_ends.lowering import lower

        return lower(above)
