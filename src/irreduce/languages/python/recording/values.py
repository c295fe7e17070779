"""Source text for live values."""

from __future__ import annotations

import dataclasses
import enum
import functools
import json
import math
import re
import sys
from collections.abc import Iterable, Mapping
from typing import Any

# Where a library's object is looked for, by the name that a person would import it from.
HOMES = (
    *("math", "cmath", "numpy", "numba", "numba.cuda", "numba.types", "numba.extending"),
    *("triton.language", "torch", "jax.numpy", "jax.lax", "jax.experimental.pallas", "warp"),
)
INTERNAL = re.compile(r"\.(?:_|core\b)")
ALIASES = {
    "numpy": "np",
    "triton.language": "tl",
    "numba.cuda": "cuda",
    "jax.numpy": "jnp",
    "jax.experimental.pallas": "pl",
    "warp": "wp",
}
# A longer array keeps its shape and type, but not its numbers.
LONGEST_ARRAY = 16


def is_a(value: Any, *names: str) -> bool:
    """By name, since numba-cuda has its own copies of Numba's classes."""
    return any(kind.__name__ in names for kind in type(value).__mro__)


def in_parentheses(items: list[str]) -> str:
    return f"({items[0]},)" if len(items) == 1 else f"({', '.join(items)})"


class Speller:
    """Raises LookupError for what it cannot spell."""

    def bind(self, name: str, value: Any) -> str:
        """A global name for the value."""
        raise NotImplementedError

    def is_users(self, value: Any) -> bool:
        raise NotImplementedError

    def module(self, name: str) -> str:
        return self.bind(ALIASES.get(name, name.rpartition(".")[2]), sys.modules[name])

    def home(self, value: Any, wanted: str = "") -> tuple[str, str]:
        """The module and the name under which a library offers the value."""
        own = getattr(value, "__module__", None) or type(value).__module__
        parents = [own.rsplit(".", cut)[0] for cut in range(own.count("."), -1, -1)]
        homes = sorted((*parents, *HOMES), key=lambda home: bool(INTERNAL.search(home)))
        for name in (wanted, getattr(value, "__name__", ""), str(value).rpartition(".")[2], None):
            for home in homes:
                offered = vars(sys.modules[home]) if home in sys.modules else {}
                for key in sorted(offered) if name is None else [name]:
                    if key in offered and offered[key] is value:
                        return home, key
        raise LookupError(value)

    def spell(self, value: Any) -> str:
        kind = type(value)
        if kind is float and not math.isfinite(value):
            return f'float("{value}")'
        if kind is str and value.isascii():
            return json.dumps(value)
        if value is None or kind in (bool, int, float, complex, str, bytes, range):
            return ascii(value)
        if isinstance(value, enum.Enum):
            return f"{self.bind(kind.__name__, kind)}.{value.name}"
        if isinstance(value, (tuple, list, set)):
            return self._sequence(kind, [self.spell(item) for item in value])
        if kind is dict:
            pairs = (f"{self.spell(key)}: {self.spell(item)}" for key, item in value.items())
            return f"{{{', '.join(pairs)}}}"
        if kind is functools.partial:
            given = self.arguments((value.func, *value.args), value.keywords)
            return f"{self.bind('partial', kind)}({given})"
        if self.is_users(value):
            return self.bind(getattr(value, "__name__", "function"), value)
        return self._library_value(value)

    def arguments(self, values: Iterable[Any], keywords: Mapping[str, Any]) -> str:
        named = (f"{key}={self.spell(value)}" for key, value in keywords.items())
        return ", ".join([*map(self.spell, values), *named])

    def _sequence(self, kind: Any, items: list[str]) -> str:
        if hasattr(kind, "_fields"):
            return f"{self.bind(kind.__name__, kind)}({', '.join(items)})"
        if issubclass(kind, tuple):
            return in_parentheses(items)
        return f"{{{', '.join(items)}}}" if kind is set else f"[{', '.join(items)}]"

    def _library_value(self, value: Any) -> str:
        kind, package = type(value), type(value).__module__.partition(".")[0]
        if is_a(value, "Tensor"):
            return (
                f'{self.module("torch")}.empty(1, dtype={self.spell(value.dtype)}, device="cuda")'
            )
        if is_a(value, "ndarray"):
            numpy, dtype = self.module("numpy"), self.dtype(value.dtype)
            if value.size > LONGEST_ARRAY:
                return f"{numpy}.ones({value.shape}, {dtype})"
            return f"{numpy}.array({self.spell(value.tolist())}, {dtype})"
        if package == "numpy" and is_a(value, "generic"):
            return f"{self.dtype(value.dtype)}({self.spell(value.item())})"
        if package == "numpy" and is_a(value, "dtype"):
            return f"{self.module('numpy')}.dtype({self.dtype(value)})"
        if dataclasses.is_dataclass(kind):
            fields = (getattr(value, f.name) for f in dataclasses.fields(kind) if f.init)
            return f"{self.bind(kind.__name__, kind)}({', '.join(map(self.spell, fields))})"
        home, name = self.home(value)
        return name if home == "builtins" else f"{self.module(home)}.{name}"

    def dtype(self, dtype: Any) -> str:
        if dtype.names:
            return self.spell([field for field in dtype.descr if field[0]])
        name = dtype.type.__name__
        return f"{self.module('numpy')}.{name}" if dtype.kind in "biufc" else f'"{dtype.str}"'
