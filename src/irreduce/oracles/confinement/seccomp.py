"""Pauses each system call that would change a file, until the supervisor has answered it."""

import contextlib
import ctypes
import errno
import fcntl
import functools
import os
import struct
from typing import Literal, NamedTuple

from irreduce.oracles.confinement import linux

Kind = Literal["open", "mkdir", "remove", "rename", "link", "change", "enter"]
"""`link` makes any other entry. `change` is chmod and the like. `enter` goes into a folder."""
Answer = int
"""One of the two below, or a descriptor to hand over as the result of an open."""
PROCEED, DONE = -1, -2

# For x86-64 and for ARM64: the position among a call's numbers, the audit name, and seccomp(2).
MACHINES = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}
# The numbers, the kind, and a letter for each argument: a descriptor, a path, open's flags, a
# mode, other flags, or something else. A capital P is a path whose last link is followed.
CALLS: dict[str, tuple[int, int | None, Kind, str]] = {
    "open": (2, None, "open", "Pom"),
    "creat": (85, None, "open", "Pm"),
    "openat": (257, 56, "open", "dPom"),
    "mkdir": (83, None, "mkdir", "pm"),
    "mkdirat": (258, 34, "mkdir", "dpm"),
    "rmdir": (84, None, "remove", "p"),
    "unlink": (87, None, "remove", "p"),
    "unlinkat": (263, 35, "remove", "dpf"),
    "rename": (82, None, "rename", "pp"),
    "renameat": (264, 38, "rename", "dpdp"),
    "renameat2": (316, 276, "rename", "dpdpf"),
    "link": (86, None, "link", "_p"),
    "linkat": (265, 37, "link", "__dp"),
    "symlink": (88, None, "link", "_p"),
    "symlinkat": (266, 36, "link", "_dp"),
    "mknod": (133, None, "link", "p"),
    "mknodat": (259, 33, "link", "dp"),
    "truncate": (76, 45, "change", "P"),
    "chmod": (90, None, "change", "P"),
    "fchmod": (91, 52, "change", "d"),
    "fchmodat": (268, 53, "change", "dP"),
    "fchmodat2": (452, 452, "change", "dP_f"),
    "chown": (92, None, "change", "P"),
    "fchown": (93, 55, "change", "d"),
    "lchown": (94, None, "change", "p"),
    "fchownat": (260, 54, "change", "dP__f"),
    "utime": (132, None, "change", "P"),
    "utimes": (235, None, "change", "P"),
    "futimesat": (261, None, "change", "dP"),
    "utimensat": (280, 88, "change", "dP_f"),
    "setxattr": (188, 5, "change", "P"),
    "lsetxattr": (189, 6, "change", "p"),
    "fsetxattr": (190, 7, "change", "d"),
    "removexattr": (197, 14, "change", "P"),
    "lremovexattr": (198, 15, "change", "p"),
    "fremovexattr": (199, 16, "change", "d"),
    "chdir": (80, 49, "enter", "P"),
}
WRITING = os.O_WRONLY | os.O_RDWR | os.O_CREAT | os.O_TRUNC
AT_FDCWD, AT_SYMLINK_NOFOLLOW, AT_REMOVEDIR, PATH_MAX = -100, 0x100, 0x200, 4096
LOAD, IF_EQUAL, IF_ANY_BIT, RETURN = 0x20, 0x15, 0x45, 0x06
ALLOW, NOTIFY = 0x7FFF0000, 0x7FC00000
SET_FILTER, KEEP_SPECULATION, NEW_LISTENER, WAIT_KILLABLE = 1, 4, 8, 32
RECEIVE, SEND, ADD_DESCRIPTOR, CONTINUE = 0xC0502100, 0xC0182101, 0x40182103, 1
SET_FLAGS, SAME_CORE = 0x40082104, 1
NOTIFICATION = struct.Struct("QI4xi12x6Q")

_column, _architecture, _seccomp = MACHINES.get(os.uname().machine, (0, 0, 0))
_watched = {
    number: (name, kind, letters)
    for name, (x86, arm, kind, letters) in CALLS.items()
    if (number := (x86, arm)[_column])
}


class Target(NamedTuple):
    path: str
    """Absolute as the process sees it, but with its links and dots."""
    is_relative: bool
    follows: bool


class Write(NamedTuple):
    pid: int
    kind: Kind
    targets: tuple[Target, ...]
    """For a rename, the old name and the new."""
    flags: int
    mode: int


@functools.cache
def program(entering: bool) -> bytes:
    """The filter, in classic BPF. With `entering` it also pauses chdir and opendir."""
    steps = [(LOAD, 0, 0, 4), (IF_EQUAL, 1, 0, _architecture), (RETURN, 0, 0, ALLOW)]
    steps += [(LOAD, 0, 0, 0)]
    for number, (_, kind, letters) in _watched.items():
        if "o" in letters:
            steps += [(IF_EQUAL, 0, 4, number), (LOAD, 0, 0, 16 + 8 * letters.index("o"))]
            steps += [(IF_ANY_BIT, 0, 1, WRITING | os.O_DIRECTORY * entering)]
            steps += [(RETURN, 0, 0, NOTIFY), (RETURN, 0, 0, ALLOW)]
        elif entering or kind != "enter":
            steps += [(IF_EQUAL, 0, 1, number), (RETURN, 0, 0, NOTIFY)]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, (RETURN, 0, 0, ALLOW)])


