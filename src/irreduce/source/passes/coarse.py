"""Passes over the outline of a large program. They go first, and none of their edits is parsed."""

from collections.abc import Iterable, Iterator
from typing import Any

from irreduce.core.failure import Hints
from irreduce.core.program import Ask, Edit, Pass, Stage
from irreduce.source.outline import Part, Role
from irreduce.source.parsed import Cut, Parsed


def roots(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Remove a top-level statement that defines nothing, or nothing that is mentioned."""
    return _cuts(program, hints, "root", _roots(program, are_members=False))


def unmentioned(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """The same, but only for definitions, which is the safer guess."""
    found = ((file, part) for file, part in _roots(program, are_members=False) if part.names)
    return _cuts(program, hints, "root", found)


def members(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """The same inside a class or a branch, whose parts often need each other without a mention."""
    return _cuts(program, hints, "root", _roots(program, are_members=True))


def _roots(program: Parsed, are_members: bool) -> Iterator[tuple[str, Part]]:
    outline, outermost = program.outline, set[Part]()
    for file in outline.files.values():
        outermost.update(file.parts)
    for name, part in outline.walk(into_bodies=False):
        outermost.update(part.parts if part.role is Role.SCOPE else ())
        is_root = not part.names or part in outline.roots
        if is_root and _can_go(part) and (part not in outermost) == are_members:
            yield name, part


def bodies(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Empty a function."""
    needed = _pointed_at(program, hints)
    for file, part in program.outline.walk(into_bodies=False):
        for body in [part] if part.role is Role.BODY and part.function else part.parts:
            is_own = body is part or not body.function
            if body.role is Role.BODY and is_own and part not in needed:
                target = "body", program.mark(file, part.start)
                yield Cut(target, body, saves=body.end - body.start)


def namesakes(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Remove one of several definitions of a name, such as an overload."""
    outline = program.outline
    found = (
        (file, part)
        for file, part in outline.walk(into_bodies=False)
        if part.names and part not in outline.roots
        if all(outline.definitions[name] > 1 for name in part.names)
    )
    return _cuts(program, hints, "namesake", found)


def steps(program: Parsed, hints: Hints) -> Iterator[Edit]:
    """Remove a statement of a function."""
    found = (
        (file, part)
        for file, body in program.outline.walk(into_bodies=False)
        if body.role is Role.BODY
        for part in body.walk()
        if _can_go(part) and [part] != body.parts
    )
    return _cuts(program, hints, "step", found)


def _can_go(part: Part) -> bool:
    is_whole = part.role is Role.STATEMENT or bool(part.needs)
    return is_whole or (part.role is Role.SCOPE and not part.parts)


def _cuts(
    program: Parsed, hints: Hints, role: str, parts: Iterable[tuple[str, Part]]
) -> Iterator[Edit]:
    needed = _pointed_at(program, hints)
    for file, part in parts:
        if part not in needed:
            yield Cut((role, program.mark(file, part.start)), part, saves=part.end - part.start)


def _pointed_at(program: Parsed, hints: Hints) -> set[Part]:
    """What holds a line that the message names. If it can go after all, a later pass finds that."""
    found: set[Part] = set()
    for file, at in filter(None, map(program.first_word, hints.places)):
        part = program.outline.files.get(file)
        while part := part and next((p for p in part.parts if p.start <= at < p.end), None):
            found.add(part)
    return found


def _opened(program: Parsed, ask: Ask) -> Parsed:
    return program.opened() if program.is_outlined else program


PASSES: tuple[Pass[Any], ...] = (
    Pass("outline-roots", roots, Stage.FIRST),
    Pass("outline-bodies", bodies, Stage.FIRST),
    Pass("outline-members", members, Stage.FIRST),
    Pass("outline-namesakes", namesakes, Stage.FIRST),
    Pass("outline-steps", steps, Stage.FIRST),
    # The outline has no more to give, so the other passes get their turn, however slow.
    Pass("open", lambda program, hints: (), study=_opened),
)
"""They must come before every other pass of the coarse stage."""
