"""The mounts that make up a view of the machine's files, and how they are put back.

The kernel rejects an overlay on a folder that has mounts below it, such as `/`. Such a folder is
a skeleton: a folder of our own, with something in place of each entry. With a separate /home,
and a project in /home/ann/sim:

    /                  skeleton
    /bin               a copy of the link
    /home, /opt, /tmp  overlays, each mounted afresh after a call has changed it
    /etc, /usr, /var   read-only, until a call writes there (see `adopt`)
    /dev, /proc        the real ones
"""

import contextlib
import errno
import os
import shutil
import stat
from collections.abc import Iterable, Iterator, Sequence

from irreduce.oracles.confinement import linux
from irreduce.oracles.confinement.layers import (
    Layer,
    Layers,
    Stamp,
    backdated_stamp,
    copy_folder_mode,
    is_foreign,
    stamp,
    used_bytes,
)
from irreduce.oracles.confinement.own_writes import is_named
from irreduce.oracles.confinement.paths import cost_to_copy, is_under, is_under_any, lineage
from irreduce.oracles.confinement.plan import LAYERS, VIEW, Plan

KERNEL = ("/dev", "/proc", "/sys")
SHARED_MEMORY = "/dev/shm"
SANDBOX_DEVICES = "null zero full random urandom tty fd stdin stdout stderr shm pts ptmx".split()
# Seldom written to, and full of mounts, each of which would cost a skeleton.
SYSTEM = ("/bin", "/boot", "/etc", "/lib", "/lib64", "/run", "/sbin", "/snap", "/usr", "/var")
# The entries of a larger skeleton are read-only at first, too.
CROWDED = 64
SMALL_FILE_BYTES = 1 << 20
# All that is adopted is copied again for each call.
ADOPTED_BYTES = 64 << 20


