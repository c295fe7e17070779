"""What a Python program prints when it fails: tracebacks, and Numba's and Triton's messages."""

import builtins
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import cast

from irreduce.core.candidate import Files
from irreduce.core.failure import Failure, Hints, Place
from irreduce.core.oracle import Outcome
from irreduce.core.program import Program
from irreduce.failures import crash
from irreduce.failures.command import CommandReader
from irreduce.failures.masks import ADDRESS, IR_VALUE, LONGEST_LINE, MANGLED, PATH, plain
from irreduce.failures.pinning import WHOLE_LINE, Traceable, at_its_line
from irreduce.languages.python.frameworks.registry import FRAMEWORKS
from irreduce.languages.python.guest.compile_only.for_triton import HAS_A_DOT

TRACEBACK = re.compile(r"(?:Exception Group )?Traceback \(most recent call last\):$")
# What torchrun, pytest and exception groups put before each line of a traceback.
MARGIN = re.compile(r"^(?:\[rank\d+\]: ?|INTERNALERROR> | {2,}[|+] (?! *[~^]))", re.MULTILINE)
FRAME = re.compile(r'  File "(.*)", line (\d+)(?:, in (.*))?$')
# From 3.11, Python marks the operation that failed under the line that it echoes.
UNDERLINE = re.compile(r" +~*(\^+)~*$")
HEADLINE = re.compile(r"((?:\w+\.|<locals>\.)*\w+)(?:: ?(.*))?$")
# Triton drops the traceback of an error in a nested function.
BARE_HEADLINE = re.compile(r"triton\.[\w.]+(?:Error|Failure|Construct): ")
CAUSED = "The above exception was the direct cause"
ENDS_MESSAGE = re.compile(rf"{CAUSED}|During handling of the above|(?:===+|---+|___+) .* [-=_]+$")
TRITON_EXCERPT = re.compile(r"at \d+:\d+:")
NUMBA_EXCERPT = re.compile(r'File "(.*)", line (\d+):$')
MENTION = re.compile(r'File "([^"]+)", line (\d+)|(\S+\.py) \((\d+)\)|([^\s"(]+\.py)"?:(\d+)')
# A linker quotes ptxas in the middle of a line of its own.
DIAGNOSTIC = re.compile(rf"{crash.DIAGNOSTIC.pattern}|\b(?:ptxas|nvlink) (?:error|fatal) *: ")
# libNVVM says where first, and what only after that.
NVVM_LOG = re.compile(r"error: Error: .*: *\n(?: +context:.*\n)? +")
# CuPy's folder with a random name, and the first of the commands that `load_inline` ran.
BUILD_NOISE = re.compile(r"^\S*/(?=[^/\s]+\.cu\(\d+\): )|(?<='): \[\d+/\d+\] .*")
# Without them, a call that has lost its arguments would count as the same mismatch.
ARGUMENT_TYPES = "argument types are:"
WARNING = re.compile(r"\S.*:\d+: \w*Warning: ")
# These only say how deeply the faulty function was nested.
PREAMBLE = re.compile(
    r"Failed in \w+ mode pipeline|- Resolution failure for|;?Error while parsing function "
    r"|backend='\w+' raised:$|$"
)
WARP_EXCERPT = re.compile(r".*Error while parsing function .*:\d+:$")
# Dynamo lists the user's frames inside its message, outermost first.
USER_STACK = re.compile(r"User Stack \(most recent call last\):|from user code:")
DYNAMO_SYMBOL = re.compile(r"\b[su]\d+\b")
# Causes that say less than what follows: JAX's only show where an operation was written, and a
# failed build's has no output.
SIGNPOSTS = (".JaxStackTraceBeforeTransformation", ".UnfilteredStackTrace", ".CalledProcessError")
OVERLOAD_DETAIL = re.compile(r">>> |\w+(?:Error|Exception): ")
SCAFFOLDING = re.compile(
    r"<frozen |<string>|(?:.*/)?(?:runpy|compile_only)\.py$"
    r"|.*/python/(?:guest|frameworks|recording)/[\w/]+\.py$"
)
# Enough to tell which of a compiler's routines asked for what failed, and no more: further out,
# the frames depend on how the faulty function was reached.
LIBRARY_FRAMES = 6
ENTRY = re.compile("|".join(f"/{one.entry}$" for one in FRAMEWORKS if one.entry))
WORD = re.compile(r"""(['"`]?)(\$?[^\W\d]\w*)""")
SIZES = (
    (re.compile(r"Literal\[int\]\(-?\d+\)"), "int64"),
    (re.compile(r"(?:readonly |unaligned )*[aA]rray\((\w+), \d+d?, [CFA][^)]*\)"), r"array(\1)"),
    (re.compile(r"(?<![\w])-?\d+(?:\.\d+)?(?:e[-+]?\d+)?(?!\w)|(?<=<)(?:\d+x)+|\$\d+\w*"), "N"),
    (re.compile(r"(?:'N'|N|constexpr\[N\])(?:, ?(?:'N'|N|constexpr\[N\]))*,?"), "N"),
    (re.compile(r"\b_(?:\.(?:<locals>|_\b))+|\b__main__\._"), "_"),
    (re.compile(r"\.N\b"), ""),
)
ERROR_CODE = re.compile(r"\b(?:Errno|code|[Ee]rror|status):? \#?-?\d+")
# A careless edit can raise a built-in exception anywhere, so its line is part of the bug. Those
# left out strike wherever the program happens to be.
EVERYDAY = {
    name
    for name, value in vars(builtins).items()
    if isinstance(value, type) and issubclass(value, Exception)
} - {"RecursionError", "MemoryError"}


