"""Whether a tool's failure on IR is the one that a program showed.

The two have other prefixes, stacks and endings, so their signatures differ: where `llc` says
`LLVM ERROR: Cannot select`, `clang` says `fatal error: error in backend: Cannot select`.
"""

import posixpath
import re
from collections.abc import Sequence

from irreduce.core.failure import Failure
from irreduce.failures import crash, invalid_ir, stack

LEAD = re.compile(
    rf"^.*(?:LLVM ERROR: |error in backend: |{crash.DIAGNOSTIC.pattern})(?:.*?in function .*?\): )?"
    r"|^.*?(?=Assertion |UNREACHABLE)"
)
TRAIL = re.compile(r" \((?:in pass|then) .*\)$")


def is_same_below(above: Failure, below: Failure) -> bool:
    above = above.printed or above
    lines = [above.message, *above.text.split("\n")]
    passes = {name for failure in (above, below) if (name := guilty_pass(failure))}
    if len(passes) > 1:
        return False
    if below.kind == "crash" and below.message.startswith(("SIG", "crash")):
        return above.kind == "crash" and _dies_alike(above, below)
    words = _gist(TRAIL.sub("", below.message))
    whole = re.compile(rf"{re.escape(words)}(?!\w)")
    return below.kind != "status" and bool(words) and any(map(whole.search, map(_gist, lines)))


def nearest(above: Failure, below: Sequence[Failure]) -> Failure:
    """A file does not name the callee of an InvalidIR reason, so its trace tells which it is."""
    lines = _traced(above)
    return min(below, key=lambda one: len(lines ^ _traced(one)))


def guilty_pass(failure: Failure) -> str:
    """The innermost that was running, if the tool said."""
    lines = (failure.printed or failure).text.split("\n")
    named = re.search(r" \(in pass (.*)\)$", failure.message)
    return named[1] if named else "".join(crash.running_pass(lines))


def _traced(failure: Failure) -> set[tuple[str, int]]:
    reasons = (reason for error in invalid_ir.read(failure.text) for reason in error.reasons)
    return {(posixpath.basename(f.file), f.line) for reason in reasons for f in reason.frames}


def _gist(line: str) -> str:
    return crash.line_essence(LEAD.sub("", line.strip()), {})


def _dies_alike(above: Failure, below: Failure) -> bool:
    """Without a word said. Each front end prints its stack in a way of its own."""
    theirs, ours = (stack.read(f.text.split("\n")).function for f in (above, below))
    if theirs and ours:
        return theirs.partition("<")[0] == ours.partition("<")[0]
    if ours:  # The other stack may have mangled names, in which digits come between the scopes.
        scopes = map(re.escape, ours.partition("<")[0].split("::"))
        return bool(re.search(r"(?:::|\d+)".join(scopes), above.text))
    return bool(guilty_pass(above) and guilty_pass(below))
