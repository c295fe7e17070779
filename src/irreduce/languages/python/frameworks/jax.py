"""JAX, with Pallas and Enzyme."""

from __future__ import annotations

import sys
from typing import Any

from ..recording.recorder import Recorder, wrap
from ..recording.replay import Replay
from .framework import Framework

# The keywords of `pallas_call` that a replay keeps.
KEPT = ("grid", "interpret", "backend", "compiler_params", "input_output_aliases")


class PallasReplay(Replay):
    def launch(
        self, kernel: Any, options: dict[str, Any], args: Any, export: Any
    ) -> dict[str, Any]:
        """On arrays of the size of one block, so that no index map is needed."""
        given = self._blocks(args, options.get("in_specs"))
        made = self._blocks(options["out_shape"], options.get("out_specs"))
        kept = {key: options[key] for key in KEPT if options.get(key)}
        words = [self.spell(kernel), made[0] if len(made) == 1 else f"[{', '.join(made)}]"]
        words += [self.arguments((), kept)] if kept else []
        call = f"{self.module('jax.experimental.pallas')}.pallas_call({', '.join(words)})"
        if export is not None:
            jax = self.module("jax")
            call = f"{jax}.export.export({jax}.jit({call}), {self.arguments((), export)})"
        return self._plan(f"{call}({', '.join(given)})")

    def _blocks(self, arrays: Any, specs: Any) -> list[str]:
        leaves = sys.modules["jax"].tree.leaves
        arrays, specs, names = leaves(arrays), leaves(specs), []
        for index, array in enumerate(arrays):
            block = getattr(specs[index], "block_shape", None) if specs[index:] else None
            shape = tuple(size for size in block or array.shape if size is not None)
            ones = f'{self.module("jax.numpy")}.ones({self.spell(shape)}, "{array.dtype}")'
            names.append(self._variable("block", ones))
        return names


def _watch_export(recorder: Recorder, module: Any) -> None:
    recorder.keep_settings(module, "export")


def _watch_pallas(recorder: Recorder, pallas: Any) -> None:
    def pallas_call(inner: Any, kernel: Any, out_shape: Any, **options: Any) -> Any:
        call, options = inner(kernel, out_shape, **options), {**options, "out_shape": out_shape}

        def watched(*args: Any) -> Any:
            export = recorder.settings.get("export")
            recorder.pending(
                getattr(kernel, "func", kernel),
                lambda: [PallasReplay(recorder.own).launch(kernel, options, args, export)],
            )
            return call(*args)

        return watched

    wrap(pallas, "pallas_call", pallas_call)


def _warm_up(is_pretend: bool) -> None:
    """Only tracing: a backend starts threads, which a fork would lose."""
    jax = sys.modules["jax"]
    jax.make_jaxpr(lambda x: jax.numpy.sin(x).sum())(jax.ShapeDtypeStruct((2,), "float32"))


FRAMEWORK = Framework(
    distributions=("jax", "jaxlib", "enzyme-ad"),
    preload=("jax", "jax.export", "jax.experimental.pallas", "enzyme_ad.jax"),
    modules=("jax", "jaxlib", "ml_dtypes", "enzyme_ad"),
    entry=r"jax/_src/.*\.py:(?:jaxpr_subcomp|lower_jaxpr_to_triton_ir|lower_jaxpr_to_mosaic_gpu)",
    warm_up=_warm_up,
    probes={"trace": {"jax.export": _watch_export, "jax.experimental.pallas": _watch_pallas}},
)
