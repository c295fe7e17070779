"""GPUCompiler's InvalidIRError: its reasons, where they arise, and what usually causes them."""

import re
from collections.abc import Callable, Iterable, Sequence
from enum import Enum
from itertools import pairwise, takewhile
from typing import NamedTuple

from irreduce.failures.julia_frames import Frame, traces
from irreduce.failures.masks import LONGEST_LINE, plain

RUNTIME_CALL = "call to the Julia runtime"
UNKNOWN_CALL = "call to an unknown function"
POINTER_CALL = "call through a literal pointer"
C_CALL = "call to an external C function"
LAZY_CALL = "call to a lazy-initialized function"
UNDEFINED_NAME = "use of an undefined name"
DYNAMIC_CALL = "dynamic function invocation"
STATIC_ASSERTION = "static assertion failed"

HEADING = re.compile(r"InvalidIRError: compiling (?:MethodInstance for |kernel |function )?([^(]*)")
REASON = re.compile(
    rf"Reason: (?:unsupported |(?={STATIC_ASSERTION}))(.*?)"
    r"(?: \((?:call to (.*)|use of '(.*)')\))?\s*$"
)
# What follows one of these is the trace of the host, which threw the error.
END_OF_REASONS = re.compile(r"\s*(?:Hint\b|HINT\b|in expression starting|caused by:|ERROR: )")
BOOKKEEPING = re.compile(
    r"julia\.(?:\w*gc_frame\w*|get_pgcstack\w*|ptls_states|safepoint|\w*write_barrier\w*"
    r"|queue_gc_\w+|gc_loaded|pointer_from_objref)|jl_(?:gc_queue_root|get_pgcstack\w*)"
)
# Functions that run only to build and throw an exception, and those that make an array.
THROWS = re.compile(r"#?_*(?:throw\w*|\w*_error|error|\w+(?:Error|Mismatch))(?:#\d+)?")
ALLOCATES = re.compile(r"Array|(?:Generic)?Memory|similar|copy|unaliascopy|collect|vect|_grow\w+!")


class Cause(Enum):
    """What usually lies behind a reason, the likeliest to be the root of the others first."""

    GLOBAL = (
        "a global that is undefined or not constant",
        "check its spelling, and make it const or pass it as an argument",
    )
    STRING = (
        "building or printing a string",
        "remove it, or use the GPU package's own printing macros",
    )
    DISPATCH = (
        "dynamic dispatch: a type is not inferred, or no method matches",
        "look for Any or Union{} in the output of @device_code_warntype",
    )
    ALLOCATION = (
        "an allocation on the heap, as by a slice, a broadcast or an array literal",
        "use scalars, tuples, views or static arrays",
    )
    EXCEPTION = (
        "throwing or catching an exception",
        "remove the try block, or throw without building a message",
    )
    INSTABILITY = (
        "a value whose type or field is not known at compile time",
        "give fields concrete types, and index mixed tuples with constants",
    )
    HOST_LIBRARY = (
        "a call into a library that exists only on the host",
        "use a pure Julia version, or the GPU package's own",
    )
    WIDE_TYPE = ("a type that the device does not have", "use Float32, Int64 or narrower types")
    ASSERTION = ("a static assertion that does not hold", "meet the condition that it states")
    OTHER = ("a function that has no body on the device", "avoid what calls it")
    BOOKKEEPING = ("garbage collector bookkeeping", "fix the other reasons, and this one goes too")

    def __init__(self, description: str, advice: str) -> None:
        self.description, self.advice = description, advice


CAUSES_BY_CALLEE = (
    (BOOKKEEPING, Cause.BOOKKEEPING),
    (re.compile(r".*(?:_string|_to_string)\b.*|(?:print|println|string|show)\b.*"), Cause.STRING),
    (re.compile(r".*(?:alloc|_array_|genericmemory|jl_box_|jl_new_struct).*"), Cause.ALLOCATION),
    (re.compile(r".*(?:throw|_error|_handler|excstack|setjmp|except_enter).*"), Cause.EXCEPTION),
    (re.compile(r"jl_(?:f_\w+|get_nth_field\w*|subtype|isa|egal\w*)"), Cause.INSTABILITY),
)


