"""A `clang -cc1` command, as flags that can go one by one."""

import os
import re
import shlex
from collections.abc import Container, Iterable
from typing import NamedTuple, Self

Flag = tuple[str, ...]
"""With its values, as `("-target-cpu", "x86-64")`."""

# Their value may look like a flag itself.
TAKES_ANY_WORD = re.compile(
    r"-(?:mllvm|(?:aux-)?target-feature|plugin-arg-.*|dwarf-debug-flags|record-command-line|M[TQ])"
)
# Each names a file of the user's build, which a call would write over.
OUTPUT = re.compile(
    r"(-(?:dependency-(?:file|dot)|(?:header-include|diagnostic-log|serialize-diagnostic"
    r"|opt-record|stack-usage|stats|coverage-notes)-file|split-dwarf-output|ftime-trace"
    r"|fthin-link-bitcode|fmodule-output))(=.*)?"
)
DROPPED = re.compile(r"-o |-mllvm -crash-diagnostics-dir=")
# Without one of these, clang only parses.
ACTION = re.compile(r"-(?:emit-(?!llvm-uselists)[\w-]+|S|E|analyze|rewrite-\w+)")
MAY_WRITE = re.compile(r"-load |-fpass-plugin=|-mllvm .*/|-fmodules-cache-path=/")
ABSOLUTE_PATH = re.compile(r"(?:^|=)((?:/|[A-Z]:\\).*)")


class Cc1Command(NamedTuple):
    clang: str
    flags: tuple[Flag, ...]

    @classmethod
    def of(cls, clang: str, arguments: Iterable[str]) -> Self:
        """It writes none of the files that the arguments name."""
        flags: list[Flag] = []
        for word in arguments:
            is_due = flags and len(flags[-1]) == 1 and TAKES_ANY_WORD.fullmatch(flags[-1][0])
            if is_due or (flags and not word.startswith("-")):
                flags[-1] += (word,)
            else:
                flags.append((word,))
        return cls(clang, tuple(_harmless(f) for f in flags if not DROPPED.match(" ".join(f))))

    @property
    def text(self) -> str:
        """For a shell, with `{}` for the source."""
        has_output = any(ACTION.fullmatch(flag[0]) for flag in self.flags)
        return self._line(self.flags, f"-o {os.devnull} {{}}" if has_output else "{}")

    @property
    def preprocessing(self) -> str:
        """As a probe."""
        return self._line(
            (f for f in self.flags if not ACTION.fullmatch(f[0])), '-E -o "$PROBE" {}'
        )

    @property
    def may_write(self) -> bool:
        """A plugin, or an option of LLVM's, may write anywhere."""
        return any(MAY_WRITE.match(" ".join(flag)) for flag in self.flags)

    def without(self, gone: Container[Flag]) -> Self:
        return self._replace(flags=tuple(flag for flag in self.flags if flag not in gone))

    def naming_absent_paths(self) -> list[Flag]:
        """The flags that name something which only the machine of the crash has."""
        paths = ((flag, ABSOLUTE_PATH.search(flag[-1])) for flag in self.flags)
        return [flag for flag, path in paths if path and not os.path.exists(path[1])]

    def _line(self, flags: Iterable[Flag], end: str) -> str:
        # A definition such as `-DEMPTY={}` must not be taken for the source.
        words = (shlex.quote(word).replace("{}", "{''}") for flag in flags for word in flag)
        return " ".join([shlex.quote(self.clang), "-cc1", *words, end])


def _harmless(flag: Flag) -> Flag:
    """The flag stays, since writing that file may be what crashes."""
    if not (output := OUTPUT.fullmatch(flag[0])):
        return flag
    if output[2]:
        return (f"{output[1]}={os.devnull}",)
    return (flag[0], os.devnull) if flag[1:] else flag
