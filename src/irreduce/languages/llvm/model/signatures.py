"""Keeping the uses of a function in step with its signature."""

from collections.abc import Callable, Collection, Mapping
from typing import NamedTuple

from irreduce.languages.llvm.model.header import Header, without_return_attributes
from irreduce.languages.llvm.model.instruction import Instruction
from irreduce.languages.llvm.model.syntax import zero


class Resigned(NamedTuple):
    old: Header
    new: Header
    dropped: Collection[int]
    """Indices into the old parameters. New parameters come after those that are left."""


def retyped(text: str, signatures: Mapping[str, Resigned]) -> str:
    """With typed pointers, each mention of a function spells out its type."""
    for name, (old, new, _) in signatures.items():
        text = text.replace(f"{old.function_type}* {name}", f"{new.function_type}* {name}")
    return text


def retargeted(
    instruction: Instruction, signatures: Mapping[str, Resigned], fresh: Callable[[str], str]
) -> Instruction:
    """A call whose result changes type loses its name, so that its users get repaired."""
    instruction = instruction.rewritten(retyped(instruction.text, signatures))
    call, text = instruction.call, instruction.text
    if not call or call.callee.value not in signatures:
        return instruction
    old, new, dropped = signatures[call.callee.value]
    given = [text[start:end] for start, end in call.arguments]
    kept = [argument for i, argument in enumerate(given[: len(old.parameters)]) if i not in dropped]
    added = new.parameters[len(old.parameters) - len(dropped) :]
    arguments = [*kept, *(f"{p.type} {zero(p.type)}" for p in added), *given[len(old.parameters) :]]
    before, name = text[: call.callee.start].rstrip(" "), instruction.name
    if old.return_type != new.return_type:
        before = without_return_attributes(before)
        name = None if new.return_type == "void" else fresh(name or "%unused")
    callee = f"{new.function_type if new.variadic else new.return_type} {new.name}"
    text = f"{before} {callee}({', '.join(arguments)}){text[call.parentheses.end :]}"
    return Instruction(instruction.id, instruction.line, name, text)