class Reason(NamedTuple):
    kind: str
    """GPUCompiler's words after "unsupported", such as `DYNAMIC_CALL`."""
    callee: str = ""
    """The function called or the name used, as printed. Empty where GPUCompiler could not tell."""
    frames: tuple[Frame, ...] = ()
    """Innermost first."""

    @property
    def message(self) -> str:
        about = (
            f"use of '{self.callee}'" if self.kind == UNDEFINED_NAME else f"call to {self.callee}"
        )
        kind = self.kind if self.kind.startswith(STATIC_ASSERTION) else f"unsupported {self.kind}"
        return f"Reason: {kind}" + (f" ({about})" if self.callee else "")

    @property
    def text(self) -> str:
        """The message and its trace, in the layout that `read` takes."""
        rows = [self.message, "Stacktrace:"]
        for number, frame in enumerate(self.frames, 1):
            cell, module = frame.cell and f"#==#{frame.cell}", frame.module and f"{frame.module} "
            rows += [
                f" [{number}] {frame.function}",
                f"   @ {module}{frame.file}{cell}:{frame.line}",
            ]
        return "\n".join(rows)

    @property
    def identity(self) -> tuple[str, str]:
        """The kind and the callee, without what depends on the process that printed them."""
        kind = RUNTIME_CALL if self.kind == UNKNOWN_CALL else self.kind
        return kind, re.sub(r"^ijl_", "jl_", re.sub(r" (?:@|in \S+ at) .*", "", self.callee))

    @property
    def is_bookkeeping(self) -> bool:
        """It appears in any function that holds a heap object, whatever made that object."""
        return self.cause is Cause.BOOKKEEPING

    @property
    def is_on_an_error_path(self) -> bool:
        """A slice drags in Base's code for a bad index, which goes when the slice does."""
        inside_libraries = takewhile(lambda frame: not frame.is_users, self.frames)
        return any(THROWS.fullmatch(frame.function) for frame in inside_libraries)

    @property
    def cause(self) -> Cause:
        kind, callee = self.identity
        if not callee and self.frames and not self.frames[0].is_users:
            # Only a live Julia can name it, but the function that calls it tells as much.
            if kind == POINTER_CALL and ALLOCATES.fullmatch(self.frames[0].function):
                return Cause.ALLOCATION
            callee = self.frames[0].function if kind == DYNAMIC_CALL else ""
        named = next((cause for names, cause in CAUSES_BY_CALLEE if names.fullmatch(callee)), None)
        if kind == UNDEFINED_NAME:
            return Cause.GLOBAL
        if kind == DYNAMIC_CALL:
            return named if named is Cause.STRING else Cause.DISPATCH
        if kind.startswith(STATIC_ASSERTION):
            return Cause.ASSERTION
        if kind.startswith("use of "):
            return Cause.WIDE_TYPE
        return named or (Cause.OTHER if kind == RUNTIME_CALL else Cause.HOST_LIBRARY)

    def site(self, is_users: Callable[[Frame], bool] | None = None) -> Frame | None:
        """The innermost frame in the user's own code: by `is_users`, or else by its path."""
        return next((f for f in self.frames if (is_users(f) if is_users else f.is_users)), None)


class InvalidIR(NamedTuple):
    kernel: str
    """Its name. Empty when the top of the message was cut off."""
    reasons: tuple[Reason, ...]


def read(text: str) -> list[InvalidIR]:
    """Each InvalidIRError in the text, even one that lacks its top or its end."""
    lines = [line[:LONGEST_LINE] for line in plain(text).split("\n")]
    starts = [i for i, line in enumerate(lines) if HEADING.search(line) or REASON.search(line)]
    errors: list[tuple[str, list[Reason]]] = []
    for start, end in pairwise([*starts, len(lines)]):
        if heading := HEADING.search(lines[start]):
            errors.append((heading[1].strip(), []))
        elif found := REASON.search(lines[start]):
            errors = errors or [("", [])]
            frames = _own_trace(lines[start + 1 : end])
            errors[-1][1].append(Reason(found[1], found[2] or found[3] or "", frames))
    return [InvalidIR(kernel, tuple(reasons)) for kernel, reasons in errors]


def causes_first(
    reasons: Iterable[Reason], is_users: Callable[[Frame], bool] | None = None
) -> list[Reason]:
    """Symptoms last: error paths, reasons with no frame in the user's code, and bookkeeping."""
    return sorted(
        reasons, key=lambda r: (r.is_bookkeeping, not r.site(is_users), r.is_on_an_error_path)
    )


def by_site(reasons: Iterable[Reason]) -> dict[Frame | None, list[Reason]]:
    """The reasons that each line of the user's code causes, with the causes first."""
    groups: dict[Frame | None, list[Reason]] = {}
    sites: dict[str, Frame] = {}
    for reason in causes_first(reasons):
        site = reason.site()
        groups.setdefault(site and sites.setdefault(site.where, site), []).append(reason)
    return groups


def likeliest_cause(reasons: Iterable[Reason]) -> Cause:
    """Of one line's reasons, the cause that would explain the others."""
    order = list(Cause)
    return min(
        reasons, key=lambda r: (r.is_bookkeeping, r.is_on_an_error_path, order.index(r.cause))
    ).cause


def _own_trace(lines: Sequence[str]) -> tuple[Frame, ...]:
    end = next((i for i, line in enumerate(lines) if END_OF_REASONS.match(line)), len(lines))
    frames = next(traces(lines[:end]), ())
    # A reason may have no trace, and then the host's can follow it directly.
    return () if any(f.function in ("check_ir", "top-level scope") for f in frames) else frames
