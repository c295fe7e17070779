"""Reading a project's files."""

import os
from collections.abc import Iterator
from pathlib import Path

from irreduce.core.errors import UsageError

SIZE_LIMIT = 2 << 30
FOLDER_FILES_LIMIT = 20_000
# Tools' own state, which is never part of a program.
SKIPPED = frozenset(
    {".git", ".hg", ".svn", "__pycache__", ".ipynb_checkpoints", "node_modules"}
    | {".mypy_cache", ".pytest_cache", ".ruff_cache"}
)


def check_size(size: int, label: str) -> None:
    if size > SIZE_LIMIT:
        raise UsageError(f"{label} is over the limit of 2 GB: extract the part that fails first")


def read_folder(label: str, root: Path) -> dict[str, bytes]:
    paths, size = [], 0
    for path in _files_under(root):
        paths.append(path)
        size += path.stat().st_size
        check_size(size, label)
        if len(paths) > FOLDER_FILES_LIMIT:
            raise UsageError(f"{label} holds over {FOLDER_FILES_LIMIT:,} files: give a smaller one")
    if not paths:
        raise UsageError(f"{label} is empty: give the input that fails")
    return {path.relative_to(root).as_posix(): path.read_bytes() for path in paths}


def _files_under(root: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(root):
        folders[:] = sorted(
            name
            for name in folders
            if name not in SKIPPED and not Path(parent, name, "pyvenv.cfg").exists()
        )
        yield from (path for name in sorted(names) if (path := Path(parent, name)).is_file())
