"""What the supervisor does about each paused write. Each class is for one way of running a call.

Overlays and Landlock do the confining. A watcher adds what they cannot do alone, so a system
call that it misses is still confined.
"""

import contextlib
import errno
import os
import shutil
import stat
from abc import ABC, abstractmethod

from irreduce.oracles.confinement import escapes, linux
from irreduce.oracles.confinement.mount_tree import KERNEL, SHARED_MEMORY
from irreduce.oracles.confinement.paths import cost_to_copy, is_under, is_under_any, resolve
from irreduce.oracles.confinement.plan import MIRROR, VIEW, Plan
from irreduce.oracles.confinement.real_writes import RealWrites
from irreduce.oracles.confinement.seccomp import DONE, PROCEED, Answer, Paused, Target, Write
from irreduce.oracles.confinement.view import MOVED_BYTES, View

MOST_NOTED = 100
# Nearly every shell opens these.
COMMON_DEVICES = ("/dev/null", "/dev/tty")


class Denied(PermissionError):
    pass


class Watcher(ABC):
    def __init__(self, plan: Plan, view: View | None) -> None:
        self._plan, self._view = plan, view
        self._private = f"{plan.scratch}/{VIEW if view and not plan.confines else MIRROR}"
        """The tree that relative paths start in, unless the candidate is in the root."""
        self.real = RealWrites(plan, view)
        self.begin()

    def begin(self) -> None:
        """Before each call."""
        self.real.begin()
        self.discarded: dict[str, None] = {}
        self.denied: dict[str, None] = {}
        self._entered: set[str] = set()
        """Real folders that a relative path has led into, since they were too large to mirror."""
        self.hit_input = False
        self.is_stale = False
        """A write has failed that will work when the call is repeated."""

    def attend(self, listener: int) -> None:
        with contextlib.suppress(FileNotFoundError):  # The process has been killed.
            paused = Paused(listener)
            try:
                paused.answer(self._answer(paused))
            except OSError as error:
                paused.fail(error.errno or errno.EIO)

    def _answer(self, paused: Paused) -> Answer:
        try:
            write = paused.read()
            if write.pid == os.getpid() or write.targets[0].path in COMMON_DEVICES:
                return PROCEED
            paths = [self._resolve(target, write) for target in write.targets]
        except Denied:
            raise
        except OSError:  # Such as a bad address, which the kernel knows best how to reject.
            return PROCEED
        if write.kind == "enter" or all(map(_is_device, paths)) or self._is_idle(write, paths[0]):
            return PROCEED
        try:
            return self._decide(write, paths)
        except FileNotFoundError:  # It may be in the view alone.
            return PROCEED

    @abstractmethod
    def _decide(self, write: Write, paths: list[str]) -> Answer:
        """Or raise the error that the call is to get."""

    def _seen(self, path: str) -> str:
        """Where this process finds what the call finds at that path."""
        return path

    def _is_idle(self, write: Write, path: str) -> bool:
        """Whether it is bound to fail and change nothing, as `mkdir` of a folder that is there."""
        seen = self._seen(path)
        if write.kind in ("mkdir", "remove") and self.real.includes(
            write, path, write.targets[0].is_relative
        ):
            return False  # It may be a lock that workers share, which only the real disk knows.
        if write.kind in ("mkdir", "link"):
            return os.path.lexists(seen)
        if write.kind == "open" and write.flags & os.O_CREAT:
            return not os.path.isdir(os.path.dirname(seen))
        return not os.path.lexists(seen)

    def _resolve(self, target: Target, write: Write) -> str:
        def target_of(path: str) -> str | None:
            if path in ("/proc/self", "/proc/thread-self"):
                return str(write.pid)
            return self._follow(path, write) if os.path.islink(self._seen(path)) else None

        return resolve(target.path, target.follows, target_of)

    def _follow(self, link: str, write: Write) -> str | None:
        """A link's target. One that leads out of the private tree is first made to stay inside."""
        target = os.readlink(link)
        if not (target.startswith("/") and is_under(link, self._private)):
            return target
        real = os.path.realpath(link)
        if is_under_any(real, (self._plan.scratch, *self._plan.writable)) or _is_device(real):
            return target
        try:
            if self._view:
                return escapes.close_in_view(link, target, self._private)
            if escapes.close_in_mirror(link, real, write):
                return None
            self._entered.add(real)
            return target
        except OSError:
            if self._view and self._view.tree.adopt(link.removeprefix(self._private)):
                self.is_stale = True
            elif write.kind == "enter":
                return target
            raise self._deny(real) from None

    def _deny(self, path: str) -> Denied:
        _note(self.denied, path)
        return Denied(errno.EACCES, path)

    def _move(self, write: Write, old: str, new: str) -> Answer:
        """An overlay cannot rename a folder, nor can anything move from one overlay to another."""
        source, destination = self._seen(old), self._seen(new)
        if write.flags and os.path.lexists(destination):
            return PROCEED
        try:
            os.rename(source, destination)
        except OSError as error:
            real = old.removeprefix(self._private)
            holds_real = any(is_under(path, real) for path in self._plan.writable)
            is_ours = error.errno == errno.EXDEV and self._share_a_disk(old, new)
            if not is_ours or holds_real or cost_to_copy(source, MOVED_BYTES) > MOVED_BYTES:
                raise
            if os.path.lexists(destination):
                is_folder = os.path.isdir(source) and not os.path.islink(source)
                (os.rmdir if is_folder else os.unlink)(destination)
            if self._view and self._plan.confines and _is_open(source, write.pid):
                self._view.lend(source, new)  # What is yet to be flushed must arrive too.
                os.unlink(source)
            else:
                shutil.move(source, destination)
        return DONE

    def _share_a_disk(self, *paths: str) -> bool:
        disks = set()
        for path in (path.removeprefix(self._private) for path in paths):
            while not os.path.lexists(path):
                path = os.path.dirname(path)
            disks.add(os.lstat(path).st_dev)
        return len(disks) == 1


