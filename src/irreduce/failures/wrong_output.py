"""The failure under `--good`: the bad command prints something else than the good ones."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from itertools import islice, zip_longest

from irreduce.core.failure import Failure, Run
from irreduce.core.oracle import Outcome
from irreduce.core.program import Program
from irreduce.failures.command import MOST_PRINTED_LINES, CommandReader
from irreduce.failures.masks import LONGEST_LINE, signal_name

KIND = "wrong-output"
NUMBER = re.compile(
    r"(?i)[-+]?(?:\b(?:nan|inf(?:inity)?)\b|\b[a-f]*\d[\da-fx]*(?:\.\d*)?(?:e?[-+]\d+)?)"
)
WORD = re.compile(r"[^\W\d_]+")
# Single precision has seven digits, and a long sum loses one or two.
ROUNDING = 1e-5
# Aligning more lines than this takes longer than a call.
ALIGNED_LINES = 2000
SHOWN_COLUMNS = 80


def packed(runs: Sequence[Run]) -> bytes:
    return json.dumps(runs).encode()


def runs_of(outcome: Outcome) -> list[Run]:
    """The first good one, the bad one, the other good ones, and the first again."""
    return [Run(*run) for run in json.loads(outcome.data or b"[]")]


def read(outcome: Outcome, program: Program) -> list[Failure]:
    """One for each line that differs, or else for how the bad command ended."""
    runs = runs_of(outcome)
    if len(runs) < 3 or not runs[-1].agrees_with(runs[0]):
        return []
    good, bad = runs[:2]
    if bad.status:
        return [_ending(good, bad, program)]
    differences = islice(_differences(good.output, bad.output), MOST_PRINTED_LINES)
    return [_wrong_line(*lines, good, bad) for lines in differences]


def _ending(good: Run, bad: Run, program: Program) -> Failure:
    """What it says tells a wrong program's crash from that of the compiler."""
    said = CommandReader(None)(Outcome(bad.errors, bad.status, 0), program)[0]
    ending = signal_name(bad.status) or f"exit status {bad.status}"
    cause = "" if ending in said.message or not bad.errors.strip() else f": {said.message}"
    message = f"ends with {ending}, where the good command succeeds{cause}"
    # A shell's note on a dead child has its number and its command in it.
    signature = (
        KIND,
        ending,
        *(() if signal_name(bad.status) and said.kind == "status" else said.signature),
    )
    return Failure(KIND, message, f"{message}\n{bad.errors}", signature, runs=(good, bad))


def _differences(good: str, bad: str) -> Iterator[tuple[str | None, str | None]]:
    right, wrong = good.split("\n"), bad.split("\n")
    if len(right) == len(wrong) or len(right) + len(wrong) > ALIGNED_LINES:
        yield from (pair for pair in zip_longest(right, wrong) if pair[0] != pair[1])
        return
    for tag, a, b, c, d in SequenceMatcher(None, right, wrong, autojunk=False).get_opcodes():
        yield from zip_longest(right[a:b], wrong[c:d]) if tag != "equal" else ()


def _wrong_line(right: str | None, wrong: str | None, good: Run, bad: Run) -> Failure:
    """It is the same bug while a line with the same label is wrong in the same way."""
    lines = [line[:LONGEST_LINE] for line in (right, wrong) if line is not None]
    first, *others = (WORD.findall(NUMBER.sub(" ", line)) for line in lines)
    label = " ".join(dict.fromkeys(w for w in first if all(w in words for words in others)))
    if right is None or wrong is None:
        way = "an extra line" if right is None else "a missing line"
        message = f"{'also prints' if right is None else 'does not print'} {_quoted(lines[0], 0)}"
    else:
        way = _way(*lines)
        at = next((i for i, (a, b) in enumerate(zip(right, wrong)) if a != b), 0)  # noqa: B905
        message = f"prints {_quoted(wrong, at)} instead of {_quoted(right, at)}"
    return Failure(
        KIND, message, "\n".join([message, *lines]), (KIND, way, label), runs=(good, bad)
    )


def _way(right: str, wrong: str) -> str:
    """Two builds may round, or print an object, differently without any bug."""
    if NUMBER.sub("", right).split() != NUMBER.sub("", wrong).split():
        return "other text"
    pairs = zip_longest(NUMBER.findall(right), NUMBER.findall(wrong), fillvalue="")
    return "rounding" if all(_is_rounding(*pair) for pair in pairs) else "another number"


def _is_rounding(right: str, wrong: str) -> bool:
    try:
        is_close = math.isclose(float(right), float(wrong), rel_tol=ROUNDING)
    except ValueError:
        is_close = False
    return right == wrong or (is_close and "." in right + wrong)


def _quoted(line: str, at: int) -> str:
    """The part of it around that column."""
    start = at - SHOWN_COLUMNS // 2 if at > SHOWN_COLUMNS * 3 // 4 else 0
    is_cut = len(line) > start + SHOWN_COLUMNS
    return f'"{"…" * bool(start)}{line[start : start + SHOWN_COLUMNS]}{"…" * is_cut}"'
