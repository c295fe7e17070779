"""The system calls for namespaces and mounts, which Python 3.11 lacks."""

import contextlib
import ctypes
import errno
import fcntl
import os
import re
import socket
import struct
from typing import Any

CLONE_NEWNS, CLONE_NEWUSER = 0x20000, 0x10000000
CLONE_NEWIPC, CLONE_NEWPID, CLONE_NEWNET = 0x8000000, 0x20000000, 0x40000000
MS_RDONLY, MS_REMOUNT, MS_BIND, MS_MOVE, MS_REC = 1, 0x20, 0x1000, 0x2000, 0x4000
MS_UNBINDABLE, MS_PRIVATE, MS_SLAVE = 1 << 17, 1 << 18, 1 << 19
# A remount in a user namespace must repeat these.
LOCKED_FLAGS = {"nosuid": 2, "nodev": 4, "noexec": 8}
MNT_DETACH, UMOUNT_NOFOLLOW = 2, 8
PR_CAPBSET_DROP, PR_SET_NO_NEW_PRIVS = 24, 38
SIOCSIFFLAGS, IFF_UP = 0x8914, 1

_libc = ctypes.CDLL(None, use_errno=True)


def _checked(result: int) -> int:
    if result < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return result


def syscall(number: int, *arguments: Any) -> int:
    words = (ctypes.c_long(a) if isinstance(a, int) else a for a in arguments)
    return _checked(_libc.syscall(ctypes.c_long(number), *words))


def unshare(namespaces: int) -> None:
    """Without the privilege for it, inside a user namespace in which we keep our own ids."""
    try:
        _checked(_libc.unshare(namespaces))
    except PermissionError:
        user, group = os.geteuid(), os.getegid()
        _checked(_libc.unshare(namespaces | CLONE_NEWUSER))
        maps = {"setgroups": "deny", "uid_map": f"{user} {user} 1", "gid_map": f"{group} {group} 1"}
        for name, text in maps.items():
            with open(f"/proc/self/{name}", "w") as file:
                file.write(text)


def mount(source: str, target: str, kind: str = "", flags: int = 0, options: str = "") -> None:
    paths = os.fsencode(source), os.fsencode(target)
    _checked(_libc.mount(*paths, kind.encode(), ctypes.c_ulong(flags), options.encode()))


def bind(source: str, target: str, with_mounts_below: bool = True) -> None:
    mount(source, target, flags=MS_BIND | MS_REC * with_mounts_below)


def make_read_only(target: str, locked: int) -> None:
    try:
        mount("", target, flags=MS_REMOUNT | MS_BIND | MS_RDONLY | locked)
    except OSError as error:  # What we cannot reach, no call can.
        if error.errno not in (errno.EACCES, errno.ENOENT, errno.EINVAL):
            raise


def unmount(target: str) -> None:
    """All that is mounted there, if anything. Processes keep what they have open."""
    while _libc.umount2(os.fsencode(target), MNT_DETACH | UMOUNT_NOFOLLOW) == 0:
        pass


def mounts() -> dict[str, int]:
    """Each mount point, with its locked flags."""
    found = {}
    with open("/proc/self/mountinfo", "rb") as table:
        for row in table:
            point, options = row.split(b" ")[4:6]
            point = re.sub(rb"\\([0-7]{3})", lambda octal: bytes([int(octal[1], 8)]), point)
            flags = (LOCKED_FLAGS.get(option, 0) for option in options.decode().split(","))
            found[os.fsdecode(point)] = sum(flags)
    return found


def listening_sockets() -> set[str]:
    """The paths of this machine's services."""
    with contextlib.suppress(OSError), open("/proc/net/unix", "rb") as table:
        return set(map(os.fsdecode, re.findall(rb"(?m) \d+ (/.*)$", table.read())))
    return set()


def start_loopback() -> None:
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def forbid_new_privileges() -> None:
    _checked(_libc.prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0))


def drop_capabilities() -> None:
    """From the next program on, even for root."""
    capability = 0
    while _libc.prctl(PR_CAPBSET_DROP, capability, 0, 0, 0) == 0:
        capability += 1
    forbid_new_privileges()
