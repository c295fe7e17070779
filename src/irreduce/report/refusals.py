"""What to say when an input does not show the failure."""

import shlex
from collections.abc import Sequence

from irreduce.core.errors import IrreduceError, NotReproducedError, UsageError
from irreduce.core.failure import Failure, distinct
from irreduce.core.input import Input
from irreduce.core.options import Options
from irreduce.core.oracle import Outcome
from irreduce.core.task import Task
from irreduce.failures import crash
from irreduce.failures.masks import plain
from irreduce.report.summary import message
from irreduce.report.wording import clipped, source_name

NOT_EXECUTABLE, NOT_FOUND = 126, 127
SHOWN_FAILURES = 10
SHOWN_LINES = 15
SHOWN_COLUMNS = 200
SUGGESTED_WORDS = 6


def check_command_ran(outcome: Outcome, options: Options) -> None:
    """Tell a command that could not start from one that failed."""
    said = outcome.output.strip().rpartition("\n")[2][:SHOWN_COLUMNS]
    if not options.has_command or (options.wanted and options.wanted.search(outcome.output)):
        return
    if outcome.status == NOT_FOUND:
        raise UsageError(f"the command was not found ({said}): install it, or give its path")
    if outcome.status == NOT_EXECUTABLE:
        raise UsageError(f"the command cannot be executed ({said}): try chmod +x on it")


def listing(failures: Sequence[Failure], most: int | None = None) -> str:
    """The distinct failures, numbered, each with what tells it from its namesakes."""
    rows = []
    for number, failure in enumerate(distinct(failures)[:most], 1):
        count = sum(other.signature == failure.signature for other in failures)
        names = (source_name(name) or f"@{name}" for name in failure.hints.names[:1])
        notes = [failure.detail, *(f"in {name}" for name in names)]
        notes += [f"at {place.file}:{place.line}" for place in failure.hints.places[:1]]
        notes += [f"{count} times"] if count > 1 else []
        said = clipped(message(failure), SHOWN_COLUMNS)
        rows.append("   ".join([f"  {number}. {said}", *filter(None, notes)]))
    if most and len(distinct(failures)) > most:
        rows.append(f"  and {len(distinct(failures)) - most} more: see --list")
    return "\n".join(rows)


def keep_the_first(failures: Sequence[Failure]) -> str:
    from irreduce.failures.wrong_output import name_of

    return f"Keep the first with {oracle_option(name_of(failures[0]) or failures[0].message)}."


def oracle_option(said: str) -> str:
    """The option that chooses a failure by the first words of its message."""
    return f"--oracle {shlex.quote(' '.join(said.split()[:SUGGESTED_WORDS]))}"


def not_shown(
    source: Input, options: Options, task: Task, outcome: Outcome, failures: Sequence[Failure]
) -> IrreduceError:
    label = source.label
    with_text = f' with "{options.oracle}"' if options.oracle else ""
    if outcome.status is None and not options.hang:
        lines = [
            f"The check of {label} was still running at --timeout.",
            "Raise the limit, or keep the hang itself with --hang.",
        ]
    elif options.hang:
        lines = [f"{label} does not hang: the check ended after {outcome.seconds:.1f} s."]
    elif options.test and outcome.status:
        lines = [
            f"The test rejects {label} itself: it exits {outcome.status}, "
            'and must exit 0 for "still fails".',
            _tail(outcome),
            _run_instead(options, outcome),
        ]
    elif failures and not options.test:
        verdict = f"does not fail{with_text}" if with_text else "may have no bug"
        lines = [
            f"{label} {verdict}. It shows:",
            listing(failures, SHOWN_FAILURES),
            keep_the_first(failures),
        ]
    elif task.oracle.quick:
        lines = [f"{label} does not fail{with_text}."]
    else:
        lines = [
            f"{label} does not fail{with_text}: the check exits {outcome.status}.",
            _tail(outcome),
        ]
    return NotReproducedError("\n".join(filter(None, [*lines, task.advice])))


def accepts_anything(options: Options, failure: Failure) -> IrreduceError:
    if options.hang:
        return UsageError(
            f"the check outlasts --timeout {options.timeout:g} on an empty file too, so that is "
            "no sign of a hang: give a longer --timeout, and check that it reads its input"
        )
    if options.test:
        return UsageError(
            "the test also accepts an empty file, so it does not look at its argument or at the "
            "failure: make it exit 0 only when the failure shows"
        )
    said = clipped(message(failure), SHOWN_COLUMNS)
    return UsageError(
        f"the command fails in the same way on an empty file ({said}): "
        "check its options, and that it reads {}"
    )


def _run_instead(options: Options, outcome: Outcome) -> str:
    failures = crash.read(crash.without_echoes(plain(outcome.output)), outcome.status, {})
    if not any(failure.kind == "crash" for failure in failures):
        return ""
    command = shlex.quote(options.command)
    return f"It crashed. If that crash is the failure, use --run {command} in place of --test."


def _tail(outcome: Outcome) -> str:
    lines = outcome.output.strip().splitlines()[-SHOWN_LINES:]
    shown = "\n".join(f"  | {line[:SHOWN_COLUMNS]}" for line in lines)
    return f"Its output ends:\n{shown}" if lines else "It prints nothing."
