"""Which inputs hold LLVM IR, and what can be said of a reduced module."""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from pathlib import PurePosixPath

from irreduce.core.candidate import Files
from irreduce.core.errors import UsageError
from irreduce.core.explanation import Explanation
from irreduce.core.failure import Failure
from irreduce.core.input import Input
from irreduce.core.language import Context, Language, Link, Proposals, Reproducer
from irreduce.core.options import Options
from irreduce.core.reduction import Reduction
from irreduce.diagnosis.inputs import is_paste
from irreduce.failures.masks import plain
from irreduce.languages.llvm.model.dialect import BITCODE_MAGIC

LOOKS_LIKE_IR = rb"""(?mx)
    \b(?:define|declare)\ [^\n@]{0,400}@[-\w."$] | target\ (?:triple|datalayout)\ =
    | \ =\ (?:phi|getelementptr|icmp|alloca|load|call)\ [^\n]{0,200}[%@] | ;\ ModuleID\ =
    | ^[@!][-\w.$"]+\ =\ | Reason:\ unsupported | InvalidIRError | not\ dominate\ all\ uses
    | br\ label\ % | function\ failed\ verification | Broken\ (?:module|function)\ found
    | m(?:define|getelementptr|icmp|phi)\x1b"""
SURELY_IR = re.compile(r"\.ll(?:\.\w+)?$")
# These hold something like IR, but no module that LLVM's parser would read.
NOT_MODULES = (".mir", ".mlir", ".ttir", ".ttgir", ".ptx", ".s")


class LlvmIr(Language):
    flags = ("llvm", "gpu", "julia", "python", "reduce_passes")
    # Names are what an excerpt is for, so quoted values and labels are matched first, and stay.
    parts = r"""[%@$]"[^"]*"|^"[^"]*":|(?P<string>"[^"]*"?)|(?P<comment>;.*)"""

    def claims(self, source: Input, options: Options) -> bool:
        if source.is_folder or source.suffix(None) in NOT_MODULES:
            return False
        is_declared = source.data.startswith(BITCODE_MAGIC) or source.suffix(None) == ".ll"
        # Only reading a paste tells whether it holds IR. If it holds none, it is diagnosed.
        return (
            is_declared or is_paste(source, options) or bool(re.search(LOOKS_LIKE_IR, source.text))
        )

    def get_ready(self, name: str, options: Options, cleanup: ExitStack) -> None:
        if not SURELY_IR.search(name):
            return
        from irreduce.languages.llvm.oracles import installs, verifier
        from irreduce.oracles.process import start_spare

        if options.has_command:  # For the screen, and for a fork server.
            for confines in (False, not options.unconfined):
                start_spare(confines, cleanup)
        elif not (options.llvm or options.julia):
            verifier.start_early(installs.bundled(), cleanup)

    def prepare(self, source: Input, context: Context) -> Proposals[None]:
        from irreduce.languages.llvm.tasks import propose

        if context.options.reduce_passes and not context.options.run:
            raise UsageError("--reduce-passes needs --run 'opt ... {}'")
        return propose(source, context)

    def explain(self, reduction: Reduction) -> Explanation:
        from irreduce.languages.llvm.explanation.sources import explanation
        from irreduce.source.spans import Sources

        if isinstance(reduction.program, Sources):  # A text that only mentions IR.
            return super().explain(reduction)
        if reduction.goal.failure.kind != "invalid-ir":
            return explanation(reduction)
        from irreduce.failures.reasons import with_reasons

        return with_reasons(explanation(reduction), reduction)

    def listing(self, failures: Sequence[Failure]) -> str:
        from irreduce.languages.llvm.gpu.failures import listing

        return listing(failures)

    def telling_words(self, reduction: Reduction) -> list[str]:
        from irreduce.languages.llvm.model.naming import telling_words

        return telling_words(os.fsdecode(_text(reduction)))

    def portable(self, reduction: Reduction) -> Files:
        name = PurePosixPath(reduction.program.candidate.entry).with_suffix(".ll")
        return {str(name): next(iter(reduction.readable.values()))}

    def input_texts(self, reduction: Reduction) -> Files:
        source, run = reduction.input, reduction.task.program.candidate.files
        if source.name in run:
            return run
        return {**run, source.name: plain(source.text.decode(errors="replace")).encode()}

    def regression_test(self, failure: Failure, reproducer: Reproducer) -> tuple[Files, str]:
        from irreduce.languages.llvm.regression import regression_test

        return regression_test(failure, reproducer)

    def link(self, reproducer: Reproducer, versions: Mapping[str, str]) -> Link | None:
        from irreduce.languages.llvm.explorer import link

        majors = re.findall(r"LLVM version (\d+)", " ".join(versions.values()))
        if not reproducer.words or b"\0" in reproducer.data:
            return None
        module = reproducer.data.decode(errors="replace")
        return link(module, reproducer.words, int(majors[0]) if majors else None)


def _text(reduction: Reduction) -> bytes:
    return reduction.program.candidate.files[reduction.program.candidate.entry]
