"""Where the pipeline of `opt` stands in a shell command."""

import re
import shlex
from typing import NamedTuple

from irreduce.core import shell
from irreduce.source.pipeline import Pipeline, printed

_FLAG = re.compile(r"""(['"]?)(?:--?passes|-p)(=|$)""")
_LEVEL = re.compile(r"-(O[0-3sz])")
_OUTPUT_FLAG = re.compile(r"--?(?:disable-output|S|o=.*)")


class OptCommand(NamedTuple):
    """A shell command, cut open at its pipeline."""

    before: str
    after: str
    word: str
    """A shell word that expands to the pipeline, perhaps behind `-passes=`."""
    others: tuple[str, ...]
    """The words of the `opt` itself, without its pipeline and its output."""

    @classmethod
    def find(cls, command: str) -> "OptCommand | None":
        for simple in shell.parse(command).commands:
            words = simple.settings + simple.words
            texts = [word.text for word in words]
            is_opt = any(re.search(r"(?i)(?:^|/|\$\{?)opt\b", text) for text in texts[:3])
            for i, text in enumerate(texts):
                flag, level = _FLAG.match(text), is_opt and _LEVEL.fullmatch(text)
                last = i + 1 if flag and not flag[2] else i
                if (level or (flag and (is_opt or "passes" in flag[0]))) and last < len(words):
                    word = f"'default<{level[1]}>'" if level else texts[last]
                    others = _without_output([*texts[:i], *texts[last + 1 :]])
                    return cls(command[: words[i].start], command[words[last].end :], word, others)
        return None

    def running(self, pipeline: Pipeline) -> str:
        return f"{self.before}-passes={shlex.quote(printed(pipeline))}{self.after}"

    def probing(self, pipeline: Pipeline, rest: str) -> str:
        return " ".join([*self.others, f"-passes={shlex.quote(printed(pipeline))}", rest])


def _without_output(words: list[str]) -> tuple[str, ...]:
    pairs = zip(["", *words], words, strict=False)
    return tuple(w for last, w in pairs if "-o" not in (last, w) and not _OUTPUT_FLAG.fullmatch(w))
