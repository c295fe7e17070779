"""The failures of a Julia program: InvalidIRError, exceptions, crashes, and printed messages."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from pathlib import PurePath

from irreduce.core.failure import Failure, Hints, Place
from irreduce.core.oracle import Outcome
from irreduce.failures import crash, invalid_ir, stack, verifier
from irreduce.failures.command import MOST_PRINTED_LINES, printed
from irreduce.failures.julia_frames import Frame, traces
from irreduce.failures.masks import LONGEST_LINE, mask, plain, signal_name
from irreduce.failures.pinning import Traceable, at_its_line

THROWN = re.compile(
    r"^(?:.*?(?<!LLVM )ERROR: "
    r"| *(?:Got exception outside of a @test|Test threw exception\n.*)\n\s*)",
    re.MULTILINE,
)
WRAPPERS = re.compile(
    r"(?:LoadError: |InitError: |On worker \d+:\s*|GPU compilation of .* failed\n"
    r"|TaskFailedException(?s:.*?)nested task error: )*"
)
TYPE = re.compile(r"(?:\w+\.)*(\w*(?:Error|Exception|Mismatch))\b")
# A careless edit can throw one of these anywhere, so the line that throws is part of the bug.
EVERYDAY = re.compile(
    r"(?:Argument|Assertion|Bounds|Divide|Domain|Field|Inexact|Key|Method|Overflow|Type|UndefRef)"
    r"Error|DimensionMismatch|ErrorException"
)
BELOW_BOUNDS = re.compile(r"BoundsError.* at index \[(?:.*, )?(?:0|-\d+)\b")
UNDEFINED = re.compile(r"UndefVarError: `?([^`\s]+)`? not defined")
SIGNAL = re.compile(r"^(?:\[\d+\] )?signal (?:\d+ )?\([-\d.]+\): .*", re.MULTILINE)
NATIVE_FRAME = re.compile(r"^(\S+) at (\S.*?)(?::(\d+)| \(unknown line\))", re.MULTILINE)
# Julia's own compiled code has no library, or one that is made anew for each candidate.
NAMELESS_FRAME = re.compile(r"unknown function \(ip: 0x\w*(\w{3})\) at (?:\S*/)?(lib\S+)$", re.M)
# What a program that succeeds may print and still mean as a failure.
ALARMING = re.compile(r"(?m)^.*!\n(?= +(?:%|store |call |br |ret ))|^(?:┌|\[) Error: ")
GENERATED = re.compile(r'var"#[^"]*"|#+\d+|(?<=julia_)[\w!]+_\d+\w*|(?<=MethodInstance for ).*')
QUALIFIER = re.compile(r"\b(?:Main\.)?(?:[A-Z]\w*\.)+(?=[^\W\d])|\bMain\.| in `[\w.]+`")
IDENTIFIER = re.compile(r"[^\W\d][\w!]*")
FAILED_TEST = re.compile(r"(?m)^.*Test Failed at (.*):(\d+)\n +Expression: (.*(?:\n .*)*)")
LIBRARY_FRAMES = 3
CONTEXT_LINES = 20


@dataclass(frozen=True)
class JuliaReader:
    wanted: re.Pattern[str] | None
    folder: PurePath
    """What the program's files are relative to."""

    def __call__(self, outcome: Outcome, program: Traceable) -> list[Failure]:
        if outcome.status is None:
            return []
        run = _Run(plain(outcome.output), outcome.status, program, self.folder)
        failures = [*run.crashes(), *run.reasons(), *run.exceptions()]
        failures += run.printed(self.wanted or ALARMING)
        if not failures and outcome.status:
            failures.append(Failure("status", run.ending, run.output, (run.ending,)))
        return [*failures, *run.undefined_names(failures)]

    def failed_tests(self, outcome: Outcome, program: Traceable) -> list[Failure]:
        """Each `@test` that was false."""
        return [*_Run(plain(outcome.output), outcome.status or 0, program, self.folder).tests()]


