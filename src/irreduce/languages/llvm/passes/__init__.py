"""The passes for LLVM IR, in the order they run."""

from irreduce.core.program import Pass, Stage
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.passes import (
    control,
    details,
    entities,
    executed,
    guesses,
    metadata,
    names,
    signatures,
    tidying,
    values,
)

TRIPLE: Pass[Module] = Pass("triple", entities.triple, Stage.POLISH)
PASSES: tuple[Pass[Module], ...] = (
    Pass("focus", guesses.focus, Stage.FIRST),
    Pass("debug-info", guesses.debug_info, Stage.FIRST),
    Pass("entry-point", executed.entry_point, Stage.FIRST),
    Pass("main-objects", executed.objects, Stage.FIRST),
    Pass("main-blocks", executed.in_main(control.blocks), Stage.FIRST),
    Pass("flatten", executed.flatten, Stage.FIRST),
    Pass("function-bodies", entities.function_bodies, holds_the_bug=True),
    Pass("unused", entities.unused),
    Pass("routine", guesses.routine),
    Pass("blocks", control.blocks),
    Pass("allocas", values.allocas),
    Pass("effects", values.effects),
    Pass("dead-code", values.dead_code),
    Pass("arithmetic", values.arithmetic),
    Pass("instructions", values.instructions),
    Pass("branches", control.branches),
    Pass("tidy", tidying.tidy),
    Pass("merge-blocks", control.merge_blocks),
    Pass("module-data", entities.module_data),
    Pass("metadata-fields", metadata.fields),
    Pass("kernel-list", entities.kernel_list, Stage.FINE, batch=False),
    Pass("attributes", details.attributes, Stage.FINE),
    Pass("inline", entities.inline, Stage.FINE),
    Pass("skip-operands", values.skip_operands, Stage.FINE),
    Pass("parameters", signatures.unused_parameters, Stage.FINE),
    Pass("arguments", signatures.arguments, Stage.FINE),
    Pass("initializers", entities.initializers, Stage.FINE),
    Pass("phi-entries", control.phi_entries, Stage.FINE),
    Pass("operands", values.operands, Stage.POLISH),
    Pass("sink", values.sink, Stage.POLISH),
    Pass("strings", details.strings, Stage.POLISH),
    Pass("names", names.names, Stage.POLISH),
    # Long shots come last: what is rejected for the final module need not be swept again.
    Pass("metadata-nodes", metadata.nodes, Stage.POLISH, batch=False),
    Pass("globals", entities.globals_, Stage.POLISH, batch=False),
    Pass("to-returns", signatures.to_returns, Stage.POLISH, batch=False),
    Pass("types", entities.types, Stage.POLISH, batch=False),
    TRIPLE,
    Pass("opcodes", details.opcodes, Stage.POLISH, batch=False),
    Pass("quoted-instructions", guesses.quoted_instructions, Stage.EXHAUSTIVE),
    Pass("lone-entities", guesses.lone_entities, Stage.EXHAUSTIVE),
)
ANONYMIZE: Pass[Module] = Pass("anonymize", names.anonymize, Stage.POLISH)
