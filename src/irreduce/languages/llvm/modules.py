"""LLVM IR, as text or bitcode, against the verifier or the user's command."""

import shlex
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import cached_property

from irreduce.core.candidate import Candidate, Files
from irreduce.core.errors import IrreduceError, UsageError
from irreduce.core.failure import Failure
from irreduce.core.oracle import Call, Outcome
from irreduce.core.program import Pass, Program
from irreduce.core.task import Input, Task
from irreduce.failures import verifier
from irreduce.job.inputs import as_plain_text
from irreduce.languages.context import Context
from irreduce.languages.llvm.model.dialect import has_typed_pointers
from irreduce.languages.llvm.model.limits import check_limits
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.oracles import installs
from irreduce.languages.llvm.oracles import readers as dialects
from irreduce.languages.llvm.oracles.bitcode import AssemblingOracle
from irreduce.languages.llvm.oracles.installs import Llvm
from irreduce.languages.llvm.oracles.verifier import ASSEMBLE, DISASSEMBLE, SCREEN, VerifierOracle
from irreduce.languages.llvm.passes import ANONYMIZE, PASSES
from irreduce.languages.registry import BITCODE_MAGIC


def prepare(source: Input, context: Context) -> Task:
    if source.data.startswith(BITCODE_MAGIC):
        return _bitcode_task(source, context)
    data = as_plain_text(source.data)
    task = module_task(data, source, context)
    if isinstance(task.screen, ValidityScreen):
        task.screen.get_ready()
    task = _unless_another_dialect(task, data, context)
    return task if source.path.suffix == ".ll" else replace(task, suffix=".ll")


def _unless_another_dialect(task: Task, data: bytes, context: Context) -> Task:
    """A parse error is no default failure if the user's LLVM is only of the wrong version."""
    options = context.options
    if options.oracle or options.hang or not (options.llvm or options.run):
        return task
    if not any(failure.kind == "parse" for failure in context.failures(task)):
        return task
    call = Call(Candidate({"input.ll": data}, "input.ll"), probe=SCREEN)
    for llvm in dialects.all_readers(data, options):
        failures = verifier.read(context.ask(VerifierOracle(llvm), call).output)
        if not any(failure.kind == "parse" for failure in failures):
            advice = f"That is likely a mismatch of versions and no bug: {llvm} reads this file."
            return replace(task, eligible=lambda failure: False, advice=advice)
    return task


def module_task(data: bytes, source: Input, context: Context) -> Task:
    """For the text of one whole module, which `source` is or holds."""
    check_limits(data, source.label)
    options = context.options
    name = source.name if source.path.suffix in (".ll", ".bc") else f"{source.path.stem}.ll"
    if not options.has_command:
        return verifier_task(Module.read(name, data, is_broken=True), source, context)
    module = Module.read(name, data)
    from irreduce.oracles import execution
    from irreduce.oracles.command_task import command_task

    task = command_task(module, passes(context), source, options, execution.runs(data, options))
    task = replace(task, screen=ValidityScreen(module, context))
    if not options.reduce_passes:
        return task
    from irreduce.languages.llvm.pipelines.tasks import with_pipeline

    return with_pipeline(task, module, context)


def passes(context: Context) -> tuple[Pass[Module], ...]:
    chosen = (*PASSES, ANONYMIZE) if context.options.anonymize else PASSES
    if dialects.compiles_for_the_triple(context.options):
        # Without it the failure would show only on a host like this one.
        return tuple(p for p in chosen if p.name != "triple")
    return chosen


def read_verifier(outcome: Outcome, program: Program) -> list[Failure]:
    return verifier.read_own(outcome.output, outcome.status, program.identities)


