"""What irreduce knows of a framework."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple


class Framework(NamedTuple):
    distributions: tuple[str, ...]
    """Those whose versions a report gives."""
    preload: tuple[str, ...]
    """What a warm server imports, if the program does."""
    modules: tuple[str, ...] = ()
    """The top-level ones of the compiler and its base, which a result may go on importing."""
    entry: str = ""
    """A pattern for `path:function` of the frame where compiling begins. Those outside it belong
    to wrappers, such as an autotuner, and are no part of the bug."""
    gpu_module: str = ""
    """A program that imports this launches kernels."""
    compiling: str = ""
    """A pattern that is found in the traceback of an error in compiling a kernel."""
    sound_launch: str = ""
    """A program that must work on the pretend GPU."""
    warm_up: Callable[[bool], None] | None = None
    """Compiles something once in the server. It is told whether the GPU is a pretend one."""
    skip_back_end: Callable[[], None] | None = None
    """Turns off a slow last stage. A server does so only where the input fails before that stage,
    so that the candidates that do not fail are quick too."""
    probes: Mapping[str, Mapping[str, Callable[[Any, Any], None]]] = {}
    """For "trace" and "ir", by module: what to call on a `Recorder` and it, once it is imported."""
