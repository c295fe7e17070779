"""The reproducer and reproduce.sh, in forms that give more or less away."""

import hashlib
import os
import shutil
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from irreduce.core.candidate import Files
from irreduce.core.language import Language
from irreduce.core.oracle import Recipe
from irreduce.core.reduction import Reduction
from irreduce.report import script as scripts
from irreduce.report.credentials import is_credential_file
from irreduce.report.privacy import Privacy, neutral_name
from irreduce.report.progress import printable
from irreduce.report.script import FOLDER, Script, Variable

SCRIPT = "reproduce.sh"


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
    def contents(self) -> Files:
        return {**self.attachments, **self.result}

    @property
    def files(self) -> Files:
        inside = {f"{FOLDER}/{name}": data for name, data in self.contents.items()}
        return {SCRIPT: os.fsencode(self.text), **inside}

    @property
    def settings(self) -> dict[str, str]:
        """What the script must be told on this machine, since it may not name private paths."""
        variables = self.script.variables if self.script else ()
        return {v.name: "" if v.value == v.default else v.value for v in variables}


class Form(NamedTuple):
    """One way to give the result."""

    result: Files
    entry: str
    caveat: str = ""
    hides_paths: bool = True


class Extra(NamedTuple):
    """A file or a secret, which a bundle goes without unless the failure needs it."""

    text: str
    """The file's name, or the secret itself."""
    is_file: bool


class Packer:
    def __init__(
        self, reduction: Reduction, language: Language, recipe: Recipe, privacy: Privacy
    ) -> None:
        self._language = language
        self._reduction, self._recipe, self._privacy = reduction, recipe, privacy
        self._command = recipe.command and relative(recipe.command, recipe.files)
        self._define = cache(partial(_variable, reduction, recipe, privacy))
        self._ours = {name: data for name, data in recipe.files.items() if not os.path.exists(name)}
        in_folder = reduction.files if reduction.input.is_folder else {}
        self.credentials = {
            name: data
            for name, data in {**recipe.files, **in_folder}.items()
            if is_credential_file(name, data) and name != reduction.program.candidate.entry
        }
        self.optional = {
            **{name: data for name, data in recipe.files.items() if name not in self._ours},
            **self.credentials,
        }
        """The user's files that may or may not be needed."""

    def forms(self) -> Iterator[Form]:
        """From the one that gives least away, to the result as it is."""
        reduction, candidate = self._reduction, self._reduction.program.candidate
        files, entry = reduction.files, candidate.entry
        if reduction.task.how_to_run:
            files = {**files, entry: candidate.files[entry]}
        elif entry and entry not in files:
            entry = next(name for name in files if name not in candidate.files)
        if reduction.input.is_folder:
            files = {name: data for name, data in files.items() if name not in self.credentials}
        readable = self._language.portable(reduction) or files
        name = entry if readable is files else next(iter(readable))
        caveat = ""
        if reduction.options.anonymize and not reduction.input.is_folder:
            neutral = {old: neutral_name(old) for old in (name, reduction.input.name)}
            yield Form({neutral.get(old, old): d for old, d in readable.items()}, neutral[name])
            caveat = "The failure needs the file's own name, so it stays."
        masked = Form(readable, name, caveat)
        yield masked
        needed = "the binary form" if b"\0" in files.get(entry, b"") else "the files as they are"
        caveat = f"The command needs {needed}, so no path in the reproducer was scrubbed."
        plain = Form(files, entry, caveat, hides_paths=False)
        if (
            self.pack(plain, self.extras(plain)).files
            != self.pack(masked, self.extras(plain)).files
        ):
            yield plain

    def extras(self, form: Form) -> list[Extra]:
        public = [data for name, data in self.optional.items() if name not in self.credentials]
        texts = (os.fsencode(self._command or ""), *form.result.values(), *public)
        secrets = sorted(set().union(*map(self._privacy.secrets_in, texts)))
        return [
            *(Extra(name, is_file=True) for name in self.optional),
            *(Extra(secret, is_file=False) for secret in secrets),
        ]

    def pack(self, form: Form, extras: Collection[Extra]) -> Bundle:
        spared = frozenset(extra.text for extra in extras if not extra.is_file)
        privacy, recipe = replace(self._privacy, spared=spared), self._recipe
        hidden = privacy.masked if form.hides_paths else privacy.without_secrets
        attachments = {name: hidden(data) for name, data in self._ours.items()}
        for name in (name for name in self.optional if Extra(name, is_file=True) in extras):
            data = self.optional[name]
            attachments[name] = data if name in self.credentials else hidden(data)
        result = {name: hidden(data) for name, data in form.result.items()}
        about = f"Shows: {printable(self._privacy.scrubbed(self._reduction.failure.message))}"
        needs, script = self._privacy.scrubbed(recipe.needs), None
        if self._command:
            script = Script.of(privacy.crossed(self._command), self._define)
            text = script.text(form.entry, f"{about}\n{needs}", privacy)
        else:
            text = scripts.without_command(about, needs)
        return Bundle(result, attachments, form.entry, script, text, form.caveat)


def relative(command: str, attachments: Mapping[str, bytes]) -> str:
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
    # An interpreter's path is that of a virtual environment, which no maintainer has.
    is_private = (reduction.options.anonymize or name == "PYTHON") and "/" in value
    return variable._replace(default=os.path.basename(value) if is_private else value, value=value)


def _as_used(word: str, reduction: Reduction) -> str:
    """A recipe may say `python` where the oracle ran another one than that on PATH."""
    tools = reduction.task.oracle.tools()
    kin = (tool for tool in tools if scripts.variable_name(tool) == scripts.variable_name(word))
    used = word if word in tools else next(kin, word)
    return word if shutil.which(used) == shutil.which(word) else used