class MountTree:
    """Takes the working directory of this process for its root."""

    def __init__(self, plan: Plan, is_watched: bool) -> None:
        self._plan, self._is_watched = plan, is_watched
        self._anchors = {*plan.homes, *plan.anchors, plan.scratch, SHARED_MEMORY}
        self._copies: set[str] = set()
        self._room = ADOPTED_BYTES
        self._overlays: dict[str, Layer] = {}
        self._skeletons: dict[str, dict[str, Stamp | None]] = {}
        self._read_only: set[str] = set()
        self._adopted: set[str] = set()
        """Those of the above that `reset` must make anew."""
        self._intact: dict[str, Stamp | None] = {}
        """Skeletons that hold no copies, so that their own stamp tells of any change."""
        # An overlay would cut a socket off from its server.
        self._exposed = [plan.scratch, *plan.writable, *sorted(linux.listening_sockets())]
        self._mounts = linux.mounts()
        self._layers = Layers(f"{plan.scratch}/{LAYERS}")
        linux.mount("irreduce", f"{plan.scratch}/{VIEW}", "tmpfs")
        os.chdir(f"{plan.scratch}/{VIEW}")
        linux.mount("", ".", flags=linux.MS_UNBINDABLE)
        self._make_skeleton("/")
        self.reset()
        if plan.absent and any(is_under_any(home, self._read_only) for home in plan.homes):
            raise OSError(errno.EROFS, "no overlay covers the input")
        if plan.confines:
            # On top of the root, so that a call that enters it may still make namespaces.
            linux.mount(".", "/", flags=linux.MS_MOVE)

    def seal(self, laid: Sequence[str]) -> None:
        """These paths, which we have just made, are no change of a call's."""
        touched = {*laid, *map(os.path.dirname, laid)}
        for folder, layer in self._overlays.items():
            if any(is_under(path, folder) for path in touched):
                layer.seal(touched)

    def is_our_overlay(self, path: str) -> bool:
        """A mount point here, though none on the real machine."""
        return path in self._overlays and path not in self._mounts

    def reset(self, laid: Sequence[str] = ()) -> None:
        for folder in sorted(self._skeletons):
            if folder in self._skeletons and not self._is_intact(folder):
                self._reset_skeleton(folder)
        self._adopted.clear()
        for folder, layer in self._overlays.items():
            added = layer.new_files()
            # A script's log may change below the overlay, which would not notice.
            if added is None or any(is_under(name, folder) for name in self._plan.named):
                linux.unmount(f".{folder}")
                layer.mount()
                continue
            # This is cheaper than a new mount, and keeps the kernel's caches.
            if made := [*(path for path in laid if is_under(path, folder)), *added]:
                for path in reversed(made):
                    discard(f".{path}")
                layer.seal(())
        for path in self._exposed:
            with contextlib.suppress(OSError):
                self.expose(path)
        self._protect_input()

    def _protect_input(self) -> None:
        """Where it lies in a writable folder, and no candidate takes its place."""
        plan, seen = self._plan, f".{self._plan.input}"
        is_real = plan.confines and not plan.absent and is_under_any(plan.input, plan.writable)
        if is_real and os.path.exists(seen) and not os.statvfs(seen).f_flag & os.ST_RDONLY:
            self._bind_read_only(plan.input)

    def held_bytes(self) -> int:
        return used_bytes(".") + self._layers.held_bytes()

    def expose(self, path: str) -> None:
        """Show the real file or folder."""
        real, seen = os.stat(path), f".{path}"
        if not os.path.lexists(seen):
            os.mkdir(seen) if stat.S_ISDIR(real.st_mode) else os.mknod(seen)
        elif os.path.samestat(real, os.stat(seen)) and (
            stat.S_ISSOCK(real.st_mode) or not os.statvfs(seen).f_flag & os.ST_RDONLY
        ):
            return
        linux.unmount(seen)
        linux.bind(path, seen, with_mounts_below=path != self._plan.scratch)

    def adopt(self, path: str) -> bool:
        """If a change to this path would fail only in the view, see that it works after `reset`.

        That is so where the view is read-only. It is also so for what belongs to another user or
        group, as in a cluster's project folder: the kernel will not copy that to an overlay.
        """
        folder, before = os.path.dirname(path), (len(self._anchors), len(self._copies))
        known = (p for p in lineage(path) if p in self._read_only or p in self._overlays)
        mounted = next(known, "")
        if not mounted or is_under_any(path, self._exposed) or not os.path.isdir(folder):
            return False
        if mounted in self._overlays:
            if self._is_blocked_by_owner(path, mounted):
                self._anchors.add(folder)
                # After two files of a folder the rest are likely, as when all are removed.
                is_second = any(os.path.dirname(copy) == folder for copy in self._copies)
                others = (f"{folder}/{name}" for name in os.listdir(folder) if is_second)
                self._copy(filter(is_foreign, [path, *others]))
        elif os.statvfs(folder).f_flag & os.ST_RDONLY:
            return False
        elif path == mounted and not os.path.isdir(path):
            self._copy([path])
        else:
            self._anchors.add(path if path == mounted else folder)
        if (len(self._anchors), len(self._copies)) == before:
            return False
        self._adopted.add("/dev" if mounted == SHARED_MEMORY else mounted)
        return True

    def _is_home(self, folder: str) -> bool:
        return any(is_under(home, folder) for home in (*self._plan.homes, self._plan.scratch))

    def _is_blocked_by_owner(self, path: str, overlay: str) -> bool:
        below = (f".{p}" for p in lineage(path) if len(p) > len(overlay))
        allowed = (os.access(p, os.W_OK) for p in (path, os.path.dirname(path)))
        return any(map(is_foreign, below)) and any(allowed)

    def _copy(self, paths: Iterable[str]) -> None:
        """From now on, as far as there is room."""
        for path in paths:
            if self._is_home(path) or is_under_any(path, (*self._copies, *self._plan.absent)):
                continue
            with contextlib.suppress(OSError):
                if (cost := cost_to_copy(path, self._room)) < self._room:
                    self._room -= cost
                    self._copies.add(path)

    def _provide(self, path: str, is_crowded: bool) -> None:
        """Put something in the place of an entry of a skeleton."""
        status, seen = os.lstat(path), f".{path}"
        if stat.S_ISLNK(status.st_mode) or path == "/dev/ptmx":
            os.symlink("pts/ptmx" if path == "/dev/ptmx" else os.readlink(path), seen)
        elif path in self._exposed:  # Never a skeleton, whose reset would remove real files.
            self.expose(path)
        elif stat.S_ISDIR(status.st_mode):
            os.mkdir(seen)
            self._provide_folder(path, is_crowded)
        elif stat.S_ISREG(status.st_mode) and self._is_copied(path, status.st_size, is_crowded):
            shutil.copy2(path, seen)
        else:
            os.mknod(seen)
            self._bind_read_only(path)

    def _is_copied(self, path: str, size: int, is_crowded: bool) -> bool:
        is_likely = os.path.dirname(path) in self._anchors and not is_crowded
        is_likely = is_likely and not is_named(path, self._plan)  # A copy of a log would go stale.
        is_wanted = path in self._copies or (is_likely and size < SMALL_FILE_BYTES)
        return is_wanted and os.access(path, os.R_OK)

    def _provide_folder(self, path: str, is_crowded: bool) -> None:
        if path == "/proc":
            linux.bind(path, "./proc")
        elif path == "/dev/pts":
            linux.mount("irreduce", f".{path}", "devpts", options="ptmxmode=666")
        elif path == "/dev" and self._plan.sandbox:
            self._make_skeleton(path)
        elif path in KERNEL:
            self._bind_read_only(path)  # Devices can still be written to.
            if path == "/dev" and os.path.isdir(SHARED_MEMORY):
                self._cover(SHARED_MEMORY)
            self._read_only.discard(path)
        elif (
            self._is_watched
            and (is_crowded or is_under_any(path, SYSTEM))
            and not any(is_under(anchor, path) for anchor in self._anchors)
        ):
            self._bind_read_only(path)
        elif any(point != path and is_under(point, path) for point in self._mounts):
            self._make_skeleton(path) if os.access(path, os.R_OK) else self._pass_through(path)
        else:
            self._cover(path)

    def _pass_through(self, path: str) -> None:
        """A folder that we may cross but not list, as many a cluster's /home is."""
        known = (p for known in (*self._anchors, *self._mounts) for p in lineage(known))
        self._make_skeleton(path, {p for p in known if os.path.dirname(p) == path})

    def _cover(self, path: str) -> None:
        plan = self._plan
        try:
            if os.statvfs(path).f_flag & os.ST_RDONLY and not self._is_home(path):
                raise OSError(errno.EROFS, "read-only already")
            layer = self._layers.new(path, self._anchors, self._copies, plan.absent)
            layer.mount()
            self._overlays[path] = layer
        except OSError:  # Some file systems, such as FAT, take no overlay.
            self._bind_read_only(path)

    def _bind_read_only(self, path: str) -> None:
        linux.bind(path, f".{path}")
        own = next(self._mounts[point] for point in lineage(path) if point in self._mounts)
        below = {point: flags for point, flags in self._mounts.items() if is_under(point, path)}
        try:
            for point, flags in {path: own, **below}.items():
                linux.make_read_only(f".{point}", flags)
        except OSError:
            linux.unmount(f".{path}")
            raise
        self._read_only.add(path)

    def _make_skeleton(self, folder: str, entries: set[str] | None = None) -> None:
        if folder == "/dev":
            entries = {f"/dev/{name}" for name in SANDBOX_DEVICES}
        elif entries is None:
            entries = {os.path.join(folder, name) for name in os.listdir(folder)}
        self._skeletons[folder] = dict.fromkeys(entries.difference(self._plan.absent))
        self._reset_skeleton(folder)

    def _is_intact(self, skeleton: str) -> bool:
        if self._adopted or any(is_under(name, skeleton) for name in self._plan.named):
            return False
        return self._intact.get(skeleton) == stamp(f".{skeleton}")

    def _reset_skeleton(self, folder: str) -> None:
        stamps = self._skeletons[folder]
        present = {os.path.join(folder, name) for name in os.listdir(f".{folder}")}
        for path in self._own_files(folder):
            stamps[path] = None
        for path in present - stamps.keys() - set(self._exposed):
            discard(f".{path}")
        for path, was in list(stamps.items()):
            if path in present and path not in self._adopted and was == self._stamp(path):
                continue
            self.withdraw(path)
            try:
                self._provide(path, is_crowded=len(stamps) > CROWDED)
                stamps[path] = self._stamp(path)
            except OSError:  # It has gone, or is closed to us.
                self.withdraw(path)
                del stamps[path]
        copy_folder_mode(folder, f".{folder}")
        has_copies = any(was != Stamp() and os.path.isfile(f".{p}") for p, was in stamps.items())
        self._intact[folder] = None if has_copies else backdated_stamp(f".{folder}")

    def _own_files(self, skeleton: str) -> Iterator[str]:
        """The entries that a script may have made or replaced since the last reset."""
        names = [name for name in self._plan.named if is_under(name, skeleton)]
        with contextlib.suppress(OSError):
            for entry in os.scandir(skeleton) if names else ():
                is_new = entry.path not in self._skeletons[skeleton]
                is_above = any(is_under(name, entry.path) for name in names)
                is_own = is_above or is_named(entry.path, self._plan)
                if is_own and (is_new or entry.is_file()) and entry.path not in self._plan.absent:
                    yield entry.path

    def _stamp(self, path: str) -> Stamp:
        if path in self._overlays or path in self._read_only or path in self._exposed:
            return Stamp()  # A mount point cannot be replaced.
        status = os.lstat(f".{path}")
        return Stamp(status.st_ino) if stat.S_ISDIR(status.st_mode) else stamp(f".{path}")

    def withdraw(self, path: str) -> None:
        if not os.path.lexists(f".{path}") and path not in self._skeletons:
            return
        discard(f".{path}")
        self._skeletons = {p: s for p, s in self._skeletons.items() if not is_under(p, path)}
        self._read_only = {p for p in self._read_only if not is_under(p, path)}
        for folder in [folder for folder in self._overlays if is_under(folder, path)]:
            self._overlays.pop(folder).drop()


def discard(path: str) -> None:
    """Remove an entry of the view, and never anything in a mount, which may be real."""
    linux.unmount(path)
    if os.path.isdir(path) and not os.path.islink(path):
        if os.lstat(path).st_dev != os.lstat(f"{path}/..").st_dev:
            raise OSError(errno.EBUSY, os.strerror(errno.EBUSY), path)
        for name in os.listdir(path):
            discard(f"{path}/{name}")
        os.rmdir(path)
    elif os.path.lexists(path):
        os.unlink(path)
