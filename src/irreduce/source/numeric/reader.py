"""Reads a failing comparison as a failure of its own kind."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from irreduce.core.failure import Failure
from irreduce.core.oracle import Outcome
from irreduce.core.task import Reader
from irreduce.failures import measurements
from irreduce.source.numeric.dialect import Dialect
from irreduce.source.numeric.rule import SameComparison, Site
from irreduce.source.parsed import Parsed

KIND = "comparison"
QUOTES_THE_WATCHER = re.compile("[0-9a-f]{200}")


class Shown(NamedTuple):
    site: Site
    failure: Failure
    rows: dict[str, str]
    """What a watched run printed for it."""


@dataclass(frozen=True)
class ComparisonReader:
    read: Reader
    dialect: Dialect

    def __call__(self, outcome: Outcome, program: Parsed) -> list[Failure]:
        rule = program.rule
        if not isinstance(rule, SameComparison):
            return self.read(outcome, program)
        others, shown = self.split(outcome, program, rule.sites(program))
        is_watched = bool(measurements.LINE.search(outcome.output))
        kept = [f for one in shown for f in _judged(one, rule, is_watched, outcome.status)]
        # They take the place of the exception that they end in.
        at = next((i for i, failure in enumerate(others) if failure is None), len(others))
        return [f for f in (*others[:at], *kept, *others[at:]) if f]

    def split(
        self, outcome: Outcome, program: Parsed, sites: Sequence[Site]
    ) -> tuple[list[Failure | None], list[Shown]]:
        """The other failures, with a gap for each that a comparison caused; and the comparisons."""
        plain = replace(outcome, output=measurements.LINE.sub("", outcome.output))
        shown, tally, throw = list[Shown](), self.dialect.tally, self.dialect.throw
        for failure in self.dialect.failed_tests(self.read, plain, program):
            # A test in a loop is measured again after it has failed.
            before = outcome.output.partition(failure.text.partition("\n")[0])[0]
            shown += _at(sites, failure, program, before)
        has_failed_tests, others = bool(shown), list[Failure | None]()
        for failure in self.read(plain, program):
            is_tally = has_failed_tests and tally and tally.match(failure.message)
            is_raised = failure.kind == self.dialect.kind and not is_tally
            # Any other exception on an assertion's line comes from working out its arguments.
            is_assertion = failure.signature[:1] == ("AssertionError",)
            causes = [s for s in sites if is_assertion or throw.match(program.text(s.failing))]
            found = list(_at(causes, failure, program, outcome.output)) if is_raised else []
            shown += found
            others.append(None if found or is_tally else failure)
        return others, shown


def _at(sites: Sequence[Site], failure: Failure, program: Parsed, output: str) -> Iterator[Shown]:
    # The innermost frame. A place without a function is one that the message itself names.
    place = min(failure.hints.places, key=lambda place: not place.function, default=None)
    for site in sites:
        file, start, end = site.failing
        first, last = (program.documents[file].data.count(b"\n", 0, at) + 1 for at in (start, end))
        if place and place.file == file and first <= place.line <= last:
            yield Shown(site, failure, measurements.rows(output, site.label))


def _judged(
    shown: Shown, rule: SameComparison, is_watched: bool, status: int | None
) -> Iterator[Failure]:
    """A run that was not watched confirms a candidate whose watched run has been accepted."""
    kept, failure = rule.kept[shown.site.label], shown.failure
    pin = f"«{kept.place.file}:{kept.place.line}»"
    signature = (KIND, failure.signature[0], f"exit status {status}", pin)
    if is_watched and kept.measurement:
        measured = measurements.measurement(shown.rows)
        if not (measured and rule.allows(shown.site.label, measured)):
            return
        if QUOTES_THE_WATCHER.search(failure.text):
            failure = replace(kept.failure, hints=failure.hints)
    yield replace(failure, signature=signature)