class OverlayWatcher(Watcher):
    """For a call whose root is the view."""

    _view: View

    def _seen(self, path: str) -> str:
        return f".{path}"

    def _follow(self, link: str, write: Write) -> str | None:
        return os.readlink(self._seen(link))

    def _decide(self, write: Write, paths: list[str]) -> Answer:
        if self.real.includes(write, paths[-1], write.targets[-1].is_relative):
            return self.real.make(write, paths)
        for path in paths:
            self._view.dissolve(path, is_moving=write.kind in ("remove", "rename"))
            self.is_stale |= self._view.tree.adopt(path)
            _note(self.discarded, path.removeprefix(self._private))
        if write.kind == "rename" and not is_under_any(paths[0], self._plan.writable):
            return self._move(write, *paths)
        return PROCEED


class LandlockWatcher(Watcher):
    """Landlock does not say what it has denied, and it lets a chmod through."""

    _shared: tuple[str, ...] = ()
    """What the call has made in /dev/shm, where locks and queues live."""

    def begin(self) -> None:
        for path in self._shared:
            shutil.rmtree(path, ignore_errors=True)
            with contextlib.suppress(OSError):
                os.unlink(path)
        self._shared = ()
        super().begin()

    def _decide(self, write: Write, paths: list[str]) -> Answer:
        for path, target in zip(paths, write.targets, strict=True):
            is_moved = write.kind == "rename" and target is write.targets[0]
            deed = write._replace(kind="remove") if is_moved else write
            if is_real := self.real.includes(deed, path, target.is_relative):
                continue
            if is_under(path, self._private):
                _note(self.discarded, path.removeprefix(self._private))
            elif is_under_any(path, (self._plan.scratch, *self._shared)):
                continue
            elif os.path.dirname(path) == SHARED_MEMORY and not os.path.lexists(path):
                self._shared += (path,)
            elif _could_write(path, write):
                folder = os.path.dirname(path)
                is_shared = folder in (os.path.expanduser("~"), "/tmp", "/")
                if write.kind == "remove" and not (is_shared or os.path.isdir(path)):
                    self._deny(folder)  # It is likely to be the first of many.
                raise self._deny(path)
            else:
                return PROCEED  # The kernel has its own objection.
        return self.real.make(write, paths) if is_real else PROCEED


class RelativeWriteWatcher(Watcher):
    """For a call that is not confined. It starts in a private tree, and must stay there."""

    _is_input_covered = False

    def begin(self) -> None:
        if self._is_input_covered:
            linux.unmount(self._plan.input)
        self._is_input_covered = False
        super().begin()

    def _resolve(self, target: Target, write: Write) -> str:
        path = super()._resolve(target, write)
        end = os.path.normpath(target.path)
        climbs_out = is_under(target.path, self._private) and not is_under(end, self._plan.scratch)
        is_led_out = target.is_relative and is_under_any(path, self._entered)
        if (climbs_out or is_led_out) and write.kind != "enter" and not _is_device(path):
            raise self._deny(path)
        return path

    def _decide(self, write: Write, paths: list[str]) -> Answer:
        self.hit_input |= self._plan.input in paths
        if not self._view:
            return PROCEED
        if write.kind == "open" and self._plan.input in paths and not self._is_input_covered:
            self._cover_the_input()
        inside = [p.removeprefix(self._private) for p in paths if is_under(p, self._private)]
        for path in inside:
            self.is_stale |= self._view.tree.adopt(path)
        return self._move(write, *paths) if write.kind == "rename" and inside else PROCEED

    def _cover_the_input(self) -> None:
        """So that not even `kill -9` loses it, and no worker reads another's candidate."""
        shutil.copy2(self._plan.input, copy := f"{self._plan.scratch}/{os.urandom(6).hex()}")
        linux.bind(copy, self._plan.input)
        os.unlink(copy)
        self._is_input_covered = True


def _note(paths: dict[str, None], path: str) -> None:
    if len(paths) < MOST_NOTED:
        paths[path] = None


def _is_open(path: str, pid: int) -> bool:
    status, folder = os.lstat(path), f"/proc/{pid}/fd"
    for number in os.listdir(folder) if stat.S_ISREG(status.st_mode) else ():
        with contextlib.suppress(OSError):
            if os.path.samestat(status, os.stat(f"{folder}/{number}")):
                return True
    return False


def _is_device(path: str) -> bool:
    return is_under_any(path, KERNEL) and not is_under(path, SHARED_MEMORY)


def _could_write(path: str, write: Write) -> bool:
    if write.kind == "change":
        return os.geteuid() in (0, os.lstat(path).st_uid) or os.access(path, os.W_OK)
    is_in_place = write.kind == "open" and os.path.exists(path)
    return os.access(path if is_in_place else os.path.dirname(path), os.W_OK)
