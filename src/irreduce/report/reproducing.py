"""Runs reproduce.sh as a maintainer would, to find the least that a report must hold."""

import math
import os
import re
import shutil
from dataclasses import dataclass, replace
from pathlib import Path

from irreduce.core.candidate import Files
from irreduce.core.language import Language
from irreduce.core.oracle import Outcome, Recipe
from irreduce.core.reduction import Reduction
from irreduce.failures.command import CommandReader
from irreduce.failures.masks import plain
from irreduce.oracles.comparing import as_compared
from irreduce.oracles.host import Host
from irreduce.oracles.tools import ENVIRONMENT
from irreduce.report import mentions
from irreduce.report.bundles import SCRIPT, Bundle, Extra, Form, Packer
from irreduce.report.privacy import Privacy
from irreduce.report.script import FOLDER

PATIENCE_SECONDS = 600
# A flaky failure shows in all but one in a hundred series this many times longer than its mean gap.
FLAKY_MARGIN, MOST_RUNS = 5, 50
SHELL_OBITUARY = re.compile(
    rf"(?m)^\S*{SCRIPT}: line \d+: +\d+ (\w[\w ]*\w(?: \(core dumped\))?).*"
)
ELF = b"\x7fELF"
EXECUTABLE = (b"#!", ELF)
MESSAGE_IS_OURS = ("test", "status", "hang")


@dataclass(frozen=True)
class Reproduction:
    bundle: Bundle
    ran: Outcome | None = None
    doubt: str = ""
    """Why the failure was not seen. Empty if it was."""
    left_out: tuple[str, ...] = ()
    """The credential files that the command names, or that the result holds."""
    exposed: tuple[str, ...] = ()
    """The files of the result that keep a secret, since the failure needs it."""


def reproduce(
    reduction: Reduction, language: Language, recipe: Recipe, privacy: Privacy, host: Host
) -> Reproduction:
    """The most private bundle that shows the failure; or else the most private one."""
    packer = Packer(reduction, language, recipe, privacy)
    found = _Trials(reduction, recipe, privacy, packer, host).least()
    return replace(found, left_out=tuple(packer.credentials))


