"""What compilers print when they give up: assertions, fatal errors, diagnostics and signals."""

import re
from collections.abc import Mapping
from dataclasses import replace
from itertools import takewhile

from irreduce.core.failure import Failure, Hints, Place
from irreduce.failures import enzyme, machine_code, stack
from irreduce.failures.masks import LONGEST_LINE, NAME, mask, signal_name

FATAL = re.compile(
    r"LLVM ERROR: |error in backend: |Assertion .*failed|UNREACHABLE executed|ERROR: \w+Sanitizer"
    r"|internal compiler error|terminate called|' panicked at"
)
COMPILER_SOURCE = re.compile(r"(?:UNREACHABLE executed|panicked) at .*?([\w.-]+:\d+)")
SANITIZER_FRAME = re.compile(r" *#\d+ 0x[0-9a-f]+ in ([^\s(]+)")
SANITIZER_FRAMES = 3
DIAGNOSTIC = re.compile(r"(?:^|[:;] |^\w+ +)(?:fatal error|error|fatal)(?: #[\w-]+|\[\w+\])? *: ")
# Follow-ups that come or go with the number of errors, or that only repeat the exit status.
AFTERMATH = re.compile(
    r"aborted due to|aborting due to|too many errors|command failed (?:with|due)|could not compile"
    r"|Broken (?:module|function) found|input module is broken|unable to execute command"
)
COMMAND_ECHO = re.compile(r"\d+\.\s+Program arguments: |\S*sh: line \d+: +\d+ [A-Z]|\+ ")
SOURCE_ECHO = re.compile(r" *\d+ \| ")
CARET = re.compile(r"[ \t|~]*\^[~^ ]*$")
POSITION = re.compile(r"^([^\s:(]+)(?::(\d+)(?::\d+)?:|\((\d+)\):)")
PASS = re.compile(r"""Running pass ['"]([^'"<(]+)""")
FUNCTION = re.compile(
    r"""(?:on function ['"]@?|[Ii]n function:? |- function: +|coroutine @)"?([^'"\s]+)"""
)
MLIR_PASS = re.compile(r"Pipeline failed while executing \[?`([\w:]+)`|IR Dump After (\S+) Failed")
TRACE_BEGINS = re.compile(r"PLEASE submit a bug|Stack dump| *#0 0x")
# What glibc or a tool says before it calls abort(), as against the IR that it may dump.
LAST_WORDS = re.compile(
    r"(?=\w+\(\): |\*\*\* |.*\b(?:corrupt|invalid|illegal|fail|error|fatal|cannot|could not"
    r"|un(?:supported|known|handled|expected)))[^\s=%{}][^=%{}]*$",
    re.IGNORECASE,
)
# The operands of an unselectable node are whatever happens to feed it.
UNSELECTABLE = re.compile(r"Cannot select: (?:\w+: )?([\w,]+ = [\w:]+)(.*)")
ORDERING = re.compile(r"\b(?:unordered|monotonic|acquire|release|acq_rel|seq_cst)\b")
CONTEXT_LINES = 20


def without_echoes(output: str) -> list[str]:
    """The lines that a tool wrote itself, not those that repeat its command or its input."""
    lines = [line[:LONGEST_LINE] for line in output.split("\n")]
    return [
        line
        for line, following in zip(lines, [*lines[1:], ""], strict=True)
        if not (COMMAND_ECHO.match(line) or SOURCE_ECHO.match(line))
        and not (CARET.match(line) or CARET.match(following))
    ]


def read(lines: list[str], status: int | None, identities: Mapping[str, str]) -> list[Failure]:
    """Bad machine code, then the fatal error or the signal, then each error that was diagnosed."""
    signal = signal_name(status)
    failures = list(machine_code.read(lines, identities))
    diagnosed = _diagnosed(lines)
    fatal = next(iter(_where(FATAL, lines)), None)
    if fatal is not None:
        line = lines[fatal].strip()
        signature = (line_essence(line, identities), *_specifics(lines[fatal:], identities), signal)
        # What was printed just before is part of it, unless that is a failure of its own.
        before = [
            lines[i] for i in range(max(0, fatal - CONTEXT_LINES), fatal) if i not in diagnosed
        ]
        text = "\n".join([*before, *lines[fatal:]])
        nearest = [*lines[fatal:], *reversed(before)]
        failures.append(Failure("crash", line, text, signature, hints(line, nearest, identities)))
    elif signal or any(line.startswith("Stack dump:") for line in lines):
        failures.append(_bare_crash(lines, signal or "crash", identities))
    errors = [_diagnostic(lines, i, identities) for i in diagnosed if i != fatal]
    return failures + in_failed_pass(errors, lines)


