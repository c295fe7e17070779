"""What the user gave."""

import json
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path, PurePosixPath

from irreduce.core.candidate import Files

SAMPLE_BYTES = 4096


def plain_text(data: bytes) -> bytes:
    """Without UTF-16, a byte order mark or CRLF. Other bytes stay, since IR counts them."""
    if (encoding := json.detect_encoding(data)) != "utf-8":
        errors = "surrogateescape" if encoding == "utf-8-sig" else "replace"
        data = data.decode(encoding, errors).encode(errors=errors)
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n") if b"\n" in data else data.replace(b"\r", b"\n")
    return data


@dataclass(frozen=True)
class Input:
    """Read and decompressed."""

    label: str
    """What to call it in messages."""
    path: Path
    """Absolute, without `.xz` or the like. For standard input, a name in the working directory."""
    files: Files
    is_folder: bool = False
    real_path: Path | None = None
    """What was read, with links resolved."""
    inode: tuple[int, int] | None = None
    """Its device and number, which also tell it under another name, or as standard input."""
    companion: "Input | None" = None
    """The other file of the pair that a crashing clang leaves. It is never written over either.
    The script only locates its source. The source, which is what gets reduced, holds the script."""

    @property
    def crash_script(self) -> "Input | None":
        return self.companion if self.companion and self.companion.files else None

    @property
    def name(self) -> str:
        return self.path.name

    @property
    def data(self) -> bytes:
        """The content of an input that is one file."""
        return self.files[self.name]

    @cached_property
    def text(self) -> bytes:
        return plain_text(self.data)

    @property
    def is_binary(self) -> bool:
        """Its zero bytes are not those of UTF-16."""
        head = self.text[:SAMPLE_BYTES]
        strays = head.count(b"\0") + head.count("\ufffd".encode())
        return b"\0" in self.data[:SAMPLE_BYTES] and strays > 1

    def entry(self, chosen: str | None) -> str:
        """The file to run: the input itself, or the one of a folder that `--entry` has chosen."""
        return chosen or "" if self.is_folder else self.name

    def suffix(self, chosen: str | None) -> str:
        return PurePosixPath(self.entry(chosen)).suffix.lower()

    def with_text_of(self, entry: str) -> dict[str, bytes]:
        """The files as they are, but for an entry in UTF-16, which compilers do not read."""
        files = dict(self.files)
        if b"\0" in files.get(entry, b""):
            files[entry] = plain_text(files[entry]) if self.is_folder else self.text
        return files
