"""For tests that watch, interrupt or kill a run."""

import contextlib
import subprocess
import time

import psutil
from support import IRREDUCE

LINES = "".join(f"{number}\n" for number in range(1, 65))
NEEDLES = "17\n50\n"
TEST = 'grep -qx 17 "$1" && grep -qx 50 "$1"'
"""Shell that accepts `LINES`, and that they reduce to `NEEDLES` under."""


def until(condition):
    """Its first true value. The limit is only there to end a test that would hang."""
    deadline = time.monotonic() + 120
    while not (value := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.02)
    return value


def alive(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@contextlib.contextmanager
def started(*arguments):
    command = [*IRREDUCE, *map(str, arguments)]
    streams = {"stdin": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, **streams) as run:
        try:
            yield run
        finally:
            run.kill()
