"""Preprocesses the text of `clang -frewrite-includes`, as a crashing clang leaves it.

That has the headers pasted in, but all their macros and both sides of each `#if`, so its brackets
do not match, and what a declaration mentions cannot be seen.
"""

import re
from collections.abc import Iterator
from dataclasses import replace

from irreduce.core import shell
from irreduce.core.language import Proposals
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Probe
from irreduce.core.task import Reference, Task
from irreduce.languages.cxx.markers import MARKER
from irreduce.languages.cxx.program import CxxProgram
from irreduce.oracles.tools import name_of

REWRITTEN = b"expanded by -frewrite-includes */"
# The preprocessor acts on these itself, so they pass through it under another name.
PRAGMA, DISGUISED = b"clang __debug ", b"clang __irreduce_debug "
ACTION = re.compile(r"-(?:emit-[\w-]+|[cS]|fsyntax-only)")


def probe_for(command: str | None) -> str | None:
    """If it is plainly a clang, the same command made to preprocess."""
    simple = shell.parse(command or "").simple
    if not simple or name_of(simple.program) not in ("clang", "clang++"):
        return None
    words = (word.text for word in simple.argv if not ACTION.fullmatch(word.value))
    return " ".join([*words, '-E -o "$PROBE"'])


def first(task: Task, own: Reference, probe: str | None, options: Options) -> Proposals[None]:
    """The task on the preprocessed text, if that fails alike; and then the task as it is."""
    program = task.program
    assert isinstance(program, CxxProgram)
    name, data = program.entry, program.documents[program.entry].data
    if probe and (own.failure or options.hang) and REWRITTEN in data:
        disguised = replace(program.candidate, files={name: data.replace(PRAGMA, DISGUISED)})
        outcome = yield Probe(task.oracle, Call(disguised, options.timeout, probe=probe))
        if outcome.status == 0 and outcome.data:
            text = _without_own_name(outcome.data.replace(DISGUISED, PRAGMA), name)
            yield replace(task, program=program.standing_for(text, _lines(text, data)), reference=own)
        task = task.noting("The source fails differently once preprocessed, so this will be slow.")
    yield task


def _without_own_name(text: bytes, name: str) -> bytes:
    """The first markers name the call's scratch folder, which would differ on `--resume`."""
    own = MARKER.match(text)
    return text.replace(own["file"], name.encode(errors="replace")) if own and own["file"] else text


def _lines(text: bytes, original: bytes) -> dict[int, int]:
    """For each line of the text, the original's that has the same place in the same header."""
    places: dict[tuple[bytes, int], int] = {}
    for number, place in _places(original):
        places.setdefault(place, number)
    return {number: places[place] for number, place in _places(text) if place in places}


def _places(data: bytes) -> Iterator[tuple[int, tuple[bytes, int]]]:
    file, line = b"", 1
    for number, text in enumerate(data.split(b"\n"), 1):
        if text[:1] == b"#" and (marker := MARKER.match(text + b"\n")):
            file, line = marker["file"] or file, int(marker["line"])
            continue
        if b"-frewrite-includes */" not in text:
            yield number, (file, line)
        line += 1
