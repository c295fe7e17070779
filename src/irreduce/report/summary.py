"""The closing summary, and the same facts as JSON."""

import re
import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from irreduce.core.candidate import Size
from irreduce.core.explanation import Explanation, Sentence, Site
from irreduce.core.failure import Failure, Place, Run
from irreduce.core.reduction import Reduction
from irreduce.core.shell import fill
from irreduce.failures.masks import without_scratch
from irreduce.report import comparison, guarding
from irreduce.report.progress import describe
from irreduce.report.wording import (
    clipped,
    listed,
    origin_sentences,
    package_sentences,
    site_sentence,
    telling,
)
from irreduce.source.pipeline import Pipeline, leaves

SHOWN_LINES = 40
SHOWN_BYTES = 4000
LABEL_WIDTH = 10
LONGEST_MESSAGE = 300
MOST_PASSES = 8


def message(failure: Failure) -> str:
    return without_scratch(failure.message)


def command(reduction: Reduction, path: Path | None) -> str | None:
    """The stock command that shows the result's failure."""
    template = reduction.task.oracle.recipe(reduction.program.candidate).command
    if template is None or reduction.task.how_to_run:
        return None
    return _on_the_result(template, reduction, path)


def compared_runs(reduction: Reduction) -> tuple[Run, ...]:
    """Under `--good`, the good run and the bad one, with commands as a recipe has them."""
    if not (runs := reduction.failure.runs):
        return ()
    bad, good, *_ = reduction.task.oracle.recipe(reduction.program.candidate).compared or (
        runs[1].command,
        runs[0].command,
    )
    return runs[0]._replace(command=good), runs[1]._replace(command=bad)


def guilty_passes(reduction: Reduction) -> list[str]:
    """Under `--reduce-passes`, those that the failure needs."""
    if not reduction.options.reduce_passes:
        return []
    pipeline: Pipeline = getattr(reduction.program, "pipeline", ())
    return [*reduction.blamed, *(step.name for step in leaves(pipeline))]


def _on_the_result(template: str, reduction: Reduction, path: Path | None) -> str:
    candidate, target = reduction.program.candidate, path or Path(reduction.input.name)
    if not reduction.input.is_folder:
        return fill(template, shlex.quote(str(target)))
    if "{}" not in template:
        return f"cd {shlex.quote(str(target))} && {template}"
    return fill(template, shlex.quote(str(target / candidate.entry)))


def labelled(label: str, lines: Iterable[str]) -> list[str]:
    return [(f"{label}:" * (i == 0)).ljust(LABEL_WIDTH) + line for i, line in enumerate(lines)]


def summary(reduction: Reduction, explanation: Explanation, path: Path) -> str:
    before, after = reduction.size_before, reduction.size_after
    lines = []
    content = b"".join(reduction.readable.values())
    if after.lines <= SHOWN_LINES and len(content) <= SHOWN_BYTES and b"\0" not in content:
        for name, data in reduction.readable.items():
            lines += [f"==> {name} <=="] if len(reduction.files) > 1 else []
            lines += ["", data.decode(errors="replace").rstrip(), ""]
    sites = map(site_sentence, telling(explanation.sites))
    lines += [
        f"Failure:  {clipped(_of_the_result(reduction, path), LONGEST_MESSAGE)}",
        *_compared(reduction, path),
        *_passes(reduction),
        *labelled("Why", map(Sentence.render, explanation.why)),
        *labelled("Source", map(Sentence.render, sites)),
        *labelled(explanation.heading, map(Sentence.render, explanation.why_in_input)),
        *labelled("Origin", map(Sentence.render, origin_sentences(explanation.origin))),
        *labelled("Packages", map(Sentence.render, package_sentences(explanation.packages))),
        *labelled("Instead", _for_a_packages_tracker(explanation)),
        f"Reduced:  {_sizes(before, after, explanation.loaded_lines)}, in {reduction.calls:,} "
        f"call{'s' * (reduction.calls != 1)} and {reduction.seconds:.1f} s; "
        f"{reduction.ending.value}",
    ]
    if reduction.rate is not None:
        lines.append(f"Flaky:    the result fails in {reduction.rate:.0%} of runs")
    lines += labelled("Guards", filter(None, [guarding.checked_by(reduction.task)]))
    lines += labelled("WARNING", filter(None, [guarding.of_the_result(reduction)]))
    if not reduction.failure.runs or reduction.task.how_to_run:
        lines += labelled("See it", _how_to_see(reduction, path))
    lines.append(f"Result:   {path}")
    return "\n".join(lines)


