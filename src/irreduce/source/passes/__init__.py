"""The passes that every parsed language shares. A language adds its own around them."""

from typing import Any

from irreduce.core.program import Pass, Stage
from irreduce.source import words
from irreduce.source.passes import constants, cosmetics, expressions, functions, statements

PASSES: tuple[Pass[Any], ...] = (
    Pass("focus", statements.focus),
    Pass("unused", statements.unused),
    Pass("comments", cosmetics.comments),
    Pass("statements", statements.statements),
    Pass("hoist", statements.hoist),
    Pass("parameters", functions.parameters),
    Pass("inline-functions", functions.inline_functions, Stage.FINE),
    Pass("inline-arguments", functions.inline_arguments, Stage.FINE),
    Pass("expressions", expressions.expressions, Stage.FINE),
    Pass("items", expressions.items, Stage.FINE),
    Pass("inline-variables", expressions.inline_variables, Stage.FINE),
    Pass("updates", constants.updates, Stage.FINE),
    Pass("fold", constants.fold, Stage.FINE),
    Pass("definitions", statements.definitions, Stage.POLISH),
    Pass("unused-expressions", expressions.unused_expressions, Stage.POLISH),
    Pass("equal-numbers", expressions.equal_numbers, Stage.POLISH),
    Pass("literals", expressions.literals, Stage.POLISH),
    Pass("layout", cosmetics.layout, Stage.POLISH),
)
ANONYMIZE: tuple[Pass[Any], ...] = (
    Pass("anonymize-names", cosmetics.neutral_names, Stage.POLISH),
    Pass("anonymize-strings", cosmetics.neutral_strings, Stage.POLISH),
    *words.PASSES,
)
"""For `--anonymize`."""
