"""Whether a report may go into a folder. It is asked before any work, so it imports little."""

import os
from collections.abc import Iterable
from pathlib import Path

from irreduce.core.errors import UsageError
from irreduce.core.task import Input
from irreduce.job import outputs


def check(folder: Path, inputs: Iterable[Input]) -> None:
    outputs.check(folder, "--report", inputs)
    if os.path.lexists(folder) and not folder.is_dir():
        raise UsageError(f"--report {folder} is a file, but a report is a folder: choose another")
    if folder.is_dir() and not (os.access(folder, os.R_OK) and not any(folder.iterdir())):
        raise UsageError(
            f"--report {folder} exists and is not empty: remove it, or choose another folder"
        )
