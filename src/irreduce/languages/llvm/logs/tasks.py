"""A terminal's output with IR in it: finds the module that fails, or says why there is none."""

import re
import shlex
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from irreduce.core.candidate import Candidate
from irreduce.core.errors import NotReproducedError
from irreduce.core.events import Event
from irreduce.core.failure import Failure
from irreduce.core.oracle import Call
from irreduce.core.program import Program
from irreduce.core.task import Input, Task
from irreduce.failures import invalid_ir, julia_frames, verifier
from irreduce.failures.julia_frames import Frame
from irreduce.failures.masks import plain
from irreduce.languages.context import Context
from irreduce.languages.llvm.gpu import failures as gpu
from irreduce.languages.llvm.logs import diagnosis, dumps, repair, statements, transcript
from irreduce.languages.llvm.logs.dumps import Dump, Log, Report
from irreduce.languages.llvm.logs.repair import LoggedModule, Repair
from irreduce.languages.llvm.logs.statements import Role, Statement
from irreduce.languages.llvm.model.lexer import ENCODING
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.oracles import readers as dialects
from irreduce.languages.llvm.oracles.installs import Llvm
from irreduce.languages.llvm.oracles.verifier import SCREEN, VerifierOracle
from irreduce.languages.llvm.pipelines.program import Piped
from irreduce.report import refusals

# -print-after-all can dump a hundred thousand functions, and the one that matters comes late.
MOST_DUMPS = 200
MOST_GARBLED_LINES = 40
# Beyond this, a compiler's message goes on to addresses and names that vary.
SAME_START = 30
# In a cut function the repair vouches for these complaints. Others may be of its own making.
VOUCHED_FOR = re.compile(r"dominate all uses|^PHI|Only PHI nodes")
# Colour codes, as a pager or a web page shows them.
SHOWN_ESCAPE = re.compile(r"(?:\^\[|␛|\\e|\\033|\\x1[bB]|\\u001[bB])(?=\[[\d;]*[mK])")


