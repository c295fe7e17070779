"""One saved run, as an SQLite file. docs/long-runs.md describes the format, which is frozen."""

import contextlib
import json
import os
import sqlite3
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, Self

from irreduce.core.candidate import Files
from irreduce.core.oracle import Outcome

FORMAT = 1
APPLICATION_ID = int.from_bytes(b"irrd")
SUFFIX = ".sqlite"
SCHEMA = f"""
BEGIN;
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {FORMAT};
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT NOT NULL);
CREATE TABLE outcomes (
    oracle TEXT NOT NULL, call TEXT NOT NULL,
    output BLOB NOT NULL, status INTEGER, seconds REAL NOT NULL, data BLOB NOT NULL,
    PRIMARY KEY (oracle, call)
);
CREATE TABLE best (path BLOB PRIMARY KEY, data BLOB NOT NULL);
COMMIT;
"""
FACTS = {
    "input": str,
    "directory": str,
    "options": dict,
    "files": dict,
    "oracles": list,
    "slots": int,
}
# Another run may be glancing at the file, to see whether it is the one to resume.
PATIENCE_SECONDS = 0.1
CREATOR_PATIENCE_SECONDS = 5.0

Row = tuple[str, str, Outcome]
"""The oracle's identity, the call's key, and what happened."""


class StorageError(Exception):
    """The file cannot be read or written."""


class InUseError(StorageError):
    """Its run is still going on."""


class NewerFormatError(StorageError):
    """A later release wrote it."""


@contextlib.contextmanager
def _translated() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StorageError(error.strerror) from None
    except (sqlite3.Error, ValueError, TypeError, AttributeError, OverflowError) as error:
        busy = getattr(error, "sqlite_errorname", "").startswith("SQLITE_BUSY")
        raise (InUseError if busy else StorageError)(str(error)) from None


class SavedRun:
    """An open file is locked, and the system drops the lock however the process ends."""

    def __init__(self, path: Path, patience: float = PATIENCE_SECONDS) -> None:
        self.path = path
        with _translated():
            self._db = sqlite3.connect(f"{path.absolute().as_uri()}?mode=rw", patience, uri=True)
            try:
                # Exclusive locking also lets the write-ahead log do without shared memory, which
                # a home directory on NFS lacks.
                self._db.execute("PRAGMA locking_mode = EXCLUSIVE")
                self._db.execute("PRAGMA synchronous = OFF")
                self._db.executescript("BEGIN EXCLUSIVE; COMMIT")
            except BaseException:
                self._db.close()
                raise

    @classmethod
    def create(cls, folder: Path, prefix: str) -> Self:
        with _translated():
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            descriptor, name = tempfile.mkstemp(SUFFIX, prefix, folder)
            os.close(descriptor)
        try:
            with _translated(), contextlib.ExitStack() as undo:
                saved = cls(Path(name), CREATOR_PATIENCE_SECONDS)
                undo.callback(saved.close)
                saved._db.execute("PRAGMA journal_mode = WAL")
                saved._db.executescript(SCHEMA)
                undo.pop_all()
        except BaseException:
            remove(Path(name))
            raise
        return saved

    def facts(self) -> dict[str, Any]:
        """Empty if the run was killed before it had saved anything."""
        with _translated():
            application = self._one("PRAGMA application_id")
            version = self._one("PRAGMA user_version")
            if not (application or version or self._one("SELECT count(*) FROM sqlite_master")):
                return {}
            if application != APPLICATION_ID:
                raise StorageError("not a saved run")
            if version > FORMAT:
                raise NewerFormatError(f"format {version}, and this release reads up to {FORMAT}")
            rows = self._db.execute("SELECT name, value FROM facts")
            facts = {name: json.loads(value) for name, value in rows}
        if facts and not all(isinstance(facts.get(name), kind) for name, kind in FACTS.items()):
            raise StorageError("it lacks some of its facts")
        return facts

    def verify(self) -> None:
        with _translated():
            if self._one("PRAGMA quick_check(1)") != "ok":
                raise StorageError("it fails SQLite's integrity check")

    def count(self) -> int:
        with _translated():
            return int(self._one("SELECT count(*) FROM outcomes"))

    def outcome(self, oracle: str, call: str) -> Outcome | None:
        query = "SELECT output, status, seconds, data FROM outcomes WHERE oracle = ? AND call = ?"
        with _translated():
            row = self._db.execute(query, (oracle, _text(call))).fetchone()
            return Outcome(row[0].decode(errors="surrogatepass"), *row[1:]) if row else None

    def best(self) -> Files:
        with _translated():
            rows = self._db.execute("SELECT path, data FROM best")
            return {os.fsdecode(path): data for path, data in rows}

    def write(self, facts: Mapping[str, object], rows: Iterable[Row], best: Files | None) -> None:
        """All or nothing."""
        with _translated():
            # A power cut may then lose the last writes, but cannot damage the file.
            self._db.execute("PRAGMA synchronous = NORMAL")
            with self._db as db:
                for name, value in facts.items():
                    db.execute("REPLACE INTO facts VALUES (?, ?)", (name, json.dumps(value)))
                for oracle, call, ran in rows:
                    output = ran.output.encode(errors="surrogatepass")
                    values = oracle, _text(call), output, ran.status, ran.seconds, ran.data
                    db.execute("REPLACE INTO outcomes VALUES (?, ?, ?, ?, ?, ?)", values)
                if best is not None:
                    db.execute("DELETE FROM best")
                    files = ((os.fsencode(path), data) for path, data in best.items())
                    db.executemany("INSERT INTO best VALUES (?, ?)", files)

    def close(self) -> None:
        self._db.close()

    def delete(self) -> None:
        remove(self.path)  # Before the lock goes, so that nobody resumes a file that is leaving.
        self.close()

    def _one(self, query: str) -> Any:
        return self._db.execute(query).fetchone()[0]


def remove(path: Path) -> None:
    for suffix in ("", "-wal", "-journal"):
        with contextlib.suppress(OSError):
            os.unlink(f"{path}{suffix}")


def _text(key: str) -> str:
    """A probe's name may hold bytes of a command line that are not UTF-8."""
    return key.encode(errors="backslashreplace").decode()
