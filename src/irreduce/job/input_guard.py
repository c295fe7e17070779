"""Puts the input back when the user's command has overwritten it."""

import contextlib
import itertools
import os
from collections.abc import Sequence
from pathlib import Path

from irreduce.core.events import Note, Observer
from irreduce.core.input import Input
from irreduce.core.oracle import Call, Outcome
from irreduce.job.outputs import write_file


class InputGuard:
    """For one file. A folder counts as a program, so its calls are confined."""

    def __init__(self, source: Input, observe: Observer) -> None:
        self._source, self._observe = source, observe
        self._path = source.real_path if source.inode and not source.is_folder else None
        self._data, self._mode, self._stamp = b"", 0, self._current_stamp()
        self._has_told = False
        self._script = source.crash_script and InputGuard(source.crash_script, observe)
        if self._path and self._stamp:
            is_plain = self._stamp[0] == len(source.data)
            self._data = source.data if is_plain else self._path.read_bytes()
            self._mode = self._path.stat().st_mode

    def is_disturbed(self) -> bool:
        return self._has_changed() or bool(self._script and self._script.is_disturbed())

    def _has_changed(self) -> bool:
        return bool(self._path) and self._current_stamp() != self._stamp

    def check(self, calls: Sequence[Call], outcomes: Sequence[Outcome]) -> None:
        """After these calls, or when they have been abandoned."""
        if self._script:  # What a call is seen to hit is the source, so only its content can tell.
            self._script.check(calls, ())
        was_seen = any(outcome.writes and outcome.writes.hit_input for outcome in outcomes)
        is_watched = any(outcome.writes and outcome.writes.is_watched for outcome in outcomes)
        if self._path and self._has_changed():
            now = b""
            with contextlib.suppress(OSError):
                now = self._path.read_bytes()
            candidates = (data for call in calls for data in call.candidate.files.values())
            if now != self._data and (was_seen or now in candidates or not (now or is_watched)):
                write_file(self._path, self._data)
                self._path.chmod(self._mode)
                was_seen = True
            elif now != self._data:
                self._keep_beside(self._path)
            self._stamp = self._current_stamp()
        if was_seen and not self._has_told:
            self._has_told = True
            said = f"The command overwrites {self._source.label}: it is restored after each call."
            self._observe(Note(said))

    def _keep_beside(self, path: Path) -> None:
        """The user may have edited it themselves, so neither version is lost."""
        names = (f"{path}.orig{number or ''}" for number in itertools.count())
        kept = Path(next(name for name in names if not os.path.lexists(name)))
        write_file(kept, self._data)
        self._path = None
        self._observe(Note(f"{self._source.label} has changed. As it was, it is kept in {kept}."))

    def _current_stamp(self) -> tuple[int, int, int] | None:
        with contextlib.suppress(OSError):
            if self._path:
                status = self._path.stat()
                return status.st_size, status.st_ctime_ns, status.st_ino
        return None