class Paste:
    def __init__(self, data: bytes, source: Input, context: Context) -> None:
        self._source, self._context = source, context
        self._lines = transcript.read(
            plain(SHOWN_ESCAPE.sub("\x1b", data.decode(errors="replace")))
        )
        self.log = dumps.read(statements.read(self._lines))

    def task(self, task_for: Callable[[bytes, Context], Task]) -> Task:
        """For the dump that shows the failure which the log reports, or else the one asked for."""
        options, log = self._context.options, self.log
        others: list[Failure] = []
        for mended in islice(filter(None, map(self._readable, _likeliest_first(log))), MOST_DUMPS):
            notes: list[Event] = []  # Only those about the chosen dump are worth telling.
            quiet = replace(self._context, observe=notes.append)
            try:
                task = task_for(mended.data, quiet)
            except NotReproducedError:
                continue
            task = replace(task, program=self._logged(task.program, mended))
            shown = [f for f in quiet.failures(task) if self._is_real(f, mended)]
            matching = task.matching(shown)
            if reported := [failure for failure in matching if _is_reported(failure, log)]:
                return self._chosen(task, mended, reported, notes)
            is_free = options.oracle or options.has_command or options.gpu or not log.reports
            if (matching or options.hang) and is_free:
                return self._chosen(task, mended, matching, notes)
            others += shown
        raise NotReproducedError("\n".join(self._explanation(others)))

    def _chosen(
        self, task: Task, mended: Repair, kept: Sequence[Failure], notes: list[Event]
    ) -> Task:
        numbers = [line.number for line in mended.lines if line.number > 0]
        found = f"Found IR on lines {min(numbers):,} to {max(numbers):,} of {self._source.label}."
        completed = mended.summary and f"To complete it: {mended.summary}."
        printer = diagnosis.printer(self.log) if diagnosis.is_enzymes(self.log) else None
        for note in filter(None, [printer, found, completed]):
            self._context.note(note)
        for event in notes:
            self._context.observe(event)
        # A command's output may differ from run to run; the verifier's does not.
        texts = {failure.text for failure in kept if failure.kind == "verifier"}
        signatures = {failure.signature for failure in kept if failure.kind != "verifier"}

        def eligible(failure: Failure) -> bool:
            return failure.text in texts or failure.signature in signatures or not kept

        return replace(task, eligible=eligible, suffix=".ll")

    def _logged(self, program: Program, mended: Repair) -> Program:
        if isinstance(program, Piped):
            return replace(program, module=self._logged_module(program.module, mended))
        assert isinstance(program, Module)
        return self._logged_module(program, mended)

    def _logged_module(self, module: Module, mended: Repair) -> Module:
        numbers = tuple(line.number for line in mended.lines)
        return LoggedModule(
            module.name, module.source, module.is_broken, log=self._source.name, numbers=numbers
        )

    def _is_real(self, failure: Failure, mended: Repair) -> bool:
        if failure.kind != "verifier" or not mended.is_cut:
            return failure.kind != "parse"
        if any(failure.message in report.message for report in self.log.reports):
            return _is_reported(failure, self.log) or bool(VOUCHED_FOR.search(failure.message))
        return bool(VOUCHED_FOR.search(failure.message)) or failure.message in self.log.prose

    def _readable(self, dump: Dump) -> Repair | None:
        """Completes a dump, and leaves out each line that no LLVM can read."""
        if whole := repair.verbatim(dump, self.log.reports):
            llvm = next(self._readers(whole), None)
            if not llvm or not self._unreadable_line(whole, llvm):
                return whole
        garbled: set[int] = set()
        best: list[Llvm] = []
        while len(garbled) <= MOST_GARBLED_LINES:
            mended = repair.repaired(dump, self.log.reports, garbled)
            if not any(line.number > 0 for line in mended.lines):
                return None
            errors: dict[Llvm, int] = {}
            for llvm in best or self._readers(mended):
                errors[llvm] = self._unreadable_line(mended, llvm)
                if not errors[llvm]:
                    return mended
            if not errors:
                return mended
            best = [max(errors, key=errors.__getitem__)]
            causes = (abs(line.number) for line in mended.lines[errors[best[0]] - 1 :: -1])
            cause = next(filter(None, causes), 0)
            if not cause or cause in garbled:
                return None
            garbled.add(cause)
        return None

    def _readers(self, mended: Repair) -> Iterator[Llvm]:
        return dialects.readers(mended.data, self._context.options)

    def _unreadable_line(self, mended: Repair, llvm: Llvm) -> int:
        call = Call(Candidate({"log.ll": mended.data}, "log.ll"), probe=SCREEN)
        failures = verifier.read(self._context.ask(VerifierOracle(llvm), call).output)
        return next((f.hints.places[0].line for f in failures if f.kind == "parse"), 0)

    def _explanation(self, others: Sequence[Failure]) -> Iterator[str]:
        text = "\n".join(line.text for line in self._lines)
        errors = [error for error in invalid_ir.read(text) if error.reasons]
        if errors and not self.log.reports:
            yield from _invalid_ir(errors[0], text, self._source.label)
            return
        log, label = self.log, self._source.label
        yield f"Nothing in {label} can be reduced."
        yield from filter(None, [diagnosis.printer(log)])
        yield from diagnosis.complaints(log)
        if names := diagnosis.source_functions(log):
            yield f"It is about your function{'s' * (len(names) > 1)} {', '.join(names)}."
        frames = (f for trace in julia_frames.traces(text.split("\n")) for f in trace if f.is_users)
        if site := next(frames, None):
            yield f"The stack trace enters your code at {site.where}, in {site.function}."
        yield from self._next_step(others)

    def _next_step(self, others: Sequence[Failure]) -> Iterator[str]:
        log, options = self.log, self._context.options
        if others:
            asked = f'"{options.oracle}"' if options.oracle else "that failure"
            words = " ".join(others[0].message.split()[: refusals.SUGGESTED_WORDS])
            yield f"Its IR does not show {asked}. It shows:"
            yield refusals.listing(others, refusals.SHOWN_FAILURES)
            yield f"Keep the first with --oracle {shlex.quote(words)}."
            return
        functions = [function for dump in log.dumps for function in dump.functions]
        is_whole = bool(functions) and all(function.is_seamless for function in functions)
        if not log.dumps and not log.reports:
            yield "It holds no IR."
        elif log.reports and not any(diagnosis.has_lines_of(log, r) for r in log.reports):
            yield "The faulty lines are not in the paste."
        elif log.reports or not is_whole:
            yield "The IR in the paste shows no fault, so the faulty lines may be missing."
        else:
            check = "the command" if options.has_command else "LLVM's verifier"
            check = f"--gpu {options.gpu}" if options.gpu else check
            wanted = f' with "{options.oracle}"' if options.oracle else ""
            yield f"Its IR does not fail{wanted} under {check}."
            plugin = "opt -load-pass-plugin=LLVMEnzyme.so -passes=enzyme -disable-output"
            command = plugin if diagnosis.is_enzymes(log) else "COMMAND"
            if not options.has_command:
                yield f"Name the step that fails: --run '{command} {{}}', or --gpu TARGET."
            return
        yield "Capture the whole output, without copying it from the terminal, and try again:"
        yield diagnosis.capture(log)


