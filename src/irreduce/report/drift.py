"""Warns when a test script's own output shows that it has accepted another bug."""

from itertools import zip_longest

from irreduce.core.failure import Failure
from irreduce.report.refusals import SHOWN_COLUMNS
from irreduce.report.summary import message
from irreduce.report.wording import clipped


def drift(before: Failure, after: Failure) -> str:
    """Nothing if the input and the result print the same failure."""
    was, now = before.printed, after.printed
    if not was or was.kind == "output" or (now and was.family == now.family):
        return ""
    what = "stack" if was.kind == "crash" and now and now.kind == "crash" else "failure"
    said = [message(was), message(now) if now else "(none)"]
    if now and said[0] == said[1]:
        pairs = zip_longest(was.family, now.family, fillvalue="(none)")
        said = list(next(pair for pair in pairs if pair[0] != pair[1]))
    return (
        f"The {what} that the test prints has changed, so the result may be another bug.\n"
        f"  The input:  {clipped(said[0], SHOWN_COLUMNS)}\n"
        f"  The result: {clipped(said[1], SHOWN_COLUMNS)}\n"
        "To keep the input's, give the failing command itself with --run, in place of --test."
    )
