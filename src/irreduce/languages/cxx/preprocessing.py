"""Preprocesses the text of `clang -frewrite-includes`, as a crashing clang leaves it.

That has the headers pasted in, but all their macros and both sides of each `#if`, so its brackets
do not match, and what a declaration mentions cannot be seen.
"""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from irreduce.core import shell
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Probe, Probing
from irreduce.core.task import Task
from irreduce.languages.cxx.markers import MARKER
from irreduce.languages.cxx.program import CxxProgram
from irreduce.source.crash_script import CLANG

REWRITTEN = b"expanded by -frewrite-includes */"
# The preprocessor acts on these itself, so they pass through it under another name.
PRAGMA, DISGUISED = b"clang __debug ", b"clang __irreduce_debug "
ACTION = re.compile(r"-(?:emit-[\w-]+|[cS]|fsyntax-only)")


def probe_for(command: str | None) -> str | None:
    """If it is plainly a clang, the same command made to preprocess."""
    words = [word.text for word in clang_words(command) if not ACTION.fullmatch(word.value)]
    return " ".join([*words, '-E -o "$PROBE"']) if words else None


def clang_words(command: str | None) -> Sequence[shell.Word]:
    simple = shell.parse(command).simple if command else None
    return simple.argv if simple and CLANG.fullmatch(os.path.basename(simple.program)) else ()


def preprocessed(task: Task, probe: str, options: Options) -> Probing[Task | None]:
    program = task.program
    assert isinstance(program, CxxProgram)
    name, data = program.entry, program.documents[program.entry].data
    disguised = replace(program.candidate, files={name: data.replace(PRAGMA, DISGUISED)})
    outcome = yield Probe(task.oracle, Call(disguised, options.timeout, probe=probe))
    if outcome.status != 0 or not outcome.data:
        return None
    text = _without_own_name(outcome.data.replace(DISGUISED, PRAGMA), name)
    return replace(task, program=program.standing_for(text, _lines(text, data)))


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
