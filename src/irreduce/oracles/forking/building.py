"""The C files of this folder, compiled once into the user's cache."""

import hashlib
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import platformdirs

FOLDER = Path(__file__).parent
COMPILE = ("cc", "-O2", "-pipe")
FLAGS = {"server.c": ("-shared", "-fPIC", "-ldl"), "relay.c": ()}


def may_build() -> bool:
    return sys.platform == "linux" and bool(shutil.which(COMPILE[0]))


def built(name: str) -> Path | None:
    """None where that cannot be done."""
    try:
        system = os.uname().machine, os.confstr("CS_GNU_LIBC_VERSION")
        texts = [(FOLDER / part).read_bytes() for part in (name, "relay.h")]
        digest = hashlib.sha256(repr((texts, system)).encode()).hexdigest()[:16]
        path = platformdirs.user_cache_path("irreduce") / f"fork-{Path(name).stem}-{digest}"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=path.parent) as folder:
                argv = [*COMPILE, "-o", made := f"{folder}/made", str(FOLDER / name), *FLAGS[name]]
                subprocess.run(argv, check=True, capture_output=True)
                os.replace(made, path)
    except (OSError, ValueError, subprocess.CalledProcessError):
        return None
    return path