@dataclass
class _Raised:
    frames: list[Place] = field(default_factory=list)
    echo: list[str] = field(default_factory=list)
    """What stands under the innermost frame."""
    kind: str = ""
    lines: list[str] = field(default_factory=list)
    """The message, without echoes of the source."""
    pointed_at: list[str] = field(default_factory=list)
    """The echoed lines that Triton puts a caret under."""
    causes_next: bool = False
    start: int = 0


@dataclass(frozen=True)
class PythonReader:
    wanted: re.Pattern[str] | None
    folder: str
    """Where the candidate's files seem to be."""
    own_names: frozenset[str]
    """Those of the input: a word must stay masked after the variable of that name has gone."""

    def __call__(self, outcome: Outcome, program: Traceable) -> list[Failure]:
        if outcome.status is None:
            return []
        said, raised = _split(MARGIN.sub("", plain(outcome.output)).split("\n"))
        failures = [
            failure
            for chain in _chains(raised)
            for failure in self._pinned(self._failure(chain, said, program), _root(chain), program)
        ]
        # The exception that ended the program is the last.
        failures = failures[::-1] if outcome.status > 0 else failures
        rest = replace(outcome, output="\n".join(said))
        printed = CommandReader(self.wanted)(rest, cast(Program, program))
        if failures:
            is_shown = not self.wanted or any(self.wanted.search(f.text) for f in failures)
            crashes = [failure for failure in printed if outcome.status < 0]
            failures = [*crashes, *failures] if is_shown else [*failures, *printed]
        ending = f"exit status {outcome.status}"
        return [
            replace(f, signature=(*f.signature, ending), hints=self._placed(f.hints, program))
            for f in failures or printed
        ]

    def _failure(self, chain: list[_Raised], said: list[str], program: Traceable) -> Failure:
        files, identities = program.candidate.files, program.identities()
        root, last = _root(chain), chain[-1]
        before = _diagnostics(said[: root.start])
        lines = [line.strip() for line in root.lines]
        message = next((line for line in lines if not PREAMBLE.match(line)), "").lstrip(";")
        message = BUILD_NOISE.sub("", message)
        telling = [message, *[*before, *_diagnostics(root.lines[1:])][:1]]
        cause = "".join(f": {_without_position(line)}" for line in telling[1:])
        if message.startswith("No implementation of"):
            details = [line for line in lines if OVERLOAD_DETAIL.match(line)][:2]
            telling += details
            cause = cause or "".join(f" {line.removeprefix('>>> ')}" for line in details[:1])
        telling += [line for line in lines if line.startswith(ARGUMENT_TYPES)][:1]
        if root.kind.endswith(".OutOfResources") and HAS_A_DOT in said[: root.start]:
            telling.append("in a matrix product")
        if root.kind.startswith("torch."):
            telling += [line for line in lines if line.startswith("Explanation: ")][:1]
            telling = [DYNAMO_SYMBOL.sub("N", line) for line in telling]
        first, outer = (_without_own_module(one.kind, files) for one in (root, last))
        kinds = dict.fromkeys([first, *([outer] if "." in outer else [])])
        signature = (
            *(self._masked(kind, identities) for kind in kinds),
            *(self._masked(_without_position(line), identities) for line in telling),
            *self._library_frames(root, files),
        )
        text = "\n".join([*before, *(f"{r.kind}: " + "\n".join(r.lines) for r in chain)])
        places = [p for r in chain for line in r.pointed_at for p in _lines_like(line, files)]
        mentions = list(MENTION.finditer(text))
        is_outermost_first = USER_STACK.search(text) or root.kind.startswith("warp.")
        for found in reversed(mentions) if is_outermost_first else mentions:
            file, line = filter(None, found.groups())
            places.append(Place(file, int(line)))
        places += [frame for raised in chain for frame in reversed(raised.frames)]
        names = tuple(word for _, word in WORD.findall(message) if word in identities)
        headline = f"{root.kind.rpartition('.')[2]}: {message}{cause}".removesuffix(": ")
        if self.wanted and not self.wanted.search(headline):
            headline += "".join([f" ... {line}" for line in lines if self.wanted.search(line)][:1])
        failure = Failure("python", headline, text, signature, Hints(names, (), tuple(places)))
        return crash.in_failed_pass([failure], said[: root.start])[0]

    def _pinned(self, failure: Failure, root: _Raised, program: Traceable) -> list[Failure]:
        if root.kind not in EVERYDAY or not root.frames:
            return [failure]
        file = self._own_file(root.frames[-1].file, program.candidate.files)
        site = Place(file, root.frames[-1].line) if file else None
        return at_its_line(failure, program, site, _underlined(root.echo))

    def _library_frames(self, raised: _Raised, files: Files) -> list[str]:
        if raised.kind.startswith("triton.compiler.errors."):
            return []  # Triton raises it anew at each level of nesting.
        frames: list[str] = []
        for file, _, function in reversed(raised.frames):
            if self._own_file(file, files):
                break
            if not SCAFFOLDING.match(file):
                frames.append(f"{os.path.basename(file)}:{function}")
            if ENTRY.search(f"{file}:{function}"):
                break
        return list(dict.fromkeys(frames))[:LIBRARY_FRAMES]

    def _own_file(self, file: str, files: Files) -> str | None:
        names = (os.path.relpath(file or ".", self.folder), os.path.normpath(file))
        return next((name for name in names if name in files), None)

    def _placed(self, hints: Hints, program: Traceable) -> Hints:
        files = program.candidate.files
        places = (p._replace(file=self._own_file(p.file, files) or "") for p in hints.places)
        return replace(hints, places=tuple(dict.fromkeys(p for p in places if p.file)))

    def _masked(self, line: str, identities: Mapping[str, str]) -> str:
        def masked(word: re.Match[str]) -> str:
            quote, name = word.groups()
            if name not in identities and name not in self.own_names:
                return word[0]
            # Which attribute, key or global is missing tells one bug from another.
            is_subject = quote and re.search(r"(?:attribute|name|^) ?$", line[: word.start()])
            return f"{quote}«{identities.get(name, name)}»" if is_subject else f"{quote}_"

        codes = ERROR_CODE.findall(line)
        line = IR_VALUE.sub("%_", ADDRESS.sub("N", PATH.sub("PATH", MANGLED.sub("_", line))))
        line = WORD.sub(masked, line)
        for pattern, replacement in SIZES:
            line = pattern.sub(replacement, line)
        return " ".join([*line.split(), *codes])


