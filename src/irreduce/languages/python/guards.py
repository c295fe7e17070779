"""Under `--good`, guards against the undefined behaviour that arrays bring into Python."""

import re
from dataclasses import replace

from irreduce.core.candidate import Candidate
from irreduce.oracles.guards import Guard

UNWRITTEN = re.compile(rb"\b((?:np|numpy|cp|cupy|torch)\.)empty(?=(?:_like)?\()")
NUMBA = re.compile(rb"\bnumba\b")
UNCHECKED = "Plain Python needs no guard, but native code that it calls is not checked."


def choices(candidate: Candidate, good: str) -> list[list[Guard]]:
    """One more run of the good command, for a program that needs it."""
    texts = candidate.files.values()
    has_numba, has_empty = (any(map(found.search, texts)) for found in (NUMBA, UNWRITTEN))
    run = f"export NUMBA_BOUNDSCHECK=1; {good}"
    names = ["Numba's bounds checks"] * has_numba
    both = " and ".join([*names, "a run with ones in place of empty arrays"])
    filled = [Guard(both, "", run, _filled, compares=True)] * has_empty
    return [[*filled, *(Guard(name, "", run, compares=True) for name in names)]]


def _filled(candidate: Candidate) -> Candidate:
    files = {name: UNWRITTEN.sub(rb"\1ones", data) for name, data in candidate.files.items()}
    return replace(candidate, files=files)
