"""What is said of the runs that `--good` compares."""

from collections.abc import Sequence
from itertools import zip_longest

from irreduce.core.errors import IrreduceError, NotReproducedError, UsageError
from irreduce.core.failure import Run
from irreduce.failures.masks import plain, signal_name, without_scratch
from irreduce.report.wording import clipped

SHOWN_LINES, SHOWN_COLUMNS = 8, 200
ERROR_LINES = 15


def ending(run: Run) -> str:
    return signal_name(run.status) or f"exit status {run.status}"


def excerpt(run: Run, other: Run, most: int = SHOWN_LINES, width: int = SHOWN_COLUMNS) -> list[str]:
    """Its output from just before the first line that differs, and how it failed."""
    lines, others = plain(run.output).splitlines(), plain(other.output).splitlines()
    at = next((i for i, (a, b) in enumerate(zip_longest(lines, others)) if a != b), len(lines))
    start = max(at - 2, 0) if max(len(lines), len(others)) > most else 0
    shown = [_left_out(start), *lines[start : start + most], _left_out(len(lines) - start - most)]
    shown = shown[not start : None if shown[-1] else -1]
    if run.status:
        shown += [*(f"| {line}" for line in _last_errors(run, most)), f"[{ending(run)}]"]
    return [clipped(line, width) for line in shown] or ["[no output]"]


def good_fails(label: str, run: Run) -> IrreduceError:
    said = _last_errors(run, ERROR_LINES) or plain(run.output).splitlines()[-ERROR_LINES:]
    return NotReproducedError(
        f"The good command fails on {label}, with {ending(run)}:\n{_quoted(run, said)}\n"
        "It must exit 0. Mend it; or, if that is the failure to keep, give it as --run alone."
    )


def is_unsteady(label: str, first: Run, second: Run) -> IrreduceError:
    return NotReproducedError(
        f"The good output of {label} changes from run to run, so a difference would mean nothing:\n"
        f"{_both(first, second)}\n"
        "Seed what is random, and print no time or address; or filter those out in both commands, "
        "as with | grep -v elapsed."
    )


def goods_disagree(label: str, first: Run, second: Run) -> IrreduceError:
    return NotReproducedError(
        f"Two good commands disagree on {label}:\n{_both(first, second)}\n"
        "Drop the one that is wrong. If neither is, the program may have undefined behaviour."
    )


def are_alike(label: str, good: Run, bad: Run) -> IrreduceError:
    errors = " Their standard errors differ: to compare those, end each command with 2>&1."
    return NotReproducedError(
        f"--good and --run print the same for {label}:\n{_quoted(bad, excerpt(bad, bad))}\n"
        "The program must print the wrong value on standard output, with enough digits."
        + errors
        * (good.errors != bad.errors)
    )


def is_endless(label: str, is_bad: bool) -> IrreduceError:
    keeping = " If that is the bug, put `timeout 5` before the program in --run."
    return NotReproducedError(
        f"The {'--run' if is_bad else 'good'} command was still running on {label} at --timeout: "
        f"raise the limit.{keeping * is_bad}"
    )


def bad_is_broken(run: Run) -> IrreduceError:
    return UsageError(
        "the --run command fails in the same way on an empty file, so check its options:\n"
        + _quoted(run, _last_errors(run, ERROR_LINES))
    )


def _left_out(count: int) -> str:
    return f"[{count:,} more line{'s' * (count > 1)}]" if count > 0 else ""


def _last_errors(run: Run, most: int) -> list[str]:
    return without_scratch(plain(run.errors)).strip().splitlines()[-most:]


def _both(first: Run, second: Run) -> str:
    return "\n".join(_quoted(a, excerpt(a, b)) for a, b in ((first, second), (second, first)))


def _quoted(run: Run, lines: Sequence[str]) -> str:
    shown = (f"  | {clipped(line, SHOWN_COLUMNS)}" for line in lines)
    return "\n".join([f"  $ {run.command}", *shown])