def _without_own_module(kind: str, files: Files) -> str:
    """A class of the program's own is the same one after its module has been merged."""
    module, _, name = kind.rpartition(".")
    path = "/" + module.replace(".", "/")
    is_own = module and any(
        f"/{file}".endswith((f"{path}.py", f"{path}/__init__.py")) for file in files
    )
    return name if is_own else kind


def _root(chain: list[_Raised]) -> _Raised:
    return next((raised for raised in chain if not raised.kind.endswith(SIGNPOSTS)), chain[0])


def _diagnostics(lines: list[str]) -> list[str]:
    """The errors that a compiler's native code printed."""
    text = NVVM_LOG.sub("error: ", "\n".join(lines))
    return [
        line.strip()
        for line in text.split("\n")
        if crash.FATAL.search(line) or DIAGNOSTIC.search(line)
    ]


def _underlined(echo: list[str]) -> slice:
    """The columns of the operation that failed, which inlining may have put inside another."""
    marked = UNDERLINE.match(echo[1]) if len(echo) == 2 and echo[0].isascii() else None
    if not marked:
        return WHOLE_LINE
    indent = len(echo[0]) - len(echo[0].lstrip())
    return slice(marked.start(1) - indent, marked.end(1) - indent)


def _without_position(line: str) -> str:
    found = DIAGNOSTIC.search(line)
    return line[found.end() :] if found else line