class _Run:
    def __init__(self, output: str, status: int, program: Traceable, folder: PurePath) -> None:
        self.output = "\n".join(line[:LONGEST_LINE] for line in output.split("\n"))
        self.ending = signal_name(status) or f"exit status {status}"
        self._status, self._program = status, program
        self._identities = program.identities()
        self._paths = {posixpath.normpath(folder / name): name for name in program.candidate.files}

    def reasons(self) -> Iterator[Failure]:
        heading = [line for line in self.output.split("\n") if "InvalidIRError" in line][:1]
        host = self._last_trace()
        for error in invalid_ir.read(self.output):
            for reason in invalid_ir.causes_first(error.reasons, self._is_own):
                kind, callee = reason.identity
                callee = self._essence(re.sub(r"(?<=[\w!])\(.*", "", callee))
                # The call that the user's line makes tells a slice from a `zeros` beside it.
                entered = self._library_functions(reason.frames)[-1:]
                failure = Failure(
                    "invalid-ir",
                    reason.message,
                    "\n".join([*heading, reason.text]),
                    (kind, callee, *entered, self.ending),
                    self._hints([*reason.frames, *host]),
                    complaint=None if reason.is_bookkeeping else f"{kind} {callee}",
                )
                yield from at_its_line(failure, self._program, self._site(reason.frames))

    def exceptions(self) -> Iterator[Failure]:
        for thrown in islice(THROWN.finditer(self.output), MOST_PRINTED_LINES):
            wrappers = WRAPPERS.match(self.output, thrown.end())
            rest = self.output[wrappers.end() if wrappers else thrown.end() :]
            said, _, _ = rest.partition("Stacktrace:")
            message = said.strip().partition("\n")[0]
            if "InvalidIRError" in message and "Reason: " in said:
                continue
            frames = next(traces(rest[len(said) :].split("\n")), ())
            named = TYPE.match(message)
            kind = named[1] if named else "ErrorException"
            before = self.output[: len(self.output) - len(rest)].split("\n")[-CONTEXT_LINES:]
            library = self._library_functions(frames)[:LIBRARY_FRAMES]
            side = ["below the first index"] if BELOW_BOUNDS.match(message) else []
            signature = (kind, self._essence(message), *side, *library, self.ending)
            text = "\n".join(before) + said
            failure = Failure("julia", message, text, signature, self._hints(frames))
            if undefined := UNDEFINED.match(message):
                yield replace(failure, complaint=self._essence(undefined[0]))
            elif EVERYDAY.fullmatch(kind) and (named or len(library) <= 1):
                yield from at_its_line(failure, self._program, self._site(frames))
            else:
                yield failure

    def tests(self) -> Iterator[Failure]:
        tally = "".join(re.findall(r"\nERROR: .*", self.output)[-1:])
        for found in islice(FAILED_TEST.finditer(self.output), MOST_PRINTED_LINES):
            hints = self._hints([Frame("", found[1], int(found[2]))])
            expression = re.sub("#=.*?=#", "", found[3]).partition("Evaluated: ")[0]
            message = " ".join(["Test Failed:", *expression.split()])
            yield Failure("julia", message, found[0] + tally, ("Test Failed",), hints)

    def crashes(self) -> Iterator[Failure]:
        lines = GENERATED.sub("#", self.output).split("\n")
        for failure in crash.read(lines, self._status, {})[:1] if self._status else ():
            if failure.kind != "crash":
                return
            signal = SIGNAL.search(self.output)
            trace = self.output[signal.end() :] if signal else ""
            found = NATIVE_FRAME.findall(NAMELESS_FRAME.sub(r"\2+0x\1 at \2:0", trace))
            frames = [Frame(function, file, int(line or 0)) for function, file, line in found]
            top = (f for f in self._library_functions(frames) if not stack.ABORTING.search(f))
            signature = (*failure.signature, *islice(top, LIBRARY_FRAMES))
            text = f"{failure.text}\n{self.output}"
            yield replace(failure, text=text, signature=signature, hints=self._hints(frames))

    def printed(self, wanted: re.Pattern[str]) -> Iterator[Failure]:
        for line, details, text in printed(wanted, self.output):
            signature = (self._essence(line), *self._opcodes(details), self.ending)
            yield Failure("output", line, text, signature, self._hints(self._last_trace()))

    def undefined_names(self, known: Sequence[Failure]) -> Iterator[Failure]:
        """Those that the program caught and printed, which a candidate may not add either."""
        complaints = {failure.complaint for failure in known}
        for found in UNDEFINED.finditer(self.output):
            if (essence := self._essence(found[0])) not in complaints:
                complaints.add(essence)
                yield Failure("output", found[0], found[0], (essence,), complaint=essence)

    def _opcodes(self, details: list[str]) -> tuple[str, ...]:
        """Of the instructions under a verifier's message, if the user wrote them by hand."""
        names = [found[1].encode() for d in details if (found := re.match(r" +(%\S+ =)", d))]
        files = self._program.candidate.files.values()
        if names and all(any(name in data for data in files) for name in names):
            return verifier.complaint("", details).signature[1:]
        return ()

    def _site(self, frames: Sequence[Frame]) -> Place | None:
        return next(filter(None, map(self._place, frames)), None)

    def _last_trace(self) -> tuple[Frame, ...]:
        return next(traces(self.output.rpartition("Stacktrace:")[2].split("\n")), ())

    def _library_functions(self, frames: Sequence[Frame]) -> list[str]:
        """Those that run between the user's line and the failure, innermost first."""
        above = takewhile(lambda f: not self._is_own(f) and f.function != "top-level scope", frames)
        return [re.sub(r"\{.*|#\d+|\(.*", "", frame.function) for frame in above]

    def _hints(self, frames: Sequence[Frame]) -> Hints:
        places = tuple(dict.fromkeys(filter(None, map(self._place, frames))))
        names = (place.function for place in places if place.function in self._identities)
        return Hints(tuple(dict.fromkeys(names)), places=places)

    def _is_own(self, frame: Frame) -> bool:
        return self._place(frame) is not None

    def _place(self, frame: Frame) -> Place | None:
        file, paths = frame.file, self._paths.items()
        name = next((name for path, name in paths if file.endswith(path)), None)
        if name is None and frame.is_users and not file.startswith(("/", "~")):
            tail = "/" + file.removeprefix("./")
            name = next((name for path, name in paths if path.endswith(tail)), None)
        if name is None:
            return None
        top = 0
        if frame.cell:
            above, _, _ = self._program.candidate.files[name].partition(frame.cell.encode())
            top = above.count(b"\n") + 1
        return Place(name, top + frame.line, frame.function)

    def _essence(self, line: str) -> str:
        """The line with each name as it was in the input, whichever module holds it now."""
        line = QUALIFIER.sub("", GENERATED.sub("#", line))
        return mask(IDENTIFIER.sub(lambda name: self._identities.get(name[0], name[0]), line), {})