def install(code: bytes) -> int:
    """On this process and all that it starts. Returns the descriptor to listen on."""
    if not _architecture:
        raise OSError(errno.ENOSYS, "the system calls of this processor are not known")
    steps = ctypes.create_string_buffer(code)
    header = struct.pack("HP", len(code) // 8, ctypes.addressof(steps))
    flags = NEW_LISTENER | KEEP_SPECULATION
    try:  # From Linux 5.19 on, a signal need not interrupt a call that we are looking at.
        return linux.syscall(_seccomp, SET_FILTER, flags | WAIT_KILLABLE, header)
    except OSError:
        return linux.syscall(_seccomp, SET_FILTER, flags, header)


def hasten(listener: int) -> None:
    """From Linux 6.6 on, the answer can be made on the caller's core, which is idle meanwhile."""
    with contextlib.suppress(OSError):
        fcntl.ioctl(listener, SET_FLAGS, SAME_CORE)


class Paused:
    """One system call. Once its process is gone, each method raises `FileNotFoundError`."""

    def __init__(self, listener: int) -> None:
        self._listener, notification = listener, bytearray(NOTIFICATION.size)
        fcntl.ioctl(listener, RECEIVE, notification)
        self._id, self._pid, self._number, *self._arguments = NOTIFICATION.unpack(notification)
        self._flags = 0

    def read(self) -> Write:
        name, kind, letters = _watched[self._number]
        given = dict(zip(letters, self._arguments, strict=False))
        flags = given.get("o", given.get("f", 0)) & 0x7FFFFFFF
        flags |= {"creat": WRITING - os.O_RDWR, "rmdir": AT_REMOVEDIR}.get(name, 0)
        self._flags = flags
        keeps_link = flags & (os.O_NOFOLLOW | os.O_EXCL if kind == "open" else AT_SYMLINK_NOFOLLOW)
        targets, folder = [], AT_FDCWD
        for letter, argument in zip(letters, self._arguments, strict=False):
            if letter == "d":
                folder = ctypes.c_int(argument).value
            elif letter in "pP":
                target = self._target(folder, argument, letter == "P" and not keeps_link)
                # As in `rm -r link/`: a slash at the end makes any such call follow the link.
                is_forced = letter == "P" and target.is_relative and target.path.endswith("/")
                targets.append(target._replace(follows=True) if is_forced else target)
        kind = "enter" if kind == "open" and not flags & WRITING else kind
        targets = targets or [self._target(folder, 0, False)]
        return Write(self._pid, kind, tuple(targets), flags, given.get("m", 0) & 0o7777)

    def answer(self, answer: Answer) -> None:
        if answer in (PROCEED, DONE):
            self._send(0, 0, CONTINUE * (answer == PROCEED))
            return
        request = struct.pack("QIIII", self._id, 0, answer, 0, self._flags & os.O_CLOEXEC)
        try:
            self._send(fcntl.ioctl(self._listener, ADD_DESCRIPTOR, bytearray(request)), 0, 0)
        finally:
            os.close(answer)

    def fail(self, error: int) -> None:
        self._send(0, -error, 0)

    def _send(self, value: int, error: int, flags: int) -> None:
        fcntl.ioctl(self._listener, SEND, struct.pack("QqiI", self._id, value, error, flags))

    def _target(self, folder: int, address: int, follows: bool) -> Target:
        path = ""
        if address:
            with open(f"/proc/{self._pid}/mem", "rb", buffering=0) as memory:
                path = os.fsdecode(os.pread(memory.fileno(), PATH_MAX, address).partition(b"\0")[0])
        if path.startswith("/"):
            return Target(path, False, follows)
        link = "cwd" if folder == AT_FDCWD else f"fd/{folder}"
        base = os.readlink(f"/proc/{self._pid}/{link}")
        base = base if base.startswith("/") else "/proc"  # A pipe or a socket.
        return Target(f"{base}/{path}", bool(path), follows)


def works() -> bool:
    """Whether a child's calls can be paused and read here. WSL, for one, may hold the listener."""
    (ready, says), code = os.pipe(), program(False)
    if not (child := os.fork()):
        try:
            linux.forbid_new_privileges()
            install(code)
            os.write(says, b".")
            os.read(os.pipe()[0], 1)
        finally:
            os._exit(0)
    os.close(says)
    try:
        with open(f"/proc/{child}/mem", "rb"):
            return bool(os.read(ready, 1))
    except OSError:
        return False
    finally:
        os.close(ready)
        os.kill(child, 9)
        os.waitpid(child, 0)
