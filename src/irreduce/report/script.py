"""reproduce.sh: the stock command, with a variable for each tool and plugin."""

import re
import shlex
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from irreduce.core import shell
from irreduce.oracles import tools
from irreduce.report.privacy import Privacy

FOLDER = "reproducer"
PLUGIN = re.compile(r"(-[-\w]+=|)([^=]+\.(?:so|dylib))")


class Variable(NamedTuple):
    name: str
    word: str
    """What the command had in its place."""
    default: str
    value: str
    """What works on this machine. It differs from the default where the path is private."""
    sha256: str = ""

    @property
    def is_plugin(self) -> bool:
        return self.name.startswith("PLUGIN")


def variable_name(program: str) -> str | None:
    name = tools.name_of(program)
    is_tool = tools.traits(program) & (tools.Tool.COMPILER | tools.Tool.HAS_PACKAGES)
    return re.sub(r"\W", "_", name.replace("+", "X")).upper() if is_tool else None


@dataclass(frozen=True)
class Script:
    command: str
    """As the oracle gave it, with `{}`."""
    variables: tuple[Variable, ...]

    @classmethod
    def of(cls, command: str, define: Callable[[str, str], Variable]) -> "Script":
        """`define(name, word)` looks a tool or a plugin up."""
        variables: dict[str, Variable] = {}
        names: list[str] = []
        for _, _, name, word in _replaceable(command):
            if word not in variables:
                names.append(name)
                twins = names.count(name)
                variables[word] = define(f"{name}_{twins}" if twins > 1 else name, word)
        return cls(command, tuple(variables.values()))

    @property
    def words(self) -> list[str] | None:
        """The command, if it is one tool with fixed arguments."""
        plain = shell.parse(self.command).plain
        words = [word.value for word in plain.words] if plain and not plain.settings else []
        is_tool = self.variables and words[:1] == [self.variables[0].word]
        return words if is_tool and "\n" not in self.command else None

    def shown(self, entry: str, privacy: Privacy) -> str:
        """For people: each tool and plugin by its bare name."""
        return self._line(entry, privacy, lambda v: shlex.quote(v.word.rpartition("/")[2]))

    def text(self, entry: str, about: str, privacy: Privacy) -> str:
        lines = ["#!/usr/bin/env bash", *comments(about)]
        if entry:
            lines += ["#", "# usage: reproduce.sh [FILE], where FILE stands in for the reproducer."]
        if self.variables:
            names = ", ".join(variable.name for variable in self.variables)
            lines += [
                f"# To use another build, set {names}.",
                "",
                'located() { case $1 in [!/]*/*) echo "$PWD/$1" ;; *) echo "$1" ;; esac; }',
            ]
        for variable in self.variables:
            default = _unexposed(shlex.quote(variable.default), privacy)
            note = f"  # sha256 {variable.sha256}" if variable.sha256 else ""
            name = variable.name
            lines.append(
                f'if [ -n "${name}" ]; then {name}=$(located "${name}"); '
                f"else {name}={default}; fi{note}"
            )
        lines += [
            "",
            "# The command runs in a copy, since it may write or move files.",
            "work=$(mktemp -d) || exit 2",
            "trap 'rm -rf \"$work\"' EXIT",
            f'cp -R -- "$(dirname -- "$0")/{FOLDER}/." "$work" || exit 2',
            *([f'[ $# = 0 ] || cp -- "$1" "$work"/{shlex.quote(entry)} || exit 2'] * bool(entry)),
            'cd "$work" || exit 2',
            "",
            self._line(entry, privacy, lambda variable: f'"${variable.name}"'),
        ]
        return "\n".join(lines) + "\n"

    def _line(self, entry: str, privacy: Privacy, spell: Callable[[Variable], str]) -> str:
        command, by_word = self.command, {variable.word: variable for variable in self.variables}
        for found, flag, _, word in reversed(_replaceable(command)):
            command = command[: found.start] + flag + spell(by_word[word]) + command[found.end :]
        path = f"./{entry}" if entry.startswith("-") else entry or "."
        return shell.fill(_unexposed(command, privacy), shlex.quote(path))


def without_command(about: str, needs: str) -> str:
    """The script for a check that no stock tool makes."""
    said = shlex.quote(f"No stock tool makes this check. {needs}".strip())
    return "\n".join(["#!/usr/bin/env bash", *comments(about), f"echo {said} >&2", "exit 2", ""])


def comments(text: str) -> list[str]:
    return [f"# {line}".rstrip() for line in text.splitlines()]


def _replaceable(command: str) -> list[tuple[shell.Word, str, str, str]]:
    """Each word that names a tool or a plugin: its flag, its variable's name, and the path."""
    found, script = [], shell.parse(command)
    for simple in script.commands:
        for word in (word for word in simple.words if word.is_literal):
            if (plugin := PLUGIN.fullmatch(word.value)) and word.value not in script.written():
                found.append((word, plugin[1], "PLUGIN", plugin[2]))
            elif word is simple.argv[0] and (name := variable_name(word.value)):
                found.append((word, "", name, word.value))
    return sorted(found)


def _unexposed(command: str, privacy: Privacy) -> str:
    """With expansions for the user's home and name, so that it still works for them."""
    command = command.replace("{}", "\0")
    for pattern, word in ((privacy.own_home, '"$HOME"'), (privacy.own_folder, '"$(id -un)"')):
        command = shell.fill(pattern.sub("{}", command), word)
    return command.replace("\0", "{}")
