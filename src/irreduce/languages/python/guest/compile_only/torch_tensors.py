"""Tensors that report `cuda:0`, though their numbers are on the host.

It is a tensor's storage that is marked, so that views, parameters and saved tensors follow.
"""

from __future__ import annotations

import contextlib
import importlib
from typing import Any

from .torch_autocast import Autocast, each

# What a tensor on the GPU answers. Each is a property but `get_device`.
ON_THE_GPU = {"is_cuda": True, "is_cpu": False, "get_device": 0}
# These take a device's name without making anything there.
NAMING = ("device", "_parse_to")


class Placement:
    """Where each tensor seems to be, and what that does to a call."""

    def __init__(self, torch: Any) -> None:
        self._torch, self.gpu = torch, torch.device("cuda", 0)
        self._defaults = importlib.import_module("torch.utils._device")
        self.is_used = False
        self._autocast = Autocast(torch)

    def holds(self, values: Any) -> bool:
        return any(getattr(storage, "is_on_gpu", False) for storage in self._storages(values))

    def mark(self, values: Any, but: Any = ()) -> None:
        given = self._storages(but)
        for storage in self._storages(values):
            if not any(storage is other for other in given):
                storage.is_on_gpu = self.is_used = True

    def call(self, function: Any, args: Any, kwargs: dict[str, Any]) -> Any:
        name = getattr(function, "__name__", "")
        is_getter = name == "__get__"
        if is_getter:
            name = getattr(function.__self__, "fget", function.__self__).__name__
        elif name in NAMING:
            return function(*args, **kwargs)
        # Dynamo traces this method, and cannot see a storage: it is told that all is on the GPU.
        is_traced = self._torch.compiler.is_dynamo_compiling()
        was_there = self.is_used if is_traced else self.holds((args, kwargs))
        if was_there and (name in ON_THE_GPU or name == "device"):
            return ON_THE_GPU.get(name, self.gpu)
        if was_there and name == "__cuda_array_interface__":
            return self._array_interface(args[0])
        function, args, goes_there = self._rerouted(name, function, args, kwargs)
        if is_traced:
            return function(*args, **kwargs)
        if was_there and not is_getter and self._torch.is_autocast_enabled():
            result = self._autocast.call(function, args, kwargs)
        else:
            result = function(*args, **kwargs)
        if (
            goes_there is not None
            and args
            and result is args[0]
            and goes_there != self.holds(result)
        ):
            result = result.clone()
        if goes_there or (was_there and goes_there is None):
            self.mark(result, but=(args, kwargs))
        return result

    def _rerouted(
        self, name: str, function: Any, args: Any, kwargs: dict[str, Any]
    ) -> tuple[Any, Any, bool | None]:
        """The call for the host, and whether it names the GPU. None if it names no device."""
        torch = self._torch
        if kwargs.get("pin_memory"):
            kwargs["pin_memory"] = False
        if name in ("cuda", "cpu"):
            names_gpu(kwargs.pop("device", args[1] if args[1:] else None))
            return torch.Tensor.to, (args[0], "cpu"), name == "cuda"
        if name == "type" and args[1:] and hasattr(args[1], "on_the_host"):
            return function, (args[0], args[1].on_the_host), True
        asked = kwargs.get("device")
        if (
            name in ("to", "type_as")
            and args[1:]
            and not isinstance(args[1], (torch.dtype, type(None)))
        ):
            asked = args[1]
            if isinstance(asked, torch.Tensor):
                return (
                    function,
                    args,
                    not torch.compiler.is_dynamo_compiling() and self.holds(asked),
                )
            return (
                function,
                (args[0], "cpu", *args[2:]) if names_gpu(asked) else args,
                names_gpu(asked),
            )
        default = self._defaults.CURRENT_DEVICE
        if (
            asked is None
            and default is not None
            and function in self._defaults._device_constructors()
        ):
            asked = default
        if names_gpu(asked):
            kwargs["device"] = "cpu"
        return function, args, None if asked is None else names_gpu(asked)

    def _storages(self, values: Any) -> list[Any]:
        found = []
        for tensor in each(self._torch.Tensor, values):
            # Sparse tensors, and those that vmap or a subclass wraps, have none.
            with contextlib.suppress(RuntimeError), self._torch._C.DisableTorchFunction():
                found.append(self._torch._C.TensorBase.untyped_storage(tensor))
        return [storage for storage in found if storage.device.type == "cpu"]

    def _array_interface(self, tensor: Any) -> dict[str, Any]:
        interface = tensor.detach().numpy().__array_interface__
        return {
            **{key: interface[key] for key in ("typestr", "shape", "strides", "data")},
            "version": 2,
        }


def names_gpu(device: Any) -> bool:
    if type(device) is int and device > 0:
        raise RuntimeError(f"invalid device ordinal {device}: there is one pretend GPU")
    if isinstance(device, int):
        return not isinstance(device, bool)
    return (device if isinstance(device, str) else getattr(device, "type", "")).startswith("cuda")
