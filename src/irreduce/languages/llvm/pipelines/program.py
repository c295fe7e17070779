"""A module together with the pipeline that fails on it, for `--reduce-passes`."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from irreduce.core.candidate import Candidate
from irreduce.core.failure import Hints
from irreduce.core.oracle import Call
from irreduce.core.program import Ask, Edit, Origin, Pass, Program, SortKey, Stage
from irreduce.languages.llvm.model.draft import of_type
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.pipelines.pipeline import OptCommand
from irreduce.source import pipeline as pipelines
from irreduce.source.pipeline import (
    FEW_PASSES,
    PROBE_SECONDS,
    Advance,
    DropStep,
    Pipeline,
    RenameStep,
)


@dataclass(eq=False)
class ModuleWithPipeline(Program):
    module: Module
    pipeline: Pipeline
    command: OptCommand
    advanced: Mapping[tuple[int, ...], bytes] = field(default_factory=dict)
    """What each beginning of the pipeline makes of this very module."""
    probed: tuple[Pipeline, int] = ((), 0)
    """The pipeline and the module's size when that was last asked."""
    is_reprinted: bool = False

    @cached_property
    def candidate(self) -> Candidate:
        return replace(self.module.candidate, command=self.command.running(self.pipeline))

    def apply(self, edits: Sequence[Edit]) -> "ModuleWithPipeline | None":
        for advance in of_type(edits, Advance):
            read = self.module.with_source(self.advanced[advance.steps])
            rest = pipelines.without(self.pipeline, advance.steps)
            return ModuleWithPipeline(read, rest, self.command, is_reprinted=True)
        others = [edit for edit in edits if not isinstance(edit, DropStep | RenameStep)]
        module = self.module.apply(others) if others else self.module
        pipeline = pipelines.edited(self.pipeline, edits)
        if not module or not pipeline:
            return None
        return replace(self, module=module, pipeline=pipeline, advanced={})

    @cached_property
    def sort_key(self) -> SortKey:
        steps, text = pipelines.leaves(self.pipeline), pipelines.printed(self.pipeline)
        return len(steps), len(text), *self.module.sort_key

    def identities(self) -> Mapping[str, str]:
        return self.module.identities()

    def origin(self) -> Origin:
        origin = self.module.origin()
        return Origin(origin.functions) if self.is_reprinted else origin


def pipeline_passes(program: ModuleWithPipeline, hints: Hints) -> Iterator[Edit]:
    """Remove a pass from the pipeline."""
    for step in reversed(pipelines.leaves(program.pipeline)):
        yield DropStep(step.id, step.id)


def pipeline_options(program: ModuleWithPipeline, hints: Hints) -> Iterator[Edit]:
    """Remove an adaptor around passes, or a pass's options."""
    for step in pipelines.walk(program.pipeline):
        if step.children is not None:
            yield DropStep((step.id, "adaptor"), step.id)
        if found := re.fullmatch(r"([^<]*)<(.*)>", step.name):
            options = found[2].split(";")
            yield RenameStep((step.id, "options"), step.id, found[1])
            for i in range(len(options)) if len(options) > 1 else ():
                rest = ";".join(options[:i] + options[i + 1 :])
                yield RenameStep((step.id, "options"), step.id, f"{found[1]}<{rest}>")


def advance(program: ModuleWithPipeline, hints: Hints) -> Iterator[Edit]:
    """Move the input forward to just before the guilty pass, or as near to it as works."""
    for steps in program.advanced:
        yield Advance(("advance", program.probed[1]), steps)


def _run_beginnings(program: ModuleWithPipeline, ask: Ask) -> ModuleWithPipeline:
    ids = [step.id for step in pipelines.leaves(program.pipeline)]
    size = program.candidate.size.bytes
    is_known = program.probed[0] == program.pipeline and 2 * size > program.probed[1]
    if is_known or len(ids) > FEW_PASSES or not any("{}" in w for w in program.command.others):
        return program
    advanced = {}
    for count in reversed(range(1, len(ids))):
        beginning = pipelines.without(program.pipeline, ids[count:])
        probe = program.command.probing(beginning, '-S -o "$PROBE"')
        outcome = ask(Call(program.candidate, PROBE_SECONDS, probe=probe))
        if outcome.status == 0 and outcome.data:
            advanced[tuple(ids[:count])] = outcome.data
    return replace(program, advanced=advanced, probed=(program.pipeline, size))


def with_pipeline_passes(passes: Sequence[Pass[Module]]) -> list[Pass[ModuleWithPipeline]]:
    """The pipeline is reduced once whole functions have gone, and before any is looked into."""
    lifted = list(map(_lifted, passes))
    at = next(at for at, p in enumerate(passes) if p.name in ("routine", "entry-calls"))
    lifted[at:at] = [
        Pass("pipeline-passes", pipeline_passes),
        Pass("advance", advance, study=_run_beginnings),
    ]
    return [*lifted, Pass("pipeline-options", pipeline_options, Stage.FINE)]


def _lifted(inner: Pass[Module]) -> Pass[ModuleWithPipeline]:
    def edits(program: ModuleWithPipeline, hints: Hints) -> Iterable[Edit]:
        return inner.edits(program.module, hints)

    def study(program: ModuleWithPipeline, ask: Ask) -> ModuleWithPipeline:
        module = inner.study(program.module, ask) if inner.study else program.module
        return program if module is program.module else replace(program, module=module)

    return Pass(
        inner.name, edits, inner.stage, inner.batch, inner.holds_the_bug, inner.study and study
    )


def module_of(program: Program) -> Module:
    module = program.module if isinstance(program, ModuleWithPipeline) else program
    assert isinstance(module, Module)
    return module
