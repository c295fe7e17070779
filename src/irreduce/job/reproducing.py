"""Puts the reproducer and reproduce.sh together, and runs them as a maintainer would."""

import hashlib
import math
import os
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath

from irreduce.core.candidate import Files
from irreduce.core.oracle import Outcome, Recipe
from irreduce.core.reduction import Reduction
from irreduce.failures.command import CommandReader
from irreduce.failures.masks import plain
from irreduce.job.explaining import module_of
from irreduce.job.kinds import BITCODE_MAGIC
from irreduce.oracles.command import ENVIRONMENT
from irreduce.oracles.host import Host
from irreduce.report import script as scripts
from irreduce.report.privacy import Privacy, neutral_name
from irreduce.report.progress import printable
from irreduce.report.script import FOLDER, Script, Variable
from irreduce.report.summary import runs_as_script

SCRIPT = "reproduce.sh"
PATIENCE_SECONDS = 600
# A flaky failure shows in all but one in a hundred series this many times longer than its mean gap.
FLAKY_MARGIN, MOST_RUNS = 5, 50
SHELL_OBITUARY = re.compile(
    rf"(?m)^\S*{SCRIPT}: line \d+: +\d+ (\w[\w ]*\w(?: \(core dumped\))?).*"
)
MESSAGE_IS_OURS = ("test", "status", "hang")


@dataclass(frozen=True)
class Bundle:
    """What goes into the reproducer's folder, and the script beside it."""

    result: Files
    attachments: Files
    entry: str
    script: Script | None
    text: str
    """Of reproduce.sh."""
    caveat: str = ""

    @property
    def files(self) -> Files:
        inside = {**self.attachments, **self.result}
        return {SCRIPT: os.fsencode(self.text), **{f"{FOLDER}/{n}": d for n, d in inside.items()}}

    @property
    def settings(self) -> dict[str, str]:
        """What the script must be told on this machine, since it may not name private paths."""
        variables = self.script.variables if self.script else ()
        return {v.name: "" if v.value == v.default else v.value for v in variables}


@dataclass(frozen=True)
class Reproduction:
    bundle: Bundle
    ran: Outcome | None = None
    doubt: str = ""
    """Why the failure was not seen. Empty if it was."""


def reproduce(reduction: Reduction, recipe: Recipe, privacy: Privacy, host: Host) -> Reproduction:
    """The most private bundle that shows the failure; or else the most private one."""
    bundles = list(_bundles(reduction, recipe, privacy))
    first = bundles[0]
    if not first.script:
        return Reproduction(first, doubt="No stock tool makes this check, so nothing was run.")
    for variable in first.script.variables:
        if not variable.is_plugin and not shutil.which(variable.value):
            tool = os.path.basename(variable.value)
            return Reproduction(first, doubt=f"{SCRIPT} was not run: {tool} is not installed.")
    runs = min(math.ceil(FLAKY_MARGIN / (reduction.rate or 0.01)), MOST_RUNS)
    misses = []
    for bundle in bundles:
        for _ in range(1 if reduction.rate is None else runs):
            ran = run(reduction, bundle, host)
            if _shows_failure(reduction, ran):
                return Reproduction(bundle, ran)
            misses.append(ran)
    doubt = f"{SCRIPT} did not show the failure: it may need a file or a setting that is not here."
    return Reproduction(first, misses[0], doubt)


def run(reduction: Reduction, bundle: Bundle, host: Host, stand_in: Path | None = None) -> Outcome:
    """From another directory, with nothing but the bundle."""
    folder = host.scratch / "report"
    shutil.rmtree(folder, ignore_errors=True)
    lay_out(bundle.files, folder)
    options = reduction.options
    timeout = options.timeout if options.hang else max(options.timeout or 0, PATIENCE_SECONDS)
    argv = [str(folder / SCRIPT), *map(str, filter(None, [stand_in]))]
    ran = host.run(["bash", *argv], timeout, env={**ENVIRONMENT, **bundle.settings})
    output = re.sub(rf"{re.escape(str(host.scratch))}/tmp/tmp\.\w+/", "", plain(ran.output))
    output = SHELL_OBITUARY.sub(lambda found: re.split("  +", found[1])[0], output)
    return replace(ran, output=output.replace(f"{folder}/", ""))


