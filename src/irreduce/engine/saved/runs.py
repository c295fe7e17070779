"""The saved runs in the user's cache: which one a command resumes, and which can go."""

import contextlib
import dataclasses
import hashlib
import os
import time
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import platformdirs

from irreduce.core.candidate import Candidate
from irreduce.core.errors import UsageError
from irreduce.core.input import Input
from irreduce.core.options import Options
from irreduce.engine.saved import file
from irreduce.engine.saved.file import InUseError, NewerFormatError, SavedRun, StorageError
from irreduce.oracles.dependencies import fingerprint

ABANDONED_SECONDS = 30 * 24 * 3600
# These change neither what a call shows nor which calls are made.
FREE_OPTIONS = (
    *("output", "jobs", "time_limit", "resume", "scheduler", "retries_input", "emit_ir"),
    *("writable", "unconfined"),
)
START_AGAIN = "or drop --resume to start again"


class SavedRuns:
    """Those of one input. Each run has a file of its own, so that none disturbs another."""

    def __init__(self, source: Input, options: Options) -> None:
        self.folder = platformdirs.user_cache_path("irreduce") / "runs"
        self.facts: dict[str, Any] = {
            "input": Candidate(source.files, "").digest,
            "directory": os.path.relpath(Path.cwd(), source.path.parent),
            "options": _settings(options),
        }
        self._label = source.label
        self._prefix = hashlib.sha256(os.fsencode(source.path)).hexdigest()[:16] + "-"

    def create(self) -> SavedRun:
        return SavedRun.create(self.folder, self._prefix)

    def resume(self) -> SavedRun | str:
        """The furthest run of this command, or why there is none and it is fine to start anew."""
        runs: list[tuple[int, SavedRun]] = []
        obstacles: list[tuple[int, str]] = []
        reason = f"No run of {self._label} is saved"
        for path in self._paths(self._prefix):
            try:
                with contextlib.ExitStack() as stack:
                    run = stack.enter_context(contextlib.closing(SavedRun(path)))
                    if not (facts := run.facts()):
                        continue
                    if changes := self._changes(facts):
                        what = f"{', '.join(changes)} changed since the run was saved: undo that,"
                        obstacles.append((len(changes), what))
                        continue
                    run.verify()
                    runs.append((run.count(), run))
                    stack.pop_all()
            except InUseError:
                reason = f"Another run of {self._label} is still going on"
            except NewerFormatError as error:
                obstacles.append((0, f"{path} is from a newer irreduce ({error}): upgrade,"))
            except StorageError as error:
                obstacles.append((0, f"{path} is damaged ({error}): delete it,"))
        if obstacles and not runs:
            raise UsageError(f"cannot resume {self._label}: {min(obstacles)[1]} {START_AGAIN}")
        runs.sort(key=lambda counted: -counted[0])
        for _, run in runs[1:]:
            run.close()
        return runs[0][1] if runs else reason

    def tidy(self) -> None:
        """Once this command has finished: remove its other runs, and all long abandoned ones."""
        for path in self._paths(""):
            with contextlib.suppress(OSError):
                is_old = time.time() - path.stat().st_mtime > ABANDONED_SECONDS
                if is_old or path.name.startswith(self._prefix):
                    self._remove_if_useless(path, is_old)

    def _remove_if_useless(self, path: Path, is_old: bool) -> None:
        try:
            with contextlib.closing(SavedRun(path)) as run:
                facts = run.facts()
                if is_old or (facts and not self._other_options(facts)):
                    run.delete()
        except (InUseError, NewerFormatError):
            pass
        except StorageError:
            file.remove(path)

    def _paths(self, prefix: str) -> list[Path]:
        try:
            return sorted(self.folder.glob(f"{prefix}*{file.SUFFIX}"))
        except OSError:
            return []

    def _changes(self, facts: Mapping[str, Any]) -> list[str]:
        changes = self._other_options(facts)
        changes += ["the input"] if facts["input"] != self.facts["input"] else []
        if facts["directory"] != self.facts["directory"]:
            return [*changes, "the working directory"]
        return changes + [name for name, was in facts["files"].items() if fingerprint(name) != was]

    def _other_options(self, facts: Mapping[str, Any]) -> list[str]:
        then, now = facts["options"], self.facts["options"]
        return [flag for flag in sorted({*then, *now}) if then.get(flag) != now.get(flag)]


def _settings(options: Options) -> dict[str, object]:
    """By flag, and only those given, so that a later release may add flags."""
    settings: dict[str, object] = {}
    for field in dataclasses.fields(options):
        value = getattr(options, field.name)
        if field.name == "with_paths" and value:
            settings["--with"] = list(map(str, value))
        elif field.name in ("test_arg", "keep_package", "good") and value:
            settings["--" + field.name.replace("_", "-")] = list(value)
        elif field.name not in FREE_OPTIONS and value != field.default:
            settings["--" + field.name.replace("_", "-")] = "function" if callable(value) else value
    return settings
