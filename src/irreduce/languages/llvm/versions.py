"""Tells a failure of the user's from one that only comes of checking with another LLVM."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from irreduce.core.failure import Failure
from irreduce.core.options import Options
from irreduce.languages.llvm.model.dialect import (
    FIRST_WITH_NEW_FLOATS,
    NEWEST_KNOWN,
    has_typed_pointers,
    producer_version,
)
from irreduce.languages.llvm.oracles import installs, readers
from irreduce.languages.llvm.oracles.installs import Llvm, Respelling

# The rules of SSA form. Those for debug info, attributes and intrinsics change with each release.
TIMELESS = re.compile(r"dominate|PHI ?[Nn]ode|[Ee]ntry block|[Tt]erminator|Referring to")
BYTE_TYPE = re.compile(rb"^[^;\n\"]*[ (\[]b(?:8|16|32|64|128)[ ,>\])]", re.MULTILINE)


class Missing(NamedTuple):
    why: str
    remedy: str


NO_OLD_LLVM = Missing("has typed pointers", "install LLVM 14 (apt install llvm-14)")
NO_NEW_LLVMLITE = Missing(
    "may be in a newer dialect",
    "install irreduce by itself (pipx or uv tool), which brings a newer llvmlite",
)


def missing(data: bytes, tried: Sequence[Llvm], options: Options) -> Missing | None:
    """A parse error is ours, and not the user's, if no LLVM here speaks the dialect."""
    if has_typed_pointers(data):
        return None if any(map(readers.speaks_typed_pointers, tried)) else NO_OLD_LLVM
    if (options.gpu or "").startswith("nvvm:"):
        return None
    is_recent = max(llvm.version for llvm in tried) >= NEWEST_KNOWN
    return newer(data, tried) or (None if is_recent else NO_NEW_LLVMLITE)


def newer(data: bytes, tried: Sequence[Llvm]) -> Missing | None:
    has_new_syntax = any(isinstance(llvm, Respelling) for llvm in tried) or BYTE_TYPE.search(data)
    needed = max(producer_version(data) or 0, FIRST_WITH_NEW_FLOATS * bool(has_new_syntax))
    if needed <= max(NEWEST_KNOWN, *(llvm.version for llvm in tried)):
        return None
    return Missing(f"needs LLVM {needed} or newer", "name such an opt or libLLVM with --llvm")


def may_cause(failure: Failure, data: bytes, llvm: Llvm, is_chosen: bool) -> bool:
    """Whether the module's own LLVM might not make this complaint. `is_chosen` by the user."""
    if failure.kind != "verifier" or TIMELESS.search(failure.message):
        return False
    default = FIRST_WITH_NEW_FLOATS if isinstance(llvm, Respelling) else llvm.version
    version = producer_version(data) or default
    # A newer LLVM upgrades what it reads, though not every intrinsic.
    is_left_behind = version < llvm.version and "ntrinsic" in failure.message and not is_chosen
    return version > llvm.version > 0 or is_left_behind


def producer(data: bytes) -> Llvm | None:
    """The LLVM that made the module, if it is installed."""
    version = producer_version(data)
    return next((llvm for llvm in installs.installed() if llvm.version == version), None)


def doubt(data: bytes, llvm: Llvm) -> str:
    version = producer_version(data) or FIRST_WITH_NEW_FLOATS
    return (
        f"That may be a mismatch of versions and no bug: it comes from LLVM {version}, and was "
        f"checked with {llvm}. Name its own with --llvm."
    )
