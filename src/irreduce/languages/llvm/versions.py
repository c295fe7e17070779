"""Tells a failure of the user's from one that only comes of checking with another LLVM."""

import re
import shlex
from collections.abc import Callable, Sequence
from itertools import islice
from typing import NamedTuple

from irreduce.core.failure import Failure
from irreduce.core.options import Options
from irreduce.core.oracle import Probing
from irreduce.languages.llvm.model.dialect import (
    FIRST_WITH_NEW_FLOATS,
    LLVMLITES_NEWEST,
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
    is_recent = max(llvm.version for llvm in tried) >= LLVMLITES_NEWEST
    return newer(data, tried) or (None if is_recent else NO_NEW_LLVMLITE)


def newer(data: bytes, tried: Sequence[Llvm]) -> Missing | None:
    has_new_syntax = any(isinstance(llvm, Respelling) for llvm in tried) or BYTE_TYPE.search(data)
    needed = max(producer_version(data) or 0, FIRST_WITH_NEW_FLOATS * bool(has_new_syntax))
    if needed <= max([LLVMLITES_NEWEST, *(llvm.version for llvm in tried)]):
        return None
    return Missing(f"needs LLVM {needed} or newer", "name such an opt or libLLVM with --llvm")


def mismatch(data: bytes, options: Options) -> Probing[str]:
    """Why the parse error of the user's own LLVM may be no bug. Nothing if there is no reason."""
    said, respellings = "That is likely a mismatch of versions and no bug", []
    for llvm in readers.all_readers(data, options):
        if isinstance(llvm, Respelling):
            respellings.append(llvm)
        elif not (yield from readers.parse_error(llvm, data)):
            return f"{said}: {llvm} reads this file."
    needed = newer(data, [*islice(readers.readers(data, options), 1), *respellings])
    return f"{said}: this file {needed.why}." if needed else ""


def may_cause(
    failure: Failure, producer: Callable[[], int | None], llvm: Llvm, is_chosen: bool
) -> bool:
    """Whether the module's own LLVM might not make this complaint. `is_chosen` by the user."""
    if failure.kind != "verifier" or TIMELESS.search(failure.message):
        return False
    default = FIRST_WITH_NEW_FLOATS if isinstance(llvm, Respelling) else llvm.version
    version = producer() or default
    # A newer LLVM upgrades what it reads, though not every intrinsic.
    is_left_behind = version < llvm.version and "ntrinsic" in failure.message and not is_chosen
    return version > llvm.version > 0 or is_left_behind


def installed(version: int | None) -> Llvm | None:
    return next((llvm for llvm in installs.installed() if llvm.version == version), None)


def advice(llvm: Llvm, earlier: Failure | None) -> str:
    """For a module in which this LLVM finds nothing, though another gave that parse error."""
    said = (
        f"It was checked with the verifier of {llvm}. To reduce what a compiler does with it, "
        "add --run 'COMMAND {}'."
    )
    keep = earlier and f"--oracle {shlex.quote(earlier.message)}"
    return f"{said}\nIf yours cannot parse it, keep that error with {keep}." if keep else said


def doubt(producer: int | None, llvm: Llvm) -> str:
    return (
        "That may be a mismatch of versions and no bug: it comes from LLVM "
        f"{producer or FIRST_WITH_NEW_FLOATS}, and was checked with {llvm}. "
        "Name its own with --llvm."
    )
