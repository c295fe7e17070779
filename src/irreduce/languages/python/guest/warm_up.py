"""A compiler's first use costs as much as ten later ones, so the server pays for it once.

The user's own program must never do this: a fork would inherit its threads or its CUDA context.
"""

import contextlib
import io
import sys
import tempfile
import warnings

from ..frameworks.registry import FRAMEWORKS


def warm_up(is_pretend: bool) -> None:
    loaded = (one for one in FRAMEWORKS if one.preload[0] in sys.modules)
    steps = [one.warm_up for one in loaded if one.warm_up] + [_pytest] * ("pytest" in sys.modules)
    for step in steps:
        with contextlib.suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            step(is_pretend)


def _pytest(is_pretend: bool) -> None:
    with tempfile.TemporaryDirectory() as empty, contextlib.redirect_stdout(io.StringIO()):
        sys.modules["pytest"].main(["--collect-only", "-s", "--rootdir", empty, empty])
