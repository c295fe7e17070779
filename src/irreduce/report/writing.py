"""`--report`: gathers the facts, checks the scripts with the real tools, writes the folder."""

import os
import platform
import re
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from importlib import metadata
from pathlib import Path

from irreduce.core.candidate import Files, Size
from irreduce.core.errors import UsageError
from irreduce.core.explanation import Explanation
from irreduce.core.oracle import Outcome, Recipe
from irreduce.core.reduction import Reduction
from irreduce.failures.masks import plain
from irreduce.job.explaining import module_of
from irreduce.job.inputs import as_plain_text
from irreduce.languages.llvm import explorer, regression
from irreduce.oracles.command import version_of
from irreduce.oracles.host import Host
from irreduce.report import contents as dossier
from irreduce.report import known_secrets as secrets_at_hand
from irreduce.report import reproducing
from irreduce.report.bundles import SCRIPT, Bundle
from irreduce.report.contents import Dossier
from irreduce.report.excerpts import excerpts
from irreduce.report.issue import issue
from irreduce.report.page import page
from irreduce.report.privacy import Privacy
from irreduce.report.progress import printable, readable
from irreduce.report.reproducing import Reproduction
from irreduce.report.wording import clipped, listed

TEST = "test.ll"
ADDRESS = re.compile(r"0x[0-9a-f]{8,}")
LONGEST_TITLE, LONGEST_OUTPUT, FILECHECK_SECONDS = 160, 100_000, 60
MOST_NAMES = 50


def write(reduction: Reduction, explanation: Explanation, folder: Path) -> list[str]:
    """Returns what was checked and what was not, as sentences for the user."""
    recipe = reduction.task.oracle.recipe(reduction.program.candidate)
    privacy = _privacy(reduction, recipe)
    try:
        with reproducing.host_for(reduction) as host:
            shown = reproducing.reproduce(reduction, recipe, privacy, host)
            test, verdict = _regression_test(reduction, shown, privacy, host)
        facts = _dossier(reduction, explanation, shown, recipe.needs, privacy)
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
    return list(filter(None, [*notes, _unrenamed(reduction, shown.bundle)]))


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
    source, secrets = reduction.input, secrets_at_hand.gather(reduction, recipe)
    privacy = replace(Privacy.of_this_user(), secrets=secrets)
    if not reduction.options.anonymize:
        return privacy
    names = () if source.is_folder else (reduction.program.candidate.entry, source.name)
    # A tool's output has a name that is not UTF-8 in another spelling.
    printed = (os.fsencode(name).decode(errors="replace") for name in names)
    spellings = dict.fromkeys([*names, *printed, *map(printable, names)])
    return replace(privacy, is_anonymous=True, file_names=tuple(spellings))


def _regression_test(
    reduction: Reduction, shown: Reproduction, privacy: Privacy, host: Host
) -> tuple[Files, str]:
    bundle, ran = shown.bundle, shown.ran
    if not module_of(reduction.program):
        return {}, ""
    if shown.doubt and not ran and bundle.script and reduction.failure.kind == "verifier":
        ran = Outcome(reduction.failure.text, 1, 0)  # What the missing `opt` would do.
    elif shown.doubt or not bundle.entry.endswith(".ll"):
        ran = None
    if not ran or ran.status is None or not bundle.script:
        return {}, f"There is no {TEST}: it needs a command that ends, and shows the failure."
    module = os.fsdecode(bundle.result[bundle.entry])
    ran = replace(ran, output=privacy.crossed(ran.output))
    text = regression.lit_test(
        module, bundle.script, reduction.failure, ran, not bundle.attachments
    )
    header = text.removesuffix(module)
    test = {TEST: privacy.masked(os.fsencode(header)) + bundle.result[bundle.entry]}
    filecheck = _filecheck(bundle)
    if shown.doubt or not filecheck:
        return test, f"{TEST} was not run{'' if shown.doubt else ': FileCheck is not installed'}."
    reproducing.lay_out(test, host.scratch)
    again = reproducing.run(reduction, bundle, host, host.scratch / TEST)
    passes, checker = again.status == ran.status, ""
    if passes and "FileCheck" in header:
        (host.scratch / "output").write_text(again.output)
        prefix = regression.check_prefix(module, reduction.failure)
        argv = [filecheck, TEST, f"--check-prefix={prefix}", "--input-file=output"]
        passes, checker = host.run(argv, FILECHECK_SECONDS).status == 0, " FileCheck"
    return test, f"{TEST} passes{checker}." if passes else f"{TEST} does not pass: adjust it."


