"""Runs irreduce as a user who is not root, who can write in one folder, on a lesser machine.

As a script: `machines.py CALL,... PROGRAM...` runs the program with those system calls refused.
"""

import contextlib
import errno
import functools
import os
import stat
import struct
import subprocess
import sys

from irreduce.oracles.confinement import linux, seccomp

NUMBERS = {"unshare": (272, 97), "mount": (165, 40), "seccomp": (317, 277), "landlock": (444, 444)}
LACKS = {
    "overlays": (),
    "landlock": ("unshare",),  # As in a container.
    "ubuntu": ("mount",),  # AppArmor allows the namespace, but nothing in it.
    "unwatched overlays": ("seccomp",),
    "unwatched landlock": ("unshare", "seccomp"),
    "nothing": ("unshare", "landlock"),
}


def as_a_user(folder, machine="overlays", mounts=()):
    """The words to put before a command."""
    from support import missing, need

    need("bwrap")
    if lacking := _lacking("landlock" if "landlock" in machine or machine == "ubuntu" else ""):
        missing(lacking)
    box = "bwrap --ro-bind / / --dev /dev --bind /proc /proc --unshare-user --uid 1000 --gid 1000"
    box = [*box.split(), "--cap-drop", "ALL", "--die-with-parent", "--bind", folder, folder]
    refusing = [sys.executable, __file__, ",".join(LACKS[machine])] if LACKS[machine] else []
    return [*map(str, [*box, *mounts]), "--", *refusing]


@functools.cache
def _lacking(feature):
    nested = "bwrap --ro-bind / / --bind /proc /proc --unshare-user unshare -Urm true"
    if subprocess.run(nested.split(), capture_output=True).returncode:
        return "user namespaces"
    if feature == "landlock":
        with contextlib.suppress(OSError):
            return linux.syscall(NUMBERS["landlock"][0], None, 0, 1) and None
        return "Landlock"
    return None


def snapshot(folder):
    """Each entry's kind, mode and content, and each file's date."""
    found = {}
    for path in folder.rglob("*"):
        status = path.lstat()
        content = None
        if stat.S_ISREG(status.st_mode):
            content = path.read_bytes(), status.st_mtime_ns
        found[path] = status.st_mode, os.readlink(path) if path.is_symlink() else content
    return found


if __name__ == "__main__":
    import ctypes

    steps = [(seccomp.LOAD, 0, 0, 0)]
    for name in sys.argv[1].split(","):
        number = NUMBERS[name][seccomp.MACHINES[os.uname().machine][0]]
        steps += [(seccomp.IF_EQUAL, 0, 1, number), (seccomp.RETURN, 0, 0, 0x50000 | errno.EPERM)]
    steps += [(seccomp.RETURN, 0, 0, seccomp.ALLOW)]
    code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
    linux.forbid_new_privileges()
    header = struct.pack("HP", len(steps), ctypes.addressof(code))
    linux.syscall(seccomp.MACHINES[os.uname().machine][2], seccomp.SET_FILTER, 0, header)
    os.execvp(sys.argv[2], sys.argv[2:])
