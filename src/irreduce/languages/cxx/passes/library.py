"""Passes over the outline of preprocessed text, nearly all of which is headers.

The headers are cut by guesses that are almost always right, so each takes about one call. Then the
user's own code shrinks, and each cut there takes along what only it reached.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Stage
from irreduce.languages.cxx.program import CxxProgram
from irreduce.source.outline import Part, Role
from irreduce.source.parsed import Cut
from irreduce.source.passes import coarse
from irreduce.source.spans import Span

# These only check or instantiate what is there, or guide a deduction.
IDLE = re.compile(
    rb"\s*(?:static_assert|_Static_assert|(?:extern\s+)?template\s+[^<\s]|#\s*pragma GCC)"
)
NO_FIELD = re.compile(rb"[({]|\b(?:typedef|using|static|template)\b")
CONSTANT = re.compile(rb"\bconst(?:expr|eval)\b(?!\s+(?:inline\s+)?void\s)")
DEFINED_HERE = re.compile(rb"\bauto\b|(?:\]\]\s*friend|friend.*requires)\b", re.DOTALL)
TRAILING_TYPE = re.compile(rb"[)\st]->")
# About one line.
SHORT_BYTES = 80


def unreached(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Remove a declaration or a member of the headers that the user's code does not reach."""
    roots, library = program.outline.roots, program.library
    for listing in (coarse.roots, coarse.members):
        for edit in listing(program, hints):
            if isinstance(edit, Cut) and (file := library.get(part := edit.part)):
                text = program.text(Span(file, part.start, part.end))
                # An initializer in braces counts on the fields, without naming them.
                is_field = listing is coarse.members and not NO_FIELD.search(text)
                if IDLE.match(text) or (part in roots and not is_field):
                    yield edit


def bodies(program: CxxProgram, hints: Hints) -> Iterator[Edit]:
    """Empty a function of the headers whose body only the linker would miss."""
    needed = _evaluated(program)
    for edit in coarse.bodies(program, hints):
        if isinstance(edit, Cut) and edit.part in program.library and edit.part not in needed:
            yield edit


def _evaluated(program: CxxProgram) -> set[Part]:
    """The bodies that the compiler may run, or deduce a type from, or that a friend must have.

    It may run a `constexpr` function that needs no object and gives a value, if that is named
    outside all bodies, or by one that it may run. Constructors and operators have no name to go by,
    but those that constants use are short.
    """
    outline, found, words = program.outline, set[Part](), set[bytes]()
    members = {m for _, c in outline.walk(False) if c.role is Role.STATEMENT for m in c.parts}
    callable_: dict[bytes, list[Part]] = {}
    for file, part in outline.walk(into_bodies=False):
        if part.role is Role.BODY:
            continue
        words |= part.words
        for body in (inner for inner in part.parts if inner.filler):
            head = program.text(Span(file, part.start, body.start))
            if DEFINED_HERE.search(head) and not TRAILING_TYPE.search(head):
                found.add(body)
            elif not CONSTANT.search(head):
                continue
            elif part.names and (part not in members or b"static" in part.words):
                callable_.setdefault(part.function, []).append(body)
            elif not part.names and body.end - body.start < SHORT_BYTES:
                found.add(body)
    waiting = [body for word in words for body in callable_.pop(word, ())]
    while waiting:
        found.add(body := waiting.pop())
        waiting += (b for p in body.walk() for word in p.words for b in callable_.pop(word, ()))
    return found


def _own(name: str, edits: Callable[[CxxProgram, Hints], Iterable[Edit]]) -> Pass[Any]:
    def own(program: CxxProgram, hints: Hints) -> Iterable[Edit]:
        library = program.library
        listed = edits(program, hints) if library else ()
        return (e for e in listed if isinstance(e, Cut) and e.part not in library)

    return Pass(name, own, Stage.FIRST)


PASSES: tuple[Pass[Any], ...] = (
    Pass("headers-unreached", unreached, Stage.FIRST),
    Pass("headers-bodies", bodies, Stage.FIRST),
    _own("own-roots", coarse.roots),
    _own("own-bodies", coarse.bodies),
    _own("own-steps", coarse.steps),
    _own("own-members", coarse.members),
)