def on_the_ir(facts: Mapping[str, Any] | str) -> str:
    """Under the program's summary: from the IR's part of the JSON, or why it has none."""
    if isinstance(facts, str):
        return labelled("IR", [f"Not written: {facts}"])[0]
    guilty = f", in the pass {facts['pass']}" if facts["pass"] else ""
    said = f"{facts['output']['path']} ({facts['output']['lines']:,} lines) fails alike{guilty}"
    said += "" if facts["failure_rate"] is None else f", in {facts['failure_rate']:.0%} of runs"
    return "\n".join(labelled("IR", filter(None, [said, facts["command"]])))


def _compared(reduction: Reduction, path: Path) -> Iterator[str]:
    runs = compared_runs(reduction)
    if reduction.task.how_to_run:  # The commands take the script that stands for a notebook.
        path = path if reduction.input.is_folder else Path(reduction.program.candidate.entry)
    for label, run, other in zip(("Good", "Bad"), runs, reversed(runs), strict=False):
        shown = _on_the_result(run.command, reduction, path)
        yield from labelled(label, [*f"$ {shown}".split("\n"), *comparison.excerpt(run, other)])


def _passes(reduction: Reduction) -> list[str]:
    if passes := guilty_passes(reduction):
        return labelled("Passes" if passes[1:] else "Pass", [listed(passes, MOST_PASSES)])
    is_sought = reduction.options.reduce_passes and reduction.failure.runs
    why = "the search stopped early" if reduction.ending.is_early else "turning them off is no cure"
    return labelled("Pass", [f"None is named: {why}"] if is_sought else [])


def _of_the_result(reduction: Reduction, path: Path) -> str:
    """A call has the candidate under the input's name, but its line numbers are the result's."""
    said, entry = message(reduction.failure), reduction.program.candidate.entry
    if reduction.input.is_folder or entry not in reduction.files:
        return said
    position = rf"(?<![^\s'\"(])(?:\S*/)?{re.escape(entry)}(?=:\d|\(\d|, line \d)"
    return re.sub(position, lambda _: str(path), said)


def _sizes(before: Size, after: Size, loaded_lines: int) -> str:
    if loaded_lines:
        return f"{describe(before)}, and {loaded_lines:,} lines that it loads, to {describe(after)}"
    if after.lines > before.lines and after.bytes >= before.bytes:
        return f"not yet: {describe(before)} were rewritten as {describe(after)}"
    return f"{describe(before)} to {describe(after)}"


def _for_a_packages_tracker(explanation: Explanation) -> Iterator[str]:
    for package in explanation.packages:
        if package.has_fault and not package.stays_because:
            flag = shlex.join(["--keep-package", package.name])
            yield f"{flag} gives a script that calls it, which its own maintainers will want"


def _how_to_see(reduction: Reduction, path: Path) -> Iterator[str]:
    recipe = reduction.task.oracle.recipe(reduction.program.candidate)
    if shown := command(reduction, path):
        yield shown
        if ours := [name for name in recipe.files if not Path(name).exists()]:
            yield f"(--report DIR writes {', '.join(ours)}, and a script that runs this)"
    elif reduction.task.how_to_run:
        yield reduction.task.how_to_run


def as_json(reduction: Reduction, explanation: Explanation, path: Path | None) -> dict[str, Any]:
    origin = explanation.origin
    facts: dict[str, Any] = {
        "oracle_calls": reduction.calls,
        "seconds": round(reduction.seconds, 3),
        "input": {"path": reduction.input.label, **reduction.size_before._asdict()},
        "output": {"path": path and str(path), **reduction.size_after._asdict()},
        "message": message(reduction.failure),
        "signature": [part for part in reduction.goal.failure.signature if part],
        "command": command(reduction, path),
        "origin": {
            "functions": list(origin.functions),
            "lines": {name: list(lines) for name, lines in origin.lines.items()},
            "sources": list(map(_site_as_json, explanation.sites)),
        },
        "minimal": reduction.is_minimal,
        "failure_rate": reduction.rate,
        "packages": [package._asdict() for package in explanation.packages],
    }
    for key, run in zip(("good", "bad"), compared_runs(reduction), strict=False):
        shown = None if reduction.task.how_to_run else _on_the_result(run.command, reduction, path)
        facts[key] = {"command": shown, "output": run.output, "status": run.status}
    if guarding.is_due(reduction.task):
        facts["guards"] = list(reduction.task.guards)
        facts["undefined"] = sorted(reduction.failure.undefined)
    if reduction.options.reduce_passes:
        facts["passes"] = guilty_passes(reduction)
    return facts


def _site_as_json(site: Site) -> dict[str, Any]:
    return {
        "role": site.role.key,
        **_place_as_json(site.place),
        "frames": list(map(_place_as_json, site.frames)),
    }


def _place_as_json(place: Place) -> dict[str, Any]:
    return {"file": place.file, "line": place.line, "function": place.function}
