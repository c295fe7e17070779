"""What an oracle's outcomes depend on, so that a resumed run can tell that nothing has changed."""

import dataclasses
import hashlib
import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from irreduce.core.oracle import Oracle
from irreduce.oracles.tools import is_compiler
from irreduce.oracles.workspace import Workspace

# A larger file is known by its size and date, since hashing a compiler takes as long as a call.
HASHED_BYTES = 1 << 20
# In a shared build, rebuilding LLVM changes these and may leave the tools as they were.
LIBRARIES = ("libLLVM*.so", "libclang*.so", "libMLIR*.so", "libLLVM*.dylib")


def identity(oracle: Oracle) -> str:
    """Alike in every process, and wherever the user's directory is."""
    return hashlib.sha256(repr(_plain(oracle)).encode()).hexdigest()[:32]


def _plain(value: object) -> object:
    if isinstance(value, Workspace):
        return None
    if dataclasses.is_dataclass(value):
        fields = (field.name for field in dataclasses.fields(value) if field.compare)
        return type(value).__name__, [_plain(getattr(value, name)) for name in fields]
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    if isinstance(value, frozenset):
        return sorted(repr(_plain(item)) for item in value)
    if callable(value):
        code = getattr(value, "__code__", None)
        name = getattr(value, "__qualname__", type(value).__qualname__)
        constants = code and [c for c in code.co_consts if isinstance(c, str | bytes | int | float)]
        return name, code and (code.co_code, code.co_names, constants)
    return str(value) if isinstance(value, Path) else value


def workspaces(oracle: object) -> Iterator[Workspace]:
    if isinstance(workspace := getattr(oracle, "workspace", None), Workspace):
        yield workspace
    if inner := getattr(oracle, "inner", None):
        yield from workspaces(inner)


def fingerprints(oracle: Oracle) -> dict[str, str]:
    """By name: a tool's as the command gives it, a file's as a path from the working directory."""
    files = (path for workspace in workspaces(oracle) for path in workspace.read)
    names = (*oracle.tools(), *(os.path.join(".", os.path.relpath(path)) for path in files))
    return {name: fingerprint(name) for name in names}


def fingerprint(name: str) -> str:
    path = Path(os.path.realpath(name if os.sep in name else shutil.which(name) or name))
    folder = path.parent.parent / "lib"
    libraries = (p for pattern in LIBRARIES if is_compiler(name) for p in folder.glob(pattern))
    digest = hashlib.sha256()
    try:
        for part in (path, *sorted(filter(Path.exists, libraries))):
            status = part.stat()
            is_hashed = part == path and status.st_size <= HASHED_BYTES
            stamp = f"{status.st_size} {int(status.st_mtime)}\n".encode()
            digest.update(part.read_bytes() if is_hashed else stamp)
    except OSError:
        return "missing"
    return digest.hexdigest()
