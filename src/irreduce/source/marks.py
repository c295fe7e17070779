"""The marks of a text's bytes. Most follow on from the one before, so they are kept as runs."""

from bisect import bisect_right
from collections.abc import Iterator


class Marks:
    __slots__ = ("_firsts", "_length", "_starts")

    def __init__(self, first: int = 0, length: int = 0) -> None:
        self._starts, self._firsts, self._length = list[int](), list[int](), 0
        self.append(first, length)

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, offset: int) -> int:
        if not 0 <= offset < self._length:
            raise IndexError(offset)
        run = bisect_right(self._starts, offset) - 1
        return self._firsts[run] + offset - self._starts[run]

    def find(self, mark: int) -> int | None:
        """The offset of the byte that has it."""
        for start, (first, length) in zip(self._starts, self.runs(0, self._length), strict=True):
            if first <= mark < first + length:
                return start + mark - first
        return None

    def append(self, first: int, length: int) -> None:
        if length > 0:
            self._starts.append(self._length)
            self._firsts.append(first)
            self._length += length

    def runs(self, start: int, end: int) -> Iterator[tuple[int, int]]:
        """The first mark and the length of each run between two offsets."""
        run, end = bisect_right(self._starts, start) - 1, min(end, self._length)
        while start < end:
            stop = min(self._starts[run + 1], end) if run + 1 < len(self._starts) else end
            yield self._firsts[run] + start - self._starts[run], stop - start
            run, start = run + 1, stop