def verifier_task(module: Module, source: Input, context: Context) -> Task:
    """With the first LLVM that can read the module, unless a parse error is what is wanted."""
    options, data = context.options, module.candidate.files[module.name]
    # The input is split on another core while LLVM verifies it.
    threading.Thread(target=lambda: module.functions, daemon=True).start()
    unreadable: list[tuple[Task, Llvm, Failure]] = []
    for llvm in dialects.readers(data, options):
        advice = (
            f"It was checked with the verifier of {llvm}. To reduce what a compiler does with it, "
            "add --run 'COMMAND {}'."
        )
        task = Task(
            program=module,
            passes=passes(context),
            oracle=VerifierOracle(llvm),
            read=read_verifier,
            wanted=options.wanted,
            advice=advice,
        )
        errors = [failure for failure in context.failures(task) if failure.kind == "parse"]
        if not errors or (options.wanted and task.matching(errors)):
            if not options.llvm and llvm != installs.bundled():
                why = "is not in llvmlite's dialect" if unreadable else "has typed pointers"
                context.note(f"Using {llvm}: {source.label} {why}.")
            return task
        unreadable.append((task, llvm, errors[0]))
    task, llvm, error = max(unreadable, key=lambda tried: tried[2].hints.places[0].line)
    is_spoken = any(dialects.speaks_typed_pointers(llvm) for _, llvm, _ in unreadable)
    if not options.llvm and not is_spoken and has_typed_pointers(data):
        raise UsageError(
            f"{source.label} has typed pointers, and {llvm} cannot read it ({error.message}): "
            "install LLVM 14 (apt install llvm-14), or keep this parse error with "
            f"--oracle {shlex.quote(error.message)}"
        )
    return task


class ValidityScreen:
    """Refuses a module that the verifier complains of in a way that it did not of the input.

    It uses the first LLVM that can read the input, and looks for it only when one complains.
    """

    def __init__(self, original: Module, context: Context) -> None:
        self._original, self._context = original, context
        self._readers = dialects.readers(original.candidate.files[original.name], context.options)
        self._reader = next(self._readers, None)
        self._chores: list[threading.Thread] = []

    def get_ready(self) -> None:
        """Load LLVM and look through the module, on other cores, while the input is first run."""
        empty = Module.read(self._original.name, b"")
        for chore in (lambda: self._complaints(empty), lambda: self._original.roots):
            self._chores.append(threading.Thread(target=_quietly, args=[chore], daemon=True))
            self._chores[-1].start()
        self._context.cleanup.callback(self._chores[0].join)

    def __call__(self, program: Program) -> bool:
        while self._chores:
            self._chores.pop().join()
        if not self._complaints(program):
            return True
        return self._tolerated >= self._complaints(program)

    @cached_property
    def _tolerated(self) -> set[tuple[str, str | None]]:
        """The input's own complaints. Settling them also settles the reader."""
        first = self._reader, self._complaints(self._original)
        while found := self._complaints(self._original):
            self._reader = next(self._readers, None)
        if self._reader is None and all(kind == "verifier" for kind, _ in first[1]):
            self._reader, found = first  # The input is broken in every dialect.
        elif self._reader is None:
            self._context.note("No LLVM here reads the input, so candidates are not screened.")
        return found

    def _complaints(self, program: Program) -> set[tuple[str, str | None]]:
        if not self._reader:
            return set()
        candidate = replace(program.candidate, command=None)
        outcome = self._context.ask(VerifierOracle(self._reader), Call(candidate, probe=SCREEN))
        return {(failure.kind, failure.complaint) for failure in read_verifier(outcome, program)}


def _quietly(chore: Callable[[], object]) -> None:
    with suppress(IrreduceError):  # It comes up again where it can be reported.
        chore()


def _bitcode_task(source: Input, context: Context) -> Task:
    """The module is reduced as text, and handed back, and to the user's command, as bitcode."""
    options, said = context.options, ""
    for llvm in dialects.readers(b"", options):
        converter = VerifierOracle(llvm)
        text = context.ask(converter, Call(Candidate(source.files, source.name), probe=DISASSEMBLE))
        if not text.status:
            break
        said = said or text.output.strip().rpartition("\n")[2]
    else:
        raise UsageError(
            f"cannot read the bitcode in {source.label} ({said}): name its LLVM with --llvm"
        )

    def export(program: Program) -> Files:
        assembled = context.ask(converter, Call(program.candidate, probe=ASSEMBLE))
        return {source.name: assembled.data}

    same_llvm = replace(options, llvm=options.llvm or llvm.library or str(llvm.version))
    task = module_task(text.data, source, replace(context, options=same_llvm))
    if options.has_command:
        task = replace(task, oracle=AssemblingOracle(task.oracle, converter))
    wants_text = options.output and options.output.suffix == ".ll"
    return task if wants_text else replace(task, export=export)
