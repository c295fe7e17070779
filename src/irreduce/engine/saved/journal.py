"""Saves a run as it goes, and replays a saved one. Trouble with the file never ends a run."""

import errno
import os
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from irreduce.core.candidate import Files, Size
from irreduce.core.events import Note, Observer
from irreduce.core.input import Input
from irreduce.core.options import Options
from irreduce.core.oracle import Call, Oracle, Outcome
from irreduce.engine.saved import DivergedError
from irreduce.engine.saved.file import Row, SavedRun, StorageError
from irreduce.engine.saved.runs import SavedRuns
from irreduce.oracles import dependencies

RETRY_SECONDS = 10.0
# Such an outcome says more about the disk than about the candidate, so a resumed run repeats it.
DISK_FULL = (os.strerror(errno.ENOSPC), os.strerror(errno.EDQUOT))


class Journal:
    """The search is deterministic, so saved outcomes lead it along the same path again."""

    def __init__(self, source: Input, options: Options, slots: int, observe: Observer) -> None:
        self._runs, self._observe = SavedRuns(source, options), observe
        self._file: SavedRun | None = None
        self._facts: dict[str, Any] = {**self._runs.facts, "slots": slots}
        self._facts |= {"oracles": [], "files": {}}
        self._identities: dict[Oracle, str] = {}
        self.has_search_begun = False
        self._unsaved_facts, self._unsaved_rows = True, list[Row]()
        self._unsaved_best: Files | None = None
        self._failed_at: float | None = None
        self._is_resumed = self._has_result = self._has_changed = False
        self._reached: int | None = None
        """The size of the saved result, until the replay gets there."""
        self._must_replay = False
        if options.resume:
            self._resume(slots)

    @property
    def slots(self) -> int:
        """The width of the window, which a replay must keep."""
        return int(self._facts["slots"])

    def recall(self, oracle: Oracle, call: Call) -> Outcome | None:
        identity = self._identity(oracle)
        with suppress(StorageError):
            return self._file.outcome(identity, call.key) if self._file else None
        return None

    def leave_the_saved_path(self) -> None:
        """The search needs an outcome that is not saved.

        Submitting such a call proves nothing: it may have been in flight when the run stopped.
        """
        with suppress(StorageError):
            if self._file and self._must_replay and self._reached is not None:
                self._must_replay = False
                raise DivergedError(self._file.best())

    def replay_from(self, start: Files) -> None:
        """From now until the saved result is reached, a call that is not saved is an error."""
        self._must_replay = self._reached is not None and (
            self._reached < Size.of(start).bytes or bool(self.grown_failure)
        )

    @property
    def grown_failure(self) -> str:
        """The message of a saved result that came of a growth, and so need not be the smallest."""
        return str(self._facts.get("grown_failure", ""))

    def pass_by(self, files: Callable[[], Files]) -> None:
        """A run that was stopped saved its result on the way, where its replay may save nothing:
        in a growth, or between two confirmations."""
        is_awaited = self._must_replay and self._reached is not None
        if is_awaited and self._file and files() == self._file.best():
            self._must_replay = False
            self._reached = None if self.grown_failure else self._reached

    def insist_on_the_growth(self) -> None:
        """For a replay that has ended, though perhaps short of such a result."""
        if self._file and self._must_replay and self._reached is not None and self.grown_failure:
            self._must_replay = False
            raise DivergedError(self._file.best())

    def record(self, oracle: Oracle, call: Call, outcome: Outcome) -> None:
        if not any(text in outcome.output for text in DISK_FULL):
            self._unsaved_rows.append((self._identity(oracle), call.key, outcome))
            self._save()

    def save_best(self, files: Files, grown_failure: str = "") -> bool:
        """False while a resumed run is still short of the result that it had reached."""
        self._has_result = True
        if self._reached is not None and Size.of(files).bytes > self._reached:
            return False
        is_awaited = self._must_replay and self._reached is not None and self.grown_failure
        if is_awaited and self._file and files != self._file.best():
            return False
        if grown_failure:
            self._facts["grown_failure"], self._unsaved_facts = grown_failure, True
        self._reached, self._unsaved_best = None, files
        self._save()
        return True

    def claim(self, folder: Path) -> None:
        """Note that a result is about to go there. It is saved with that result."""
        if not self.wrote(folder):
            self._facts["outputs"] = [*self._facts.get("outputs", ()), os.path.realpath(folder)]
            self._unsaved_facts = True

    def wrote(self, folder: Path) -> bool:
        """Whether this run, or the one that it resumes, has put a result there."""
        return os.path.realpath(folder) in self._facts.get("outputs", ())

    def close(self, interrupted: bool, failed: bool) -> None:
        """Keep the file if the run can go on. One that was refused at the start cannot."""
        if interrupted or (failed and self.has_search_begun):
            self._keep()
            return
        is_finished = self._has_result and not failed
        if self._file and self._is_resumed and not is_finished:
            self._file.close()
        elif self._file:
            self._file.delete()
        if is_finished:
            self._runs.tidy()

    def _keep(self) -> None:
        is_saved = self._write()
        if self._file:
            self._file.close()
        if is_saved:
            self._note("The run is saved: add --resume to the same command to go on.")
        elif self._file:
            self._note("The run is saved in part: add --resume to the same command to go on.")

    def _resume(self, slots: int) -> None:
        found = self._runs.resume()
        if isinstance(found, str):
            self._note(f"{found}, so this one starts from the beginning.")
            return
        self._file, self._facts, self._is_resumed = found, found.facts(), True
        self._reached = Size.of(found.best()).bytes or None
        self._note(f"Resuming: {found.count():,} calls are saved.")
        if self.slots != slots:
            self._note(f"The search keeps the saved run's -j {self.slots}, to retrace its steps.")

    def _identity(self, oracle: Oracle) -> str:
        if oracle not in self._identities:
            identity = self._identities[oracle] = dependencies.identity(oracle)
            if identity not in self._facts["oracles"]:
                if len(self._facts["oracles"]) >= len(self._identities) and not self._has_changed:
                    self._has_changed = True
                    self._note(
                        "The check's packages or settings changed since the run was saved, "
                        "so its calls are repeated."
                    )
                self._facts["oracles"].append(identity)
                self._facts["files"] |= dependencies.fingerprints(oracle)
                self._unsaved_facts = True
        return self._identities[oracle]

    def _save(self) -> None:
        if self._failed_at is None or time.monotonic() - self._failed_at > RETRY_SECONDS:
            self._write()

    def _write(self) -> bool:
        try:
            self._file = self._file or self._runs.create()
            facts = self._facts if self._unsaved_facts else {}
            self._file.write(facts, self._unsaved_rows, self._unsaved_best)
        except StorageError as error:
            if self._failed_at is None:
                self._note(
                    f"Cannot save the run in {self._runs.folder} ({error}). It goes on, and is "
                    "saved as soon as that is possible."
                )
            self._failed_at = time.monotonic()
            return False
        self._unsaved_facts, self._unsaved_rows, self._unsaved_best = False, [], None
        self._failed_at = None
        return True

    def _note(self, text: str) -> None:
        self._observe(Note(text))
