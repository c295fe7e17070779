"""The text of `opt -passes=`, and where it stands in a shell command."""

import re
import shlex
from collections.abc import Container, Iterator
from typing import NamedTuple

from irreduce.core import shell

NESTING_LIMIT = 100
_PART = re.compile(r"(?:<[^<>]*(?:<[^<>]*>[^<>]*)*>|[^,()<])+|[,()<]")
_FLAG = re.compile(r"""(['"]?)(?:--?passes|-p)(=|$)""")
_LEVEL = re.compile(r"-(O[0-3sz])")
_OUTPUT_FLAG = re.compile(r"--?(?:disable-output|S|o=.*)")


class Step(NamedTuple):
    """A pass, or an adaptor such as `function(...)` around some."""

    id: int
    name: str
    """With its `<options>`."""
    children: "tuple[Step, ...] | None" = None


Pipeline = tuple[Step, ...]


def parse(text: str) -> Pipeline | None:
    """None if the brackets do not match."""
    levels: list[list[Step]] = [[]]
    previous = ","
    for number, part in enumerate(_PART.findall(text.strip())):
        if part == "(" and previous not in ",()" and len(levels) < NESTING_LIMIT:
            levels.append([])
        elif part == ")" and len(levels) > 1:
            children = tuple(levels.pop())
            levels[-1][-1] = levels[-1][-1]._replace(children=children)
        elif part in ("(", ")", "<"):
            return None
        elif part != ",":
            levels[-1].append(Step(number, part.strip()))
        previous = part
    return tuple(levels[0]) if len(levels) == 1 else None


def printed(pipeline: Pipeline) -> str:
    return ",".join(
        step.name if step.children is None else f"{step.name}({printed(step.children)})"
        for step in pipeline
    )


def walk(pipeline: Pipeline) -> Iterator[Step]:
    for step in pipeline:
        yield step
        yield from walk(step.children or ())


def leaves(pipeline: Pipeline) -> list[Step]:
    return [step for step in walk(pipeline) if step.children is None]


def without(pipeline: Pipeline, ids: Container[int]) -> Pipeline:
    """Without these passes, and with the children of these adaptors in their place."""
    kept: list[Step] = []
    for step in pipeline:
        children = without(step.children or (), ids)
        if step.id in ids:
            kept += children
        elif step.children is None or children:
            kept.append(step._replace(children=children or None))
    return tuple(kept)


def renamed(pipeline: Pipeline, names: dict[int, str]) -> Pipeline:
    return tuple(
        Step(s.id, names.get(s.id, s.name), s.children and renamed(s.children, names))
        for s in pipeline
    )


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
