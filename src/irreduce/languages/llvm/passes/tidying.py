"""The cosmetic passes in one call, since a failure seldom depends on any of them."""

from collections.abc import Iterator

from irreduce.core.failure import Hints
from irreduce.core.program import Edit
from irreduce.languages.llvm.model.edits import Become
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.passes import control, details, entities, names, signatures

FEW_LINES = 80
COSMETIC = (
    entities.module_data,
    details.attributes,
    control.merge_blocks,
    signatures.unused_parameters,
    names.names,
)


def tidy(module: Module, hints: Hints) -> Iterator[Edit]:
    """Remove module data, attributes and unused parameters, join blocks, and shorten names."""
    if module.is_broken or module.candidate.size.lines > FEW_LINES or module.has_entry_point:
        return
    tidied = module
    for edits in COSMETIC:
        first_choices = {edit.target: edit for edit in reversed([*edits(tidied, hints)])}
        tidied = (first_choices and tidied.apply([*first_choices.values()])) or tidied
    if tidied is not module:
        yield Become("tidy", tidied)
