"""The passes, in their order. docs/mlir.md lists them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from irreduce.core.failure import Hints
from irreduce.core.program import Edit, Pass, Stage
from irreduce.languages.mlir import probes
from irreduce.languages.mlir.model.module import Module, Reprint
from irreduce.languages.mlir.passes import blocks, details, operations, signatures
from irreduce.languages.mlir.passes.guesses import guesses
from irreduce.languages.mlir.tool import Opt
from irreduce.source.passes.text import sections


def custom_syntax(module: Module, hints: Hints) -> Iterator[Edit]:
    """Have the tool print a generic module in custom syntax, which is shorter."""
    if module.reprinted:
        yield Reprint("custom-syntax", module.reprinted)


PASSES: tuple[Pass[Module], ...] = (
    Pass("guess", guesses, Stage.FIRST),
    Pass("sections", sections, holds_the_bug=True),
    Pass("comments", details.comments),
    Pass("unused-aliases", details.unused_aliases),
    Pass("symbols", operations.symbols, holds_the_bug=True),
    Pass("bodies", operations.bodies),
    Pass("constants", details.constants),
    Pass("resources", details.resources),
    Pass("branches", blocks.branches),
    Pass("unreachable", blocks.unreachable),
    Pass("preludes", operations.preludes),
    Pass("operations", operations.operations, holds_the_bug=True),
    Pass("arguments", signatures.arguments),
    Pass("hoist", operations.hoist, Stage.FINE),
    Pass("carried", signatures.carried, Stage.FINE),
    Pass("forward", operations.forward, Stage.FINE),
    Pass("results", signatures.results, Stage.FINE),
    Pass("outputs", operations.outputs, Stage.FINE),
    Pass("block-arguments", blocks.block_arguments, Stage.FINE),
    Pass("merge-blocks", blocks.merge_blocks, Stage.FINE),
    Pass("inputs", signatures.inputs, Stage.FINE),
    Pass("operands", signatures.operands, Stage.FINE),
    Pass("regions", operations.regions, Stage.FINE),
    Pass("merge-arguments", signatures.merge_arguments, Stage.POLISH),
    Pass("locations", details.locations, Stage.POLISH),
    Pass("custom-syntax", custom_syntax, Stage.POLISH),
    Pass("attributes", details.attributes, Stage.POLISH),
    Pass("single-attributes", details.single_attributes, Stage.POLISH),
    Pass("shapes", details.shapes, Stage.POLISH),
    Pass("tidy", details.tidy, Stage.POLISH),
)


def passes_with(opt: Opt | None) -> list[Pass[Module]]:
    """A tool that reads the input can tell types, and print."""
    if not opt:
        return list(PASSES)
    studies = {
        **dict.fromkeys(["guess", "preludes", "operations"], partial(probes.with_types, opt)),
        "custom-syntax": partial(probes.with_custom_syntax, opt),
    }
    return [replace(row, study=studies.get(row.name)) for row in PASSES]
