"""What makes two of MLIR's diagnostics the same bug."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace

from irreduce.core.failure import Failure, Hints
from irreduce.core.oracle import Outcome
from irreduce.core.program import Program
from irreduce.core.task import Reader
from irreduce.failures.masks import plain

POSITION = re.compile(r'"([^"\n]+)":(\d+):(\d+)|^([^\s:"]+):(\d+):(\d+): ')
CURRENT = re.compile(r'see current operation:\s+(?:%[^=\n]*= )?"?([\w.$]+)')
# What may be a symbol, and is no word of the sentence.
IDENTIFIER = re.compile(r"(?<=[@'\"`])[\w$.]+|\b[A-Za-z]\w*_\w+")
NAMED = re.compile(r"'([\w$]+\.[\w.$]+)'")
# Between an error and its note are only the lines that it quotes.
NOTE_CHARACTERS = 20_000
CHANGEABLE = re.compile(r"(?<=[<x\[«])\d+(?=\]?x)|(?<=\^)[\w$.-]+|(?<=\bloc\().*?(?=\)+(?:\s|$))")
# Python's last words say whether the file was read: "Parse MLIR file failed".
EXCEPTION = re.compile(r"(?m)^(\w*(?:Error|Exception): [A-Za-z: ]{0,40}).*\s*\Z")
# No text can be at fault for these.
OF_A_PASS = re.compile(r"failed to legalize|null operand found|\(in pass |Failures have been")
IN_A_PASS = "OpToOpPassAdaptor"
ECHO = "Failures have been detected while processing an MLIR pass pipeline"


@dataclass(frozen=True)
class Diagnostics:
    """Reads as any command's output is read, and then as MLIR's."""

    read: Reader
    is_valid: Callable[[Program], bool] | None = None
    """Set if the input is. A pass that breaks valid IR gets the words that broken IR gets."""
    kept: frozenset[tuple[str, ...]] = frozenset()
    """The signatures that are worth that check, if it is known which may be kept."""

    def __call__(self, outcome: Outcome, program: Program) -> list[Failure]:
        # That is also how LLVM's parser names its input.
        output = plain(outcome.output).replace("<stdin>:", "stdin:")
        found = self.read(replace(outcome, output=output), program)
        failures = [_refined(failure, output, program.candidate.entry) for failure in found]
        failures.sort(key=lambda failure: ECHO in failure.message)
        wanted = (
            f for f in failures if f.signature in self.kept or f.is_memory_fault or not self.kept
        )
        is_doubtful = any(_may_be_ours(failure, program) for failure in wanted)
        return [] if is_doubtful and self.is_valid and not self.is_valid(program) else failures


def _refined(failure: Failure, output: str, entry: str) -> Failure:
    said = (failure.printed or failure).message.partition(" (in pass ")[0].partition(" (then ")[0]
    start = output.find(said)
    below = output[start + len(said) : start + NOTE_CHARACTERS].partition(": error: ")[0]
    current = CURRENT.findall(below)[:1] if start >= 0 and "error: " in said else []
    positions = ([part for part in found if part] for found in POSITION.findall(said))
    quotes = [*(f'"{file}":{line}:{column}' for file, line, column in positions), *current]
    names = (*failure.hints.names, *re.findall(r"' operation: @([\w$.]+)", output)[:1])
    names += tuple(IDENTIFIER.findall(said.rpartition("error: ")[2]))
    hints = Hints(names, (*quotes, *NAMED.findall(said)), failure.hints.places)
    signature = tuple(CHANGEABLE.sub("_", part) for part in failure.signature)
    if failure.kind == "error":
        signature += (*current, *EXCEPTION.findall(output[-NOTE_CHARACTERS:]))
    complaint = failure.complaint and CHANGEABLE.sub("_", failure.complaint)
    # A position in a candidate would be taken for one in the input.
    message = re.sub(rf"^(?:\S*/)?(?:{re.escape(entry)}|stdin):\d+:\d+: ", "", failure.message)
    return replace(failure, message=message, signature=signature, hints=hints, complaint=complaint)


def _may_be_ours(failure: Failure, program: Program) -> bool:
    """Whether an invalid candidate could fail like this."""
    shown = failure.printed or failure
    if OF_A_PASS.search(shown.message) or (shown.kind == "crash" and IN_A_PASS in shown.text):
        return False
    named = re.search(r"error: '(\w+)\.[\w.$]+' op ", shown.message)
    text = program.candidate.files[program.candidate.entry]
    is_made = named and named[1] not in ("builtin", "func") and f"{named[1]}.".encode() not in text
    return not is_made
