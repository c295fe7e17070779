"""Wires `--reduce-passes` to a task that runs `opt`."""

import re
from dataclasses import replace

from irreduce.core.errors import UsageError
from irreduce.core.failure import Failure
from irreduce.core.language import Proposals
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Outcome, Probe, Probing
from irreduce.core.task import Task
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.pipelines.pipeline import OptCommand
from irreduce.languages.llvm.pipelines.program import ModuleWithPipeline, with_pipeline_passes
from irreduce.source import pipeline as pipelines
from irreduce.source.pipeline import PROBE_SECONDS, Pipeline, Step

NAMED_PIPELINE = re.compile(r"(?:default|(?:thin|fat)?lto(?:-pre-link)?)<\w+>")


def with_pipeline(task: Task, module: Module, options: Options) -> Proposals[Task]:
    """Proposes the pipeline spelled out, as `-O2` is a hundred passes. Returns it as given."""
    command = OptCommand.find(options.run or "")
    if not command:
        raise UsageError("--reduce-passes found no -passes= or -O2 of an opt in --run: add one")

    def printed_by(probe: str) -> Probing[str]:
        call = Call(module.candidate, PROBE_SECONDS, probe=f'{probe} > "$PROBE"')
        return (yield Probe(task.oracle, call)).data.decode(errors="replace")

    def read(outcome: Outcome, program: ModuleWithPipeline) -> list[Failure]:
        return [_in_its_function(failure, program) for failure in task.read(outcome, program)]

    def piped(pipeline: Pipeline) -> Task:
        return replace(
            task,
            program=ModuleWithPipeline(module, pipeline, command),
            passes=with_pipeline_passes(task.passes),
            read=read,
            screen=lambda program: task.screen(program.module),
        )

    word = yield from printed_by(f"printf %s {command.word}")
    text, expanded = re.sub(r"^(?:--?passes|-p)=", "", word), {}
    if not (given := pipelines.parse(text)):
        raise UsageError(f"cannot read the pipeline {text[:80]!r}: check its brackets")
    for name in NAMED_PIPELINE.findall(text):
        flags = "-print-pipeline-passes -disable-output -disable-verify"
        steps = (yield from printed_by(command.probing((Step(0, name),), flags))).strip()
        expanded[name] = steps if steps and "\n" not in steps else name
    spelled_out = pipelines.parse(NAMED_PIPELINE.sub(lambda name: expanded[name[0]], text))
    if not spelled_out or spelled_out == given:
        return piped(given)
    # Some passes are printed by their class's name, which opt cannot read back.
    unreadable = {step.id for step in pipelines.leaves(spelled_out) if step.name[:1].isupper()}
    own = yield from piped(given).first_run(options.timeout)
    if not own.failure and not options.hang:
        return piped(given)
    yield replace(piped(pipelines.without(spelled_out, unreadable)), reference=own)
    note = f"{text} fails differently when it is spelled out, so it stays as one pass."
    return piped(given).noting(note)


def _in_its_function(failure: Failure, program: ModuleWithPipeline) -> Failure:
    """A shorter pipeline can fail elsewhere with the same words."""
    names = [program.identities().get(name, name) for name in failure.hints.names[:1]]
    return replace(failure, signature=(*failure.signature, *(f"«{name}»" for name in names)))
