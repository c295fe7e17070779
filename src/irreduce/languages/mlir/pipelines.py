"""A module together with its passes: a `--pass-pipeline`, pass flags, or a reproducer's own."""

import json
import re
import shlex
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property, partial
from typing import Any, NamedTuple, Self

from irreduce.core import shell
from irreduce.core.candidate import Candidate
from irreduce.core.failure import Hints
from irreduce.core.program import Ask, Edit, Origin, Pass, SortKey, Stage
from irreduce.languages.mlir import probes
from irreduce.languages.mlir.model.lexer import Range
from irreduce.languages.mlir.model.module import Module
from irreduce.languages.mlir.tool import READS, TAKES_A_WORD, Opt, is_opt
from irreduce.source import pipeline as pipelines
from irreduce.source.pipeline import FEW_PASSES, Advance, DropStep, Pipeline, RenameStep, Step

EMBEDDED = re.compile(r'mlir_reproducer\s*:\s*\{[^{}]*?\bpipeline\s*:\s*"((?:[^"\\]|\\.)*)"')
PIPELINE_FLAG = re.compile(r"--?(?:pass-pipeline|p)(?:=|$)")
# Any other flag is taken for a pass. If it is none, it stays for as long as the failure needs it.
NO_PASS = re.compile(
    rf"{READS.pattern}|--?(?:(?:mlir|verify|debug|dump|log|output|emit)-.*|o(?:=.*)?|debug|)"
    r"|--?run-reproducer"
)
OPTION = re.compile(r"""(?:"[^"]*"|'[^']*'|\{(?:[^{}]|\{[^{}]*\})*\}|\S)+""")


class Passes(NamedTuple):
    """A shell command, cut open where its passes are."""

    before: str
    after: str
    opt: Opt
    word: str = ""
    """What the shell expands to the pipeline. Empty where the passes are flags."""

    @classmethod
    def find(cls, text: str) -> "tuple[Passes, Pipeline] | None":
        """Also the flags, as a pipeline."""
        commands = shell.parse(text).commands
        for command in sorted(commands, key=lambda command: not is_opt(command.program)):
            words, flags = command.argv, list[shell.Word]()
            for last, word, following in zip(words, words[1:], [*words[2:], None], strict=False):
                if flag := PIPELINE_FLAG.match(word.value):
                    end = word if "=" in flag[0] else following
                    if end and (is_opt(command.program) or "pipeline" in flag[0]):
                        return cls(
                            text[: word.start], text[end.end :], Opt.of(command), end.text
                        ), ()
                is_flag = word.value.startswith("-") and not TAKES_A_WORD.fullmatch(last.value)
                if is_flag and word.is_literal and not NO_PASS.fullmatch(word.value):
                    flags.append(word)
            if flags and is_opt(command.program):
                ends = [*(word.start for word in flags[1:]), None]
                gaps = [text[word.end : end] for word, end in zip(flags, ends, strict=True)]
                after = "".join([*(gap.rstrip() for gap in gaps[:-1]), gaps[-1]])
                steps = tuple(_step(number, word.value) for number, word in enumerate(flags))
                return cls(text[: flags[0].start], after, Opt.of(command)), steps
        return None

    def flags(self, pipeline: Pipeline) -> str:
        if self.word:
            return f"--pass-pipeline={shlex.quote(pipelines.printed(pipeline))}"
        names = (re.sub(r"(?s)\{(.*)\}$", r"=\1", step.name) for step in pipeline)
        return " ".join(shlex.quote(f"--{name}") for name in names)

    def running(self, pipeline: Pipeline) -> str:
        return f"{self.before}{self.flags(pipeline)}{self.after}"


def _step(number: int, flag: str) -> Step:
    name, has_options, options = flag.lstrip("-").partition("=")
    return Step(number, f"{name}{{{options}}}" if has_options else name)


def embedded(module: Module) -> tuple[Range, Pipeline] | None:
    """The pipeline of a crash reproducer."""
    tree = module.outline
    for span in tree.metadata:
        if found := EMBEDDED.search(tree.text, *span):
            text = re.sub(r'\\(?:22|")', '"', found[1])
            return (Range(*found.span(1)), steps) if (steps := pipelines.parse(text)) else None
    return None


