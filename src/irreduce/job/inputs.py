"""Reading what the user gave: a file, a compressed file, a folder, or standard input."""

import contextlib
import os
import stat
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from xopen import xopen

from irreduce.core.errors import UsageError
from irreduce.core.input import Input
from irreduce.source.folders import check_size, read_folder

# No more than this is held of an input whose size is not known yet.
HELD_BYTES = 256 << 20
READ_BYTES = 16 << 20
COMPRESSED = (".gz", ".xz", ".bz2", ".zst")


def locate(name: str | os.PathLike[str]) -> Input:
    """An input without its content: enough to keep from writing over it."""
    label = os.fspath(name)
    real = None if label == "-" else Path(os.path.realpath(label))
    inode, is_folder = None, False
    with contextlib.suppress(OSError, ValueError):
        status = os.stat(real or 0)
        is_folder = stat.S_ISDIR(status.st_mode)
        if is_folder or stat.S_ISREG(status.st_mode):
            inode = status.st_dev, status.st_ino
    return Input(label, real or Path.cwd() / "stdin", {}, is_folder, real, inode)


@contextlib.contextmanager
def within_memory(label: str = "the input") -> Iterator[None]:
    try:
        yield
    except MemoryError:
        raise UsageError(
            f"{label} does not fit in memory: allow more, or extract the part that fails first"
        ) from None


def read(name: str | os.PathLike[str]) -> Input:
    located = locate(name)
    label = located.label
    path = Path(os.path.abspath(label))
    try:
        if label == "-":
            label, path = "standard input", Path.cwd() / "stdin"
            data = _content(sys.stdin.buffer, label) if sys.stdin else b""
        elif path.is_dir():
            with within_memory(label):
                return replace(located, files=read_folder(label, located.path))
        else:
            with path.open("rb") as stream:
                data = _content(stream, label)
            path = path.parent.resolve() / (path.stem if path.suffix in COMPRESSED else path.name)
    except FileNotFoundError:
        raise UsageError(f"{label} does not exist: check the path") from None
    except OSError as error:
        raise UsageError(
            f"cannot read {error.filename or label} ({error.strerror}): check its permissions"
        ) from None
    if not data or data.isspace():
        raise UsageError(f"{label} is empty: give the input that fails")
    return replace(located, label=label, path=path, files={path.name: data})


def _content(stream: IO[bytes], label: str) -> bytes:
    check_size(size := os.fstat(stream.fileno()).st_size, label)
    # Opened by its number, so that the content tells the format and not the name.
    with within_memory(label), open(stream.fileno(), "rb", closefd=False) as raw:
        try:
            with xopen(raw, "rb", threads=0) as file:
                return file.read() if file is raw and size else _measured(file, label)
        except (MemoryError, UsageError):
            raise
        except Exception as error:  # Each format's library has errors of its own.
            if getattr(error, "errno", None):
                raise
            raise UsageError(f"{label} is a damaged archive ({error}): get a whole copy") from None


def _measured(file: IO[bytes], label: str) -> bytes:
    """Only reading tells the size of a pipe or an archive, so a large one waits on disk."""
    with tempfile.SpooledTemporaryFile(HELD_BYTES) as copy:
        while chunk := file.read(READ_BYTES):
            check_size(copy.tell() + len(chunk), label)
            try:
                copy.write(chunk)
            except OSError as error:
                raise UsageError(
                    f"cannot keep a copy of {label} ({error.strerror}): make room, or set TMPDIR"
                ) from None
        copy.seek(0)
        return copy.read()
