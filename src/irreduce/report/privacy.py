"""Home directories and user names stay out of a report."""

import getpass
import os
import re
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

# A log or debug info may come from another machine, so anybody's home counts. LLVM writes a
# backslash as \\ or \5C.
ANY_HOME = r"(?<![\w.~-])(?:/home/|/Users/|[A-Za-z]:(?:\\5C|\\{1,2}|/)Users(?:\\5C|\\{1,2}|/))"
NAME = r"\w(?:[\w.-]*\w)?"
NAME_ENDS = r"(?![\w-]|\.\w)"


@dataclass(frozen=True)
class Privacy:
    home: str
    user: str

    @classmethod
    def of_this_user(cls) -> "Privacy":
        user = ""
        with suppress(KeyError, OSError):  # A container's user may have no name.
            user = getpass.getuser()
        return cls(os.path.expanduser("~").rstrip("/"), user)

    @cached_property
    def own_home(self) -> re.Pattern[str]:
        return re.compile(rf"(?<![\w.~/]){re.escape(self.home)}{NAME_ENDS}" if self.home else "$^_")

    @cached_property
    def own_name(self) -> re.Pattern[str]:
        """Only in a path or an address: a user may be called `test`, `julia` or `root`."""
        name = re.escape(self.user)
        in_path = rf"(?<=/){name}(?![\w.])|(?<=[-_]){name}(?=/)|(?<![\w.-]){name}(?=@\w)"
        return re.compile(in_path if self.user else "$^_")

    def scrubbed(self, text: str) -> str:
        """For text that people read."""
        text = re.sub(ANY_HOME + NAME, "~", self.own_home.sub("~", text))
        return self.own_name.sub("USER", text)

    def masked(self, data: bytes) -> bytes:
        """For a file that a tool reads. Lengths stay, since IR gives that of each string."""

        def crossed_out(found: re.Match[str]) -> str:
            return re.sub(r"[^/]", lambda c: "x" * len(os.fsencode(c[0])), found[0])

        if b"\0" in data:
            return data
        text = os.fsdecode(data)
        text = self.own_home.sub(crossed_out, text)
        text = re.sub(f"({ANY_HOME})({NAME})", lambda m: m[1] + "x" * len(os.fsencode(m[2])), text)
        return os.fsencode(self.own_name.sub(crossed_out, text))
