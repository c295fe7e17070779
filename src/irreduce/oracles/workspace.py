"""What a call needs of the user's files; workplace.py provides it.

Most of this is for a mirror: the user's directory at the same absolute path under a scratch
folder, so that `flags.txt` and `../build/bin/opt` are where the command expects them. What the
command might write to is copied. The rest, which may be a whole LLVM build, is linked.
"""

import contextlib
import os
from collections import deque
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from irreduce.core.errors import UsageError
from irreduce.core.input import Input
from irreduce.core.options import Options
from irreduce.core.oracle import Containment
from irreduce.oracles.confinement.needs import Needs
from irreduce.oracles.confinement.plan import Plan
from irreduce.oracles.scripts import sources

# Each worker copies this much once, and checks that many files for changes after each call.
COPY_BYTES = 64 << 20
COPY_ENTRIES = 1000
# A file that the command names is likely to be written, so it is copied up to a larger size.
NAMED_COPY_BYTES = 512 << 20
# Of a crowded parent such as /tmp, only this many entries are linked, besides the named ones.
PARENT_LINKS = 300
NEVER_COPIED = frozenset({".git", ".hg", ".svn", "node_modules"})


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
    needs: Needs = field(compare=False, repr=False)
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
    original: bytes | None = field(default=None, compare=False, repr=False)
    """The input, if it must stay at its own path, with the candidate beside it."""

    @classmethod
    def around(
        cls,
        source: Input,
        options: Options,
        command: str = "",
        names: Iterable[str] = (),
        executes: bool = True,
    ) -> "Workspace":
        """`names` are those of a candidate's files, where they are not the input's."""
        cwd, writable = Path.cwd(), options.writable_paths
        needs = Needs.of(source, names or source.files, command, executes, writable)
        slot = source.path if source.is_folder else source.path.parent
        extras = [Path(os.path.abspath(path)) for path in options.with_paths]
        for path in extras:
            if not path.exists():
                raise UsageError(f"--with {path} does not exist: check the path")
        texts = sources(command, cwd)
        said = [word for text in texts for word in text.mentions]
        paths = _absolute(w for w in said if w[0] != "/" or w.startswith(str(cwd)))
        named = sorted({*extras, *(p for p in paths if os.path.isdir(p.parent))} - {source.path})
        layout = _Layout(hidden=source.path)
        for folder in (cwd, slot):
            layout.open(folder)
        for path in named:
            layout.name(path)
        layout.copy_tree(extras, unlimited=True)
        # A script's absolute paths lead out of the mirror, so calls may well change those files.
        direct = _absolute([*texts[0].mentions, *(word for word in said if word[0] != "/")])
        written = _absolute(word for text in texts for word in text.script.written())
        written |= _absolute([options.output] if options.output else [])
        read = tuple(
            path
            for path in sorted(layout.copies - written)
            if (path in direct or any(map(path.is_relative_to, extras)))
            and not any(map(path.is_relative_to, writable))
            and not (".reduced" in str(path) or path.suffix == ".pyc")
        )
        layout.copy_tree([cwd, source.path.parent])
        # A link would not do for a folder that the program removes.
        for path in _absolute(word for word in needs.mentioned if word[0] != "/"):
            if os.path.isdir(path) and not source.is_folder:
                layout.name(path)
        layout.link_instead(writable, kept=(cwd, slot))
        layout.link_the_rest(cwd)
        present = tuple(path for path in named if path in layout.copies or path in extras)
        folders, copies, links = (
            tuple(sorted(s)) for s in (layout.folders, layout.copies, layout.links)
        )
        return cls(cwd, slot, needs, source.is_folder, present, folders, copies, links, read)

    def plan(self, containment: Containment) -> Plan | None:
        return self.needs.plan((self.cwd, self.slot), containment)

    def pack(self, names: Iterable[str]) -> "Workspace":
        """This workspace with its files inside it. `names` are those of the input's files."""
        targets = {path: os.path.realpath(path) for path in self.links if os.path.islink(path)}
        files = {}
        for path in self.copies:
            with contextlib.suppress(OSError):
                files[path] = path.stat().st_mode & 0o777, path.read_bytes()
        executables = (str(self.slot / name) for name in names)
        runnable = frozenset(path for path in executables if os.access(path, os.X_OK))
        packed, needs = Packed(files, targets, runnable), replace(self.needs, absent=())
        return replace(self, copies=tuple(files), packed=packed, needs=needs)

    def is_executable(self, path: Path) -> bool:
        """For one of the input's files."""
        return str(path) in self.packed.executables if self.packed else os.access(path, os.X_OK)

    def provides(self, path: Path) -> bool:
        """Whether a packed workspace holds this file."""
        if not self.packed:
            return False
        return Path(self.packed.targets.get(path, path)) in self.packed.files


def _absolute(paths: Iterable[str | Path]) -> set[Path]:
    return {Path(os.path.abspath(path)) for path in paths}


def _entries(folder: Path) -> list[Path]:
    try:
        return sorted(folder.iterdir())
    except OSError:
        return []


def _is_bulk(folder: Path) -> bool:
    return folder.name in NEVER_COPIED or os.path.exists(folder / "pyvenv.cfg")


class _Layout:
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

    def link_instead(self, paths: Iterable[Path], kept: Iterable[Path]) -> None:
        """So that writes there are real. The folders above those `kept` cannot be links."""
        needed = {folder for path in kept for folder in (path, *path.parents)}
        for path in paths:
            self.copies = {copy for copy in self.copies if not copy.is_relative_to(path)}
            self.folders = {f for f in self.folders if f in needed or not f.is_relative_to(path)}
            if path.parent in self.folders and path not in self.folders:
                self.links.add(path)

    def link_the_rest(self, cwd: Path) -> None:
        placed = {self._hidden, *self.folders, *self.copies}
        for folder in self.folders - {self._hidden}:
            entries = _entries(folder)[: PARENT_LINKS if folder in cwd.parents else None]
            self.links.update(path for path in entries if path not in placed)
