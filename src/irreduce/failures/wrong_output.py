"""The failure under `--good`: the bad command prints something else than the good ones.

Two builds of a program can differ in many harmless ways, and a reducer finds them all. So the
signature holds which value is wrong, by the words before it, and in what way it is wrong.
"""

import json
import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from difflib import SequenceMatcher
from functools import cache, partial
from itertools import islice, zip_longest

from irreduce.core.failure import Failure, Hints, Place, Run
from irreduce.core.oracle import Outcome
from irreduce.core.program import Program
from irreduce.core.task import Reader
from irreduce.failures.command import MOST_PRINTED_LINES, CommandReader
from irreduce.failures.masks import plain, signal_name

KIND = "wrong-output"
ENDS = "ends with"
ALIKE, DIFFERENT, NO_ANSWER = 0, 1, 2
"""The exit statuses of a comparison, as those of `diff`."""
NUMBER = re.compile(
    r"(?i)([-+]?(?:\b(?:nan|inf(?:inity)?)(?:16|32)?\b"
    r"|\b[a-f]*\d[\da-fx]*(?:\.[\da-f]*)?(?:(?:p|(?<=[ef]))[-+]\d+)?))"
)
HEX_LETTERS = re.compile("[A-F]+|[a-f]+")
WORD = re.compile(r"[^\W\d]\w*")
# Where Linux and macOS put the heap, the stack and libraries.
ADDRESS = re.compile(r"0x0*(?:(?:7f|5[56]|ff|aa)[\da-f]{10}|1[\da-f]{8})")
VERDICTS = frozenset({"true", "false", "none", "nothing", "null"})
# Double precision has sixteen digits and single has seven, and a long sum loses a few.
ROUNDINGS = ((1e-12, "the last digits"), (1e-5, "rounding"))
# Aligning more lines than this takes longer than a call.
ALIGNED_LINES = 2000
SHOWN_COLUMNS = 80
SEARCHED_BYTES = 100_000
ANY_ERRORS = CommandReader(None)


def packed(runs: Sequence[Run]) -> bytes:
    return json.dumps(runs).encode()


def runs_of(outcome: Outcome) -> list[Run]:
    """As far as they were made: the first good one, the bad one, the other good ones, and then
    any repeats."""
    return [Run(*run) for run in json.loads(outcome.data or b"[]")]


@dataclass(frozen=True)
class WrongOutputReader:
    wanted: re.Pattern[str] | None
    errors: Reader = ANY_ERRORS
    """Reads what the bad command says as it fails."""

    def __call__(self, outcome: Outcome, program: Program) -> list[Failure]:
        failures = _read(outcome, program, self.errors)
        if wanted := self.wanted:  # Of a line's wrong values, the one that it names.
            failures.sort(key=lambda failure: not wanted.search(name_of(failure)))
        return failures


def name_of(failure: Failure) -> str:
    """The word before a wrong value. Unlike the value, it stays as the program shrinks."""
    is_value = failure.runs and not failure.message.startswith(ENDS)
    return failure.signature[-1].rpartition(" ")[2] if is_value else ""


def _read(outcome: Outcome, program: Program, errors: Reader) -> list[Failure]:
    """How the bad command ended, if it failed, and each value that differs."""
    if outcome.status != DIFFERENT or not (runs := runs_of(outcome)):
        return []
    good, bad = runs[:2]
    failures = [_ending(bad, program, errors)] if bad.status else []
    found = (f for pair in _differences(good, bad) for f in _wrong_values(*pair, program))
    failures += islice(found, MOST_PRINTED_LINES)
    # As when an edit takes away the seed of a generator that only the bad command has.
    is_steady = all(run.agrees_with(bad) for run in runs if run.command == bad.command)
    chance = None if is_steady else "the bad output changes from run to run"
    failures = [replace(f, runs=(good, bad), complaint=chance or f.complaint) for f in failures]
    places = cache(partial(_places, program))
    return [replace(f, hints=places(f.signature[-1])) if name_of(f) else f for f in failures]


def _places(program: Program, label: str) -> Hints:
    """The line that has these words in a string, if only one does."""
    words = rb"\b.{0,200}\b".join(re.escape(word.encode()) for word in label.split())
    in_a_string = re.compile(rb"""(?<!\bc)["'][^"'\n]{0,200}\b%s\b""" % words)
    places = {
        Place(file, data.count(b"\n", 0, found.start()) + 1)
        for file, data in program.candidate.files.items()
        if len(data) < SEARCHED_BYTES
        for found in in_a_string.finditer(data)
    }
    return Hints(places=tuple(places) if len(places) == 1 else ())


def _ending(bad: Run, program: Program, errors: Reader) -> Failure:
    """What it says tells a wrong program's crash from that of the compiler."""
    ran = Outcome(bad.errors, bad.status, 0)
    said = (errors(ran, program) or ANY_ERRORS(ran, program))[0]
    signal = signal_name(bad.status)
    ending = signal or f"exit status {bad.status}"
    # A shell's note on a dead child has its number and its command in it.
    is_mute = (signal and said.kind == "status") or not bad.errors.strip()
    cause = "" if is_mute or said.message == ending else f": {said.message}"
    message = f"{ENDS} {ending}, where the good command succeeds{cause}"
    signature = (KIND, ending, *(() if is_mute else said.signature))
    text = f"{message}\n{bad.errors}"
    return Failure(KIND, message, text, signature, said.hints, complaint="the bad command fails")


