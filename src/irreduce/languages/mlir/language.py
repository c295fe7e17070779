"""Which inputs hold MLIR."""

import re
from dataclasses import replace

from irreduce.core.errors import UsageError
from irreduce.core.explanation import KEPT, Explanation, Site
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.options import Options
from irreduce.core.reduction import Reduction
from irreduce.diagnosis.inputs import SUFFIX
from irreduce.failures.masks import plain
from irreduce.source.language import SourceLanguage

SUFFIXES = (".mlir", ".ttir", ".ttgir")
BYTECODE_MAGIC = b"ML\xefR"
# For a file with no telling name, such as standard input.
FIRST_LINE = rb"""(?x)(?:\s|//[^\n]*\n)*+
    (?:\#[\w.]+\ =\ |![A-Za-z_][\w.]*\ =\ (?:!\w|\w+<)|module\ (?:@|attributes\b|\{)
    |"\w+\.[\w.]+"\(|\w+\.\w+\ (?:\w+\ )*@)"""
SIGNS_OF_A_LOG = rb"(?m)^// -----// IR Dump (?:Before|After) "
REPRODUCER = b"mlir_reproducer: {"


class Mlir(SourceLanguage):
    flags = ("reduce_passes",)
    # A string before a parenthesis is an operation's name.
    parts = rf'(?P<comment>//.*)|"[\w.]+"(?=\()|{SourceLanguage.parts}'

    def claims(self, source: Input, options: Options) -> bool:
        if source.is_folder:
            return False
        if source.suffix(None) in SUFFIXES or source.data.startswith(BYTECODE_MAGIC):
            return True
        if not SUFFIX.fullmatch(source.suffix(None)) or source.is_binary:
            return False
        return _is_our_log(source, options) or (
            _begins_as_ir(source) and (options.has_command or _is_only_ir(source))
        )

    def prepare(self, source: Input, context: Context) -> Proposals[None]:
        from irreduce.languages.mlir import logs, tasks
        from irreduce.languages.text.language import Text

        if source.data.startswith(BYTECODE_MAGIC):
            raise UsageError(
                f"{source.label} is MLIR bytecode: print it with your tool, as in "
                f"mlir-opt {source.name} -o text.mlir, and reduce that"
            )
        data = source.with_text_of(source.name)[source.name]
        module = tasks.read_module(source.name, data, context.options)
        if _is_log(source) and (yield from logs.propose(source, context)):
            return
        is_module = source.suffix(None) in SUFFIXES or not _is_log(source)
        if is_module and not (source.is_binary or b"\0" in data or module.is_too_deep):
            yield from tasks.propose_file(module, source, context)
            return
        yield from Text().prepare(source, context)

    def explain(self, reduction: Reduction) -> Explanation:
        from irreduce.languages.mlir.model import locations
        from irreduce.languages.mlir.model.module import Module

        found, given = super().explain(reduction), reduction.task.program
        if not isinstance(given, Module) or given.candidate.files != reduction.input.files:
            return found
        lines = set(found.origin.lines.get(given.input_name, ()))
        kept = {frames[0]: Site(KEPT, frames) for frames in locations.places(given, lines)}
        return replace(found, sites=(*found.sites, *kept.values()))


def _begins_as_ir(source: Input) -> bool:
    return bool(re.match(FIRST_LINE, source.text))


def _is_log(source: Input) -> bool:
    """One dump in a file of MLIR's own suffix is a module that begins with a comment."""
    has_ir = b"IR Dump " in source.text or REPRODUCER in source.text
    banners = len(re.findall(SIGNS_OF_A_LOG, source.text)) if has_ir else 0
    if source.suffix(None) in SUFFIXES:
        return banners > 1
    return bool(banners) or (REPRODUCER in source.text and not _is_only_ir(source))


def _is_our_log(source: Input, options: Options) -> bool:
    """A compiler that goes on from MLIR to LLVM may print both, and fail in either."""
    if options.llvm or options.gpu or not _is_log(source):
        return False
    if re.search(r"mlir|\w-opt\b", options.command):
        return True
    from irreduce.languages.mlir.dumps import dumps
    from irreduce.languages.mlir.model.module import ENCODING

    has_llvm = re.search(rb"(?m)^define .*@", source.text)
    return not has_llvm and bool(options.has_command or dumps(plain(source.text.decode(ENCODING))))


def _is_only_ir(source: Input) -> bool:
    return _begins_as_ir(source) and source.text.rstrip().endswith(b"#-}")
