"""`--emit-ir`: finds the IR on which a stock tool fails as the program does."""

import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import replace
from typing import TYPE_CHECKING, Any, NamedTuple

from irreduce.core.errors import IrreduceError
from irreduce.core.events import Event, Note, Observer
from irreduce.core.explanation import Explanation
from irreduce.core.failure import Failure, Place
from irreduce.core.input import Input
from irreduce.core.lowering import Lowered
from irreduce.core.options import Options
from irreduce.core.program import Origin
from irreduce.core.reduction import Reduction
from irreduce.failures.levels import guilty_pass, is_same_below, nearest
from irreduce.failures.masks import SCRATCH_FOLDER
from irreduce.job import reporting
from irreduce.job.job import Job
from irreduce.oracles.confinement.plan import MIRROR, VIEW

if TYPE_CHECKING:
    from irreduce.report.contents import Report

DIFFERS = "IR was captured, but no stock tool here fails on it in the same way"

# Older LLVMs do not say which pass was running, but a pipeline that is down to one does.
ONLY_PASS = re.compile(r"-passes='?(?:[^,()' ]+\()*(?!default<)([^,()' ]+)\)*'? ")
COPIED_ROOT = re.compile(rf"^.*{SCRATCH_FOLDER}/(?:{VIEW}|{MIRROR})(?=/)")


class Below(NamedTuple):
    job: Job
    failure: Failure
    lowered: Lowered


class ReducedIr(NamedTuple):
    facts: Mapping[str, Any]
    """Its part of the JSON."""
    places: Sequence[Place]
    report: "Report | None"

    def as_reported(self) -> "Report | None":
        return self.report and replace(self.report, guilty_pass=self.facts["pass"] or "")


def find(job: Job, failure: Failure, observe: Observer, stack: ExitStack) -> Below | str:
    """Its job is open until the stack closes. If there is none, returns why."""
    why: list[str] = []
    has_ir = False
    for lowered in _captured(job, failure, why):
        has_ir |= not lowered.is_log
        # The same program may give other IR each time, which no saved run would fit.
        for resume in dict.fromkeys([job.options.resume, False]):
            with suppress(IrreduceError):
                return _opened(job, failure, lowered, resume, observe, stack)
    return why[0] or (DIFFERS if has_ir else "none could be captured")


def explained(
    below: Below, reduction: Reduction, above: Job
) -> tuple[Explanation, Sequence[Place]]:
    """Also the lines of the first candidate that survive in the IR."""
    found = reporting.explain(reduction, below.job.language)
    places = [frame for site in found.sites for frame in site.frames]
    if below.lowered.places and reduction.has_origin:
        places += below.lowered.places(reduction)
    # The user has never seen the captured text, nor a candidate that was rewritten.
    run, given = above.task.program.candidate.files, above.source.files
    is_as_given = all(given.get(name) == data for name, data in run.items())
    sites = (
        site._replace(frames=tuple(_by_its_name(frame, given) for frame in site.frames))
        for site in (found.sites if is_as_given else ())
        if site.place.file != below.job.source.name
    )
    origin = Origin(found.origin.functions)
    return replace(found, sites=tuple(sites), origin=origin, why_in_input=()), places


def guilty(reduction: Reduction, above: Failure) -> str | None:
    only = ONLY_PASS.search(reduction.program.candidate.command or "")
    return guilty_pass(reduction.failure) or guilty_pass(above) or (only and only[1])


def _by_its_name(place: Place, names: Iterable[str]) -> Place:
    """Debug info has the whole path, which may be that of a call's copy."""
    name = next((name for name in names if place.file.endswith(f"/{name}")), place.file)
    return place._replace(file=COPIED_ROOT.sub("", name))


def _captured(job: Job, failure: Failure, why: list[str]) -> Iterator[Lowered]:
    if job.options.hang:
        why.append("a hang cannot be followed into the IR")
        return
    why.append((yield from job.lowered(failure)))


def _opened(
    above: Job,
    failure: Failure,
    lowered: Lowered,
    resume: bool,
    observe: Observer,
    stack: ExitStack,
) -> Below:
    path = above.source.path
    name = f"{path.stem}{'.log' if lowered.is_log else lowered.suffix}"
    source = Input(f"the IR of {above.source.label}", path.with_name(name), {name: lowered.data})
    held: list[Event] | None = []

    def once_chosen(event: Event) -> None:
        observe(event) if held is None else held.append(event)

    # Half of what is left, so that the program gets its turn.
    deadline = above.deadline and (above.deadline + time.monotonic()) / 2
    options = _options(above.options, lowered, resume)
    with ExitStack() as attempt:
        job = attempt.enter_context(Job(source, options, once_chosen, deadline))
        shown = job.failures()
        same = [one for one in shown if is_same_below(failure, one)]
        if not (same or lowered.oracle or lowered.was_rejected):
            raise IrreduceError(DIFFERS)
        stack.enter_context(attempt.pop_all())
    # What it says of its `--oracle` is not for the user, who gave another.
    said, held = [] if lowered.oracle else held or [], None
    for event in (Note(f"Reducing {source.label} first."), *said):
        observe(event)
    return Below(job, nearest(failure, same or shown), lowered)


def _options(given: Options, lowered: Lowered, resume: bool) -> Options:
    """The user's words and command are for the program. Their limits hold for the IR too."""
    return replace(
        given,
        run=lowered.run,
        llvm=lowered.llvm,
        gpu=lowered.gpu,
        python=lowered.python,
        reduce_passes=lowered.reduce_passes,
        oracle=lowered.oracle,
        resume=resume,
        regex=False,
        loose=False,
        test=None,
        test_arg=(),
        julia=None,
        entry=None,
        keep_package=(),
        output=None,
        emit_ir=False,
    )
