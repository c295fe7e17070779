"""The cosmetic passes in one call, since a failure seldom depends on any of them."""

from collections.abc import Iterator
from functools import partial

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.edits import Become
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.passes import control, details, entities, names, signatures

COSMETIC = (
    entities.module_data,
    details.attributes,
    control.merge_blocks,
    signatures.unused_parameters,
    names.names,
)


def tidy(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove module data, attributes and unused parameters, join blocks, and shorten names."""
    if not module.is_broken and any(edit for edits in COSMETIC for edit in edits(module, hints)):
        yield Become("tidy", partial(_tidied, module, hints))


def _tidied(module: Module, hints: Hints) -> Module:
    for edits in COSMETIC:
        first_choices = {edit.target: edit for edit in reversed([*edits(module, hints)])}
        module = (first_choices and module.apply([*first_choices.values()])) or module
    return module
