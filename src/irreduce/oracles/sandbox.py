"""`--sandbox`: calls under bubblewrap, with no network and one writable folder."""

import functools
import shutil
import subprocess
from collections.abc import Sequence
from pathlib import Path

from irreduce.core.errors import UsageError

ISOLATION = ("--unshare-all", "--cap-drop", "ALL", "--die-with-parent", "--ro-bind", "/", "/")
PRIVATE_MOUNTS = ("--dev", "/dev", "--proc", "/proc")


@functools.cache
def bubblewrap() -> str:
    """The path of a bubblewrap that works here."""
    program = shutil.which("bwrap")
    if not program:
        raise UsageError("--sandbox needs bubblewrap (Linux): install it, or drop --sandbox")
    trial = subprocess.run(
        [program, *ISOLATION, *PRIVATE_MOUNTS, "true"], capture_output=True, text=True
    )
    if trial.returncode:
        raise UsageError(
            f"--sandbox is not possible here ({trial.stderr.strip()}): "
            "allow unprivileged user namespaces, or drop --sandbox"
        )
    return program


def sandboxed(argv: Sequence[str], scratch: Path, cwd: str) -> list[str]:
    writable = ("--bind", str(scratch), str(scratch))
    return [bubblewrap(), *ISOLATION, *PRIVATE_MOUNTS, *writable, "--chdir", cwd, "--", *argv]