def in_failed_pass(errors: list[Failure], lines: list[str]) -> list[Failure]:
    """MLIR's errors are often the same words, whichever pass fails."""
    if not (errors and (name := _failed_pass(lines))):
        return errors
    return [
        replace(e, message=f"{e.message} (in pass {name})", signature=(*e.signature, name))
        for e in errors
    ]


def _diagnosed(lines: list[str]) -> list[int]:
    return [i for i in _where(DIAGNOSTIC, lines) if not AFTERMATH.search(lines[i])]


def _where(pattern: re.Pattern[str], lines: list[str]) -> list[int]:
    return [i for i, line in enumerate(lines) if pattern.search(line)]


def _specifics(lines: list[str], identities: Mapping[str, str]) -> list[str]:
    """What tells bugs apart where the fatal line, which comes first, is the same for many."""
    line, found = lines[0], []
    if place := COMPILER_SOURCE.search(line):
        found.append(place[1])
    if "panicked at" in line or "terminate called" in line:
        found += [mask(following, identities) for following in lines[1:2]]
    if "Sanitizer" in line:  # Its program may be the candidate, so only names are stable.
        names = [frame[1] for below in lines if (frame := SANITIZER_FRAME.match(below))]
        return found + names[:SANITIZER_FRAMES]
    return [*found, *running_pass(lines), *stack.read(lines).signature(identities)]


def hints(line: str, lines: list[str], identities: Mapping[str, str]) -> Hints:
    names = [name for name in NAME.findall(line) if name in identities]
    names += [name for other in lines for name in FUNCTION.findall(other)]
    at = POSITION.match(line)
    places = (Place(at[1], int(at[2] or at[3])),) if at else ()
    quotes = tuple(f"@{name}(" for name in re.findall(r"intrinsic %([\w.]+)", line))
    return Hints(tuple(dict.fromkeys(names)), quotes, places)


def line_essence(line: str, identities: Mapping[str, str]) -> str:
    if node := UNSELECTABLE.search(line):
        return " ".join(["Cannot select:", node[1], *ORDERING.findall(node[2])])
    return mask(line, identities)


def _diagnostic(lines: list[str], at: int, identities: Mapping[str, str]) -> Failure:
    is_enzymes = enzyme.MARK in lines[at]
    line = enzyme.on_one_line(lines, at) if is_enzymes else lines[at].strip()
    end = at + 1
    while end < min(len(lines), at + CONTEXT_LINES) and lines[end].startswith((" ", "\t")):
        end += 1
    # What precedes the word "error" is a position. So is the function that a back end adds.
    start = DIAGNOSTIC.search(line)
    said = re.sub(r"^.*?in function \S+ .*?\): ", "", line[start.end() :] if start else line)
    essence = mask(enzyme.without_operands(said) if is_enzymes else said, identities)
    found = hints(line, [line], identities)
    text = "\n".join([line if is_enzymes else lines[at], *lines[at + 1 : end]])
    return Failure("error", line, text, (essence,), found, complaint=essence)


def _bare_crash(lines: list[str], signal: str, identities: Mapping[str, str]) -> Failure:
    """A signal with no fatal error, though what was said just before may be its cause."""
    passes, trace = running_pass(lines), stack.read(lines)
    headline = f"{signal} (stack overflow)" if trace.has_overflowed else signal
    places = list(filter(None, [trace.function, *(f"pass {name}" for name in passes)]))
    headline += f" in {', '.join(places)}" if places else ""
    description = {"SIGSEGV": "Segmentation fault", "SIGABRT": "Aborted"}.get(signal, "")
    text = "\n".join([f"{signal} {description}", *lines])
    signature = (signal, *passes, *trace.signature(identities))
    failure = Failure("crash", headline, text, signature, hints("", lines, identities))
    if not (cause := _cause(lines, signal, identities)):
        return failure
    return replace(
        failure,
        message=f"{cause.message} (then {headline})",
        signature=(*signature, *cause.signature),
        hints=hints(cause.message, [cause.message, *lines], identities),
    )


def _cause(lines: list[str], signal: str, identities: Mapping[str, str]) -> Failure | None:
    """The last error before a signal, or else the last words before an abort."""
    before = list(takewhile(lambda line: not TRACE_BEGINS.match(line), lines))
    if diagnosed := _diagnosed(before):
        return _diagnostic(before, diagnosed[-1], identities)
    last = next((line for line in reversed(before) if line.strip()), "")
    is_abort = signal == "SIGABRT" and LAST_WORDS.match(last)
    return _diagnostic([last], 0, identities) if is_abort else None


def running_pass(lines: list[str]) -> list[str]:
    """The innermost, if any."""
    names = (found[1] for line in reversed(lines) if (found := PASS.search(line)))
    return [name] if (name := next(names, "") or _failed_pass(lines)) else []


def _failed_pass(lines: list[str]) -> str:
    return next((found[1] or found[2] for line in lines if (found := MLIR_PASS.search(line))), "")
