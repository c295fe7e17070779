"""Which of the user's files a command gets to see, and how.

Each worker runs in a mirror of the user's directory, at the same absolute path under a scratch
folder, so that `flags.txt` and `../build/bin/opt` are where the command expects them. What the
command might write to is copied. The rest, which may be a whole LLVM build, is linked.
"""

import contextlib
import os
import re
import shlex
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from irreduce.core.errors import UsageError
from irreduce.core.options import Options
from irreduce.core.task import Input

# Each worker copies this much once, and checks that many files for changes after each call.
COPY_BYTES = 64 << 20
COPY_ENTRIES = 1000
# A file that the command names is likely to be written, so it is copied up to a larger size.
NAMED_COPY_BYTES = 512 << 20
# Of a crowded parent such as /tmp, only this many entries are linked, besides the named ones.
PARENT_LINKS = 300
SCRIPT_BYTES = 64 << 10
NEVER_COPIED = frozenset({".git", ".hg", ".svn", "node_modules"})
WORD = re.compile(r"""[^\s"'`=,;:|&<>(){}$]+""")
WRITTEN = re.compile(rf"""(?:>|\s-o|\btee(?:\s+-a)?)\s*["']?({WORD.pattern})""")


class Packed(NamedTuple):
    """What a mirror would read from the user's disk, for a worker that cannot see it."""

    files: Mapping[Path, tuple[int, bytes]]
    """The mode and content of each copy."""
    targets: Mapping[Path, str]
    """Where the user's own links lead."""
    executables: frozenset[str]
    """Those of the input's files that are."""


@dataclass(frozen=True)
class Workspace:
    """All paths are absolute, as on the user's machine."""

    cwd: Path
    slot: Path
    """The folder that a candidate's files go into: the input itself, or the one that holds it."""
    holds_folder: bool = False
    """The input is a folder."""
    named: tuple[Path, ...] = ()
    """What the command, its scripts and `--with` name, of the things in the mirror."""
    folders: tuple[Path, ...] = field(default=(), compare=False, repr=False)
    copies: tuple[Path, ...] = field(default=(), compare=False, repr=False)
    links: tuple[Path, ...] = field(default=(), compare=False, repr=False)
    read: tuple[Path, ...] = field(default=(), compare=False, repr=False)
    """The files that outcomes are known to depend on."""
    packed: Packed | None = field(default=None, compare=False, repr=False)

    @classmethod
    def around(cls, source: Input, options: Options, command: str = "") -> "Workspace":
        cwd = Path.cwd()
        slot = source.path if source.is_folder else source.path.parent
        extras = [Path(os.path.abspath(path)) for path in options.with_paths]
        for path in extras:
            if not path.exists():
                raise UsageError(f"--with {path} does not exist: check the path")
        texts = list(scripts(command, cwd))
        words = [word for text in texts for word in _words(text)]
        paths = _absolute(w for w in words if w[0] != "/" or w.startswith(str(cwd)))
        named = sorted({*extras, *(p for p in paths if os.path.isdir(p.parent))} - {source.path})
        plan = _Plan(hidden=source.path)
        for folder in (cwd, slot):
            plan.open(folder)
        for path in named:
            plan.name(path)
        plan.copy_tree(extras, unlimited=True)
        # A script's absolute paths lead out of the mirror, so calls may well change those files.
        direct = _absolute([*_words(command), *(word for word in words if word[0] != "/")])
        written = _absolute(word for text in texts for word in WRITTEN.findall(text))
        written |= _absolute([options.output] if options.output else [])
        read = tuple(
            path
            for path in sorted(plan.copies - written)
            if (path in direct or any(map(path.is_relative_to, extras)))
            and not (".reduced" in str(path) or path.suffix == ".pyc")
        )
        plan.copy_tree([cwd, source.path.parent])
        plan.link_the_rest(cwd)
        present = tuple(path for path in named if path in plan.copies or path in extras)
        folders, copies, links = (tuple(sorted(s)) for s in (plan.folders, plan.copies, plan.links))
        return cls(cwd, slot, source.is_folder, present, folders, copies, links, read)

    def pack(self, names: Iterable[str]) -> "Workspace":
        """This workspace with its files inside it. `names` are those of the input's files."""
        targets = {path: os.path.realpath(path) for path in self.links if os.path.islink(path)}
        files = {}
        for path in self.copies:
            with contextlib.suppress(OSError):
                files[path] = path.stat().st_mode & 0o777, path.read_bytes()
        executables = (str(self.slot / name) for name in names)
        runnable = frozenset(path for path in executables if os.access(path, os.X_OK))
        return replace(self, copies=tuple(files), packed=Packed(files, targets, runnable))

    def provides(self, path: Path) -> bool:
        """Whether a packed workspace holds this file."""
        if not self.packed:
            return False
        return Path(self.packed.targets.get(path, path)) in self.packed.files


