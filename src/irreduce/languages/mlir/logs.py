"""Finds the IR in a log that shows the log's error."""

import shlex
import shutil
from dataclasses import replace
from pathlib import PurePosixPath

from irreduce.core.errors import NotReproducedError
from irreduce.core.failure import Failure
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.options import Options
from irreduce.core.oracle import Outcome
from irreduce.diagnosis.answer import Answer, DiagnosedError
from irreduce.diagnosis.findings import findings
from irreduce.diagnosis.paste import Line, Paste
from irreduce.failures.command import CommandReader
from irreduce.failures.masks import plain
from irreduce.languages.mlir import tasks
from irreduce.languages.mlir.dumps import Dump, declarations, dumps
from irreduce.languages.mlir.failures import ECHO, Diagnostics
from irreduce.languages.mlir.model.lexer import Range
from irreduce.languages.mlir.model.module import ENCODING
from irreduce.languages.mlir.pipelines import PipedModule
from irreduce.languages.mlir.tool import opts

# With threads, the dumps of other functions come between the guilty one's and its error.
MOST_TRIED = 24


def propose(source: Input, context: Context) -> Proposals[bool]:
    """False if the user's check seems to be about the log itself."""
    log, given = plain(source.text.decode(ENCODING)), context.options
    reported: list[Failure] | None = None
    found, suggestion = dumps(log)[:MOST_TRIED], ""
    for dump in found:
        module, options = _module(source, log, dump, given), given
        if not given.has_command:
            options = replace(given, run=tasks.usual_command(module, dump.flag))
            suggestion = suggestion or options.command
            if not shutil.which(options.command.split()[0]):
                continue
        if reported is None:
            said = Diagnostics(CommandReader(None))(Outcome(log, 0, 0), module)
            reported = [failure for failure in said if ECHO not in failure.message]
        is_open = bool(given.test or given.oracle or given.hang)
        task = tasks.basic_task(module, source, options)
        task = task if is_open else replace(task, eligible=_Reported(reported, given.has_command))
        if given.hang or (yield from task.first_run(options.timeout)).failure:
            line = log.count("\n", 0, dump.span.start) + 1
            notes = (f"Reducing {dump.title}, from line {line:,} of {source.label}.",)
            fields = {"eligible": task.eligible, "suffix": ".mlir", "notes": notes}
            yield from tasks.propose(module, source, replace(context, options=options), **fields)
            return True
    if source.suffix(None) == ".mlir" or (given.has_command and not any(opts(given))):
        return False
    if given.has_command or not found:
        raise NotReproducedError(
            f"None of the IR in {source.label} fails under that command as the log says. Name the "
            "pass that failed, or print whole modules with --mlir-print-ir-before-all "
            "--mlir-print-ir-module-scope --mlir-disable-threading."
        )
    lines = [Line(number, text) for number, text in enumerate(log.split("\n"), 1)]
    remark = (
        "With the tool that printed it, and the pass that failed, that IR can be reduced:\n"
        f"  irreduce {shlex.quote(source.label)} --run {shlex.quote(suggestion)}"
    )
    lead = f"{source.label} holds MLIR, but no tool here shows the log's error on it."
    raise DiagnosedError(Answer(source.label, findings(Paste(lines)), [remark], lead=lead))


class _Reported:
    """A dump may lack what it needs, so only the log's own error counts, if it has one."""

    def __init__(self, failures: list[Failure], is_users_command: bool) -> None:
        self._words = {_words(failure) for failure in failures}
        self._takes_any = is_users_command and not failures

    def __call__(self, failure: Failure) -> bool:
        return self._takes_any or _words(failure) in self._words


def _words(failure: Failure) -> str:
    """A log has no exit status, and its stack is another build's."""
    is_bare_crash = failure.kind == "crash" and failure.signature[0].startswith(("SIG", "crash"))
    return "crash" if is_bare_crash else failure.signature[0]


def _module(source: Input, log: str, dump: Dump, options: Options) -> PipedModule:
    """The log without all else, so that its lines keep their numbers."""
    name = PurePosixPath(source.name).with_suffix(".mlir").name
    whole = tasks.read_module(name, log.encode(ENCODING), options)
    around = [(Range(0, dump.span.start), ()), (Range(dump.span.end, len(log)), ())]
    module = whole.edited(whole.replacing(None, around).changes)
    missing = [(Range(0, 0), (declarations(module.outline),))]
    module = module.edited(module.replacing(None, missing).changes)
    module.input_name = source.name
    return module
