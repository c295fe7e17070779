"""Writing results, so that an interruption never leaves half of one and the input is never hit."""

import contextlib
import itertools
import os
import shutil
from collections.abc import Iterable, Iterator
from pathlib import Path

from irreduce.core import shell
from irreduce.core.candidate import Files
from irreduce.core.errors import UsageError
from irreduce.core.input import Input
from irreduce.core.options import Options


def default_path(source: Input, suffix: str | None) -> Path:
    """`NAME.reduced.EXT` beside the input, relative where the input was."""
    folder = Path(os.path.relpath(source.path.parent))
    folder = source.path.parent if os.path.isabs(source.label) else folder
    if source.is_folder:
        return folder / f"{source.name}.reduced"
    return folder / f"{source.path.stem}.reduced{suffix or source.path.suffix}"


def beside(result: Path | None, source: Input) -> Path:
    """The path that files which go with a result are named after."""
    return result if result and not _is_stream(result) else default_path(source, None)


def ir_path(result: Path, source: Input, suffix: str, infix: str = "") -> Path:
    """Beside the program's result and under its name, but never that result itself."""
    model = beside(result, source)
    model = Path(os.path.abspath(model)) if model.name in ("", "..") else model
    stem = model.name if source.is_folder else model.stem
    path = model.with_name(f"{stem.removesuffix(infix)}{infix}{suffix}")
    return path if path != result else path.with_suffix(f".ir{suffix}")


def is_same(path: Path, other: Path) -> bool:
    return os.path.realpath(path) == os.path.realpath(other)


def check(path: Path, flag: str, inputs: Iterable[Input]) -> None:
    """Refuse, before any work is done, a path that cannot be written or would harm an input."""
    real = Path(os.path.realpath(path))
    for source in filter(None, (file for given in inputs for file in (given, given.companion))):
        if real == source.real_path or (source.inode and source.inode == _inode(real)):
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


def check_not_needed(path: Path, flag: str, options: Options) -> None:
    """Refuse a path that the check itself reads."""
    for owner, needed in _needed(options):
        if os.path.exists(path) and is_same(path, needed):
            raise UsageError(f"{flag} {path} would replace what {owner} names: choose another path")


def _needed(options: Options) -> Iterator[tuple[str, Path]]:
    yield from (("--with", path) for path in options.with_paths)
    if isinstance(options.test, str):
        yield from (("--test", Path(os.path.expanduser(word))) for word in _words(options.test))
    # Any other file that a command names may be one that it writes.
    for flag, command in [("--run", options.run or ""), *(("--good", c) for c in options.good)]:
        for path in map(Path, _words(command)):
            if os.path.isfile(path) and (path.suffix == ".sh" or os.access(path, os.X_OK)):
                yield flag, path


def _words(command: str) -> list[str]:
    return [command, *(word.value for word in shell.parse(command).words)] if command else []


def _inode(path: Path) -> tuple[int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_dev, status.st_ino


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


class Backup:
    """Keeps the file at a path that nobody named: an earlier result, which may have been edited."""

    def __init__(self, path: Path) -> None:
        self.kept: Path | None = None
        self._path, self._is_ours = path, False
        with _explained(path):
            self._old = path.read_bytes() if path.is_file() else None

    def make(self) -> None:
        """Before the first write, so that a kill loses nothing."""
        if self._old is None or self.kept:
            return
        for number in itertools.count(1):
            path = Path(f"{self._path}~{number if number > 1 else ''}")
            if not os.path.lexists(path):
                write_file(path, self._old)
                self.kept, self._is_ours = path, True
                return
            with contextlib.suppress(OSError):
                if path.is_file() and not path.is_symlink() and path.read_bytes() == self._old:
                    self.kept = path
                    return

    def drop_if_same(self, data: bytes) -> None:
        """The run made these bytes itself, so a file that held them had no edit to keep."""
        if data == self._old:
            if self.kept and self._is_ours:
                self.kept.unlink(missing_ok=True)
            self.kept = self._old = None


class Destination:
    """Where one result goes, again and again as it shrinks."""

    def __init__(
        self, path: Path, source: Input, replace_folder: bool = False, back_up: bool = False
    ) -> None:
        check(path, "-o", [source])
        self.path, self._source = path, source
        self._ours = set(source.files)
        if not source.is_folder and path.is_dir():
            raise UsageError(f"-o {path} is a folder: name a file, such as {path / source.name}")
        if source.is_folder and path.exists() and not path.is_dir():
            raise UsageError(f"-o {path} is a file, but the input is a folder: name a new folder")
        if source.is_folder and is_same(path, Path.cwd()):  # A result replaces its whole folder.
            raise UsageError(f"-o {path} is the working directory: name a new folder in it")
        if source.is_folder and path.exists() and any(path.iterdir()) and not replace_folder:
            raise UsageError(
                f"{path} exists and is not empty: remove it, or choose another with -o"
            )
        self._backup = Backup(path) if back_up and not source.is_folder else None

    @property
    def backup(self) -> Path | None:
        """Where the file that was at the path is kept."""
        return self._backup.kept if self._backup else None

    def recognize(self, files: Files) -> None:
        """If this is what the path held before the run, that needs no backup."""
        if self._backup:
            self._backup.drop_if_same(main_file(files, self._source))

    def save_progress(self, files: Files) -> None:
        if not _is_stream(self.path):  # A pipe cannot take a result back.
            self.write(files)

    def write(self, files: Files) -> None:
        if self._source.is_folder:
            with _explained(self.path):
                self._write_folder(files)
        else:
            if self._backup:
                self._backup.make()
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
            self._copy_the_users(real, draft)
            if real.exists():
                real.rename(old)
            draft.rename(real)
        finally:
            if old.exists() and not real.exists():
                old.rename(real)
            shutil.rmtree(draft, ignore_errors=True)
            shutil.rmtree(old, ignore_errors=True)

    def _copy_the_users(self, real: Path, draft: Path) -> None:
        """What the user put there meanwhile stays, links and empty folders too."""
        our_folders = {parent for name in self._ours for parent in Path(name).parents}
        for parent, folders, files in os.walk(real):
            for path in (Path(parent, entry) for entry in [*folders, *files]):
                name = path.relative_to(real)
                if path.is_dir() and not path.is_symlink():
                    if name not in our_folders:
                        (draft / name).mkdir(parents=True, exist_ok=True)
                elif not os.path.lexists(draft / name) and (
                    path.is_symlink() or name.as_posix() not in self._ours
                ):
                    (draft / name).parent.mkdir(parents=True, exist_ok=True)
                    shutil.copy2(path, draft / name, follow_symlinks=False)


def main_file(files: Files, source: Input) -> bytes:
    return files[source.name] if source.name in files else next(iter(files.values()))


def _is_stream(path: Path) -> bool:
    """Such as /dev/stdout or /dev/null, which must be written to and never replaced."""
    return str(path) == "/dev/stdout" or path.is_char_device() or path.is_fifo()


def _draft_of(path: Path, role: str = "new") -> Path:
    # A name may have 255 bytes, and a character up to four.
    return path.with_name(f".irreduce-{os.getpid()}-{role}-{path.name[:50]}")


@contextlib.contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise UsageError(
            f"cannot write {path} ({error.strerror}): make room, or choose another path"
        ) from None
