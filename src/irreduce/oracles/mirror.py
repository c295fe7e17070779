"""One worker's copy of the user's directory, put back as it was before each call."""

import os
import shutil
from pathlib import Path

from irreduce.core.candidate import Candidate
from irreduce.core.errors import UsageError
from irreduce.oracles.workspace import Workspace

# Mirrored folders are dated far back, so that any change shows whatever the clock's resolution.
UNTOUCHED_NS = 10**18


def _stamp(path: str) -> tuple[int, ...] | None:
    try:
        status = os.lstat(path)
    except OSError:
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino, status.st_mode


def _remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        shutil.rmtree(path, ignore_errors=True)
    elif os.path.lexists(path):
        os.unlink(path)


class Mirror:
    def __init__(self, workspace: Workspace, scratch: Path) -> None:
        self._workspace, self._root = workspace, str(scratch / "root")
        self.cwd = self.path(workspace.cwd)
        self.slot = self.path(workspace.slot)
        self._folders = [str(self.path(folder)) for folder in workspace.folders]
        self._copies = {str(self.path(path)): path for path in workspace.copies}
        self._links: dict[str, list[Path]] = {folder: [] for folder in self._folders}
        for path in workspace.links:
            self._links[str(self.path(path.parent))].append(path)
        self._lasting = {*self._folders, *self._copies}
        self._stamps: dict[str, tuple[int, ...] | None] = {}

    def path(self, original: Path) -> Path:
        return Path(self._root + str(original))

    def lay(self, candidate: Candidate) -> Path:
        """Undo what the last call did, and write the candidate. Return what `{}` stands for."""
        try:
            self._restore()
            for name, data in candidate.files.items():
                self.write(self.slot / name, data)
        except OSError as error:
            raise UsageError(
                f"cannot prepare a scratch folder ({error}): free some space, or set TMPDIR"
            ) from None
        return self.slot / candidate.entry

    def write(self, path: Path, data: bytes) -> None:
        """Write a file for one call, never through a link."""
        for folder in reversed(path.parents[: len(path.parts) - len(self.slot.parts)]):
            if folder.is_symlink():
                folder.unlink()
        path.parent.mkdir(parents=True, exist_ok=True)
        _remove(str(path))
        path.write_bytes(data)
        original, packed = str(path).removeprefix(self._root), self._workspace.packed
        if original in packed.executables if packed else os.access(original, os.X_OK):
            path.chmod(0o755)

    def unmask(self, output: str) -> str:
        """Output as if the call had run in the user's directory, and so alike for all workers."""
        return output.replace(self._root + "/", "/")

    def _restore(self) -> None:
        changed = [f for f in self._folders if _stamp(f) != self._stamps.get(f, ())]
        for folder in changed:
            self._restore_folder(folder)
        for copy, original in self._copies.items():
            if _stamp(copy) != self._stamps.get(copy, ()):
                self._copy(original, copy)
                self._stamps[copy] = _stamp(copy)
        for folder in changed:
            os.utime(folder, ns=(UNTOUCHED_NS, UNTOUCHED_NS))
            self._stamps[folder] = _stamp(folder)

    def _restore_folder(self, folder: str) -> None:
        if os.path.islink(folder) or not os.path.isdir(folder):
            _remove(folder)
            os.mkdir(folder)
        os.chmod(folder, 0o755)
        missing = {path.name: path for path in self._links[folder]}
        for entry in list(os.scandir(folder)):
            if entry.name in missing and entry.is_symlink():
                del missing[entry.name]
            elif entry.path not in self._lasting:
                _remove(entry.path)
        for name, original in missing.items():
            os.symlink(self._link_target(original), os.path.join(folder, name))

    def _link_target(self, original: Path) -> str:
        """The user's own links lead to the mirror's copy of their target, where there is one."""
        if packed := self._workspace.packed:
            target = packed.targets.get(original)
        else:
            target = os.path.realpath(original) if os.path.islink(original) else None
        is_mirrored = target and self._root + target in self._lasting
        return f"{self._root}{target}" if is_mirrored else str(original)

    def _copy(self, original: Path, copy: str) -> None:
        _remove(copy)
        if self._workspace.packed is not None:
            mode, data = self._workspace.packed.files[original]
            Path(copy).write_bytes(data)
            os.chmod(copy, mode)
            os.utime(copy, ns=(UNTOUCHED_NS, UNTOUCHED_NS))
        elif original.exists():
            shutil.copy2(original, copy)
