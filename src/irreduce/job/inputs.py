"""Reading what the user gave: a file, a compressed file, a folder, or standard input."""

import codecs
import contextlib
import gzip
import lzma
import os
import stat
import sys
import tempfile
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO

from irreduce.core.errors import UsageError
from irreduce.core.task import Input

SIZE_LIMIT = 2 << 30
FOLDER_FILES_LIMIT = 20_000
# No more than this is held of an input whose size is not known yet.
HELD_BYTES = 256 << 20
READ_BYTES = 16 << 20
GZIP_MAGIC, XZ_MAGIC = b"\x1f\x8b", b"\xfd7zXZ\0"
# Tools' own state, which is never part of a program.
SKIPPED = frozenset(
    {".git", ".hg", ".svn", "__pycache__", ".ipynb_checkpoints", "node_modules"}
    | {".mypy_cache", ".pytest_cache", ".ruff_cache"}
)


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
                return replace(located, files=_read_folder(label, located.path))
        else:
            with path.open("rb") as stream:
                data = _content(stream, label)
            path = path.parent.resolve() / (
                path.stem if path.suffix in (".xz", ".gz") else path.name
            )
    except FileNotFoundError:
        raise UsageError(f"{label} does not exist: check the path") from None
    except (gzip.BadGzipFile, lzma.LZMAError, zlib.error, EOFError) as error:
        raise UsageError(f"{label} is a damaged archive ({error}): get a whole copy") from None
    except OSError as error:
        raise UsageError(
            f"cannot read {error.filename or label} ({error.strerror}): check its permissions"
        ) from None
    if not data or data.isspace():
        raise UsageError(f"{label} is empty: give the input that fails")
    return replace(located, label=label, path=path, files={path.name: data})


def as_plain_text(data: bytes) -> bytes:
    """The text as a clean file would hold it: no UTF-16, byte order mark or CRLF."""
    with contextlib.suppress(UnicodeError):
        if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
            data = data.decode("utf-16", errors="replace").encode()
        elif len(data) > 8 and not any(data[1:9:2]) and all(data[0:8:2]):
            data = data.decode("utf-16-le").encode()
        elif len(data) > 8 and not any(data[0:8:2]) and all(data[1:9:2]):
            data = data.decode("utf-16-be").encode()
    data = data.removeprefix(codecs.BOM_UTF8)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n") if b"\n" in data else data.replace(b"\r", b"\n")
    return data


def _content(stream: IO[bytes], label: str) -> bytes:
    with within_memory(label), _rereadable(stream, label) as file:
        magic = file.read(len(XZ_MAGIC))
        _check_size(file.seek(0, os.SEEK_END), label)
        file.seek(0)
        if not magic.startswith((GZIP_MAGIC, XZ_MAGIC)):
            return file.read()
        with lzma.open(file) if magic == XZ_MAGIC else gzip.open(file) as archive:
            return _unpacked(archive, label)


@contextlib.contextmanager
def _rereadable(stream: IO[bytes], label: str) -> Iterator[IO[bytes]]:
    """A file as it is. A pipe gives its bytes only once, so they are copied."""
    if stat.S_ISREG(os.fstat(stream.fileno()).st_mode) and stream.tell() == 0:
        yield stream
        return
    with tempfile.SpooledTemporaryFile(HELD_BYTES) as copy:
        while chunk := stream.read(READ_BYTES):
            _check_size(copy.tell() + len(chunk), label)
            try:
                copy.write(chunk)
            except OSError as error:
                raise UsageError(
                    f"cannot keep a copy of {label} ({error.strerror}): make room, or set TMPDIR"
                ) from None
        copy.seek(0)
        yield copy


def _unpacked(archive: gzip.GzipFile | lzma.LZMAFile, label: str) -> bytes:
    """Only unpacking tells an archive's true size, so a large one is measured and then read."""
    chunks: list[bytes] = []
    while chunk := archive.read(READ_BYTES):
        _check_size(archive.tell(), label)
        chunks.append(chunk)
        if archive.tell() > HELD_BYTES:
            chunks.clear()
    if archive.tell() > HELD_BYTES:
        archive.seek(0)
        chunks.extend(iter(lambda: archive.read(READ_BYTES), b""))
    return b"".join(chunks)


def _check_size(size: int, label: str) -> None:
    if size > SIZE_LIMIT:
        raise UsageError(f"{label} is over the limit of 2 GB: extract the part that fails first")


def _read_folder(label: str, root: Path) -> dict[str, bytes]:
    paths, size = [], 0
    for path in _files_under(root):
        paths.append(path)
        size += path.stat().st_size
        _check_size(size, label)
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
