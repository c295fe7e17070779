"""A compiler's first use costs as much as ten later ones, so the server pays for it once.

The user's own program must never do this: a fork would inherit its threads or its CUDA context.
"""

import contextlib
import io
import sys
import tempfile
import warnings
from typing import Any


def warm_up(is_compile_only: bool) -> None:
    steps = [_numba] if "numba" in sys.modules and "numba.cuda" not in sys.modules else []
    if is_compile_only:
        steps += [step for name, step in _LAUNCHES.items() if name in sys.modules]
    if "pytest" in sys.modules:
        steps.append(_pytest)
    for step in steps:
        with contextlib.suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            step()


def _add(values: Any) -> None:
    for i in range(values.size):
        values[i] += values[:1][0] * 2


def _numba() -> None:
    sys.modules["numba"].njit(_add)(sys.modules["numpy"].ones(1))


def _numba_cuda() -> None:
    sys.modules["numba.cuda"].jit(_add)[1, 1](sys.modules["numpy"].ones(1))


def _idle():  # type: ignore[no-untyped-def]
    pass


def _triton() -> None:
    sys.modules["triton"].jit(_idle)[(1,)]()


def _pytest() -> None:
    with tempfile.TemporaryDirectory() as empty, contextlib.redirect_stdout(io.StringIO()):
        sys.modules["pytest"].main(["--collect-only", "-s", "--rootdir", empty, empty])


_LAUNCHES = {"numba.cuda": _numba_cuda, "triton": _triton}
