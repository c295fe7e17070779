"""`--report`: gathers the facts, checks the scripts with the real tools, writes the folder."""

import os
import platform
import re
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from irreduce.core.candidate import Files, Size
from irreduce.core.errors import UsageError
from irreduce.core.explanation import Explanation
from irreduce.core.failure import Run
from irreduce.core.language import Language, Reproducer
from irreduce.core.oracle import Outcome, Recipe
from irreduce.core.reduction import Reduction
from irreduce.oracles.host import Host
from irreduce.oracles.tools import version_of
from irreduce.report import comparison, contents, guarding, known_secrets, reproducing
from irreduce.report.bundles import SCRIPT, Bundle, relative
from irreduce.report.contents import Report, Transcript
from irreduce.report.excerpts import excerpts
from irreduce.report.issue import issue
from irreduce.report.page import page
from irreduce.report.privacy import Privacy
from irreduce.report.progress import printable, readable
from irreduce.report.reproducing import Reproduction
from irreduce.report.summary import compared_runs, guilty_passes
from irreduce.report.wording import clipped, listed

ADDRESS = re.compile(r"0x[0-9a-f]{8,}")
# clang names the two files that it left in the folder of that one run. A report has neither.
CRASH_FILES = re.compile(r"(?ms)^[^\n]*diagnostic msg: \n\*+\n\nPLEASE ATTACH.{0,2000}?\n\*{20}")
LONGEST_TITLE, LONGEST_OUTPUT = 160, 100_000
MOST_NAMES = 50
COMPARED_LINES, COMPARED_COLUMNS = 20, 1000


def write(
    reduction: Reduction,
    language: Language,
    explanation: Explanation,
    folder: Path,
    host: Host,
    ir: Report | None = None,
) -> tuple[list[str], Report]:
    """Also returns what was checked and what was not, as sentences for the user."""
    recipe = reduction.task.oracle.recipe(reduction.program.candidate)
    privacy = _privacy(reduction, recipe)
    try:
        shown = reproducing.reproduce(reduction, language, recipe, privacy, host)
        facts = _report(reduction, language, explanation, shown, recipe.needs, privacy)
        facts = replace(facts, ir=ir)
        test: Files = {}
        verdict = ""
        if reproducer := _reproducer(reduction, shown, privacy, host):
            test, verdict = language.regression_test(reduction.failure, reproducer)
            facts = replace(facts, link=language.link(reproducer, facts.versions))
        texts = {"issue.md": issue(facts), "report.html": page(facts)}
        pages = {name: text.encode(errors="replace") for name, text in texts.items()}
        _publish({**shown.bundle.files, **test, **pages}, folder)
    except OSError as error:
        raise UsageError(
            f"cannot write the report in {folder} ({error.strerror}): "
            "make room, or choose another folder"
        ) from None
    settings = [f"{name}={value}" for name, value in shown.bundle.settings.items() if value]
    given = f", given {' '.join(settings)}" if settings else ""
    checked = shown.doubt or f"{SCRIPT} shows the failure{given}."
    notes = [checked, verdict, *facts.caveats, *_inventory(shown)]
    return list(filter(None, [*notes, _unrenamed(reduction, shown.bundle)])), facts


def _inventory(shown: Reproduction) -> Iterator[str]:
    """What the user is about to publish. Only they are told this."""
    bundle = shown.bundle
    names = list({**bundle.result, **bundle.attachments})
    yield f"The reproducer holds: {listed(names, MOST_NAMES) or 'no file'}"
    if shown.left_out:
        yield f"Left out as credentials: {listed(shown.left_out, MOST_NAMES)}"
    if exposed := shown.exposed:
        yield (
            f"WARNING: {listed(exposed, MOST_NAMES)} holds what looks like a token or key, and the "
            "failure needs it: replace or revoke it before you share the report."
        )


