"""How long a call may take."""

from collections import deque

# An edit can turn a loop endless, so every call needs a limit. It must also never cut off a call
# that would have shown the failure, on a machine whose load comes and goes.
SLOWDOWN = 8
SLACK_SECONDS = 2.0
# Where edits keep making loops endless, waiting for them becomes most of the run. After this many
# calls have been cut off the limit is tightened: losing a good candidate then costs the less.
COMMON_HANGS = 3
TIGHT_SLOWDOWN = 3
TIGHT_SLACK_SECONDS = 0.5
# Candidates get quicker as they shrink, so only the latest interesting runs count.
REMEMBERED_RUNS = 8


class Timeouts:
    def __init__(self, fixed: float | None, first_run: float, expects_hangs: bool = False) -> None:
        self._fixed, self._first_run = fixed, first_run
        self._recent = deque([first_run], REMEMBERED_RUNS)
        self._hangs = COMMON_HANGS * expects_hangs

    @property
    def latest(self) -> float:
        """The seconds of the last run that showed the failure."""
        return self._recent[-1]

    def accepted(self, seconds: float) -> None:
        self._recent.append(seconds)

    def timed_out(self) -> None:
        self._hangs += 1

    def limit(self, cold: bool) -> float:
        slowest = max(*self._recent, self._first_run if cold else 0)
        if self._hangs >= COMMON_HANGS and not cold:
            return self._fixed or TIGHT_SLOWDOWN * slowest + TIGHT_SLACK_SECONDS
        return self._fixed or SLOWDOWN * slowest + SLACK_SECONDS
