"""The machine's files as one call sees them: every change succeeds, and `reset` undoes it."""

import os
import shutil
from collections.abc import Iterator, Mapping

from irreduce.oracles.confinement import linux
from irreduce.oracles.confinement.mount_tree import MountTree, discard
from irreduce.oracles.confinement.paths import cost_to_copy, is_under, is_under_any, lineage
from irreduce.oracles.confinement.plan import Plan

# A larger folder is not renamed by copying it.
MOVED_BYTES = 256 << 20


class View:
    """Takes the working directory of this process for its root."""

    def __init__(self, plan: Plan, is_watched: bool) -> None:
        self._plan, self.tree = plan, MountTree(plan, is_watched)
        self._laid: list[str] = []
        """The candidate's files, each after the folders that had to be made for it."""
        self._lent: set[str] = set()
        """Files of the view on which another is mounted, for this call."""

    def lay(self, files: Mapping[str, tuple[bytes, bool]]) -> None:
        """Write each file, executable or not. None of them may reach the user's disk."""
        for path, (data, is_executable) in files.items():
            if not is_under_any(path, self._plan.writable):
                self._laid += [*_make_folder(os.path.dirname(path)), path]
                _write(f".{path}", data, is_executable)
            elif os.path.isfile(path):
                _write(copy := f"{self._plan.scratch}/{os.urandom(6).hex()}", data, is_executable)
                linux.unmount(f".{path}")
                linux.bind(copy, f".{path}")
                os.unlink(copy)
        self.tree.seal(self._laid)

    def reset(self) -> None:
        while self._lent:
            linux.unmount(f".{self._lent.pop()}")
        laid, self._laid = self._laid, []
        self.tree.reset(laid)

    def lend(self, source: str, path: str) -> None:
        """Until `dissolve` or `reset`, the file at `path` in the view is this very file."""
        linux.unmount(seen := f".{path}")
        if not os.path.lexists(seen):
            os.mknod(seen)
        linux.bind(source, seen)
        self._lent.add(path)

    def dissolve(self, path: str, is_moving: bool) -> None:
        """Put a plain copy in the place of a mount of ours, which a call is about to change.

        A lent file may be real. And the kernel lets no mount point be removed or renamed.
        """
        is_covered = self.tree.is_our_overlay(path)
        if path not in self._lent and not (is_moving and is_covered):
            return
        seen, copy = f".{path}", f".{os.path.dirname(path)}/.{os.urandom(6).hex()}"
        if is_covered:
            if cost_to_copy(seen, MOVED_BYTES) > MOVED_BYTES:
                return
            shutil.copytree(seen, copy, symlinks=True)
            self.tree.withdraw(path)
            self._lent = {lent for lent in self._lent if not is_under(lent, path)}
        else:
            shutil.copy2(seen, copy)
            linux.unmount(seen)
            self._lent.remove(path)
        os.rename(copy, seen)

    def discard(self, path: str) -> None:
        self._lent.discard(path)
        discard(f".{path}")


def _make_folder(path: str) -> Iterator[str]:
    """Yields what it makes. An absolute link on the way would lead us to the real files."""
    for folder in reversed([*lineage(path)]):
        if os.path.islink(f".{folder}"):
            os.unlink(f".{folder}")
        if not os.path.isdir(f".{folder}"):
            os.mkdir(f".{folder}")
            yield folder


def _write(path: str, data: bytes, is_executable: bool) -> None:
    if os.path.lexists(path):
        discard(path)
    with open(path, "wb") as file:
        file.write(data)
    if is_executable:
        os.chmod(path, 0o755)
