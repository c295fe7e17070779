"""CUDA's autocast for tensors on the host, whose own autocast has other rules.

In place of a list of operations, torch is asked what it does with empty tensors on `cuda:0`.
"""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from typing import Any


def each(kind: type, value: Any) -> Iterator[Any]:
    if isinstance(value, kind):
        yield value
    elif isinstance(value, (list, tuple, dict)):
        for item in value.values() if isinstance(value, dict) else value:
            yield from each(kind, item)


def mapped(kind: type, change: Callable[[Any], Any], value: Any) -> Any:
    if type(value) is dict:
        return {key: mapped(kind, change, item) for key, item in value.items()}
    if type(value) in (list, tuple):
        return type(value)(mapped(kind, change, item) for item in value)
    return change(value) if isinstance(value, kind) else value


class Autocast:
    def __init__(self, torch: Any) -> None:
        self._torch = torch
        self._known: dict[str, list[Any]] = {}
        self._operations: list[Any] = []

        class Empty(torch.Tensor):  # type: ignore[misc]
            __torch_function__ = torch._C._disabled_torch_function_impl

            @classmethod
            def __torch_dispatch__(cls, op: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
                self._operations.append((op, (kwargs or {}).get("dtype")))
                args, kwargs = mapped(Empty, self._on_meta, (args, kwargs or {}))
                kwargs.update({"device": torch.device("meta")} if "device" in kwargs else {})
                return mapped(torch.Tensor, self._on_cuda, op(*args, **kwargs))

        self._empty = Empty

    def call(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        tensor, lower = self._torch.Tensor, self._torch.get_autocast_dtype("cuda")
        key = repr(mapped(tensor, lambda one: one.dtype, (function, args, kwargs, lower)))
        if key not in self._known:
            cast, plain = (self._dry_run(function, args, kwargs, on) for on in (True, False))
            self._known[key] = cast[0] if cast != plain else []
        if not (dtypes := self._known[key]):
            return function(*args, **kwargs)

        def as_the_result(one: Any) -> Any:
            return (
                one.to(dtypes[0])
                if one.is_floating_point() and dtypes[0].is_floating_point
                else one
            )

        args, kwargs = mapped(tensor, as_the_result, (args, kwargs))
        wanted = iter(dtypes)
        return mapped(
            tensor, lambda one: one.to(next(wanted, one.dtype)), function(*args, **kwargs)
        )

    def _dry_run(self, function: Any, args: Any, kwargs: Any, is_on: bool) -> tuple[list[Any], Any]:
        """The types of the results, and the operations that led to them, casts included."""
        torch, dtypes, self._operations = self._torch, [], []
        torch.set_autocast_enabled(is_on)
        # A call that needs numbers, such as `item()`, is none that autocast changes.
        with contextlib.suppress(Exception), torch.no_grad():
            args, kwargs = mapped(torch.Tensor, self._on_cuda, (args, kwargs))
            dtypes = [one.dtype for one in each(torch.Tensor, function(*args, **kwargs))]
        torch.set_autocast_enabled(True)
        # Attention asks the driver which kernel to take, though only after its casts.
        casts = [to for op, to in self._operations[:1] if op is torch.ops.aten._to_copy.default]
        return dtypes or casts, self._operations

    def _on_meta(self, one: Any) -> Any:
        return self._torch.empty_strided(one.shape, one.stride(), dtype=one.dtype, device="meta")

    def _on_cuda(self, one: Any) -> Any:
        make = self._torch.Tensor._make_wrapper_subclass
        return make(self._empty, one.shape, one.stride(), dtype=one.dtype, device="cuda:0")
