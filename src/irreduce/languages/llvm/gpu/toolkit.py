"""Finding NVIDIA's tools, in a CUDA toolkit or in its wheels."""

import functools
import os
import re
import shutil
import site
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path

WHEELS = ("nvidia/cu[0-9]*", "nvidia/cuda_nvcc")
LIBRARY_FOLDERS = ("nvvm/lib64", "lib64", "lib")


def ptxas(python: str | None) -> str | None:
    if shutil.which("ptxas"):
        return "ptxas"
    return next(filter(None, map(_ptxas_in, _roots(python))), None)


def libnvvm(python: str | None) -> tuple[str, str | None] | None:
    """The library, and the ptxas of the same release, which is sure to read its PTX."""
    if chosen := os.environ.get("LIBNVVM"):
        return chosen, None
    for root in _roots(python):
        for folder in LIBRARY_FOLDERS:
            for library in sorted((root / folder).glob("libnvvm.so*")):
                return str(library), _ptxas_in(root)
    return None


@functools.cache
def newest_ptx(ptxas: str) -> int | None:
    """The last PTX version that it reads, as 85 for 8.5. It says so when it meets a later one."""
    with tempfile.TemporaryDirectory(prefix="irreduce-") as folder:
        Path(folder, "probe.ptx").write_text(".version 99.9\n")
        try:
            said = subprocess.run([ptxas, "probe.ptx"], cwd=folder, capture_output=True, timeout=60)
        except (OSError, subprocess.TimeoutExpired):
            return None
    found = re.search(rb"current version is '(\d+)\.(\d)'", said.stderr + said.stdout)
    return int(found[1] + found[2]) if found else None


def _ptxas_in(root: Path) -> str | None:
    return shutil.which("ptxas", path=root / "bin")


def _roots(python: str | None) -> Iterator[Path]:
    """Wheels come first, as they do for numba-cuda, whose IR this most often is."""
    interpreter = shutil.which(python or "python") or shutil.which("python3") or sys.executable
    prefix = Path(interpreter).absolute().parent.parent
    packages = [*sorted(map(str, prefix.glob("lib/python3*/*-packages"))), *site.getsitepackages()]
    for folder in [*packages, site.getusersitepackages()]:
        for wheel in WHEELS:
            yield from sorted(Path(folder).glob(wheel), reverse=True)
    named = (os.environ.get(name) for name in ("CONDA_PREFIX", "CUDA_HOME", "CUDA_PATH"))
    yield from map(Path, filter(None, named))
    if nvcc := shutil.which("nvcc"):
        yield Path(nvcc).resolve().parent.parent
    yield from (Path("/usr/local/cuda"), Path("/opt/cuda"))
