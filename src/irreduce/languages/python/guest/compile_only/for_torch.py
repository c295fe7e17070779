"""torch: a function mode places its tensors, and `torch.cuda` answers for the pretend device."""

from __future__ import annotations

import collections
import contextlib
import functools
import importlib
import sys
import threading
from collections.abc import Callable
from typing import Any

from .device import Device, Queue
from .hooks import MISFIT, AfterImport, always, nothing, override, override_if_there, release
from .torch_tensors import Placement, names_gpu

DOES_NOTHING = (
    *("init", "_lazy_init", "synchronize", "set_device", "set_device_index", "set_stream"),
    *("empty_cache", "ipc_collect", "set_per_process_memory_fraction", "set_sync_debug_mode"),
    *("reset_peak_memory_stats", "reset_accumulated_memory_stats", "set_rng_state", "_sleep"),
    *("reset_max_memory_allocated", "reset_max_memory_cached", "graph_pool_handle"),
)
GIVES_ZERO = (
    *("current_device", "current_device_index", "_exchange_device", "_maybe_exchange_device"),
    *("memory_allocated", "max_memory_allocated", "memory_reserved", "max_memory_reserved"),
    *("utilization", "initial_seed"),
)
# What a build for the CPU claims, to libraries that compare it.
CUDA_VERSION = "12.8"
# The dispatch keys under which a custom op has code that makes tensors or launches kernels.
KERNEL_KEYS = ("CPU", "CUDA", "CompositeExplicitAutograd", "CompositeImplicitAutograd", "")


