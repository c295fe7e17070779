"""Whether a report may go into a folder. That is asked before any work, so it imports little."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

from irreduce.core.errors import UsageError
from irreduce.core.input import Input
from irreduce.job import outputs

MARK = ".unfinished"


def check(folder: Path, inputs: Iterable[Input]) -> None:
    outputs.check(folder, "--report", inputs)
    if os.path.lexists(folder) and not folder.is_dir():
        raise UsageError(f"--report {folder} is a file, but a report is a folder: choose another")
    if folder.is_dir() and not (os.access(folder, os.R_OK) and not any(folder.iterdir())):
        raise UsageError(
            f"--report {folder} exists and is not empty: remove it, or choose another folder"
        )


class ReportFolder:
    """A command's `--report`, which `--resume` may replace while it is as the command left it.

    The built-in verifier saves no run, so the folder itself holds the mark that says so.
    """

    def __init__(self, path: Path, inputs: Sequence[Input], resume: bool) -> None:
        self.path, self._inputs = path, inputs
        self._is_marked = False
        self._is_stale = resume and self._is_untouched()
        if self._is_stale:
            outputs.check(path, "--report", inputs)
        else:
            check(path, inputs)

    def make_room(self) -> None:
        """Only once there is a new report to write."""
        if self._is_stale and self._is_untouched():
            with suppress(OSError):  # Writing the report then says what is in the way.
                for entry in list(self.path.iterdir()):
                    shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
        self._is_stale = False

    def mark_unfinished(self) -> None:
        with suppress(OSError):
            (self.path / MARK).write_bytes(self._digest())
            self._is_marked = True

    def mark_finished(self) -> None:
        if self._is_marked:
            (self.path / MARK).unlink(missing_ok=True)

    def _is_untouched(self) -> bool:
        try:
            return (self.path / MARK).read_bytes() == self._digest()
        except OSError:
            return False

    def _digest(self) -> bytes:
        digest = hashlib.sha256(repr([str(source.path) for source in self._inputs]).encode())
        for path in sorted(set(self.path.rglob("*")) - {self.path / MARK}):
            data = path.read_bytes() if path.is_file() else None
            digest.update(
                repr((str(path.relative_to(self.path)), path.is_symlink(), data)).encode()
            )
        return digest.hexdigest().encode()
