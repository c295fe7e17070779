"""torch, and torch.compile."""

from __future__ import annotations

import contextlib
import sys
import types
from typing import Any

from ..recording.own_code import OwnCode
from ..recording.recorder import Recorder, wrap
from ..recording.replay import Replay, vars_of
from ..recording.values import is_a
from .framework import Framework


class DynamoReplay(Replay):
    """Compiles one function of the user's alone. The attributes of its `self` become globals."""

    def __init__(self, own: OwnCode, results: dict[int, Any]) -> None:
        """`results` are what the user's modules returned, by their ids."""
        super().__init__(own)
        self._results = results
        self._owner: Any = None

    def launch(
        self, function: Any, given: dict[str, Any], options: dict[str, Any]
    ) -> dict[str, Any]:
        code, self._owner = function.__code__, given.get("self")
        name = self._reserve(code.co_name, function)
        self._define(name, function, {"self": self._owner} if "self" in given else {})
        count = code.co_argcount
        values = [None if key == "self" else given[key] for key in code.co_varnames[:count]]
        keywords = {key: given[key] for key in code.co_varnames[count:][: code.co_kwonlyargcount]}
        settings = f", {self.arguments((), options)}" if options else ""
        compiled = f"{self.module('torch')}.compile({name}{settings})"
        return self._plan(f"{compiled}({self.arguments(values, keywords)})")

    def _is_namespace(self, value: Any) -> bool:
        return (value is self._owner and value is not None) or super()._is_namespace(value)

    def _is_constant(self, value: Any) -> bool:
        return is_a(value, "Module") or super()._is_constant(value)

    def _library_value(self, value: Any) -> str:
        torch = self.module("torch")
        if is_a(value, "Tensor"):
            sizes = [
                int(size) if isinstance(size, int) else size.node.hint or 2 for size in value.shape
            ]
            more = {} if value.dtype == sys.modules["torch"].float32 else {"dtype": value.dtype}
            more.update({"device": "cuda"} if value.is_cuda else {})
            return f"{torch}.ones({self.arguments(sizes or [()], more)})"
        if is_a(value, "ModuleList"):
            return self.spell(list(value))
        if is_a(value, "Module"):
            is_torchs = type(value).__module__.startswith("torch.nn.")
            if is_torchs and not vars_of(value)["_modules"]:
                return f"{torch}.nn.{value!r}"
            result = self._results.get(id(value))
            return (
                "lambda x, *rest: x" if result is None else f"lambda *given: {self.spell(result)}"
            )
        return super()._library_value(value)


def _traced_value(variable: Any) -> Any:
    variable = variable.realize()
    if is_a(variable, "TensorVariable"):
        return variable.as_proxy().node.meta["example_value"]
    if is_a(variable, "BaseListVariable") and not variable.is_python_constant():
        return [_traced_value(item) for item in variable.items]
    return (
        variable.as_python_constant()
        if variable.is_python_constant()
        else vars_of(variable).get("value")
    )


def _watch_compile(recorder: Recorder, torch: Any) -> None:
    recorder.keep_settings(torch, "compile")


def _watch_dynamo(recorder: Recorder, dynamo: Any) -> None:
    results: dict[int, Any] = {}

    def run(inner: Any, tracer: Any) -> None:
        code, variables = tracer.f_code, dict(tracer.symbolic_locals)
        cells = tuple(types.CellType() for _ in code.co_freevars)
        function = types.FunctionType(code, tracer.f_globals, closure=cells)

        def describe() -> list[dict[str, Any]]:
            given = {name: _traced_value(variable) for name, variable in variables.items()}
            options = recorder.settings["compile"]
            return [DynamoReplay(recorder.own, results).launch(function, given, options)]

        recorder.compiling(function, describe, lambda: inner(tracer), may_crash=False)
        if code.co_name == "forward" and "self" in variables:
            with contextlib.suppress(Exception):  # The outermost function has no such result.
                results[id(_traced_value(variables["self"]))] = _traced_value(
                    tracer.symbolic_result
                )

    wrap(dynamo.symbolic_convert.InstructionTranslatorBase, "run", run)


def _double(x):  # type: ignore[no-untyped-def]
    return x[x > 0] * 2


def _warm_up(is_pretend: bool) -> None:
    """Only Dynamo's tracing: Inductor starts workers, and so would a large tensor."""
    if "torch._dynamo" in sys.modules:
        torch = sys.modules["torch"]
        torch.compile(_double, backend="eager", fullgraph=True)(torch.ones(2))


def _skip_inductor() -> None:
    backend = sys.modules["torch"]._TorchCompileInductorWrapper
    backend.__call__ = lambda wrapper, graph, *inputs, **more: graph.forward


FRAMEWORK = Framework(
    distributions=("torch",),
    preload=("torch", "torch._dynamo", "torch._inductor.compile_fx"),
    modules=("torch",),
    entry=r"torch/_dynamo/eval_frame\.py:(?:compile_wrapper|_fn)",
    compiling=r"\ntorch\._dynamo\.exc\.(?:Unsupported|UserError)"
    r"|\nRuntimeError: Error building extension",
    warm_up=_warm_up,
    skip_back_end=_skip_inductor,
    probes={"trace": {"torch": _watch_compile, "torch._dynamo": _watch_dynamo}},
)