def fit_torch(torch: Any, device: Device) -> None:
    if release(torch.__version__) < (2, 4):
        sys.exit(f"{MISFIT} torch {torch.__version__}: install torch 2.4 or later")
    placement = Placement(torch)

    class OnTheHost(torch.overrides.TorchFunctionMode):  # type: ignore[misc]
        def __torch_function__(self, call: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
            return placement.call(call, args, dict(kwargs or {}))

    mode = OnTheHost()

    def in_the_mode(function: Callable[..., Any]) -> Callable[..., Any]:
        """A mode is off in other threads, and while it handles a call, such as `backward()`."""

        @functools.wraps(function)
        def entered(*args: Any, **kwargs: Any) -> Any:
            is_on = mode in torch.overrides._get_current_function_mode_stack()
            with contextlib.nullcontext() if is_on else mode:
                return function(*args, **kwargs)

        return entered

    _answer_for(device, torch, placement)
    _fit_backward(torch, placement, in_the_mode)
    _fit_custom_ops(torch, placement, in_the_mode)
    _fit_generators(torch)
    _fit_parallel(torch)
    _fit_tensor_types(torch)
    _fit_compile(torch, placement)
    thread: Any = threading.Thread
    override(thread, _bootstrap_inner=in_the_mode(thread._bootstrap_inner))
    override(torch.Tensor, pin_memory=pinned, record_stream=nothing)
    override(torch.Tensor, is_pinned=lambda one, device=None: hasattr(one, "was_pinned"))

    def load(storage: Any, location: str) -> Any:
        storage.is_on_gpu = names_gpu(location)
        return storage if names_gpu(location) else None

    torch.serialization.register_package(0, nothing, load)
    mode.__enter__()


def pinned(tensor: Any, device: Any = None) -> Any:
    copy = tensor.clone()
    copy.was_pinned = True
    return copy


def _answer_for(device: Device, torch: Any, placement: Placement) -> None:
    stream = type("Stream", (Queue,), {"device": placement.gpu, "__bool__": always(True)})
    answers = {
        "is_available": True,
        "is_bf16_supported": device.supports_bfloat16,
        "is_current_stream_capturing": False,
        "device_count": 1,
        "current_accelerator": torch.device("cuda"),
        "get_device_name": device.name,
        "get_device_capability": device.compute_capability,
        "get_device_properties": device,
        "get_arch_list": [device.name],
        "get_rng_state": torch.get_rng_state(),
        "memory_stats": collections.defaultdict(int),
        "memory_summary": "",
        **dict.fromkeys(("mem_get_info", "get_memory_info"), (device.total_memory,) * 2),
        **dict.fromkeys(("current_stream", "default_stream"), stream()),
        **dict.fromkeys(("stream", "graph", "device_index"), contextlib.nullcontext()),
        **dict.fromkeys(DOES_NOTHING),
        **dict.fromkeys(GIVES_ZERO, 0),
    }
    for module in (torch.cuda, torch.cuda.memory, getattr(torch, "accelerator", None)):
        override_if_there(module, **{name: always(answer) for name, answer in answers.items()})
    override(torch.cuda, Stream=stream, Event=Queue, CUDAGraph=Queue)
    override(torch.cuda, default_generators=(torch.Generator(),))
    override(torch.backends.cudnn, is_acceptable=always(False))
    torch.version.cuda = torch.version.cuda or (device.is_nvidia and CUDA_VERSION) or None
    override(torch.cuda.nvtx, range_push=nothing, range_pop=nothing, mark=nothing)
    override(torch.cuda.profiler, start=nothing, stop=nothing)


def _fit_backward(torch: Any, placement: Placement, in_the_mode: Any) -> None:
    engine, began_there = torch.autograd.Variable._execution_engine, [False]

    class Engine:
        def __getattr__(self, name: str) -> Any:
            return getattr(engine, name)

        def run_backward(self, roots: Any, *args: Any, **kwargs: Any) -> Any:
            began_there[0] = placement.holds(roots)
            return in_the_mode(engine.run_backward)(roots, *args, **kwargs)

    def with_placed_gradients(apply: Any) -> Any:
        def placed(node: Any, *gradients: Any) -> Any:
            placement.mark(gradients if began_there[0] else ())
            return apply(node, *gradients)

        return placed

    node = torch.autograd.function.BackwardCFunction
    override(torch.autograd.Variable, _execution_engine=Engine())
    override(node, apply=with_placed_gradients(node.apply))
    # It would compare a device that was read with the mode off with one that was read with it on.
    checkpoint = importlib.import_module("torch.utils.checkpoint")
    checkpoint._allowed_determinism_checks_to_fns["default"] = nothing


def _fit_custom_ops(torch: Any, placement: Placement, in_the_mode: Any) -> None:
    """The dispatcher sees only the host, so one kernel there chooses between the op's two."""
    register = torch.library.Library.impl
    known: dict[tuple[str, str], dict[str, Any]] = {}

    def impl(library: Any, op: Any, kernel: Any, dispatch_key: str = "", **more: Any) -> None:
        key = dispatch_key or library.dispatch_key
        is_torchs = library.ns in ("aten", "prims") or kernel is torch.library.fallthrough_kernel
        if is_torchs or key not in KERNEL_KEYS:
            register(library, op, kernel, dispatch_key, **more)
        elif key not in ("CPU", "CUDA"):
            register(library, op, in_the_mode(kernel), dispatch_key, **more)
        else:
            kernels = known.setdefault((library.ns, str(op)), {})
            is_first, kernels[key] = not kernels, in_the_mode(kernel)

            def chosen(*args: Any, **kwargs: Any) -> Any:
                place = "CUDA" if placement.holds((args, kwargs)) else "CPU"
                return kernels.get(place, kernels[key])(*args, **kwargs)

            if is_first:
                register(library, op, chosen, "CPU", **more)

    override(torch.library.Library, impl=impl)


def _fit_generators(torch: Any) -> None:
    real = torch.Generator

    class AnyGenerator(type(real)):  # type: ignore[misc]
        def __instancecheck__(cls, value: Any) -> bool:
            return isinstance(value, real)

    class Generator(real, metaclass=AnyGenerator):  # type: ignore[misc,valid-type]
        def __new__(cls, device: Any = "cpu") -> Any:
            return real("cpu" if names_gpu(device) else device)

    override(torch, Generator=Generator)


def _fit_tensor_types(torch: Any) -> None:
    class Legacy:
        on_the_host: Any

        def __new__(cls, *given: Any) -> Any:
            return cls.on_the_host(*given).cuda()

    for kind in ("Float", "Double", "Half", "BFloat16", "Long", "Int", "Byte", "Bool"):
        name = f"{kind}Tensor"
        setattr(torch.cuda, name, type(name, (Legacy,), {"on_the_host": getattr(torch, name)}))


def _fit_parallel(torch: Any) -> None:
    """Gloo is no stand-in for NCCL: its threads can deadlock as they let go of our mode."""
    override(torch.nn.DataParallel, forward=lambda one, *args, **more: one.module(*args, **more))


def _fit_compile(torch: Any, placement: Placement) -> None:
    """Inductor would write C++ for these tensors, whose errors no GPU gives. Dynamo does run."""
    inductor = torch._TorchCompileInductorWrapper.__call__

    def backend(wrapper: Any, graph: Any, inputs: Any, **more: Any) -> Any:
        return (
            graph.forward if placement.holds(inputs) else inductor(wrapper, graph, inputs, **more)
        )

    def fit_dynamo(dynamo: Any) -> None:
        variables = dynamo.variables  # Dynamo answers this itself, without asking a mode.
        is_cuda = lambda tensor, tracer: variables.ConstantVariable.create(placement.is_used)  # noqa: E731
        override(variables.TensorVariable, method_attr_is_cuda=is_cuda)

    override(torch._TorchCompileInductorWrapper, __call__=backend)
    AfterImport("torch._dynamo", fit_dynamo)