class _Trials:
    def __init__(
        self, reduction: Reduction, recipe: Recipe, privacy: Privacy, packer: Packer, host: Host
    ) -> None:
        self._reduction, self._privacy, self._packer, self._host = reduction, privacy, packer, host
        self._named = mentions.lines_naming(recipe.command or "", packer.optional)
        self._latest: Outcome | None = None
        """Of the last run that showed the failure."""
        self._first_miss: Outcome | None = None

    def least(self) -> Reproduction:
        forms = list(self._packer.forms())
        unchecked = self._packer.pack(forms[0], self._likely_needed())
        if not unchecked.script:
            doubt = "No stock tool makes this check, so nothing was run."
            return Reproduction(unchecked, doubt=doubt)
        for variable in unchecked.script.variables:
            if not variable.is_plugin and not shutil.which(variable.value):
                doubt = (
                    f"{SCRIPT} was not run: {os.path.basename(variable.value)} is not installed."
                )
                return Reproduction(unchecked, doubt=doubt)
        for form in forms:
            extras = self._packer.extras(form)
            if self._shows(self._packer.pack(form, extras)):
                spare = [extra for extra in extras if not self._is_compared_with(extra)]
                return self._fit_to_publish(form, self._pruned(form, extras, spare))
        doubt = (
            f"{SCRIPT} did not show the failure: it may need a file or a setting that is not here."
        )
        return Reproduction(unchecked, self._first_miss, doubt)

    def _likely_needed(self) -> list[Extra]:
        """Where no run can tell: the files that the user asked for, or that code names."""
        asked = [os.path.relpath(path) for path in self._reduction.options.with_paths]
        # A program that was built here holds code and paths that the reduction has removed.
        named = (name for name in self._named if not self._packer.optional[name].startswith(ELF))
        names = [name for name in (*named, *asked) if name not in self._packer.credentials]
        return [Extra(name, is_file=True) for name in names]

    def _pruned(self, form: Form, extras: list[Extra], spare: list[Extra]) -> list[Extra]:
        """`extras` without as many of `spare` as can go: all at once, or else by halves."""
        rest = [extra for extra in extras if extra not in spare]
        if not spare or self._does_without(self._packer.pack(form, rest), spare):
            return rest
        if len(spare) > 1:
            for half in (spare[: len(spare) // 2], spare[len(spare) // 2 :]):
                extras = self._pruned(form, extras, half)
        return extras

    def _does_without(self, bundle: Bundle, gone: list[Extra]) -> bool:
        # A test may take any error for the failure, and so also that a helper is missing. Then it
        # no longer exits 0 with a helper that does nothing.
        blanks = {
            extra.text: b"#!/bin/sh\n" if data.startswith(EXECUTABLE) else b""
            for extra in gone
            if extra.is_file and extra.text in self._named and self._is_told_by_status
            for data in [self._packer.optional[extra.text]]
        }
        latest, blank = self._latest, replace(bundle, attachments={**bundle.attachments, **blanks})
        if (not blanks or self._shows(blank)) and self._shows(bundle):
            return True
        self._latest = latest
        return False

    @property
    def _is_told_by_status(self) -> bool:
        return self._reduction.failure.kind in MESSAGE_IS_OURS

    def _is_compared_with(self, extra: Extra) -> bool:
        """Without such a file, a test exits 0 for the wrong reason."""
        is_plain_file = extra.is_file and extra.text not in self._packer.credentials
        lines = self._named.get(extra.text, ()) if is_plain_file else ()
        return self._is_told_by_status and mentions.is_negated(lines)

    def _fit_to_publish(self, form: Form, needed: list[Extra]) -> Reproduction:
        """Credentials stay out even if they are needed, unless they are the reproducer itself."""
        # A binary result is not searched, and nothing in it is crossed out.
        is_binary = b"\0" in form.result.get(form.entry, b"")
        texts = self._reduction.readable if is_binary else form.result
        held = {name: self._privacy.secrets_in(data) for name, data in texts.items()}
        own = set().union(*held.values())
        kept = own if is_binary else {e.text for e in needed if not e.is_file}
        exposed = tuple(name for name, secrets in held.items() if secrets & kept)
        files = [e for e in needed if e.is_file and e.text in self._packer.credentials]
        secrets = [e for e in needed if not e.is_file and e.text not in own]
        bundle = self._packer.pack(form, [e for e in needed if e not in (*files, *secrets)])
        lacking = [extra.text for extra in files]
        lacking += ["a token or key that is crossed out with x"] * bool(secrets)
        doubt = f"{SCRIPT} needs {' and '.join(lacking)}: a report holds no credentials, so "
        doubt += "whoever runs it must supply their own."
        return Reproduction(bundle, self._latest, doubt if lacking else "", exposed=exposed)

    def _shows(self, bundle: Bundle) -> bool:
        rate = self._reduction.rate
        runs = 1 if rate is None else min(math.ceil(FLAKY_MARGIN / (rate or 0.01)), MOST_RUNS)
        for _ in range(runs):
            ran = run(self._reduction, bundle, self._host)
            if _shows_failure(self._reduction, bundle, ran, self._privacy):
                self._latest = ran
                return True
            self._first_miss = self._first_miss or ran
        return False


def run(reduction: Reduction, bundle: Bundle, host: Host, stand_in: Path | None = None) -> Outcome:
    """From another directory, with nothing but the bundle."""
    folder = host.scratch / "report"
    shutil.rmtree(folder, ignore_errors=True)
    lay_out(bundle.files, folder)
    (folder / FOLDER).mkdir(exist_ok=True)
    options = reduction.options
    timeout = options.timeout if options.hang else max(options.timeout or 0, PATIENCE_SECONDS)
    argv = [str(folder / SCRIPT), *map(str, filter(None, [stand_in]))]
    env = {**ENVIRONMENT, **bundle.settings}
    ran = host.call(lambda: host.run(["bash", *argv], timeout, env=env), {})
    output = re.sub(rf"{re.escape(str(host.scratch))}/tmp/tmp\.\w+/", "", plain(ran.output))
    output = SHELL_OBITUARY.sub(lambda found: re.split("  +", found[1])[0], output)
    return replace(ran, output=output.replace(f"{folder}/", ""))


def lay_out(files: Files, folder: Path) -> None:
    for name, data in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(data)
        if data.startswith(EXECUTABLE) or name.endswith(".sh"):
            path.chmod(0o755)


def _shows_failure(reduction: Reduction, bundle: Bundle, ran: Outcome, privacy: Privacy) -> bool:
    """A stock tool may say more than the oracle did, or say it in a stack dump of its own."""
    failure, program = reduction.failure, reduction.program
    if failure.runs:
        compared = as_compared(ran, failure.runs)
        return any(map(failure.is_same_bug, reduction.task.read(compared, program)))
    # The oracle gave the tool a path, which a signature masks. The script gives it a bare name.
    bare = rf"(?<![\w./-])(?:{'|'.join(map(re.escape, bundle.result))})(?!\w)"
    outcomes = ran, replace(ran, output=re.sub(bare, r"./\g<0>", ran.output))
    readers = reduction.task.read, CommandReader(None)
    read = (other for reader in readers for one in outcomes for other in reader(one, program))
    if any(map(failure.is_same_bug, read)):
        return True
    crossed = privacy.crossed(failure.message)
    if crossed != failure.message and failure.kind != "test" and crossed in ran.output:
        return True  # The message quotes a secret, and does not depend on which.
    return failure.kind not in MESSAGE_IS_OURS and failure.message in ran.output
