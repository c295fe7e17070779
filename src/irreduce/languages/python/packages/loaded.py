"""What a run loads from installed packages."""

import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from importlib import metadata
from itertools import takewhile
from pathlib import Path

from irreduce.core.candidate import Candidate
from irreduce.core.oracle import Call, Probe, Probing
from irreduce.languages.python.failures import CAUSED
from irreduce.languages.python.findings import read_findings
from irreduce.languages.python.frameworks.registry import TOOLS
from irreduce.languages.python.oracle import PythonOracle

FRAME_FILE = re.compile(r'^ *File "(.*)", line', re.MULTILINE)


@dataclass(frozen=True)
class Installed:
    """A top-level package or module, as far as it was loaded."""

    name: str
    modules: dict[str, Path]
    data: tuple[Path, ...]
    has_fault: bool
    """The traceback's innermost frame, but for those of Python and the tools, is in it."""

    @property
    def root(self) -> Path:
        """The folder that it is imported from."""
        module, path = next(iter(self.modules.items()))
        return path.parents[module.count(".") + (path.stem == "__init__")]

    @property
    def files(self) -> dict[str, Path]:
        """Its Python and its data, by the names that they have in a copy."""
        paths = [*(path for path in self.modules.values() if path.suffix == ".py"), *self.data]
        inside = (path for path in paths if path.is_relative_to(self.root) and path.is_file())
        return {path.relative_to(self.root).as_posix(): path for path in inside}

    @property
    def is_compiled(self) -> bool:
        return any(path.suffix != ".py" for path in self.modules.values())

    @property
    def distribution(self) -> tuple[str, str]:
        """The name that pip knows, and the version. A module beside the script has none."""
        listed = re.compile(rf"^(?:__editable__\.)?{self.name}[-/.]", re.MULTILINE)
        for found in metadata.distributions(path=[str(self.root)]):
            if listed.search(found.read_text("RECORD") or ""):
                return found.name, found.version
        return self.name, ""

    def is_among(self, names: Collection[str]) -> bool:
        given = {re.sub(r"[-.]", "_", name).lower() for name in names}
        own = (self.name, self.distribution[0]) if names else ()
        return any(re.sub(r"[-.]", "_", name).lower() in given for name in own)


def loaded_by(
    candidate: Candidate, oracle: PythonOracle, seconds: float
) -> Probing[dict[str, Installed]]:
    outcome = yield Probe(replace(oracle, preload=()), Call(candidate, seconds, probe="modules"))
    modules: dict[str, dict[str, Path]] = {}
    data: dict[Path, None] = {}
    for kind, name, file in read_findings(outcome.data):
        if kind == "module":
            modules.setdefault(name.partition(".")[0], {})[name] = Path(file)
        else:
            data[Path(file)] = None
    owners = {str(path): name for name, own in modules.items() for path in own.values()}
    owners = {path: name for path, name in owners.items() if name not in TOOLS}
    owners |= {str(oracle.workspace.slot / name): "" for name in candidate.files}
    # Tracebacks that were only logged come earlier, and those of its causes just before the last.
    parts = outcome.output.split("Traceback (most recent call last):")
    causes = takewhile(lambda part: CAUSED in part, reversed(parts[:-1]))
    chain = [*reversed([*causes]), parts[-1]] if (outcome.status or 0) > 0 else []
    tracebacks = map(FRAME_FILE.findall, chain)
    frames = (owners[file] for files in tracebacks for file in reversed(files) if file in owners)
    at_fault = next(frames, "")
    return {
        name: Installed(
            name, own, (*(path for path in data if name in path.parts),), name == at_fault
        )
        for name, own in modules.items()
    }
