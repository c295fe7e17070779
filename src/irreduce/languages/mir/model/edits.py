"""The edits that passes can propose. `target` is what alternatives have in common."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field

from irreduce.core.program import Edit
from irreduce.languages.llvm.model.module import Module
from irreduce.languages.llvm.model.syntax import Span
from irreduce.languages.mir.model.function import Function
from irreduce.languages.mir.model.instruction import Id


@dataclass(frozen=True)
class Together(Edit):
    """Edits that make sense only as one. Alternatives for a target differ in `variant`."""

    variant: Hashable
    edits: tuple[Edit, ...] = field(compare=False)


@dataclass(frozen=True)
class DropIr(Edit):
    """Remove the IR section. llc then makes up an IR function for each machine function."""


@dataclass(frozen=True)
class InIr(Edit):
    """An edit of the IR section, as `languages/llvm` has them."""

    edit: Edit


@dataclass(frozen=True)
class ChangeIr(Edit):
    change: Callable[[Module], Module] = field(compare=False)


@dataclass(frozen=True)
class Local(Edit):
    function: int
    """The line at which it began in the input."""


@dataclass(frozen=True)
class DropFunction(Local):
    """Its IR function becomes a declaration, which goes when nothing names it."""


@dataclass(frozen=True)
class Rename(Edit):
    """Give a function another key, where there is no IR section."""

    old: str
    new: str


@dataclass(frozen=True)
class Change(Local):
    """Something throughout the function, after its other edits."""

    change: Callable[[Function], Function] = field(compare=False)


@dataclass(frozen=True)
class DropField(Local):
    id: int


@dataclass(frozen=True)
class DropBlock(Local):
    block: int


@dataclass(frozen=True)
class Merge(Local):
    """Append a block to its only predecessor."""

    block: int


@dataclass(frozen=True)
class Delete(Local):
    """Remove an instruction. Its users get `register`, or else an IMPLICIT_DEF."""

    instruction: Id
    register: str = ""


@dataclass(frozen=True)
class Cut(Local):
    """Remove a branch and its edges."""

    instruction: Id


@dataclass(frozen=True)
class KeepAlive(Local):
    """Give an instruction's results a use, for when their users go."""

    instruction: Id


@dataclass(frozen=True)
class Undefine(Local):
    """Mark the uses of a register `undef`."""

    register: str


@dataclass(frozen=True)
class Rewrite(Local):
    instruction: Id
    span: Span = field(compare=False)
    new: str
