"""Wires `--reduce-passes` to a task that runs `opt`."""

import re
from dataclasses import replace

from irreduce.core.errors import UsageError
from irreduce.core.failure import Failure
from irreduce.core.oracle import Call, Outcome
from irreduce.core.task import Task
from irreduce.languages.context import Context
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.pipelines import pipeline as pipelines
from irreduce.languages.llvm.pipelines.pipeline import OptCommand, Pipeline, Step
from irreduce.languages.llvm.pipelines.program import PROBE_SECONDS, Piped, with_pipeline_passes

NAMED_PIPELINE = re.compile(r"(?:default|(?:thin|fat)?lto(?:-pre-link)?)<\w+>")


def with_pipeline(task: Task, module: Module, context: Context) -> Task:
    command = OptCommand.find(context.options.run or "")
    if not command:
        raise UsageError("--reduce-passes found no -passes= or -O2 of an opt in --run: add one")

    def printed_by(probe: str) -> str:
        call = Call(module.candidate, PROBE_SECONDS, probe=f'{probe} > "$PROBE"')
        return context.ask(task.oracle, call).data.decode(errors="replace")

    def expanded(name: re.Match[str]) -> str:
        flags = "-print-pipeline-passes -disable-output -disable-verify"
        text = printed_by(command.probing((Step(0, name[0]),), flags)).strip()
        return text if text and "\n" not in text else name[0]

    def read(outcome: Outcome, program: Piped) -> list[Failure]:
        return [_in_its_function(failure, program) for failure in task.read(outcome, program)]

    def piped(pipeline: Pipeline) -> Task:
        return replace(
            task,
            program=Piped(module, pipeline, command),
            passes=with_pipeline_passes(task.passes),
            read=read,
            screen=lambda program: task.screen(program.module),
        )

    text = re.sub(r"^(?:--?passes|-p)=", "", printed_by(f"printf %s {command.word}"))
    given, spelled_out = pipelines.parse(text), pipelines.parse(NAMED_PIPELINE.sub(expanded, text))
    if not given:
        raise UsageError(f"cannot read the pipeline {text[:80]!r}: check its brackets")
    if spelled_out and spelled_out != given:
        # Some passes are printed by their class's name, which opt cannot read back.
        unreadable = {step.id for step in pipelines.leaves(spelled_out) if step.name[:1].isupper()}
        longer = piped(pipelines.without(spelled_out, unreadable))
        wanted = [f.signature for f in task.matching(context.failures(piped(given)))]
        if wanted[:1] == [f.signature for f in task.matching(context.failures(longer))][:1]:
            return longer
        context.note(f"{text} fails differently when it is spelled out, so it stays as one pass.")
    return piped(given)


def _in_its_function(failure: Failure, program: Piped) -> Failure:
    """A shorter pipeline can fail elsewhere with the same words."""
    names = [program.identities().get(name, name) for name in failure.hints.names[:1]]
    return replace(failure, signature=(*failure.signature, *(f"«{name}»" for name in names)))