def _unrenamed(reduction: Reduction, bundle: Bundle) -> str:
    """What `--anonymize` could not reach: a folder's file names, and the command's own files."""
    if not reduction.options.anonymize:
        return ""
    kept = ["the folder's file names"] * reduction.input.is_folder
    kept += [name for name in bundle.attachments if os.path.exists(name)]
    return f"Not anonymized, so read before sharing: {', '.join(kept)}." if kept else ""


def _privacy(reduction: Reduction, recipe: Recipe) -> Privacy:
    source, secrets = reduction.input, known_secrets.gather(reduction, recipe)
    privacy = replace(Privacy.of_this_user(), secrets=secrets)
    if not reduction.options.anonymize:
        return privacy
    names = () if source.is_folder else (reduction.program.candidate.entry, source.name)
    # A tool's output has a name that is not UTF-8 in another spelling.
    printed = (os.fsencode(name).decode(errors="replace") for name in names)
    spellings = dict.fromkeys([*names, *printed, *map(printable, names)])
    return replace(privacy, is_anonymous=True, file_names=tuple(spellings))


def _reproducer(
    reduction: Reduction, shown: Reproduction, privacy: Privacy, host: Host
) -> Reproducer | None:
    bundle, ran = shown.bundle, shown.ran

    def run(data: bytes) -> Outcome:
        reproducing.lay_out({"stand-in": data}, host.scratch)
        return reproducing.run(reduction, bundle, host, host.scratch / "stand-in")

    if not bundle.entry:
        return None
    script = bundle.script
    return Reproducer(
        name=bundle.entry,
        data=bundle.result[bundle.entry],
        tools=[variable.value for variable in script.variables] if script else [],
        words=script.words if script and not bundle.attachments else None,
        outcome=None if shown.doubt else ran and replace(ran, output=privacy.crossed(ran.output)),
        lacks_tool=bool(script and not ran),
        run=run,
        mask=privacy.masked,
    )


def _report(
    reduction: Reduction,
    language: Language,
    explanation: Explanation,
    shown: Reproduction,
    needs: str,
    privacy: Privacy,
) -> Report:
    def clean(text: str) -> str:
        return printable(privacy.scrubbed(text))

    bundle, script = shown.bundle, shown.bundle.script
    explanation = explanation.anonymous() if reduction.options.anonymize else explanation
    listings = {
        printable(name): readable(data)
        for name, data in _listings(reduction, language, bundle, privacy).items()
    }
    kept, inputs = "\n".join(listings.values()), language.input_texts(reduction)
    versions = {clean(name): clean(version) for name, version in _versions(reduction, bundle)}
    message, output = reduction.failure.message, _output(reduction, shown, privacy)
    if reduction.failure.runs:
        message = f"Wrong output: the program {message}"
    report = Report(
        title=clipped(clean(ADDRESS.sub("0x…", message)), LONGEST_TITLE),
        listings=listings,
        attachments=tuple(printable(n) for n in bundle.attachments if n not in bundle.result),
        command=printable(script.shown(bundle.entry, privacy)) if script else None,
        needs=clean(needs),
        output=clean(output),
        doubt=printable(shown.doubt),
        explanation=contents.scrubbed(explanation, privacy),
        excerpts=tuple(excerpts(explanation.origin, inputs, kept, language.parts, privacy)),
        versions=versions,
        before=reduction.size_before,
        after=Size.of(bundle.result),
        calls=reduction.calls,
        seconds=reduction.seconds,
        steps=reduction.steps,
        caveats=tuple(_caveats(reduction, bundle)),
        passes=tuple(map(clean, guilty_passes(reduction))),
        guards=clean(guarding.checked_by(reduction.task)),
        undefined=clean(guarding.of_the_result(reduction)),
    )
    if not (script and (runs := compared_runs(reduction))):
        return report
    # Secrets go before a cut can halve one.
    good, bad = (
        run._replace(output=privacy.crossed(run.output), errors=privacy.crossed(run.errors))
        for run in runs
    )

    def transcript(run: Run, other: Run) -> Transcript:
        command = privacy.crossed(relative(run.command, bundle.attachments))
        lines = comparison.excerpt(run, other, COMPARED_LINES, COMPARED_COLUMNS)
        shown = replace(script, command=command).shown(bundle.entry, privacy)
        return Transcript(printable(shown), clean("\n".join(lines)))

    command, output = transcript(bad, good)
    return replace(report, command=command, output=output, expected=transcript(good, bad))


