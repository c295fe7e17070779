"""Compilers' caches: one set for each worker, which stays warm and is not the user's."""

import os
from collections.abc import Collection
from pathlib import Path

from irreduce.oracles.supervisor import remove

FOLDERS = {
    "CUDA_CACHE_PATH": "cuda",
    "CUPY_CACHE_DIR": "cupy",
    "NUMBA_CACHE_DIR": "numba",
    "TORCHINDUCTOR_CACHE_DIR": "inductor",
    "TRITON_CACHE_DIR": "triton",
    "WARP_CACHE_PATH": "warp",
}


def settings(cache: Path) -> dict[str, str]:
    """Environment variables."""
    depots = julia_depots(os.environ.get("JULIA_DEPOT_PATH"), cache)
    return {"JULIA_DEPOT_PATH": depots, **{k: str(cache / name) for k, name in FOLDERS.items()}}


def julia_depots(depots: str | None, cache: Path) -> str:
    """A depot path that reads the user's depots, and precompiles into one of ours."""
    given, _, others = (depots or ":").partition(":")
    first, ours = Path(given or "~/.julia").expanduser(), cache / "depot"
    ours.mkdir(parents=True, exist_ok=True)
    for name in ("config", "juliaup"):  # These are looked for in the first depot only.
        (ours / name).unlink(missing_ok=True)
        (ours / name).symlink_to(first.absolute() / name)
    # An empty entry stands for Julia's own depots, and only in first place for the user's too.
    return f"{ours}:{depots}" if given else f"{ours}:{first}::{others}".removesuffix(":")


def forget_numba_functions(cache: Path, folders: Collection[str]) -> None:
    """Those from folders with these names: Numba would miss an edit to a callee in another file."""
    numba = cache / FOLDERS["NUMBA_CACHE_DIR"]
    for name in os.listdir(numba) if numba.is_dir() else ():
        if name.rpartition("_")[0] in folders:
            remove(str(numba / name))
