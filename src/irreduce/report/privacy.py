"""Home directories and user names stay out of a report."""

import getpass
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

NEUTRAL_STEM = "reduced"
PATH_BEGINS = r"(?:(?<![\w.~-])|(?<=-[A-Z]))"
# A log or debug info may come from another machine, so anybody's home counts. LLVM writes a
# backslash as \\ or \5C.
ANY_HOME = r"(/home/|/Users/|[A-Za-z]:(?:\\5C|\\{1,2}|/)Users(?:\\5C|\\{1,2}|/))(\w(?:[\w.-]*\w)?)"
# What follows a package folder is the library's own, and what a maintainer needs.
FOLDERS = re.compile(
    r"""(?<![\w.:/…])~?/(?!dev/)(?:(?:[^\s/"':]+/)*?(?=(?:\w+-)?packages/)|(?:[^\s/"':]+/)+)"""
)
SCRATCH = re.compile(r"""[^\s"']*/irreduce-\w{8}/tmp/""")
NOTHING = "(?!)"


def neutral_name(name: str) -> str:
    return NEUTRAL_STEM + PurePosixPath(name).suffix


@dataclass(frozen=True)
class Privacy:
    home: str
    user: str
    is_anonymous: bool = False
    """No folder is named at all."""
    file_names: tuple[str, ...] = ()
    """Those to replace with a neutral one."""

    @classmethod
    def of_this_user(cls) -> "Privacy":
        user = ""
        with suppress(KeyError, OSError):  # A container's user may have no name.
            user = getpass.getuser()
        return cls(os.path.expanduser("~").rstrip("/"), user)

    @cached_property
    def own_home(self) -> re.Pattern[str]:
        home = rf"{PATH_BEGINS}{re.escape(self.home)}(?![\w-]|\.\w)"
        return re.compile(home if self.home else NOTHING)

    @cached_property
    def own_folder(self) -> re.Pattern[str]:
        """The name only where it is surely a folder's: a user may be called `julia` or `root`."""
        name = re.escape(self.user)
        return re.compile(rf'(?<=[-_/]){name}(?=/)|(?<=/){name}(?=")' if self.user else NOTHING)

    def scrubbed(self, text: str) -> str:
        """For text that people read."""
        text = SCRATCH.sub("", text) if "/irreduce-" in text else text
        for file in self.file_names:
            text = re.sub(rf"(?<![\w-]){re.escape(file)}(?!\w)", lambda m: neutral_name(m[0]), text)
        if self.is_anonymous:
            text = FOLDERS.sub("…/", text)
        text = re.sub(PATH_BEGINS + ANY_HOME, "~", self.own_home.sub("~", text))
        text = self.own_folder.sub("USER", re.sub(ANY_HOME, r"\1USER", text))
        name = re.escape(self.user) or NOTHING
        return re.sub(rf"(?<=/){name}(?![\w.])|(?<![\w.-]){name}(?=@\w)", "USER", text)

    def masked(self, data: bytes) -> bytes:
        """For a file that a tool reads. Lengths stay, since IR gives that of each string."""
        if b"\0" in data:
            return data
        text = self.own_home.sub(lambda found: _crossed_out(found[0]), os.fsdecode(data))
        text = re.sub(ANY_HOME, lambda found: found[1] + _crossed_out(found[2]), text)
        return os.fsencode(self.own_folder.sub(lambda found: _crossed_out(found[0]), text))


def _crossed_out(path: str) -> str:
    return re.sub(rb"[^/]", b"x", os.fsencode(path)).decode()