def _filecheck(bundle: Bundle) -> str | None:
    """The one beside the command's own tool, or else any."""
    from irreduce.languages.llvm.oracles import installs

    variables = bundle.script.variables if bundle.script else ()
    tools = filter(None, (shutil.which(variable.value) for variable in variables))
    beside = (str(Path(os.path.realpath(tool)).with_name("FileCheck")) for tool in tools)
    others = (llvm.tool("FileCheck") for llvm in installs.installed())
    return next(filter(shutil.which, (*beside, "FileCheck", *others)), None)


def _dossier(
    reduction: Reduction,
    explanation: Explanation,
    shown: Reproduction,
    needs: str,
    privacy: Privacy,
) -> Dossier:
    def clean(text: str) -> str:
        return printable(privacy.scrubbed(text))

    bundle, script = shown.bundle, shown.bundle.script
    module, is_anonymous = module_of(reduction.program), reduction.options.anonymize
    explanation = explanation.anonymous() if is_anonymous else explanation
    listings = {
        printable(name): readable(data)
        for name, data in _listings(reduction, bundle, privacy).items()
    }
    kept = "\n".join(listings.values())
    versions = {clean(name): clean(version) for name, version in _versions(reduction, bundle)}
    link = None
    if module and script and not bundle.attachments:
        majors = re.findall(r"LLVM version (\d+)", " ".join(versions.values()))
        link = explorer.link(
            next(iter(listings.values())), script, int(majors[0]) if majors else None
        )
    message, output = reduction.failure.message, _output(reduction, shown, privacy)
    return Dossier(
        title=clipped(clean(ADDRESS.sub("0x…", message)), LONGEST_TITLE),
        listings=listings,
        attachments=tuple(printable(n) for n in bundle.attachments if n not in bundle.result),
        command=printable(script.shown(bundle.entry, privacy)) if script else None,
        needs=clean(needs),
        output=clean(output),
        doubt=printable(shown.doubt),
        explanation=dossier.scrubbed(explanation, privacy),
        excerpts=tuple(
            excerpts(explanation.origin, _inputs(reduction), kept, bool(module), privacy)
        ),
        versions=versions,
        link=link,
        before=reduction.size_before,
        after=Size.of(bundle.result),
        calls=reduction.calls,
        seconds=reduction.seconds,
        steps=reduction.steps,
        caveats=tuple(_caveats(reduction, bundle)),
    )


def _inputs(reduction: Reduction) -> Files:
    """The texts that an origin's line numbers count in."""
    given, run = reduction.input.files, reduction.task.program.candidate.files
    if not module_of(reduction.program):
        return {**run, **given}
    logs = {
        n: plain(as_plain_text(data).decode(errors="replace"))
        for n, data in given.items()
        if n not in run
    }
    return {**run, **{name: text.encode() for name, text in logs.items()}}


def _listings(reduction: Reduction, bundle: Bundle, privacy: Privacy) -> Files:
    """The entry first. Bitcode and notebooks are shown as the text that was reduced."""
    names = sorted(bundle.result, key=lambda name: name != bundle.entry)
    texts = {name: bundle.result[name] for name in names if b"\0" not in bundle.result[name]}
    scripts = {name: data for name, data in texts.items() if not name.endswith(".ipynb")}
    candidate = reduction.program.candidate
    if not bundle.entry or bundle.entry in scripts or candidate.entry.endswith(".ipynb"):
        return scripts or texts
    suffix = ".ll" if module_of(reduction.program) else Path(candidate.entry).suffix
    name = f"{bundle.entry}, as {Path(bundle.entry).stem}{suffix}"
    return {name: privacy.masked(candidate.files[candidate.entry]), **scripts}


def _output(reduction: Reduction, shown: Reproduction, privacy: Privacy) -> str:
    failure, ran = reduction.failure, shown.ran
    if shown.doubt or not ran:
        return failure.text.strip("\n") or failure.message
    output = privacy.crossed(ran.output).strip("\n")  # Before a cut can halve a secret.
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
    if not reduction.is_minimal:
        unfinished = ", and may still hold its own names" * reduction.options.anonymize
        yield f"The reduction stopped early, so the reproducer is not minimal{unfinished}."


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
