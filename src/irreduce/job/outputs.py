"""Writing results, so that an interruption never leaves half of one and the input is never hit."""

import contextlib
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from irreduce.core.candidate import Files
from irreduce.core.errors import UsageError
from irreduce.core.task import Input


def default_path(source: Input, suffix: str | None) -> Path:
    """`NAME.reduced.EXT` beside the input, relative where the input was."""
    folder = Path(os.path.relpath(source.path.parent))
    folder = source.path.parent if os.path.isabs(source.label) else folder
    if source.is_folder:
        return folder / f"{source.name}.reduced"
    return folder / f"{source.path.stem}.reduced{suffix or source.path.suffix}"


def check(path: Path, flag: str, inputs: Iterable[Input]) -> None:
    """Refuse, before any work is done, a path that cannot be written or would harm an input."""
    real = Path(os.path.realpath(path))
    for source in inputs:
        given = Path(os.path.realpath(source.label))
        if real == given or (real.exists() and given.exists() and real.samefile(given)):
            raise UsageError(f"{flag} {path} is the input, which is never modified: choose another")
        if source.is_folder and (source.path in real.parents or real in source.path.parents):
            raise UsageError(f"{flag} {path} overlaps the input folder: choose a path outside it")
    if _is_stream(path):
        return
    folder = next(parent for parent in real.parents if os.path.lexists(parent))
    if not folder.is_dir() or not os.access(folder, os.W_OK | os.X_OK):
        raise UsageError(f"cannot write {path} in {folder}: choose another path with {flag}")
    if real.exists() and not os.access(real, os.W_OK):
        raise UsageError(f"{path} is read-only: choose another path with {flag}")


def write_file(path: Path, data: bytes) -> None:
    if _is_stream(path):
        with _explained(path):
            path.write_bytes(data)
        return
    real = Path(os.path.realpath(path))
    draft = _draft_of(real)
    with _explained(path):
        try:
            real.parent.mkdir(parents=True, exist_ok=True)
            draft.write_bytes(data)
            draft.replace(real)
        finally:
            with contextlib.suppress(OSError):
                draft.unlink()


class Destination:
    """Where one result goes, again and again as it shrinks."""

    def __init__(self, path: Path, source: Input, replace_folder: bool = False) -> None:
        check(path, "-o", [source])
        self.path, self._source = path, source
        self._ours = set(source.files)
        if not source.is_folder and path.is_dir():
            raise UsageError(f"-o {path} is a folder: name a file, such as {path / source.name}")
        if source.is_folder and path.exists() and not path.is_dir():
            raise UsageError(f"-o {path} is a file, but the input is a folder: name a new folder")
        if source.is_folder and path.exists() and any(path.iterdir()) and not replace_folder:
            raise UsageError(
                f"{path} exists and is not empty: remove it, or choose another with -o"
            )

    def save_progress(self, files: Files) -> None:
        if not _is_stream(self.path):  # A pipe cannot take a result back.
            self.write(files)

    def write(self, files: Files) -> None:
        if self._source.is_folder:
            with _explained(self.path):
                self._write_folder(files)
        else:
            write_file(self.path, main_file(files, self._source))

    def _write_folder(self, files: Files) -> None:
        real = Path(os.path.realpath(self.path))
        draft, old = _draft_of(real), _draft_of(real, "old")
        self._ours |= set(files)
        try:
            draft.mkdir(parents=True)
            for name, data in files.items():
                (draft / name).parent.mkdir(parents=True, exist_ok=True)
                (draft / name).write_bytes(data)
                if os.access(self._source.path / name, os.X_OK):
                    (draft / name).chmod(0o755)
            for path in real.rglob("*"):  # What the user put there meanwhile stays.
                name = path.relative_to(real).as_posix()
                if not path.is_dir() and name not in self._ours:
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(path, draft / name, follow_symlinks=False)
            if real.exists():
                real.rename(old)
            draft.rename(real)
        finally:
            if old.exists() and not real.exists():
                old.rename(real)
            shutil.rmtree(draft, ignore_errors=True)
            shutil.rmtree(old, ignore_errors=True)


def main_file(files: Files, source: Input) -> bytes:
    return files[source.name] if source.name in files else next(iter(files.values()))


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout or /dev/null, which must be written to and never replaced."""
    return str(path) == "/dev/stdout" or path.is_char_device() or path.is_fifo()


def _draft_of(path: Path, role: str = "new") -> Path:
    return path.with_name(f".irreduce-{os.getpid()}-{role}-{path.name[:100]}")


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"cannot write {path} ({error.strerror}): make room, or choose another path"
        ) from None
