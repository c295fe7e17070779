"""Passes over the outline of preprocessed text, nearly all of which is headers.

The headers are cut by guesses that are almost always right, so each takes about one call. Then the
user's own code shrinks, and each cut there takes along what only it reached.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Stage
from irreduce.languages.cxx.program import CxxProgram
from irreduce.source.outline import Part
from irreduce.source.parsed import Cut
from irreduce.source.passes import coarse
from irreduce.source.spans import Span

# These only check or instantiate what is there, or guide a deduction.
IDLE = re.compile(
    rb"\s*(?:static_assert|_Static_assert|(?:extern\s+)?template\s+[^<\s]|#\s*pragma GCC)"
)
# The compiler itself may need the body of such a function.
EVALUATED = re.compile(rb"\b(?:constexpr|consteval|auto)\b")


def unreached(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a declaration or a member of the headers that the user's code does not reach."""
    roots, library = program.outline.roots, program.library
    for edit in (*coarse.roots(program, hints), *coarse.members(program, hints)):
        if isinstance(edit, Cut) and (file := library.get(edit.part)):
            if edit.part in roots or IDLE.match(program.documents[file].data, edit.part.start):
                yield edit


def plain_bodies(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Empty a function of the headers that only the linker would miss."""
    plain: set[Part] = set()
    for part, file in program.library.items():
        if part.function or part.parts[:1] and part.parts[0].filler:
            body = part.parts[0] if part.parts and part.parts[0].filler else part
            head = Span(file, part.start, body.start if body is not part else part.end)
            if not EVALUATED.search(program.text(head).partition(b"{")[0]):
                plain.add(body)
    return (e for e in coarse.bodies(program, hints) if isinstance(e, Cut) and e.part in plain)


def _own(name: str, edits: Callable[[CxxProgram, Hints], Iterable[Edit]]) -> Pass[Any]:
    def own(program: CxxProgram, hints: Hints) -> Iterable[Edit]:
        library = program.library
        listed = edits(program, hints) if library else ()
        return (e for e in listed if isinstance(e, Cut) and e.part not in library)

    return Pass(name, own, Stage.FIRST)


PASSES: tuple[Pass[Any], ...] = (
    Pass("headers-unreached", unreached, Stage.FIRST),
    Pass("headers-bodies", plain_bodies, Stage.FIRST),
    _own("own-roots", coarse.roots),
    _own("own-bodies", coarse.bodies),
    _own("own-steps", coarse.steps),
    _own("own-members", coarse.members),
)
