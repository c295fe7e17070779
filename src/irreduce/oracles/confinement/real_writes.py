"""The writes that reach the user's files. The supervisor makes each one on its caller's behalf."""

import contextlib
import errno
import os
import shutil
import stat

from irreduce.oracles.confinement import own_writes
from irreduce.oracles.confinement.paths import is_under, is_under_any
from irreduce.oracles.confinement.plan import Plan
from irreduce.oracles.confinement.seccomp import AT_REMOVEDIR, DONE, PROCEED, Answer, Write
from irreduce.oracles.confinement.view import View


class RealWrites:
    """Where there is a view, it then shows the same change, so that the call can read it back."""

    def __init__(self, plan: Plan, view: View | None) -> None:
        self._plan, self._view = plan, view
        self.leader = 0
        """The call's first process."""

    def begin(self) -> None:
        self._spared: set[str] = set()
        """What the script has removed in this call, and only from the view."""

    def includes(self, write: Write, path: str, is_relative: bool) -> bool:
        """Whether the user asked for this write, with `--writable` or in their own script."""
        plan = self._plan
        if is_under(path, plan.scratch) or (plan.input and is_under(path, plan.input)):
            return False
        if is_under_any(path, plan.writable):
            return True
        if not own_writes.is_named(path, plan) or self._spares(write, path):
            return False
        is_absolute = not is_relative or any(
            is_under(path, given) or (write.kind == "mkdir" and is_under(given, path))
            for given in own_writes.absolute_operands(write.pid)
        )
        return is_absolute and own_writes.is_the_users(write.pid, self.leader, plan)

    def _spares(self, write: Write, path: str) -> bool:
        """Whether this would destroy something that the user had before the run.

        In `rm -rf /runs/$name`, the name may come from the candidate. And after
        `cp "$1" /src/k.py`, the `git checkout` that is to undo it would be discarded.
        """
        if write.kind == "mkdir":
            return path in self._spared
        suffix = os.path.splitext(path)[1]
        is_source = bool(suffix) and self._plan.input.endswith(suffix)
        replaces_source = is_source and not (write.kind == "open" and write.flags & os.O_APPEND)
        if write.kind != "remove":
            return replaces_source and self._is_older(path)
        holds_older = os.path.isdir(path) and not os.path.islink(path) and bool(os.listdir(path))
        if holds_older or self._is_older(path):
            self._spared.add(path)
        return path in self._spared

    def _is_older(self, path: str) -> bool:
        return os.path.lexists(path) and os.lstat(path).st_ctime < self._plan.began

    def make(self, write: Write, paths: list[str]) -> Answer:
        path = paths[-1]
        if write.kind == "open":
            return self._open(write, path)
        if write.kind == "mkdir":
            os.mkdir(path, write.mode)
            self._show(path)
        elif write.kind == "remove":
            if write.flags & AT_REMOVEDIR and not os.listdir(path):
                self._hide(path)  # An overlay cannot let go of a folder that has gone below it.
            (os.rmdir if write.flags & AT_REMOVEDIR else os.unlink)(path)
            self._show(path)
        elif write.kind == "rename":
            self._rename(write, *paths)
        else:
            return PROCEED
        return DONE

    def _open(self, write: Write, path: str) -> Answer:
        if self._view and os.path.exists(path):
            if not os.path.isdir(path):
                self._expose(self._view, path)
            return PROCEED
        if os.path.exists(path) and stat.S_ISFIFO(os.stat(path).st_mode):
            return PROCEED  # Opening it would block the supervisor.
        descriptor = os.open(path, write.flags, write.mode)
        self._show(path)
        return descriptor

    def _rename(self, write: Write, old: str, new: str) -> None:
        seen = f".{old}" if self._view else old
        if write.flags and os.path.lexists(new):
            raise OSError(errno.EEXIST, new)
        removal = write._replace(kind="remove")
        if self.includes(removal, old, write.targets[0].is_relative) and os.path.lexists(old):
            os.rename(old, new)
            self._show(old)
        elif os.path.isfile(seen) and not os.path.islink(seen):
            shutil.copy2(seen, draft := f"{new}.irreduce-{os.urandom(4).hex()}")
            os.rename(draft, new)
            if self._view:
                self._view.discard(old)
            else:
                os.unlink(old)
        else:
            raise OSError(errno.EXDEV, old)  # `mv` and its kin then copy.
        self._show(new)

    def _show(self, path: str) -> None:
        """A script's own folder is not exposed, since the candidate could then write there."""
        if not self._view or self._is_seen_as_it_is(path):
            return
        self._hide(path)
        # The write is made, and stays a success if another worker has just changed the same path.
        with contextlib.suppress(OSError):
            if os.path.isdir(path) and path not in self._plan.writable:
                shutil.copytree(path, f".{path}", symlinks=True)
            elif os.path.exists(path):
                self._expose(self._view, path)

    def _hide(self, path: str) -> None:
        if self._view and not self._is_seen_as_it_is(path):
            with contextlib.suppress(OSError):
                self._view.discard(path)

    def _is_seen_as_it_is(self, path: str) -> bool:
        return is_under_any(os.path.dirname(path), self._plan.writable)

    def _expose(self, view: View, path: str) -> None:
        if is_under_any(path, self._plan.writable):
            view.tree.expose(path)
        else:
            view.lend(path, path)