class PipedModule(Module):
    pipeline: Pipeline = ()
    passes: Passes | None = None
    """None where the pipeline is in the text."""
    advanced: Mapping[tuple[int, ...], bytes] = {}
    """What each beginning of the pipeline makes of this very module."""
    probed: tuple[Pipeline, int] = ((), 0)
    """The pipeline and the module's size when that was last asked."""

    def piped(self, pipeline: Pipeline, passes: Passes | None) -> Self:
        twin = self.copied()
        twin.pipeline, twin.passes, twin.carries_pipeline = pipeline, passes, not passes
        return twin

    @cached_property
    def candidate(self) -> Candidate:
        command = self.passes.running(self.pipeline) if self.passes else None
        return Candidate({self.entry: self.data}, self.entry, command)

    @cached_property
    def sort_key(self) -> SortKey:
        steps, text = pipelines.leaves(self.pipeline), pipelines.printed(self.pipeline)
        return len(steps), len(text), *super().sort_key

    def apply(self, edits: Sequence[Edit]) -> Self:
        pipeline = pipelines.edited(self.pipeline, edits)
        if advance := next((edit for edit in edits if isinstance(edit, Advance)), None):
            pipeline = pipelines.without(self.pipeline, advance.steps)
            result = self.printed_as(self.advanced[advance.steps], Origin())
        else:
            result = super().apply(edits)
        pipeline = pipeline or self.pipeline  # One pass stays.
        if self.carries_pipeline and pipeline != self.pipeline and (found := embedded(result)):
            text = json.dumps(pipelines.printed(pipeline), ensure_ascii=False)[1:-1]
            result = result.edited(result.replacing(None, [(found[0], (text,))]).changes)
        result.pipeline, result.advanced = pipeline, {}
        return result


def pipeline_passes(module: PipedModule, hints: Hints) -> Iterator[Edit]:
    """Remove a pass from the pipeline."""
    for step in reversed(pipelines.leaves(module.pipeline)):
        yield DropStep(step.id, step.id)


def pipeline_options(module: PipedModule, hints: Hints) -> Iterator[Edit]:
    """Remove a pass's options, or one of them, or the nesting around passes."""
    for step in pipelines.walk(module.pipeline):
        if step.children is not None and step not in module.pipeline:
            yield DropStep((step.id, "nesting"), step.id)
        if found := re.fullmatch(r"(?s)([^{]*)\{(.*)\}", step.name):
            options = OPTION.findall(found[2])
            yield RenameStep((step.id, "options"), step.id, found[1])
            for i in range(len(options)) if len(options) > 1 else ():
                rest = " ".join(options[:i] + options[i + 1 :])
                yield RenameStep((step.id, "options"), step.id, f"{found[1]}{{{rest}}}")


def advance(module: PipedModule, hints: Hints) -> Iterator[Edit]:
    """Move the input forward to just before the guilty pass, or as near to it as works."""
    for steps in module.advanced:
        yield Advance(("advance", module.probed[1]), steps)


def _run_beginnings(opt: Opt, module: PipedModule, ask: Ask) -> PipedModule:
    ids, size = [step.id for step in pipelines.leaves(module.pipeline)], len(module.data)
    is_known = module.probed[0] == module.pipeline and 2 * size > module.probed[1]
    if is_known or not 1 < len(ids) <= FEW_PASSES:
        return module
    passes, advanced = module.passes or Passes("", "", opt, "pipeline"), {}
    for count in reversed(range(1, len(ids))):
        flags = passes.flags(pipelines.without(module.pipeline, ids[count:]))
        outcome = ask(probes.printing(opt, module.candidate, flags))
        if outcome.status == 0 and outcome.data:
            advanced[tuple(ids[:count])] = outcome.data
    studied = module.copied()
    studied.advanced, studied.probed = advanced, (module.pipeline, size)
    return studied


def with_pipeline_passes(passes: Sequence[Pass[Any]], opt: Opt | None) -> list[Pass[Any]]:
    """The pipeline is reduced once whole functions have gone, and before any is looked into."""
    at = [row.name for row in passes].index("branches")
    rows = [Pass("pipeline-passes", pipeline_passes, holds_the_bug=True)]
    rows += [Pass("advance", advance, study=partial(_run_beginnings, opt))] if opt else []
    return [
        *passes[:at],
        *rows,
        *passes[at:],
        Pass("pipeline-options", pipeline_options, Stage.FINE),
    ]
