"""The closing summary, and the same facts as JSON."""

import shlex
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from irreduce.core.candidate import Size
from irreduce.core.explanation import Explanation, Sentence, Site
from irreduce.core.failure import Place
from irreduce.core.oracle import Recipe
from irreduce.core.reduction import Reduction
from irreduce.core.shell import fill
from irreduce.report.progress import describe
from irreduce.report.wording import origin_sentences, site_sentence, telling

SHOWN_LINES = 40
SHOWN_BYTES = 4000
LABEL_WIDTH = 10


def command(reduction: Reduction, path: Path | None) -> str | None:
    """The stock command that shows the result's failure."""
    candidate = reduction.program.candidate
    recipe = reduction.task.oracle.recipe(candidate)
    template = recipe.command
    target = path or Path(reduction.input.name)
    if template is None or runs_as_script(reduction, recipe):
        return None
    if not reduction.input.is_folder:
        return fill(template, shlex.quote(str(target)))
    if "{}" not in template:
        return f"cd {shlex.quote(str(target))} && {template}"
    return fill(template, shlex.quote(str(target / candidate.entry)))


def runs_as_script(reduction: Reduction, recipe: Recipe) -> bool:
    """The result is a notebook, but the command takes the script that its cells make."""
    is_notebook = any(name.endswith(".ipynb") for name in reduction.files)
    is_exported = reduction.program.candidate.entry in reduction.files
    return is_notebook and not is_exported and "jupyter" not in (recipe.command or "")


def labelled(label: str, lines: Iterable[str]) -> list[str]:
    return [(f"{label}:" * (i == 0)).ljust(LABEL_WIDTH) + line for i, line in enumerate(lines)]


def summary(reduction: Reduction, explanation: Explanation, path: Path) -> str:
    before, after = Size.of(reduction.input.files), Size.of(reduction.files)
    lines = []
    content = b"".join(reduction.files.values())
    if after.lines <= SHOWN_LINES and after.bytes <= SHOWN_BYTES and b"\0" not in content:
        for name, data in reduction.files.items():
            lines += [f"==> {name} <=="] if len(reduction.files) > 1 else []
            lines += ["", data.decode(errors="replace").rstrip(), ""]
    sites = map(site_sentence, telling(explanation.sites))
    details = "Reasons" if reduction.failure.kind == "invalid-ir" else "Input"
    lines += [
        f"Failure:  {reduction.failure.message}",
        *labelled("Why", map(Sentence.render, explanation.why)),
        *labelled("Source", map(Sentence.render, sites)),
        *labelled(details, map(Sentence.render, explanation.why_in_input)),
        *labelled("Origin", map(Sentence.render, origin_sentences(explanation.origin))),
        f"Reduced:  {describe(before)} to {describe(after)}, in {reduction.calls:,} "
        f"call{'s' * (reduction.calls != 1)} and {reduction.seconds:.1f} s; "
        f"{reduction.ending.value}",
    ]
    if reduction.rate is not None:
        lines.append(f"Flaky:    the result fails in {reduction.rate:.0%} of runs")
    lines += labelled("See it", _how_to_see(reduction, path))
    lines.append(f"Result:   {path}")
    return "\n".join(lines)


def _how_to_see(reduction: Reduction, path: Path) -> Iterator[str]:
    recipe = reduction.task.oracle.recipe(reduction.program.candidate)
    if shown := command(reduction, path):
        yield shown
        if ours := [name for name in recipe.files if not Path(name).exists()]:
            yield f"(--report DIR writes {', '.join(ours)}, and a script that runs this)"
    elif runs_as_script(reduction, recipe):
        yield "run the notebook's cells (--report DIR writes them as a script)"


def as_json(reduction: Reduction, explanation: Explanation, path: Path | None) -> dict[str, Any]:
    origin = explanation.origin
    return {
        "oracle_calls": reduction.calls,
        "seconds": round(reduction.seconds, 3),
        "input": {"path": reduction.input.label, **Size.of(reduction.input.files)._asdict()},
        "output": {"path": path and str(path), **Size.of(reduction.files)._asdict()},
        "message": reduction.failure.message,
        "signature": [part for part in reduction.goal.failure.signature if part],
        "command": command(reduction, path),
        "origin": {
            "functions": list(origin.functions),
            "lines": {name: list(lines) for name, lines in origin.lines.items()},
            "sources": list(map(_site_as_json, explanation.sites)),
        },
        "minimal": reduction.is_minimal,
        "failure_rate": reduction.rate,
    }


def _site_as_json(site: Site) -> dict[str, Any]:
    frames = list(map(Place._asdict, site.frames))
    return {"role": site.role.name.lower(), **site.place._asdict(), "frames": frames}
