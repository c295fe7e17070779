"""The secrets that a run may have come by, so that a report can tell them wherever they turn up."""

import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from irreduce.core.oracle import Recipe
from irreduce.core.reduction import Reduction
from irreduce.oracles.scripts import PATH_LIKE
from irreduce.report import credentials

LARGEST_FILE = 1 << 20


def gather(reduction: Reduction, recipe: Recipe) -> frozenset[str]:
    files = {**reduction.program.candidate.files, **recipe.files}
    inputs = reduction.input.files
    public, private = [recipe.command or ""], list(_credential_files(reduction, recipe))
    for name, data in files.items():
        if b"\0" not in data:
            is_private = credentials.is_credential_file(name, data)
            (private if is_private else public).append(os.fsdecode(data))
    removed = [os.fsdecode(d) for d in inputs.values() if len(d) < LARGEST_FILE and b"\0" not in d]
    sure = credentials.in_environment(os.environ).union(
        *map(credentials.in_text, (*public, *private, *removed))
    )
    # A .env also has plain settings, such as a target's name, which the reproducer then shares.
    unsure = set().union(*map(credentials.settings, private))
    return frozenset(sure | {v for v in unsure if not any(v in text for text in public)})


def _credential_files(reduction: Reduction, recipe: Recipe) -> Iterator[str]:
    """Those that the command names, wherever they are, and those that a library would load."""
    source = reduction.input
    scripts = [os.fsdecode(data) for data in recipe.files.values() if b"\0" not in data]
    words = PATH_LIKE.findall(os.path.expandvars("\n".join([recipe.command or "", *scripts])))
    paths = {Path(os.path.expanduser(word)) for word in words}
    if source.is_folder:
        paths.update(source.path / name for name in source.files)
    for folder in (Path(), source.path.parent):
        paths.update(folder.glob(".env*"))
    for path in paths:
        with suppress(OSError):
            is_named_so = credentials.is_credential_file(str(path), b"")
            if is_named_so and path.is_file() and path.stat().st_size < LARGEST_FILE:
                yield os.fsdecode(path.read_bytes())
