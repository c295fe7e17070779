"""Questions for the user's Julia about its environment. None of them runs the user's code."""

import re
import tempfile
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from irreduce.languages.julia.oracles.command import JuliaCommand
from irreduce.oracles.host import query_tool

NOTEBOOK_PROJECT = "notebook-project"
IMPORT = re.compile(rb"\b(?:using|import)\s+((?:[\w.]+(?: as \w+)?\s*,\s*)*[\w.]+)")
ProjectFiles = tuple[tuple[str, bytes], ...]
"""The files of an environment that a Pluto notebook carries inside itself."""


class Package(NamedTuple):
    name: str
    uuid: str
    """Empty for a lone module on the LOAD_PATH."""
    main: str
    """The file that defines the module: one of the candidate's, or else an absolute path."""


def imported_names(texts: Iterable[bytes]) -> list[str]:
    """The packages that the code may import."""
    lists = (names for text in texts for names in IMPORT.findall(text))
    found = (re.match(rb"\s*(\w*)", path) for names in lists for path in names.split(b","))
    return sorted({name[1].decode() for name in found if name} - {"", "Base", "Core", "Main"})


def editable_packages(command: JuliaCommand, cwd: Path, names: Iterable[str]) -> list[Package]:
    """Of these packages and their dependencies, the dev'd and local ones, dependencies first."""
    rows = (line.split("\t") for line in _ask(command, cwd, "locate.jl", [*names]).splitlines())
    return [Package(*row) for row in rows if len(row) == len(Package._fields)]


def versions(command: JuliaCommand, cwd: Path, project: ProjectFiles) -> Mapping[str, str]:
    about, _, packages = _ask(command, cwd, "versions.jl", [], project).partition("\n---\n")
    pairs = (line.partition(" ") for line in packages.splitlines())
    found = {
        "julia": about.partition("\n")[0].removeprefix("Julia Version "),
        **{name: version for name, _, version in pairs},
        "versioninfo()": re.sub(r"(?s)\nEnvironment:.*", "", about),  # That part may be private.
    }
    return found if about else {}


def project_flags(project: ProjectFiles, scratch: Path) -> list[str]:
    """Write a notebook's environment out, and say how to use it."""
    for name, data in project:
        (scratch / NOTEBOOK_PROJECT).mkdir(exist_ok=True)
        (scratch / NOTEBOOK_PROJECT / name).write_bytes(data)
    return [f"--project={scratch / NOTEBOOK_PROJECT}"] if project else []


def _ask(
    command: JuliaCommand, cwd: Path, script: str, words: Sequence[str], project: ProjectFiles = ()
) -> str:
    with tempfile.TemporaryDirectory(prefix="irreduce-") as scratch:
        flags = ["--startup-file=no", "-O0", "--compile=min"]
        flags += [f"--project={command.project}"] if command.project else []
        flags += project_flags(project, Path(scratch))
        argv = [*command.launcher, *flags, str(Path(__file__).with_name(script)), *words]
        said = query_tool(argv, cwd, dict(command.environment))
    return said.output if said.status == 0 else ""
