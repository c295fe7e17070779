"""test.ll: the failure as a test for lit and FileCheck."""

import os
import re
import shlex
import shutil
import tempfile
from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from irreduce.core.candidate import Files
from irreduce.core.failure import Failure
from irreduce.core.language import Reproducer
from irreduce.core.oracle import Outcome
from irreduce.languages.llvm.oracles import installs
from irreduce.oracles.host import query_tool
from irreduce.oracles.tools import name_of

TEST = "test.ll"
MOST_CHECKS, LONGEST_CHECK = 5, 200
LIT_TOOLS = ("opt", "llc", "lli")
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


def regression_test(failure: Failure, reproducer: Reproducer) -> tuple[Files, str]:
    ran = reproducer.outcome
    if reproducer.lacks_tool and failure.kind == "verifier":
        ran = Outcome(failure.text, 1, 0)  # What the missing `opt` would do.
    if not reproducer.name.endswith(".ll"):
        return {}, f"There is no {TEST}: the command needs the module as bitcode."
    if not ran or ran.status is None:
        return {}, f"There is no {TEST}: it needs a command that ends, and shows the failure."
    module = os.fsdecode(reproducer.data)
    header = _header(module, reproducer, failure, ran)
    test = {TEST: reproducer.mask(os.fsencode(header)) + reproducer.data}
    if reproducer.lacks_tool:
        return test, f"{TEST} was not run."
    if not (filecheck := _filecheck(reproducer.tools)):
        return test, f"{TEST} was not run: FileCheck is not installed."
    again = reproducer.run(test[TEST])
    holds, checker = again.status == ran.status, ""
    if holds and "FileCheck" in header:
        with tempfile.TemporaryDirectory(prefix="irreduce-") as folder:
            Path(folder, TEST).write_bytes(test[TEST])
            Path(folder, "output").write_text(again.output)
            flags = [f"--check-prefix={check_prefix(module, failure)}", "--input-file=output"]
            said = query_tool([filecheck, TEST, *flags], Path(folder))
        holds, checker = said.status == 0, " FileCheck"
    return test, f"{TEST} passes{checker}." if holds else f"{TEST} does not pass: adjust it."


def _filecheck(tools: Sequence[str]) -> str | None:
    """The one beside the command's own tool, or else any."""
    found = filter(None, map(shutil.which, tools))
    beside = (str(Path(os.path.realpath(tool)).with_name("FileCheck")) for tool in found)
    others = (llvm.tool("FileCheck") for llvm in installs.installed())
    return next(filter(shutil.which, (*beside, "FileCheck", *others)), None)


def _header(module: str, reproducer: Reproducer, failure: Failure, ran: Outcome) -> str:
    prefix, status = check_prefix(module, failure), ran.status or 0
    checks = [f"; {prefix}: {pattern}" for pattern in _patterns(failure, ran.output)]
    tool, *arguments = reproducer.words if reproducer.words and len(reproducer.tools) == 1 else [""]
    if arguments and name_of(tool) in LIT_TOOLS and _is_portable(arguments):
        words = (shlex.quote(word).replace("%", "%%") for word in arguments)
        line = " ".join([name_of(tool), *words]).replace("'{}'", "%s")
        line = "not " * bool(status) + "--crash " * _is_signal(status) + line
    else:
        line = "not " * bool(status) + "%S/reproduce.sh %s"
    if checks:
        line += " 2>&1 | FileCheck %s" + f" --check-prefix={prefix}" * (prefix != "CHECK")
    end = ["; END."] * bool(re.search(DIRECTIVE, module))  # Or lit would run the user's strings.
    return "\n".join([f"{HEADER}; RUN: {line}", *end, *checks, "", ""])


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
