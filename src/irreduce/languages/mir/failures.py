"""What llc prints of a .mir file, beyond what any command does."""

import re
from dataclasses import dataclass, replace

from irreduce.core.failure import Failure
from irreduce.core.oracle import Outcome
from irreduce.core.program import Program
from irreduce.core.task import Reader
from irreduce.languages.mir.model.instruction import Instruction

GIVES_UP = re.compile(
    r"(unable to [\w ]+|cannot select|instruction is not legal): (.*) \(in function: (.*)\)"
)
# What decides whether GlobalISel takes an instruction, beside its opcode and its registers.
TRAITS = re.compile(
    r"\b(?:intrinsic|intpred|floatpred)\([^)]*\)|\b(?:load|store) (?:[\w()\" -]* )?\([^)]*\)"
    r"|addrspace \d+"
)
LIVENESS = re.compile(r"Bad machine code: .*(?:undef|[Ll]ive|dominate|without a def|kill)")


@dataclass(frozen=True)
class MirReader:
    inner: Reader

    def __call__(self, outcome: Outcome, program: Program) -> list[Failure]:
        return [_of_global_isel(failure) for failure in self.inner(outcome, program)]


def _of_global_isel(failure: Failure) -> Failure:
    """The opcode and the types are the bug. Flags, pointers and other operands are not."""
    if not (found := GIVES_UP.search(failure.message)):
        return failure
    names = tuple(dict.fromkeys([found[3], *failure.hints.names]))
    failure = replace(failure, hints=replace(failure.hints, names=names, quotes=(found[2],)))
    if failure.kind != "crash":
        return failure
    quoted = Instruction((0, ""), found[2])
    types = dict.fromkeys(kind for register in quoted.registers for kind in _type(register.kind))
    essence = " ".join([f"{found[1]}:", quoted.opcode, *types, *TRAITS.findall(found[2])])
    return replace(failure, signature=(essence, *failure.signature[1:]))


def _type(kind: str) -> list[str]:
    return re.findall(r"\(.*\)", kind)


def may_be_of_liveness(failure: Failure) -> bool:
    """A silent script does not say."""
    shown = failure.printed if failure.kind == "test" else failure
    return not shown or bool(LIVENESS.search(shown.message))