def lay_out(files: Files, folder: Path) -> None:
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        if data.startswith((b"#!", b"\x7fELF")) or name.endswith(".sh"):
            path.chmod(0o755)


def _bundles(reduction: Reduction, recipe: Recipe, privacy: Privacy) -> Iterator[Bundle]:
    """From the one that gives least away, to the result as it is."""
    files, candidate = reduction.files, reduction.program.candidate
    entry = candidate.entry
    if runs_as_script(reduction, recipe):
        files = {**files, entry: candidate.files[entry]}
    elif entry and entry not in files:
        entry = next((name for name in files if name.endswith(".ipynb")), next(iter(files)))
    command = recipe.command and _relative(recipe.command, recipe.files)
    script = Script.of(command, partial(_variable, reduction, recipe, privacy)) if command else None

    def bundle(result: Files, attachments: Files, name: str, caveat: str = "") -> Bundle:
        about = f"Shows: {printable(privacy.scrubbed(reduction.failure.message))}"
        needs = privacy.scrubbed(recipe.needs)
        if script:
            text = script.text(name, f"{about}\n{needs}", privacy)
        else:
            text = scripts.refusal(about, needs)
        return Bundle(result, attachments, name, script, text, caveat)

    def masked(some: Files) -> Files:
        return {name: privacy.masked(data) for name, data in some.items()}

    module, name, readable = module_of(reduction.program), entry, files
    if module:  # People read text, and the stock tools take either.
        name = str(PurePosixPath(entry).with_suffix(".ll"))
        readable = {name: module.candidate.files[module.name]}
    caveat = ""
    if reduction.options.anonymize and not reduction.input.is_folder:
        own = (name, reduction.input.name)
        neutral = {old: neutral_name(old) for old in own}
        renamed = {neutral.get(old, old): data for old, data in readable.items()}
        yield bundle(masked(renamed), masked(recipe.files), neutral[name])
        caveat = "The failure needs the file's own name, so it stays."
    yield bundle(masked(readable), masked(recipe.files), name, caveat)
    if (masked(readable), masked(recipe.files), name) != (files, recipe.files, entry):
        is_bitcode = files.get(entry, b"").startswith(BITCODE_MAGIC)
        needed = "bitcode" if is_bitcode else "its files as they are"
        caveat = f"The failure needs {needed}, so no path in the reproducer was scrubbed."
        yield bundle(files, recipe.files, entry, caveat)


def _relative(command: str, attachments: Mapping[str, bytes]) -> str:
    """With the files that travel in the bundle named from inside it."""
    for name in attachments:
        command = command.replace(str(Path.cwd() / name), f"./{name}")
    return command


def _variable(
    reduction: Reduction, recipe: Recipe, privacy: Privacy, name: str, word: str
) -> Variable:
    if name.startswith("PLUGIN"):
        digest = ""
        if os.path.isfile(word):
            with open(word, "rb") as plugin:
                digest = hashlib.file_digest(plugin, "sha256").hexdigest()
        variable = Variable(name, word, word, word, digest)
        value = os.path.abspath(word) if digest else word
    else:
        variable = Variable(name, word, word, word)
        value = os.path.abspath(word) if "/" in word else _as_used(word, reduction)
    if os.path.normpath(word) in recipe.files:
        return variable
    is_private = reduction.options.anonymize and "/" in value
    return variable._replace(default=os.path.basename(value) if is_private else value, value=value)


def _as_used(word: str, reduction: Reduction) -> str:
    """A recipe may say `python` where the oracle ran another one than that on PATH."""
    tools = reduction.task.oracle.tools()
    kin = (tool for tool in tools if scripts.variable_name(tool) == scripts.variable_name(word))
    used = word if word in tools else next(kin, word)
    return word if shutil.which(used) == shutil.which(word) else used


def _shows_failure(reduction: Reduction, ran: Outcome) -> bool:
    """A stock tool may say more than the oracle did, or say it in a stack dump of its own."""
    failure, program = reduction.failure, reduction.program
    read = [*reduction.task.read(ran, program), *CommandReader(None)(ran, program)]
    if any(other.signature == failure.signature for other in read):
        return True
    return failure.kind not in MESSAGE_IS_OURS and failure.message in ran.output
