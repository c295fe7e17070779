"""The checks of one whole module: the user's command; or else the verifier, and then a GPU's."""

import shlex
import threading
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import import_module
from typing import NamedTuple, cast

from irreduce.core.errors import UsageError
from irreduce.core.failure import Failure
from irreduce.core.input import Input
from irreduce.core.language import Context, Proposals
from irreduce.core.program import Pass
from irreduce.core.task import Execution, Task
from irreduce.failures import verifier
from irreduce.languages.llvm import versions
from irreduce.languages.llvm.model.dialect import has_typed_pointers, producer_version
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.oracles import installs, plugins, readers
from irreduce.languages.llvm.oracles.converting import AssemblingOracle
from irreduce.languages.llvm.oracles.installs import Llvm, Respelling
from irreduce.languages.llvm.oracles.screen import ValidityScreen
from irreduce.languages.llvm.oracles.verifier import VerifierOracle
from irreduce.languages.llvm.passes import ANONYMIZE, INTRINSICS, PASSES, TRIPLE

IF_UNPARSED = "Name your tool's LLVM with --llvm to screen them out."


class Tried(NamedTuple):
    """A task that was not chosen, and what it showed."""

    task: Task
    failures: list[Failure]

    @property
    def parse_error(self) -> Failure | None:
        return next((failure for failure in self.failures if failure.kind == "parse"), None)


def file_name(source: Input) -> str:
    return source.name if source.path.suffix in (".ll", ".bc") else f"{source.path.stem}.ll"


def _while_llvm_verifies(module: Module) -> None:
    """Split the input, and load what the summary will need."""
    if module.functions:
        import_module("irreduce.languages.llvm.explanation.sources")