def _likeliest_first(log: Log) -> Iterator[Dump]:
    """Those that hold what the reports quote, and then the last first. Copies come only once."""
    exact = {quote.text for report in log.reports for quote in report.quotes}
    starts = {text.partition(",")[0] for text in exact}

    def evidence(dump: Dump) -> tuple[int, int]:
        texts = {s.text for function in dump.functions for s in function.body} if exact else set()
        return len(starts & {text.partition(",")[0] for text in texts}), len(exact & texts)

    seen: set[tuple[str, ...]] = set()
    for dump in sorted(log.dumps, key=evidence)[::-1]:
        texts = tuple(statement.text for statement in dump.statements())
        if texts not in seen:
            seen.add(texts)
            yield dump


def _is_reported(failure: Failure, log: Log) -> bool:
    if failure.kind != "verifier":
        return failure.message[:SAME_START] in log.prose
    reports = [report for report in log.reports if failure.message in report.message]
    if not reports:
        return failure.message in log.prose
    return any(_is_about(report, failure) for report in reports)


def _is_about(report: Report, failure: Failure) -> bool:
    quotes = (quote.encode().decode(ENCODING) for quote in failure.hints.quotes)
    ours = {_identity(Statement(0, Role.INSTRUCTION, quote)) for quote in quotes}
    return ours >= set(map(_identity, report.quotes))


def _identity(quote: Statement) -> tuple[str, frozenset[str]]:
    """What stays of an instruction when it is repaired, and then printed by another LLVM."""
    instruction = quote.instruction()
    values = (operand.value for operand in instruction.operands if operand.type != "label")
    names = [instruction.name] if instruction.name else (v for v in values if v[0] == "%")
    return instruction.opcode, frozenset(re.sub(r"^%v(?=\d)", "%", name) for name in names)


def _invalid_ir(error: invalid_ir.InvalidIR, text: str, label: str) -> Iterator[str]:
    from irreduce.languages.julia.model.pluto import cells

    data = text.encode()
    code = {cell.uuid: data[cell.code : cell.end].decode().split("\n") for cell in cells(data)}

    def source(frame: Frame) -> str:
        return "".join(code.get(frame.cell, [])[frame.line - 1 : frame.line]).strip()

    kernel = f"the kernel {error.kernel}" if error.kernel else "a kernel"
    yield f"{label} holds an InvalidIRError, and no IR to reduce."
    yield (
        f"GPUCompiler, which CUDA.jl and its kin compile with, refused {kernel}: it does things "
        "that a GPU cannot. By the line of your code, causes first:"
    )
    yield gpu.by_source_line(error.reasons, source)
    yield "To get a minimal reproducer, reduce the program that printed this:"
    yield "  irreduce YOUR_SCRIPT.jl"
    yield 'or write its IR with @device_code dir="out" before the launch, and reduce that:'
    yield "  irreduce out/KERNEL.opt.ll --gpu rules"
