"""Home directories, user names and secrets stay out of a report."""

import getpass
import os
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import PurePosixPath

from irreduce.failures.masks import without_scratch
from irreduce.report import credentials

NEUTRAL_STEM = "reduced"
PATH_BEGINS = r"(?:(?<![\w.~-])|(?<=-[A-Z]))"
# A log or debug info may come from another machine, so anybody's home counts. LLVM writes a
# backslash as \\ or \5C.
ANY_HOME = r"(/home/|/Users/|[A-Za-z]:(?:\\5C|\\{1,2}|/)Users(?:\\5C|\\{1,2}|/))(\w(?:[\w.-]*\w)?)"
# What follows a package folder is the library's own, and what a maintainer needs.
FOLDERS = re.compile(
    r"""(?<![\w.:/…])~?/(?!dev/)(?:(?:[^\s/"':]+/)*?(?=(?:\w+-)?packages/)|(?:[^\s/"':]+/)+)"""
)
SECRET_PART = re.compile(r"""(\\0A|\\.|["'\s]|(?<=["']),)|.""")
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
    secrets: frozenset[str] = frozenset()
    """Those that are known, and so are crossed out even where nothing marks them as secrets."""
    spared: frozenset[str] = frozenset()
    """Those that stay, since the failure needs them."""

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

    @cached_property
    def _known_secret(self) -> re.Pattern[str]:
        # A password such as "secret" is also a word of the program and of its messages.
        telling = (s for s in self.secrets if not credentials.PLAIN_WORD.fullmatch(s))
        return re.compile("|".join(map(re.escape, sorted(telling, key=len)[::-1])) or NOTHING)

    def _secret_spans(self, text: str) -> Iterator[tuple[int, int]]:
        yield from credentials.spans(text)
        yield from (found.span() for found in self._known_secret.finditer(text))

    def secrets_in(self, data: bytes) -> set[str]:
        text = "" if b"\0" in data else os.fsdecode(data)
        return {text[start:end] for start, end in self._secret_spans(text)}

    def crossed(self, text: str) -> str:
        """With an `x` for each byte of a secret, but for the escapes and quotes within a key."""
        pieces, at = [], 0
        for start, end in sorted(self._secret_spans(text)):
            if end > at and text[start:end] not in self.spared:
                start = max(start, at)
                secret = SECRET_PART.sub(lambda c: c[1] or "x" * _bytes(c[0]), text[start:end])
                pieces += [text[at:start], secret]
                at = end
        return "".join([*pieces, text[at:]])

    def without_secrets(self, data: bytes) -> bytes:
        return data if b"\0" in data else os.fsencode(self.crossed(os.fsdecode(data)))

    def scrubbed(self, text: str) -> str:
        """For text that people read."""
        text = without_scratch(self.crossed(text))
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
        text = self.own_home.sub(
            lambda found: _crossed_out(found[0]), self.crossed(os.fsdecode(data))
        )
        text = re.sub(ANY_HOME, lambda found: found[1] + _crossed_out(found[2]), text)
        return os.fsencode(self.own_folder.sub(lambda found: _crossed_out(found[0]), text))


def _bytes(text: str) -> int:
    return len(text.encode(errors="replace"))


def _crossed_out(path: str) -> str:
    return re.sub(rb"[^/]", b"x", os.fsencode(path)).decode()