def _absolute(paths: Iterable[str | Path]) -> set[Path]:
    return {Path(os.path.abspath(path)) for path in paths}


def scripts(command: str, cwd: Path, depth: int = 3) -> Iterator[str]:
    """The command, and the text of each script that it names, directly or through others."""
    yield command
    for word in dict.fromkeys(_words(command)) if depth else ():
        with contextlib.suppress(OSError, ValueError):
            path = cwd / word
            if path.is_file() and path.stat().st_size < SCRIPT_BYTES:
                text = path.read_text(errors="replace")
                if text.startswith("#!") or path.suffix in (".sh", ".bash"):
                    yield from scripts(text, cwd, depth - 1)


def _words(text: str) -> list[str]:
    words = WORD.findall(text)
    with contextlib.suppress(ValueError):
        words += shlex.split(text, comments=True)  # These may hold spaces.
    return [word for word in words if word and "\0" not in word]


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _is_bulk(folder: Path) -> bool:
    return folder.name in NEVER_COPIED or os.path.exists(folder / "pyvenv.cfg")


class _Plan:
    def __init__(self, hidden: Path) -> None:
        self.folders: set[Path] = set()
        self.copies: set[Path] = set()
        self.links: set[Path] = set()
        self._hidden = hidden
        self._bytes, self._count = COPY_BYTES, COPY_ENTRIES

    def open(self, folder: Path) -> None:
        """Make it a real folder in the mirror, so that new files in it stay in the mirror."""
        self.folders |= {folder, *folder.parents}

    def name(self, path: Path) -> None:
        if self._hidden in path.parents or any(map(_is_bulk, (path, *path.parents))):
            return
        self.open(path if os.path.isdir(path) else path.parent)
        # Resolving a link here would break `clang++ -> clang`, so programs that are links stay so.
        runs = os.access(path, os.X_OK) and os.path.islink(path)
        readable = os.path.isfile(path) and os.access(path, os.R_OK)
        if readable and not runs and path.stat().st_size < NAMED_COPY_BYTES:
            self.copies.add(path)

    def copy_tree(self, roots: Iterable[Path], unlimited: bool = False) -> None:
        """Copy breadth first, for as long as the budget lasts."""
        waiting = deque(dict.fromkeys(roots))
        while waiting and (unlimited or self._count > 0):
            path = waiting.popleft()
            if path == self._hidden or (os.path.islink(path) and path not in self.folders):
                continue
            self._count -= 1
            if os.path.isdir(path) and (unlimited or not _is_bulk(path) or path in self.folders):
                self.open(path)
                waiting += _entries(path)
            elif os.path.isfile(path) and os.access(path, os.R_OK) and path not in self.copies:
                size = path.stat().st_size
                if unlimited or size <= self._bytes:
                    self._bytes -= size
                    self.open(path.parent)
                    self.copies.add(path)

    def link_the_rest(self, cwd: Path) -> None:
        placed = {self._hidden, *self.folders, *self.copies}
        for folder in self.folders - {self._hidden}:
            entries = _entries(folder)[: PARENT_LINKS if folder in cwd.parents else None]
            self.links.update(path for path in entries if path not in placed)