@dataclass
class ModuleTasks:
    module: Module
    source: Input
    context: Context
    finish: Callable[[Task], Task]
    """Adds what the input's form needs, such as turning the result into bitcode."""
    reader: Llvm | None = None
    """The only LLVM to read it with, where that is settled."""

    def every(self) -> Proposals[None]:
        yield from self.unlikely((yield from self.likely()))

    def likely(self) -> Proposals[Tried]:
        """A parse error counts here only if `--oracle` asks for it: the input may be a log."""
        return self._command() if self.context.options.has_command else self._verifiers()

    def unlikely(self, tried: Tried) -> Proposals[None]:
        task, options = tried.task, self.context.options
        if tried.parse_error and not options.oracle and (options.llvm or options.run):
            task = yield from self._unless_another_dialect(task)
        # libNVVM has a dialect of its own, so only it can say whether the module parses.
        if not (tried.parse_error and (options.gpu or "").startswith("nvvm:")):
            yield self._noted(task)
        if not options.has_command:
            from irreduce.languages.llvm.gpu import tasks as gpu

            yield from gpu.propose(task, self.source, self.context)

    def _command(self) -> Proposals[Tried]:
        from irreduce.languages.llvm.pipelines.tasks import with_pipeline
        from irreduce.oracles import execution
        from irreduce.oracles.command_task import command_task

        module, passes, options = self.module, self._passes(), self.context.options
        runs = execution.declared(options, self._data)
        module = replace(
            module, may_run=runs is not Execution.NEVER or not readers.tools_named(options)
        )
        if type(module) is Module and b"uselistorder" in self._data:
            from irreduce.languages.llvm.model.use_lists import USE_LIST_ORDERS, OrderedModule

            module, passes = OrderedModule.of(module), [USE_LIST_ORDERS, *passes]
        task = command_task(module, passes, self.source, options, runs)
        screen = ValidityScreen(module, self.context, self._readers())
        if options.run and plugins.runs_enzyme(options):  # It would never get to run.
            task = replace(task, eligible=lambda failure: not verifier.is_of_the_input(failure))
        task = self.finish(replace(task, screen=screen, if_unparsed=IF_UNPARSED))
        if runs is not Execution.NEVER:
            from irreduce.languages.llvm.executed.detection import if_executed

            task = yield from if_executed(task, options)
            module = cast(Module, task.program)
        if options.reduce_passes:
            task = yield from with_pipeline(task, module, options)
        if type(module) is Module:  # Of a log's many dumps, most are never reduced.
            screen.get_ready()
        if not options.test or task.guards or isinstance(task.oracle, AssemblingOracle):
            return (yield from self._tried(task))
        from irreduce.languages.llvm import scripts

        if (yield from scripts.minds_our_layout(task, options)):
            yield from scripts.as_llvm_prints_it(task, self.source, self.context)
        tried = yield from self._tried(task)
        if not (yield from task.is_flaky(options)):
            yield from scripts.as_llvm_prints_it(task, self.source, self.context)
        return tried

    def _verifiers(self) -> Proposals[Tried]:
        """Each LLVM in turn, until one reads the module; or else the one that got furthest."""
        options, label = self.context.options, self.source.label
        module = replace(self.module, is_broken=True, may_run=False)
        threading.Thread(target=_while_llvm_verifies, args=[module], daemon=True).start()
        unreadable: list[tuple[Task, Llvm, Failure]] = []
        for llvm in self._readers():
            earlier = unreadable[0][2] if unreadable else None
            tried = yield from self._verifier(module, llvm, earlier)
            if tried.parse_error:
                unreadable.append((tried.task, llvm, tried.parse_error))
            elif not (earlier and any(failure.kind == "crash" for failure in tried.failures)):
                return tried
        task, llvm, error = max(unreadable, key=lambda tried: tried[2].hints.places[0].line)
        tried_llvms = [row[1] for row in unreadable]
        if not self._is_chosen and (missing := versions.missing(self._data, tried_llvms, options)):
            raise UsageError(
                f"{label} {missing.why}, and {llvm} cannot read it ({error.message}): "
                f"{missing.remedy}, or keep this parse error with "
                f"--oracle {shlex.quote(error.message)}"
            )
        return Tried(task, [error])

    def _verifier(self, module: Module, llvm: Llvm, earlier: Failure | None) -> Proposals[Tried]:
        """`earlier` is the parse error of the LLVM that was tried first, if this is another."""
        options = self.context.options

        def is_doubtful(failure: Failure) -> bool:
            return not options.oracle and versions.may_cause(
                failure, lambda: self._producer, llvm, self._is_chosen
            )

        task = Task(
            program=module,
            passes=self._passes(),
            oracle=VerifierOracle(llvm),
            execution=Execution.NEVER,
            read=verifier.read_own,
            wanted=options.wanted,
            # Syntax that an LLVM does not know can crash it.
            eligible=lambda f: not (is_doubtful(f) or (earlier and f.kind == "crash")),
            advice=versions.advice(llvm, earlier),
            if_unparsed=IF_UNPARSED,
        )
        if not self._is_chosen and llvm != installs.bundled():
            task = task.noting(f"Using {llvm}: {self.source.label} {self._why(llvm, earlier)}.")
        tried = yield from self._tried(self.finish(task))
        if not any(map(is_doubtful, tried.failures)):
            return tried
        if not self._is_chosen and (own := versions.installed(self._producer)):
            return (yield from self._verifier(module, own, None))
        return tried._replace(task=replace(tried.task, advice=versions.doubt(self._producer, llvm)))

    def _why(self, llvm: Llvm, earlier: Failure | None) -> str:
        if isinstance(llvm, Respelling):
            return "is in the syntax of LLVM 23 or newer"
        if earlier:
            return "is not in llvmlite's dialect"
        return "has typed pointers" if has_typed_pointers(self._data) else "comes from that version"

    def _tried(self, task: Task) -> Proposals[Tried]:
        def eligible(failure: Failure) -> bool:
            return task.eligible(failure) and failure.kind != "parse"

        outcome = yield replace(self._noted(task), eligible=eligible)
        tried = Tried(task, task.read(outcome, task.program))
        if not tried.parse_error:
            return tried
        from irreduce.languages.llvm.parse_errors import keeping_its_cause

        unparsed = keeping_its_cause(task, tried.parse_error)
        if task.wanted and not (self.context.options.gpu or "").startswith("nvvm:"):
            yield self._noted(unparsed)
        return tried._replace(task=unparsed)

    def _noted(self, task: Task) -> Task:
        note = f"{self.source.label} is not valid IR, so the verifier's failure is kept."
        return task.noting(note) if self.context.options.gpu else task

    def _unless_another_dialect(self, task: Task) -> Proposals[Task]:
        """A parse error is no default failure if the user's LLVM is only of the wrong version."""
        said = yield from versions.mismatch(self._data, self.context.options)
        return replace(task, eligible=lambda failure: False, advice=said) if said else task

    def _passes(self) -> list[Pass[Module]]:
        options = self.context.options
        # Without its triple, the failure would show only on a host like this one.
        unfit = [TRIPLE] if readers.compiles_for_the_triple(options) else []
        # Only the user's own tools can show that the result is read without the declarations.
        unfit += [] if readers.tools_named(options) else [INTRINSICS]
        return [row for row in PASSES if row not in unfit] + [ANONYMIZE] * options.anonymize

    def _readers(self) -> Iterator[Llvm]:
        if self.reader:
            return iter([self.reader])
        return readers.readers(self._data, self.context.options)

    @property
    def _is_chosen(self) -> bool:
        return bool(self.reader or self.context.options.llvm or self.context.options.julia)

    @cached_property
    def _producer(self) -> int | None:
        return producer_version(self._data)

    @property
    def _data(self) -> bytes:
        return self.module.candidate.files[self.module.name]
