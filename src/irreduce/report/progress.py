"""One live line on a terminal, and plain lines in a log."""

import re
import sys
import threading
import time
from typing import TYPE_CHECKING, Any

from irreduce.core.candidate import Size
from irreduce.core.events import Event, Note, Progress
from irreduce.report.streams import dispensable, ensure_open

if TYPE_CHECKING:
    from tqdm import tqdm

LOG_SECONDS = 5.0
TICK_SECONDS = 0.5
CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def printable(text: str) -> str:
    """The user's text must not drive their terminal, and a file's name may not be UTF-8."""
    return CONTROL.sub(lambda found: repr(found[0])[1:-1], text)


def readable(data: bytes) -> str:
    return printable(data.decode(errors="replace").replace("\r\n", "\n"))


def describe(size: Size) -> str:
    lines = f"{size.lines:,} line{'s' * (size.lines != 1)}"
    for unit, scale in (("MB", 10**6), ("kB", 10**3)):
        if size.bytes >= scale:
            return f"{lines} ({size.bytes / scale:.1f} {unit})"
    return f"{lines} ({size.bytes} bytes)"


class Display:
    """An observer that writes to standard error."""

    def __init__(self) -> None:
        ensure_open()
        self._started = time.monotonic()
        self._logged: tuple[float, Size] | None = None
        self._status = ""
        self._bar: tqdm[Any] | None = None
        self._lock, self._closed = threading.Lock(), threading.Event()
        self._live = sys.stderr.isatty()
        if self._live:
            # A thread keeps the clock going through a call that takes minutes.
            threading.Thread(target=self._tick, daemon=True).start()

    def __call__(self, event: Event) -> None:
        if isinstance(event, Note):
            self.say(event.text)
        elif isinstance(event, Progress):
            self._status = f"{event.pass_name}: {describe(event.size)}, {event.calls:,} calls"
            if not self._live:
                self._log(event.size)

    def say(self, text: str) -> None:
        with self._lock, dispensable(sys.stderr):
            self._clear()
            print(printable(text), file=sys.stderr)

    def close(self) -> None:
        with self._lock, dispensable(sys.stderr):
            self._closed.set()
            self._clear()

    def _clear(self) -> None:
        bar, self._bar = self._bar, None
        if bar is not None:
            bar.close()

    def _log(self, size: Size) -> None:
        now = time.monotonic()
        then, logged = self._logged or (self._started, None)
        if not logged or size.bytes * 10 <= logged.bytes or now - then >= LOG_SECONDS:
            self._logged = now, size
            self.say(f"[{now - self._started:6.1f} s] {self._status}")

    def _tick(self) -> None:
        while not self._closed.wait(TICK_SECONDS if self._bar is not None else TICK_SECONDS / 2):
            from tqdm import tqdm

            elapsed = tqdm.format_interval(time.monotonic() - self._started)
            line = f"{self._status or 'running the input'}, {elapsed}"
            with self._lock, dispensable(sys.stderr):
                if self._closed.is_set():
                    return
                if self._bar is None:
                    self._bar = tqdm(
                        desc=line, bar_format="{desc}", leave=False, dynamic_ncols=True
                    )
                self._bar.set_description_str(line)
