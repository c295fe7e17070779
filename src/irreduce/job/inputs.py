"""Reading what the user gave: a file, a compressed file, a folder, or standard input."""

import codecs
import contextlib
import gzip
import lzma
import os
import stat
import sys
import zlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import IO, Any

from irreduce.core.errors import UsageError
from irreduce.core.task import Input

SIZE_LIMIT = 2 << 30
FOLDER_FILES_LIMIT = 20_000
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
        status = os.stat(real or sys.stdin.fileno())
        is_folder = stat.S_ISDIR(status.st_mode)
        if is_folder or stat.S_ISREG(status.st_mode):
            inode = status.st_dev, status.st_ino
    return Input(label, real or Path.cwd() / "stdin", {}, is_folder, real, inode)


def read(name: str | os.PathLike[str]) -> Input:
    located = locate(name)
    label = located.label
    path = Path(os.path.abspath(label))
    try:
        if label == "-":
            label, path = "standard input", Path.cwd() / "stdin"
            data = _decompress(sys.stdin.buffer, label)
        elif path.is_dir():
            return replace(located, files=_read_folder(label, located.path))
        else:
            _check_size(path.stat().st_size, label)
            with path.open("rb") as stream:
                data = _decompress(stream, label)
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


def _decompress(stream: Any, label: str) -> bytes:
    start = stream.peek(len(XZ_MAGIC))
    opener = gzip.open if start.startswith(GZIP_MAGIC) else start.startswith(XZ_MAGIC) and lzma.open
    if not opener:
        return _read_within_limit(stream, label)
    with opener(stream) as decompressed:
        return _read_within_limit(decompressed, label)


def _read_within_limit(stream: IO[bytes] | gzip.GzipFile | lzma.LZMAFile, label: str) -> bytes:
    chunks: list[bytes] = []
    while chunk := stream.read(READ_BYTES):
        chunks.append(chunk)
        _check_size(sum(map(len, chunks)), label)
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
