"""Prints what the sides of a comparison hold, for failures/measurements.py.

A watched candidate carries this text within itself, so that it works under any command.
"""

from __future__ import annotations

import cmath
import hashlib
import sys
from collections.abc import Callable, Iterator
from typing import Any

first: dict[int, Any] = {}


def watch(label: int, key: str) -> Callable[[Any], Any]:
    """Called before the expression is evaluated. What it returns is called with the value."""

    def say(key: str, *fields: object) -> None:
        sys.stderr.write(f"\nirreduce measured {label} {key} {'|'.join(map(str, fields))}\n")
        sys.stderr.flush()

    def see(value: Any) -> Any:
        if key.startswith("tolerance"):
            say(key, " ".join(repr(value).split()))
            return value
        try:
            parts = list(_parts(value))
            numbers = _flat(parts)
            kinds = {(str(getattr(p, "dtype", type(p).__name__)), len(_shape(p))) for p in parts}
            shape = [_shape(part) for part in parts] if len(parts) < 9 else len(parts)
            say(key, sorted(kinds), shape, *_described(numbers))
            if key == "first":
                first[label] = numbers
            else:
                say("error", "{!r} {!r}".format(*_error(first.pop(label), numbers)))
        except Exception:  # The comparison itself decides what it can take.
            say("unreadable")
        return value

    if key == "first":
        say("begun")
    return see


def _parts(value: Any) -> Iterator[Any]:
    if isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _parts(item)
    else:
        yield value


def _shape(part: Any) -> tuple[int, ...]:
    return tuple(getattr(part, "shape", ()))


def _flat(parts: list[Any]) -> Any:
    """A copy: a list, or an array if NumPy is in use."""
    if not any(map(_shape, parts)):
        return [complex(part) for part in parts]
    numpy, arrays = __import__("numpy"), []
    for part in parts:
        if hasattr(part, "detach"):  # NumPy has no bfloat16.
            part = part.detach().cpu()
            part = part if part.is_complex() else part.double()
        elif type(part).__module__.startswith("cupy"):
            part = part.get()
        part = numpy.asarray(part).ravel()
        arrays.append(part.astype(complex if part.dtype.kind == "c" else float))
    return numpy.concatenate(arrays)


def _described(numbers: Any) -> tuple[int, int, str]:
    if isinstance(numbers, list):
        finite = [number for number in numbers if cmath.isfinite(number)]
        variety, data = any(finite) + (len(set(finite)) > 1), repr(numbers).encode()
    else:
        finite = kept = numbers[__import__("numpy").isfinite(numbers)]
        variety, data = int(kept.any()) + int((kept != kept[:1]).any()), numbers.tobytes()
    return int(len(finite) == len(numbers)), variety, hashlib.sha256(data).hexdigest()[:16]


def _error(left: Any, right: Any) -> tuple[float, float]:
    """The greatest difference and the greatest magnitude."""
    if len(left) != len(right) and 1 not in (len(left), len(right)):
        return 0.0, 1.0
    if isinstance(left, list) and isinstance(right, list):
        count = max(len(left), len(right))
        pairs = [(left[i % len(left)], right[i % len(right)]) for i in range(count)]
        pairs = [(a, b) for a, b in pairs if cmath.isfinite(a) and cmath.isfinite(b)]
        error = max((abs(a - b) for a, b in pairs), default=0.0)
        return error, max((abs(number) for pair in pairs for number in pair), default=0.0) or 1.0
    numpy = __import__("numpy")
    left, right = numpy.broadcast_arrays(left, right)
    finite = numpy.isfinite(left) & numpy.isfinite(right)
    error, *sizes = (
        float(abs(values).max(initial=0))
        for values in (left[finite] - right[finite], left[finite], right[finite])
    )
    return error, max(sizes) or 1.0
