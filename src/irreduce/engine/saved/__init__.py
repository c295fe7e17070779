"""Runs that outlive the process, for `--resume`."""

from irreduce.core.candidate import Files


class DivergedError(Exception):
    """A resumed search has left the saved one's path, as it may after an upgrade."""

    def __init__(self, best: Files) -> None:
        self.best = best
