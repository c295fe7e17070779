"""Reading what the user gave: a file, a compressed file, a folder, or standard input."""

import contextlib
import os
import re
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
from irreduce.core.options import Options
from irreduce.source import crash_script
from irreduce.source.crash_script import CrashScript
from irreduce.source.folders import check_size, read_folder

# No more than this is held of an input whose size is not known yet.
HELD_BYTES = 256 << 20
READ_BYTES = 16 << 20
COMPRESSED = (".gz", ".xz", ".bz2", ".zst")
# Some bug trackers take an attachment only as `.txt`.
ATTACHED = ("", *COMPRESSED, ".txt")
RUNS_AS_SCRIPT = re.compile(r"""(?:^|[;&|(]|\b(?:ba|da|z)?sh(?: +-\w+)*|\bsource)\s*["']?\{\}""")


def locate(name: str | os.PathLike[str]) -> Input:
    """An input without its content: enough to keep from writing over it."""
    located = _locate(os.fspath(name))
    script = _script_at(located.path) if located.real_path and located.inode else None
    source = script and _source_of(script, Path(located.label))
    return replace(located, companion=_locate(str(source))) if source else located


def _locate(label: str) -> Input:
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
    located = _locate(os.fspath(name))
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


def paired(given: Input, options: Options) -> Input:
    """For the script that a crashing clang leaves, the source beside it. Any other input stays."""
    if given.is_folder or not crash_script.is_crash_script(given.data):
        return given
    script = CrashScript.parse(given.data)
    path = script and _source_of(script, Path(given.label) if given.real_path else Path(given.name))
    # The user's own command may well mean the script itself, as text.
    if options.has_command and (not path or RUNS_AS_SCRIPT.search(options.run or "")):
        return given
    if not path and given.real_path and given.suffix(None) != ".sh":  # A paste that quotes it.
        return given
    if not script:
        raise UsageError(
            f"{given.label} does not hold the one -cc1 command that clang writes: get a whole "
            "copy, or give the source with --run 'clang YOUR_FLAGS -c {}'"
        )
    if not path:
        where = "beside it" if given.real_path else "in this folder"
        raise UsageError(
            f"{given.label} compiles {crash_script.file_name(script.source)}, which is not "
            f"{where}: clang leaves the two together, so put it there"
        )
    source = read(path)
    if path.suffix == ".txt":
        source = replace(source, path=source.path.with_suffix(""), files={path.stem: source.data})
    return replace(source, companion=given)


def _script_at(path: Path) -> CrashScript | None:
    # What cannot be read is reported when it is.
    with contextlib.suppress(Exception), xopen(path, "rb", threads=0) as file:
        head = file.read(crash_script.HEAD_BYTES)
        if crash_script.is_crash_script(head):
            return CrashScript.parse(head + file.read(READ_BYTES))
    return None


def _source_of(script: CrashScript, path: Path) -> Path | None:
    """By the name in the script; or by the script's own, if the two have been renamed."""
    named = crash_script.file_name(script.source)
    alike = re.sub(r"\.sh(?:\.\w+)?$", "", path.name) + os.path.splitext(named)[1]
    places = (
        folder / f"{name}{more}"
        for folder in (path.parent, Path(os.path.realpath(path)).parent)
        for name in (named, alike)
        for more in ATTACHED
    )
    return next((place for place in places if os.path.isfile(place) and place != path), None)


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
