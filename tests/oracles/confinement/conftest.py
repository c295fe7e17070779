import shutil
import subprocess
import textwrap
from pathlib import Path

import pytest
from machines import as_a_user, snapshot
from support import IRREDUCE

FILES = {
    "home/drafts/thesis.tex": "thesis\n",
    "home/runs/latest/state": "state\n",
    "home/runs/first/state": "older\n",
    "home/shared/prices.csv": "1,2,3\n",
    "home/work/results/final.csv": "three days\n",
    "disk/table.bin": "table\n",
}


class User:
    """Has a home folder with work in it, where `store` is a link to another disk."""

    def __init__(self, folder, monkeypatch):
        self.folder, self.files = folder, folder / "files"
        self.home, self.work = self.files / "home", self.files / "home/work"
        for name, text in FILES.items():
            self.write(self.files / name, text)
        (self.work / "store").symlink_to(self.files / "disk")
        for name in ("tmp", "cache", "out"):
            (folder / name).mkdir()
        monkeypatch.setenv("HOME", str(self.home))
        monkeypatch.setenv("TMPDIR", str(folder / "tmp"))
        monkeypatch.setenv("XDG_CACHE_HOME", str(folder / "cache"))
        monkeypatch.chdir(self.work)

    def write(self, name, text):
        path = self.work / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(textwrap.dedent(text).lstrip("\n"))
        path.chmod(0o755 if path.read_text().startswith("#!") else 0o644)
        return path

    def reduce(self, name, *arguments, machine="overlays", mounts=()):
        """Adds `result`, and `changed`: the user's files that are not as they were."""
        before, out = snapshot(self.files), self.folder / "out" / Path(name).name
        shutil.rmtree(out, ignore_errors=True)
        command = [*IRREDUCE, name, *map(str, arguments), "-o", str(out)]
        done = subprocess.run(
            [*as_a_user(self.folder, machine, mounts), *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=600,
        )
        assert 'File "' not in done.stderr.split("  | ")[0], done.stderr
        assert not list((self.folder / "tmp").iterdir())
        after = snapshot(self.files)
        differing = (path for path in {*before, *after} if before.get(path) != after.get(path))
        done.changed = sorted(str(path.relative_to(self.files)) for path in differing)
        done.result = out.read_text() if out.is_file() else None
        return done


@pytest.fixture
def user(tmp_path, monkeypatch):
    return User(tmp_path, monkeypatch)
