"""test.ll: the failure as a test for lit and FileCheck."""

import re
import shlex
from collections.abc import Iterator
from itertools import count

from irreduce.core.failure import Failure
from irreduce.core.oracle import Outcome
from irreduce.report.script import Script

MOST_CHECKS, LONGEST_CHECK = 5, 200
LIT_TOOLS = ("OPT", "LLC", "LLI")
DIRECTIVE = r"(?:RUN|XFAIL|REQUIRES|UNSUPPORTED|DEFINE|ALLOW_RETRIES):|END\."
# What differs between runs, machines or versions, and what lit or FileCheck would take for syntax.
UNCHECKED = re.compile(
    rf"""(?:0x[0-9a-f]+ | \bt\d+\b | (?<=[!\#])\d+ | (?<![\w.])[.~]*/\S+
    | \S+\.(?:ll|bc|ptx)\b\S* | \bline\ \d+
    | ^\S*(?:opt|llc|lli)[-\d]*: | \{{+ | \[\[+ | [^\ -~] | {DIRECTIVE})+""",
    re.VERBOSE,
)
HEADER = """\
; This passes while the failure shows. If the fault is the tool's, then after the fix drop
; `not` and check the right output instead.
"""


def check_prefix(module: str, failure: Failure) -> str:
    """One that nothing in the module could be mistaken for."""
    choices = (f"CHECK{number or ''}" for number in count())
    return next(prefix for prefix in choices if prefix not in module + failure.text)


def lit_test(module: str, script: Script, failure: Failure, ran: Outcome, alone: bool) -> str:
    """`ran` is how reproduce.sh went. With `alone`, the command needs no other file."""
    prefix, status = check_prefix(module, failure), ran.status or 0
    checks = [f"; {prefix}: {pattern}" for pattern in _patterns(failure, ran.output)]
    arguments = script.arguments if alone and len(script.variables) == 1 else None
    if arguments and script.variables[0].name in LIT_TOOLS and _is_portable(arguments):
        words = (shlex.quote(word).replace("%", "%%") for word in arguments)
        line = " ".join([script.variables[0].name.lower(), *words]).replace("'{}'", "%s")
        line = "not " * bool(status) + "--crash " * _is_signal(status) + line
    else:
        line = "not " * bool(status) + "%S/reproduce.sh %s"
    if checks:
        line += " 2>&1 | FileCheck %s" + f" --check-prefix={prefix}" * (prefix != "CHECK")
    end = ["; END."] * bool(re.search(DIRECTIVE, module))  # Or lit would run the user's strings.
    return "\n".join([f"{HEADER}; RUN: {line}", *end, *checks, "", module])


def _is_signal(status: int) -> bool:
    return status < 0 or 128 < status < 160


def _is_portable(arguments: list[str]) -> bool:
    others = (word for word in arguments if word not in ("{}", "/dev/null"))
    return not any(re.search(rf"/|\{{\}}|{DIRECTIVE}", word) for word in others)


def _patterns(failure: Failure, output: str) -> Iterator[str]:
    """The message, and for the verifier the instructions under it, as far as they were printed."""
    lines = failure.text.split("\n") if failure.kind == "verifier" else [failure.message]
    at = 0
    for line in lines[:MOST_CHECKS]:
        pieces = UNCHECKED.split(line.strip()[:LONGEST_CHECK])
        found = re.compile(".*?".join(map(re.escape, pieces))).search(output, at)
        if found and any(map(str.strip, pieces)):
            at = found.end()
            yield "{{.*}}".join(pieces).removeprefix("{{.*}}").removesuffix("{{.*}}").strip()
