"""Confinement by another program, where the supervisor cannot do it."""

import functools
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence

from irreduce.core.errors import UsageError
from irreduce.oracles.confinement.plan import Plan

ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--ro-bind", "/", "/")
PRIVATE_MOUNTS = ("--dev", "/dev", "--proc", "/proc")
SANDBOX_EXEC = "/usr/bin/sandbox-exec"


def wrapper(plan: Plan) -> Sequence[str]:
    """What to put before each command. Empty if this machine has nothing for it."""
    writable = (plan.scratch, *plan.writable)
    if plan.sandbox:
        binds = (word for path in writable for word in ("--bind-try", path, path))
        return [_bubblewrap(), *ISOLATION, *PRIVATE_MOUNTS, *binds, "--"]
    if plan.confines and sys.platform == "darwin" and _seatbelt_works():
        return [SANDBOX_EXEC, "-p", seatbelt_profile([*writable, *plan.logs])]
    return ()


def seatbelt_profile(writable: Sequence[str]) -> str:
    """For macOS, which keeps compilers' caches in a folder of each user's under /var/folders."""
    places = " ".join(f"(subpath {json.dumps(path, ensure_ascii=False)})" for path in writable)
    system = '(subpath "/dev") (regex #"^/private/var/folders/[^/]+/[^/]+/(C/|T/xcrun_db)")'
    return f"(version 1) (allow default) (deny file-write*) (allow file-write* {system} {places})"


@functools.cache
def _seatbelt_works() -> bool:
    """It does not inside another sandbox."""
    trial = [SANDBOX_EXEC, "-p", seatbelt_profile([]), "/usr/bin/true"]
    return (
        os.path.exists(SANDBOX_EXEC) and not subprocess.run(trial, capture_output=True).returncode
    )


@functools.cache
def _bubblewrap() -> str:
    """It may be allowed the namespaces that we are not."""
    program = shutil.which("bwrap")
    if not program:
        raise UsageError(
            "--sandbox needs user namespaces (Linux), or else bubblewrap: "
            "allow them, install it, or drop --sandbox"
        )
    trial = subprocess.run(
        [program, *ISOLATION, *PRIVATE_MOUNTS, "true"], capture_output=True, text=True
    )
    if trial.returncode:
        raise UsageError(
            f"--sandbox is not possible here ({trial.stderr.strip()}): "
            "allow unprivileged user namespaces, or drop --sandbox"
        )
    return program