def _differences(good: Run, bad: Run) -> Iterator[tuple[str | None, str | None]]:
    right, wrong = plain(good.output).split("\n"), plain(bad.output).split("\n")
    if bad.status:  # What it never came to print is not a failure of its own.
        right, wrong = right[: len(wrong) - 1], wrong[: min(len(wrong) - 1, len(right))]
    if len(right) == len(wrong) or len(right) + len(wrong) > ALIGNED_LINES:
        yield from (pair for pair in zip_longest(right, wrong) if pair[0] != pair[1])
        return
    for tag, a, b, c, d in SequenceMatcher(None, right, wrong, autojunk=False).get_opcodes():
        yield from zip_longest(right[a:b], wrong[c:d]) if tag != "equal" else ()


def _wrong_values(right: str | None, wrong: str | None, program: Program) -> Iterator[Failure]:
    if right is None or wrong is None:
        line, way = right or wrong or "", "also prints" if right is None else "does not print"
        message = f"{way} {_quoted(line, 0)}"
        yield Failure(KIND, message, f"{message}\n{line}", (KIND, way, _label(_words(line)[:1])))
        return
    ways = _wrong_numbers(_with_digits(right, wrong), _with_digits(wrong, right))
    ways = ways or _wrong_text(right, wrong, program)
    for (way, label), columns in ways.items():
        message = f"prints {_quoted(wrong, columns[1])} instead of {_quoted(right, columns[0])}"
        text = "\n".join([message, right, wrong])
        detail = f"after {label.rpartition(' ')[2]}" if label and len(ways) > 1 else ""
        yield Failure(KIND, message, text, (KIND, way, label), detail=detail)


Ways = dict[tuple[str, str], tuple[int, int]]
"""By the way in which a value is wrong and its label: its columns in the two lines."""


def _with_digits(line: str, other: str) -> str:
    """A checksum of `FF` is a number, where the other line has a number in its place."""
    ours, theirs = re.split(r"(\w+)", line), re.split(r"(\w+)", other)
    if len(ours) != len(theirs):
        return line
    return "".join(
        f"0{a}" if HEX_LETTERS.fullmatch(a) and NUMBER.fullmatch(b) else a
        for a, b in zip(ours, theirs, strict=True)
    )


def _wrong_numbers(right: str, wrong: str) -> Ways:
    """Empty unless the lines are alike but for their numbers, and the blanks that pad those."""
    ours, theirs = NUMBER.split(right), NUMBER.split(wrong)
    if [part.split() for part in ours[::2]] != [part.split() for part in theirs[::2]]:
        return {}
    ways: Ways = {}
    words: list[str] = []
    columns = 0, 0
    for index, (a, b) in enumerate(zip(ours, theirs, strict=True)):
        if index % 2 == 0:
            words += WORD.findall(a)
        elif a != b:
            ways.setdefault((_way(a, b), _label(words)), columns)
        columns = columns[0] + len(a), columns[1] + len(b)
    return ways


def _wrong_text(right: str, wrong: str, program: Program) -> Ways:
    """A word that the program spells out must stay. One that it computes may shrink."""
    at = next(i for i, (a, b) in enumerate(zip_longest(right, wrong)) if a != b)
    ours, theirs, files = _words(right), _words(wrong), program.candidate.files.values()

    def first_own(words: list[str], others: set[str]) -> str:
        word = next((word for word in words if word not in others), "")
        spelled = re.compile(rb"\b%s\b" % re.escape(word.encode()))
        is_fixed = not word or word.lower() in VERDICTS or any(map(spelled.search, files))
        return word if is_fixed else "_"

    way = f"'{first_own(theirs, set(ours))}' for '{first_own(ours, set(theirs))}'"
    if len(NUMBER.findall(right)) != len(NUMBER.findall(wrong)):
        way += ", and another count of numbers"
    return {(way, _label(_words(re.sub(r"\w+$", "", right[max(at - 500, 0) : at])))): (at, at)}


def _words(text: str) -> list[str]:
    return WORD.findall(NUMBER.sub(" ", text))


def _label(words: Sequence[str]) -> str:
    """Of the value after these words: "step var" for the last of `step 3: mean=1 var=2`."""
    return " ".join(dict.fromkeys([*words[:1], *words[-1:]]))


def _way(right: str, wrong: str) -> str:
    if ADDRESS.fullmatch(right) and ADDRESS.fullmatch(wrong):
        return "an address"
    if all(re.fullmatch(r"[-+]?\d{1,4000}", number) for number in (right, wrong)):
        # Python's integers grow, where those of compiled code wrap around.
        is_wrapped = int(right) != int(wrong) and (int(right) - int(wrong)) % (1 << 32) == 0
        return "wrapped around" if is_wrapped else "another number"
    try:
        a, b = map(_float, (right, wrong))
    except ValueError:
        return "another number"
    if not (math.isfinite(a) and math.isfinite(b)):
        return " for ".join("a number" if math.isfinite(x) else str(abs(x)) for x in (b, a))
    if a == b:
        return "another spelling"
    close = (name for error, name in ROUNDINGS if math.isclose(a, b, rel_tol=error, abs_tol=1e-14))
    return next(close, "another number")


def _float(number: str) -> float:
    """Also Julia's `1.5f0` and `NaN32`, and C's `%a`. A checksum such as `12e45` is none."""
    if "p" in number.lower():
        return float.fromhex(number)
    if re.fullmatch(r"(?i)\d+e\d+", number):
        raise ValueError(number)
    return float(re.sub(r"(?<=[Nf])(?:16|32)$", "", re.sub(r"(\.\d+)f", r"\1e", number)))


def _quoted(line: str, at: int) -> str:
    """The part of it around that column."""
    start = at - SHOWN_COLUMNS // 2 if at > SHOWN_COLUMNS * 3 // 4 else 0
    is_cut = len(line) > start + SHOWN_COLUMNS
    return f'"{"…" * bool(start)}{line[start : start + SHOWN_COLUMNS]}{"…" * is_cut}"'
