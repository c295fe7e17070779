"""Which inputs are MIR, and what can be said of a reduced file."""

import re

from irreduce.core.candidate import Files
from irreduce.core.explanation import REPORTED, Explanation, Site
from irreduce.core.failure import Place
from irreduce.core.input import Input
from irreduce.core.language import Context, Language, Proposals
from irreduce.core.options import Options
from irreduce.core.reduction import Reduction

# rustc's MIR has the extension too, and a log may quote a function.
BEGINNING = rb"(?:[ \t]*(?:#.*)?\n)*+(?:---|name:)"
NAME, BODY = rb"(?m)^name: ", rb"(?m)^body: +\|"
ERROR = rb"(?m)^(?:\*\*\* Bad machine code|LLVM ERROR|Stack dump|\S*\s?error: )"


class Mir(Language):
    parts = r"""[%@$]"[^"]*"|(?P<string>"[^"]*"?)|(?P<comment>;.*|^#.*)"""

    def claims(self, source: Input, options: Options) -> bool:
        if source.is_folder or source.is_binary or source.suffix(None) == ".ll":
            return False
        text = source.text
        has_function = re.match(BEGINNING, text) and re.search(NAME, text)
        is_paste = not options.has_command and re.search(ERROR, text)
        is_meant = source.suffix(None) == ".mir" or (re.search(BODY, text) and not is_paste)
        return bool(has_function and is_meant)

    def prepare(self, source: Input, context: Context) -> Proposals[None]:
        from irreduce.languages.mir.tasks import propose

        return propose(source, context)

    def explain(self, reduction: Reduction) -> Explanation:
        from irreduce.languages.mir.model import hinted
        from irreduce.languages.mir.model.program import MirFile

        program, hints = reduction.program, reduction.failure.hints
        if not isinstance(program, MirFile):
            return super().explain(reduction)
        places = [
            Place(program.name, instruction.id[0], function.original_name)
            for function in hinted.functions(program, hints)
            for instruction in hinted.instructions(function, hints)
            if reduction.has_origin and not instruction.id[1]
        ]
        sites = tuple(Site(REPORTED, (place,)) for place in places[:1])
        return Explanation(sites=sites, origin=program.origin())

    def input_texts(self, reduction: Reduction) -> Files:
        return {reduction.task.program.candidate.entry: reduction.input.text}

    def telling_words(self, reduction: Reduction) -> list[str]:
        from irreduce.languages.mir.model.program import MirFile
        from irreduce.languages.mir.passes.names import telling_words
        from irreduce.source import words
        from irreduce.source.spans import Sources

        if isinstance(program := reduction.program, MirFile):
            return telling_words(program)
        assert isinstance(program, Sources)
        return [word.decode(errors="replace") for word in words.telling_words(program)]
