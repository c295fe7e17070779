"""Overlays: a real folder below, and above it a folder of ours that takes every change."""

import contextlib
import itertools
import os
import shutil
import stat
import time
from collections.abc import Collection
from typing import NamedTuple

from irreduce.oracles.confinement import linux
from irreduce.oracles.confinement.paths import is_under, is_under_any, lineage

# What a user namespace shows for every owner and group but ours.
UNMAPPED = 65534
WHITEOUT = stat.S_IFCHR
MEMORY_SHARE = "25%"
# What we make is dated this much back, so that a change shows whatever the clock's resolution.
BACKDATING_NS = 50_000_000

Paths = Collection[str]

_numbers = itertools.count()


class Stamp(NamedTuple):
    inode: int = 0
    modified: int = 0
    size: int = 0
    mode: int = 0


class Layers:
    """Where the upper folders are kept: in memory, or on the scratch disk before Linux 6.6."""

    def __init__(self, folder: str) -> None:
        linux.mount("irreduce", folder, "tmpfs", options=f"size={MEMORY_SHARE},mode=700")
        self._options = "userxattr"
        try:  # An overlay marks a folder that was removed and made again with such an attribute.
            os.setxattr(folder, "user.irreduce", b"")
        except OSError:
            linux.unmount(folder)
            os.setxattr(folder, "user.irreduce", b"")
            self._options += ",volatile"
        # By descriptor, since a comma or a colon in a path would split the mount's options.
        own = f"{folder}/{os.urandom(6).hex()}"
        os.mkdir(own)
        self._folder = f"/proc/self/fd/{os.open(own, os.O_PATH)}"

    def held_bytes(self) -> int:
        return 0 if "volatile" in self._options else used_bytes(self._folder)

    def new(self, folder: str, anchors: Paths, copies: Paths, absent: Paths) -> "Layer":
        """Of the paths, those under the folder count."""
        copies, absent = ([p for p in paths if is_under(p, folder)] for paths in (copies, absent))
        holders = {*anchors, *map(os.path.dirname, (*copies, *absent))}
        chains = {p for holder in holders for p in lineage(holder) if is_under(p, folder)}
        folders = sorted(p for p in {folder, *chains} if not is_under_any(p, absent))
        folders = list(filter(os.path.isdir, folders))
        return Layer(folder, folders, copies, absent, self._folder, self._options)


class Layer:
    """The upper folder starts with some folders and copies of our own, and hides what is absent."""

    def __init__(
        self,
        folder: str,
        folders: list[str],
        copies: list[str],
        absent: list[str],
        store: str,
        options: str,
    ) -> None:
        self._folder, self._copies, self._absent = folder, copies, absent
        self._store, self._options, self._place = store, options, ""
        self._modes = {path: _own_mode(path) for path in folders}
        self._stamps: dict[str, Stamp] = {}

    def mount(self) -> None:
        """On the folder's place in the view, with nothing left of earlier calls."""
        self.drop()
        self._place = f"{self._store}/{next(_numbers)}"
        os.mkdir(self._place)
        os.mkdir(f"{self._place}/work")
        for path, mode in self._modes.items():
            os.mkdir(self._upper(path))
            os.chmod(self._upper(path), mode)
        for path in self._copies:
            with contextlib.suppress(OSError):
                _copy(path, self._upper(path))
        for path in self._absent:
            os.mknod(self._upper(path), WHITEOUT)
        lower = os.open(self._folder, os.O_PATH)
        try:
            places = f"lowerdir=/proc/self/fd/{lower},upperdir={self._place}/upper"
            options = f"{places},workdir={self._place}/work,{self._options}"
            linux.mount("irreduce", f".{self._folder}", "overlay", options=options)
        finally:
            os.close(lower)
        self.seal(())

    def seal(self, laid: Paths) -> None:
        """Take the present state for unchanged. `laid` is what we have put in since the mount."""
        uppers = map(self._upper, {*self._modes, *(p for p in laid if is_under(p, self._folder))})
        self._stamps = {upper: backdated_stamp(upper) for upper in uppers}

    def new_files(self) -> list[str] | None:
        """The files that were added since the seal, or None if anything else has changed.

        A change anywhere shows in one of the folders or files that were there at the seal.
        """
        added = []
        try:
            for upper, was in self._stamps.items():
                if (now := stamp(upper)) == was:
                    continue
                if (now.inode, now.mode) != (was.inode, was.mode):
                    return None
                for entry in list(os.scandir(upper)):  # For a file that has changed, this raises.
                    real = self._folder + entry.path.removeprefix(self._upper(self._folder))
                    if entry.path in self._stamps:
                        continue
                    if not entry.is_file(follow_symlinks=False) or os.path.lexists(real):
                        return None
                    added.append(real)
        except OSError:
            return None
        return None if self._copies else added

    def drop(self) -> None:
        if self._place:
            shutil.rmtree(self._place, ignore_errors=True)

    def _upper(self, path: str) -> str:
        return f"{self._place}/upper{path.removeprefix(self._folder)}"


def stamp(path: str) -> Stamp:
    status = os.lstat(path)
    return Stamp(status.st_ino, status.st_mtime_ns, status.st_size, status.st_mode)


def backdated_stamp(path: str) -> Stamp:
    os.utime(path, ns=(time.time_ns() - BACKDATING_NS,) * 2)
    return stamp(path)


def used_bytes(mount: str) -> int:
    disk = os.statvfs(mount)
    return (disk.f_blocks - disk.f_bfree) * disk.f_frsize


def is_foreign(path: str) -> bool:
    try:
        status = os.lstat(path)
    except OSError:
        return False
    return UNMAPPED in {status.st_uid, status.st_gid} - {os.geteuid(), os.getegid()}


def copy_folder_mode(real: str, ours: str) -> None:
    os.chmod(ours, _own_mode(real))


def _own_mode(path: str) -> int:
    """The mode with which a folder of ours lets us do what the real one does."""
    rights = sum(right for right in (os.R_OK, os.W_OK, os.X_OK) if os.access(path, right))
    return stat.S_IMODE(os.stat(path).st_mode) & ~0o700 | rights << 6


def _copy(real: str, ours: str) -> None:
    if os.path.isdir(real) and not os.path.islink(real):
        shutil.copytree(real, ours, symlinks=True, dirs_exist_ok=True)
    else:
        shutil.copy2(real, ours, follow_symlinks=False)
