"""Keeps a valid program valid, where clang crashes before it has checked all of it.

An error after the place of the crash is never printed. So each candidate that crashes also goes to
a command that accepts the input, and that one's errors count as the candidate's.
"""

import os
import re
import shlex
import shutil
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from irreduce.core.options import Options
from irreduce.core.oracle import Call, Containment, Outcome, Probe, Probing, Session
from irreduce.core.task import Reference, Task
from irreduce.oracles.command import CommandOracle, CommandSession

CRASH = "Stack dump:"
PAST_THE_FRONT_END = re.compile(r"\d\.\s+(?:Code generation|Optimizer|Running pass|Per-\w+ opti)")
ERROR = re.compile(r"(?m)^.*\berror: .*\n")
# The flags that say what is valid, of which every version knows the same.
DIALECT = re.compile(
    r"-(?:std=|[DUI]|x|i(?:system|nclude)|triple|-?target|aux-triple|march=|fopenmp|fgnuc-version"
    r"|f(?:cxx-)?exceptions|fms-|fdeclspec|fblocks|fcoroutines|fcuda-is-device|fsized-deallocation)"
)
TAKES_A_VALUE = re.compile(r"-(?:[DUIx]|i\w+|(?:aux-)?triple|target(?:-\w+)?)")
NOT_FOR_GCC = re.compile(r"-(?:-?target|(?:aux-)?triple|fgnuc|fcxx-|fms-|fdeclspec|fblocks|fcuda)")
NUMBERED_CLANG = re.compile(r"clang-(\d+)")
UNCHECKED = (
    "clang crashes before it has checked the whole input, and no compiler here accepts that, "
    "so the result may not be valid code."
)


@dataclass(frozen=True)
class CheckedOracle(CommandOracle):
    checker: str = ""

    def start(self, containment: Containment) -> Session:
        return _CheckedSession(self, containment)

    def tools(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys([*super().tools(), shlex.split(self.checker)[0]]))


class _CheckedSession(CommandSession):
    def __init__(self, oracle: CheckedOracle, containment: Containment) -> None:
        super().__init__(oracle, containment)
        self._checker = oracle.checker

    def run(self, call: Call) -> Outcome:
        outcome = super().run(call)
        if call.probe or outcome.is_cut_off or CRASH not in outcome.output:
            return outcome
        checked = super().run(replace(call, probe=self._checker))
        output = "\n".join([outcome.output, *ERROR.findall(checked.output)])
        return replace(outcome, output=output, seconds=outcome.seconds + checked.seconds)


def checked(task: Task, own: Reference, argv: Sequence[str], options: Options) -> Probing[Task]:
    """`argv` is the clang that crashes, with its arguments."""
    oracle, output = task.oracle, own.outcome.output
    is_early = own.failure and CRASH in output and not PAST_THE_FRONT_END.search(output)
    is_valid = not any(failure.complaint for failure in task.read(own.outcome, task.program))
    if not (argv and is_early and is_valid and type(oracle) is CommandOracle):
        return task
    for words in _checkers(argv):
        checker = f"{shlex.join(words)} -fsyntax-only -w {{}}"
        outcome = yield Probe(oracle, Call(task.program.candidate, options.timeout, probe=checker))
        if outcome.status == 0:
            both = CheckedOracle(oracle.command, oracle.workspace, checker=checker)
            note = f"clang crashes early, so {words[0]} checks that the program stays valid."
            if _has_openmp(argv) and not _has_openmp(words):
                note += " It runs without -fopenmp, so the directives are not checked."
            return replace(task, oracle=both).noting(note)
    return task.noting(UNCHECKED)


def _checkers(argv: Sequence[str]) -> Iterator[list[str]]:
    """The most faithful first: the same clang if only its code generator crashes, then others."""
    clang, mode = argv[0], ["-cc1"] if "-cc1" in argv else []
    flags = [
        [word, following] if TAKES_A_VALUE.fullmatch(word) else [word]
        for word, following in zip(argv, [*argv[1:], ""], strict=True)
        if DIALECT.match(word) and "{}" not in word
    ]
    words = [word for flag in flags for word in flag]
    calm = [*(mode or ["-fno-crash-diagnostics", "-Xclang"]), "-disable-pragma-debug-crash"]
    own = os.path.realpath(shutil.which(clang) or clang)
    others = [c for c in clangs() if os.path.realpath(shutil.which(c) or c) != own]
    yield from ([name, *calm, *words] for name in (clang, *others[:1]))
    if shutil.which("gcc"):
        yield ["gcc", *(word for flag in flags if not NOT_FOR_GCC.match(flag[0]) for word in flag)]
    if _has_openmp(words):
        yield [clang, *calm, *(word for word in words if not word.startswith("-fopenmp"))]


def _has_openmp(words: Sequence[str]) -> bool:
    return any(word.startswith("-fopenmp") for word in words)


def clangs() -> list[str]:
    """Those on PATH, the newest first."""
    folders = filter(os.path.isdir, os.get_exec_path())
    names = {
        name for folder in folders if os.access(folder, os.R_OK) for name in os.listdir(folder)
    }
    numbered = [found for name in names if (found := NUMBERED_CLANG.fullmatch(name))]
    newest = [found[0] for found in sorted(numbered, key=lambda found: -int(found[1]))]
    return [*newest, *(names & {"clang"})]
