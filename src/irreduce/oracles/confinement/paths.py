"""Absolute paths as strings, since pathlib would be the dearest part of watching a write."""

import errno
import os
from collections.abc import Callable, Iterable, Iterator

MOST_LINKS = 40


def is_under(path: str, folder: str) -> bool:
    """A folder counts as under itself."""
    return path == folder or path.startswith(folder if folder == "/" else folder + "/")


def is_under_any(path: str, folders: Iterable[str]) -> bool:
    return any(is_under(path, folder) for folder in folders)


def lineage(path: str) -> Iterator[str]:
    """The path, and then each folder above it."""
    while path != "/":
        yield path
        path = os.path.dirname(path)
    yield path


def resolve(path: str, follows: bool, target_of: Callable[[str], str | None]) -> str:
    """Like `realpath`, for a tree in which `target_of` reads links.

    A link at the very end is followed only if `follows`.
    """
    waiting, resolved, links = path.rstrip("/").split("/")[::-1], "", 0
    while waiting:
        name = waiting.pop()
        if name == "..":
            resolved = resolved.rpartition("/")[0]
        elif name not in ("", "."):
            step = f"{resolved}/{name}"
            if (waiting or follows) and (target := target_of(step)):
                if (links := links + 1) > MOST_LINKS:
                    raise OSError(errno.ELOOP, os.strerror(errno.ELOOP))
                waiting += target.split("/")[::-1]
                resolved = "" if target.startswith("/") else resolved
            else:
                resolved = step
    return resolved or "/"


def cost_to_copy(path: str, most: int) -> int:
    """About the bytes in a file or a tree. The count stops once it is past `most`."""
    total, waiting = 0, [path]
    while waiting and total <= most:
        path = waiting.pop()
        total += os.lstat(path).st_size + 8192  # Each entry takes time, even an empty one.
        if os.path.isdir(path) and not os.path.islink(path):
            waiting += (os.path.join(path, name) for name in os.listdir(path))
    return total
