"""One worker's copy of the user's directory, put back as it was before each call."""

import os
import shutil
from collections.abc import Mapping
from pathlib import Path

from irreduce.oracles.confinement.plan import MIRROR
from irreduce.oracles.supervisor import remove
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
        remove(path)
    elif os.path.lexists(path):
        os.unlink(path)


def empty(folder: Path) -> None:
    """Leave an empty folder there, whatever a call has done to it."""
    if folder.is_symlink() or not folder.is_dir():
        _remove(str(folder))
        folder.mkdir(parents=True)
    folder.chmod(0o700)
    for name in os.listdir(folder):
        _remove(f"{folder}/{name}")


class Mirror:
    def __init__(self, workspace: Workspace, scratch: Path) -> None:
        self._workspace, self.root = workspace, str(scratch / MIRROR)
        self._slot = self._path(workspace.slot)
        self._folders = [str(self._path(folder)) for folder in workspace.folders]
        self._copies = {str(self._path(path)): path for path in workspace.copies}
        self._links: dict[str, list[Path]] = {folder: [] for folder in self._folders}
        for path in workspace.links:
            self._links[str(self._path(path.parent))].append(path)
        self._lasting = {*self._folders, *self._copies}
        self._stamps: dict[str, tuple[int, ...] | None] = {}

    def _path(self, original: Path) -> Path:
        return Path(self.root + str(original))

    def lay(self, files: Mapping[str, tuple[bytes, bool]]) -> None:
        """Undo what the last call did, and write each file, executable or not."""
        self._restore()
        for original, (data, is_executable) in files.items():
            path = Path(self.root + original)
            for folder in reversed(path.parents[: len(path.parts) - len(self._slot.parts)]):
                if folder.is_symlink():  # It would lead to the user's own files.
                    folder.unlink()
            path.parent.mkdir(parents=True, exist_ok=True)
            _remove(str(path))
            path.write_bytes(data)
            if is_executable:
                path.chmod(0o755)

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
        is_mirrored = target and self.root + target in self._lasting
        return f"{self.root}{target}" if is_mirrored else str(original)

    def _copy(self, original: Path, copy: str) -> None:
        _remove(copy)
        if self._workspace.packed is not None:
            mode, data = self._workspace.packed.files[original]
            Path(copy).write_bytes(data)
            os.chmod(copy, mode)
            os.utime(copy, ns=(UNTOUCHED_NS, UNTOUCHED_NS))
        elif original.exists():
            shutil.copy2(original, copy)
