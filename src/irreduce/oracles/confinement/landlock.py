"""Landlock, with which any process can give up writing outside some folders."""

import contextlib
import os
import struct
from collections.abc import Iterable

from irreduce.oracles.confinement import linux

CREATE_RULESET, ADD_RULE, RESTRICT_SELF = 444, 445, 446
ASK_VERSION, PATH_BENEATH = 1, 1
WRITE_FILE, REMOVE_AND_MAKE, REFER, TRUNCATE = 1 << 1, 0x1FF << 4, 1 << 13, 1 << 14
# Drivers and terminals are written to, but nothing there is anybody's file.
DEVICES = ("/dev", "/proc")


def ruleset(writable: Iterable[str]) -> int:
    """A descriptor for `restrict`. Raises `OSError` where the kernel has no Landlock."""
    version = linux.syscall(CREATE_RULESET, None, 0, ASK_VERSION)
    on_files = WRITE_FILE | TRUNCATE * (version >= 3)
    handled = on_files | REMOVE_AND_MAKE | REFER * (version >= 2)
    rules = linux.syscall(CREATE_RULESET, struct.pack("Q", handled), 8, 0)
    for path in (*DEVICES, *writable):
        rights = handled if os.path.isdir(path) and path not in DEVICES else on_files
        with contextlib.suppress(FileNotFoundError):
            place = os.open(path, os.O_PATH)
            linux.syscall(ADD_RULE, rules, PATH_BENEATH, struct.pack("=Qi", rights, place), 0)
            os.close(place)
    return rules


def restrict(rules: int) -> None:
    """This process, and all that it starts."""
    linux.forbid_new_privileges()
    linux.syscall(RESTRICT_SELF, rules, 0)
