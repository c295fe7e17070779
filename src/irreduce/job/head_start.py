"""Lets the helper processes load while irreduce does, which is most of a short run."""

from contextlib import ExitStack, suppress

from irreduce.core.errors import IrreduceError
from irreduce.core.options import Options
from irreduce.languages.registry import LANGUAGES
from irreduce.oracles.process import start_spare


def head_start(name: str, options: Options) -> ExitStack:
    """Closing the result ends what was started."""
    cleanup = ExitStack()
    with suppress(IrreduceError, OSError):  # It comes up again where it can be reported.
        if options.has_command and not options.unconfined:
            start_spare(True, cleanup)
        for language in LANGUAGES:
            language.get_ready(name, options, cleanup)
    return cleanup
