"""Turns a task whose failure is a numeric comparison into one that keeps its meaning."""

from dataclasses import replace

from irreduce.core.language import Proposals
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Outcome, Probe, Probing
from irreduce.core.program import Pass
from irreduce.core.task import Reference, Task
from irreduce.failures import measurements
from irreduce.source.numeric.checks import SIGN, Check, checks
from irreduce.source.numeric.dialect import Dialect
from irreduce.source.numeric.passes import held, remarks
from irreduce.source.numeric.reader import ComparisonReader, Shown
from irreduce.source.numeric.rule import Kept, SameComparison, site_of
from irreduce.source.parsed import Parsed

# For a program that sets no seed. Were one of them the user's own, that would seem to be idle.
SEEDS = (7919, None, 7927, 7933)
# A warm or a watched run is slower than the user's own by less than this.
SLOWDOWN, SLACK_SECONDS = 20, 20


def keeping_comparisons(
    proposals: Proposals[None], dialect: Dialect, options: Options
) -> Proposals[None]:
    if options.loose or options.hang or options.test:
        yield from proposals
        return
    step = next(proposals)
    while True:
        if isinstance(step, Task):
            step = yield from _kept(step, dialect, options)
        answer = yield step
        try:
            step = proposals.send(answer)
        except StopIteration:
            return


def _kept(task: Task, dialect: Dialect, options: Options) -> Probing[Task]:
    """For any other failure, the task as it is, after no call that would not be made anyway."""
    program, reader = task.program, ComparisonReader(task.read, dialect)
    if not isinstance(program, Parsed) or (program.notebook and program.notebook.is_checked_whole):
        return task
    if not any(
        SIGN.search(text.data) for f, text in program.documents.items() if program.is_code(f)
    ):
        return task
    outcome = yield from _first_run(task, options)
    failures, expected = task.read(outcome, program), task.reference and task.reference.failure
    tests = dialect.failed_tests(task.read, outcome, program)
    files = {place.file for failure in (*failures, *tests) for place in failure.hints.places}
    texts = (program.documents[file].data for file in files & program.documents.keys())
    if not any(map(SIGN.search, texts)) or (expected and not any(map(expected.is_like, failures))):
        return task
    opened = program.opened() if program.is_outlined else program
    found = {check.label: check for check in checks(opened, dialect)}
    _, shown = reader.split(outcome, program, [*map(site_of, found.values())])
    shown = [one for one in shown if task.matching([one.failure])]
    if not shown:
        return task
    limit = options.timeout or SLOWDOWN * outcome.seconds + SLACK_SECONDS
    rule = yield from _measured(task, opened, shown, found, reader, limit)
    if not rule.kept:
        return task
    ruled = program.copied()
    ruled.rule = rule
    if not all(one.is_steady for one in rule.kept.values()):  # Only names can say what may go.
        ruled = ruled.opened() if ruled.is_outlined else ruled
    own_passes = [] if task.wanted else [Pass("remarks", remarks)]  # --oracle may quote one.
    passes = (*held([*task.passes, *own_passes], dialect.trimming),)
    task = replace(task, program=ruled, read=reader, passes=passes)
    if task.reference and expected:
        own = Reference(task.reference.outcome, task.as_reference(outcome).failures)
        task = replace(task, reference=own)
    return task.noting(*(_note(one, program) for one in rule.kept.values()))


def _first_run(task: Task, options: Options) -> Probing[Outcome]:
    """The one that the chooser, or the job after it, will ask for."""
    if not (task.reference and task.reference.failure):
        return (yield from task.original_runs(options))[-1]
    limit = options.timeout or SLOWDOWN * task.reference.outcome.seconds + SLACK_SECONDS
    return task.warm_run or (yield Probe(task.oracle, Call(task.program.candidate, limit)))


def _measured(
    task: Task,
    program: Parsed,
    shown: list[Shown],
    found: dict[int, Check],
    reader: ComparisonReader,
    limit: float,
) -> Probing[SameComparison]:
    kept = {}
    for site, failure, _ in reversed(shown):
        file, start, _ = found[site.label].comparison.sign.span
        if place := program.original(file, start):
            kept[site.label] = Kept(place, failure)
    sites = [site_of(found[label]) for label in kept]
    rule = SameComparison(reader.dialect, kept, outlined=(program, sites))

    def run(seed: int | None, attempt: int) -> Probing[dict[int, dict[str, str]]]:
        call = Call(replace(rule, seed=seed).measuring(program), limit, attempt=attempt)
        _, again = reader.split((yield Probe(task.oracle, call)), program, sites)
        # Of `close(a, b) and close(c, d)`, the last that ran is the one that failed.
        ran = sorted(
            (one for one in again[::-1] if one.rows), key=lambda o: o.site.watched["first"]
        )
        last = {one.site.failing: one for one in ran}
        return {one.site.label: one.rows for one in last.values()}

    for seed in SEEDS:
        if first := (yield from run(seed, 0)):
            second = yield from run(seed, 1)
            break
    else:
        return rule
    measured = {}
    for label, rows in first.items():
        # Otherwise it is a side that failed, and not the comparison.
        if rows.keys() & {"second", "unreadable"}:
            once, twice = map(measurements.measurement, (rows, second.get(label, {})))
            is_steady = bool(once and twice and not once.changed_sides(twice))
            measured[label] = kept[label]._replace(measurement=once, is_steady=is_steady)
    seen = {(label, rule.inputs): m for label, one in measured.items() if (m := one.measurement)}
    return replace(rule, kept=measured, seed=seed, seen=seen)


def _note(kept: Kept, program: Parsed) -> str:
    place, measured = kept.place, kept.measurement
    where = f"{place.file}:{place.line}"
    if program.notebook and place.file == program.entry:
        where = f"cell {program.notebook.cell_at(place.line)}"
    what = "the formulas of both sides and the tolerances"
    if measured and measured.has_size:
        what = f"the formulas of both sides, the tolerances, and an error near {measured.error:.2g}"
    why = "differ from run to run" if measured else "could not be measured"
    caution = "" if kept.is_steady else f" Its values {why}, so all the code that feeds it stays."
    return f"Keeping the comparison in {where}: {what}.{caution} --loose lifts this."