def _lines_like(text: str, files: Files) -> Iterator[Place]:
    wanted = text.strip().encode()
    for name, data in files.items():
        if wanted and wanted in data:
            lines = enumerate(data.split(b"\n"), 1)
            yield from (Place(name, number) for number, line in lines if line.strip() == wanted)


def _chains(raised: list[_Raised]) -> Iterator[list[_Raised]]:
    """Each exception, after those that it was raised from."""
    chain: list[_Raised] = []
    for exception in raised:
        chain.append(exception)
        if not exception.causes_next or exception is raised[-1]:
            yield chain
            chain = []


def _split(output: list[str]) -> tuple[list[str], list[_Raised]]:
    """What the program said, without frames and echoed source, and the exceptions in it."""
    said: list[str] = []
    raised: list[_Raised] = []
    current: _Raised | None = None
    for line, pointed_at in _without_excerpts([line[:LONGEST_LINE] for line in output]):
        frame = FRAME.match(line)
        is_open = current is not None and not current.kind
        if TRACEBACK.match(line) or (not is_open and (frame or BARE_HEADLINE.match(line))):
            raised.append(current := _Raised(start=len(said)))
            if TRACEBACK.match(line):
                continue
        if current and not current.kind:
            if frame:
                current.frames.append(Place(frame[1], int(frame[2]), frame[3] or ""))
                current.echo = []
            elif headline := HEADLINE.match(line):
                current.kind, current.lines = headline[1], [headline[2] or ""]
                current.pointed_at += filter(None, [pointed_at])
                said.append(line)
            elif not line.startswith(" "):  # Frames with no exception, as print_stack leaves them.
                said.append(line)
                current = None
            else:
                current.echo.append(line)
            continue
        if current and ENDS_MESSAGE.match(line):
            current.causes_next, current = line.startswith(CAUSED), None
        elif current:
            current.lines.append(line)
        said.append(line)
    return said, [exception for exception in raised if exception.kind]


def _without_excerpts(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Each line that is no echo, with the echoed line that its caret points at, if any."""
    at = 0
    while at < len(lines):
        line, pointed_at, at = lines[at], "", at + 1
        ahead = range(at, min(at + 20, len(lines)))
        caret = next((i for i in ahead if crash.CARET.match(lines[i])), None)
        is_triton = BARE_HEADLINE.match(line) or TRITON_EXCERPT.match(line)
        if caret and is_triton and (position := TRITON_EXCERPT.search(line)):
            line, pointed_at, at = line[: position.start()], lines[caret - 1], caret + 1
        elif caret and NUMBA_EXCERPT.match(line):
            at = caret + 1
        elif WARP_EXCERPT.match(line) and lines[at:] and lines[at].startswith(" "):
            at += 1
        elif USER_STACK.match(line):
            stack = list(takewhile(lambda below: below.startswith(" "), lines[at:]))
            at += len(stack)
            line = " ".join([line, *(frame.strip() for frame in stack if 'File "' in frame)])
        elif line.startswith("Caused by: ") and "  # " in line:
            line = line.rpartition("  # ")[2]
        elif WARNING.match(line) and lines[at:] and lines[at].startswith("  "):
            at += 1
        yield line, pointed_at
