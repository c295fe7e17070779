"""An oracle made ready for another machine."""

import dataclasses
import os
import re
import shutil
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from irreduce.core.candidate import Candidate, Files
from irreduce.core.errors import UsageError
from irreduce.core.oracle import Containment, Oracle, Recipe, Session
from irreduce.oracles.dependencies import workspaces
from irreduce.oracles.tools import is_compiler, version_of
from irreduce.oracles.workspace import Workspace

VERSION = re.compile(r"\d+(?:\.\d+)+")


@dataclass(frozen=True)
class ShippedOracle(Oracle):
    """Carries the user's files, and does not start where its tools are missing or differ."""

    inner: Oracle
    needs: tuple[tuple[str, str | None], ...]
    """Each tool that is not among those files, with its version if it is a compiler."""

    @classmethod
    def of(cls, oracle: Oracle, files: Files) -> "ShippedOracle":
        """`files` are the input's."""
        inner = _packed(oracle, files)

        def travels(tool: str) -> bool:
            path = Path(os.path.abspath(tool))
            return os.sep in tool and any(space.provides(path) for space in workspaces(inner))

        # What is not found here is not for us to find there, such as a library by its bare name.
        tools = (tool for tool in oracle.tools() if _is_here(tool) and not travels(tool))
        located = (os.path.abspath(tool) if os.sep in tool else tool for tool in tools)
        return cls(inner, tuple((tool, _version(tool)) for tool in located))

    def start(self, containment: Containment) -> Session:
        for tool, version in self.needs:
            if not _is_here(tool):
                raise UsageError(f"it lacks {tool}")
            if (found := _version(tool)) != version:
                raise UsageError(f"its {tool} is version {found}, not {version}")
        return self.inner.start(containment)

    def recipe(self, candidate: Candidate) -> Recipe:
        return self.inner.recipe(candidate)


def _packed(oracle: Any, files: Files) -> Any:
    if isinstance(workspace := getattr(oracle, "workspace", None), Workspace):
        oracle = dataclasses.replace(oracle, workspace=workspace.pack(files))
    if inner := getattr(oracle, "inner", None):
        oracle = dataclasses.replace(oracle, inner=_packed(inner, files))
    return oracle


def _is_here(tool: str) -> bool:
    return os.path.exists(tool) if os.sep in tool else bool(shutil.which(tool))


def _version(tool: str) -> str | None:
    number = VERSION.search(version_of(tool) or "") if is_compiler(tool) else None
    return number[0] if number else None