def _listings(reduction: Reduction, language: Language, bundle: Bundle, privacy: Privacy) -> Files:
    """The entry first. A binary file or a container is shown as the text that was reduced."""
    candidate = reduction.program.candidate
    containers = {Path(name).suffix for name in reduction.files.keys() - candidate.files.keys()}
    names = sorted(bundle.result, key=lambda name: name != bundle.entry)
    texts = {
        name: bundle.result[name]
        for name in names
        if b"\0" not in bundle.result[name] and Path(name).suffix not in containers
    }
    if not bundle.entry or bundle.entry in texts:
        return texts
    suffix = Path(next(iter(language.portable(reduction) or [candidate.entry]))).suffix
    name = f"{bundle.entry}, as {Path(bundle.entry).stem}{suffix}"
    return {name: privacy.masked(candidate.files[candidate.entry]), **texts}


def _output(reduction: Reduction, shown: Reproduction, privacy: Privacy) -> str:
    failure, ran = reduction.failure, shown.ran
    if shown.doubt or not ran:
        return failure.text.strip("\n") or failure.message
    output = privacy.crossed(ran.output)  # Before a cut can halve a secret.
    output = CRASH_FILES.sub("", output).strip("\n")
    if len(output) > LONGEST_OUTPUT:
        output = f"{output[: LONGEST_OUTPUT // 2]}\n[…]\n{output[-LONGEST_OUTPUT // 2 :]}"
    ending = f"exit status {ran.status}"
    if ran.status is None:
        ending = f"still running after {reduction.options.timeout:g} s"
    elif failure.kind == "test":
        ending += ", which means that the failure is there"
    return f"{output}\n[{ending}]".lstrip("\n")


def _versions(reduction: Reduction, bundle: Bundle) -> Iterator[tuple[str, str]]:
    known = dict(reduction.task.oracle.versions())
    for variable in bundle.script.variables if bundle.script else ():
        name = os.path.basename(variable.value)
        if variable.sha256:
            yield name, f"sha256 {variable.sha256}"
        elif not variable.is_plugin and not {name, variable.name.title()} & known.keys():
            yield from ((name, found) for found in [version_of(variable.value)] if found)
    yield from known.items()
    if reduction.options.gpu and "GPU target" not in known:
        yield "GPU target", reduction.options.gpu
    yield "System", f"{platform.system()} {platform.release()} {platform.machine()}"
    yield "irreduce", metadata.version("irreduce")


def _caveats(reduction: Reduction, bundle: Bundle) -> Iterator[str]:
    if bundle.caveat:
        yield bundle.caveat
    if reduction.rate is not None:
        yield f"The failure is flaky: it showed in {reduction.rate:.0%} of runs."
    if reduction.ending.is_early:
        unfinished = ", and may still hold its own names" * reduction.options.anonymize
        yield f"The reduction stopped early, so the reproducer is not minimal{unfinished}."
    elif not reduction.is_minimal:
        yield "Some edits were cut off by a call's limits, so the reproducer may not be minimal."


def _publish(files: Files, folder: Path) -> None:
    """Nothing appears until all is written, and nothing that is there is replaced."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".irreduce-", dir=folder) as draft:
        reproducing.lay_out(files, Path(draft))
        entries = sorted(Path(draft).iterdir())
        for entry in entries:
            if os.path.lexists(folder / entry.name):
                raise UsageError(
                    f"{folder / entry.name} exists: choose a new folder for the report"
                )
        for entry in entries:
            entry.rename(folder / entry.name)
