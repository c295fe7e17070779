"""The edits that passes can propose. `target` is what alternatives have in common."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from typing import Literal

from irreduce.core.program import Edit, Program
from irreduce.languages.llvm.model.syntax import Span

Layer = Literal["debug info", "variables", "attachments"]


@dataclass(frozen=True)
class Focus(Edit):
    """Keep only these entities and what they need."""

    roots: tuple[str, ...]
    callees: Literal["declared", "kept", "kept while called"] = "declared"
    layer: Layer | None = None
    """To strip as well. The module's flags and source name go with the attachments."""


@dataclass(frozen=True)
class Become(Edit):
    """Several rounds of edits at once, as a function that gives their module."""

    module: Callable[[], Program] = field(compare=False)


@dataclass(frozen=True)
class Together(Edit):
    """Edits that make sense only as one. Alternatives for a target differ in `variant`."""

    variant: Hashable
    edits: tuple[Edit, ...] = field(compare=False)


def taken_apart(edits: Sequence[Edit]) -> list[Edit]:
    return [one for e in edits for one in (e.edits if isinstance(e, Together) else [e])]


@dataclass(frozen=True)
class Drop(Edit):
    """Remove an entity, with the calls to it; other uses become arguments or null."""

    key: str
    keeps_variables: bool = False
    """The variables that it mentions stay, even if it was their only user."""


@dataclass(frozen=True)
class Declare(Edit):
    """Take away a function's body or a variable's initializer."""

    key: str


@dataclass(frozen=True)
class Strip(Edit):
    layer: Layer


@dataclass(frozen=True)
class Substitute(Edit):
    """Write this text wherever the entity is named."""

    key: str
    text: str


@dataclass(frozen=True)
class Rename(Edit):
    names: tuple[tuple[str, str], ...] = field(compare=False)
    """Old keys and new ones."""


@dataclass(frozen=True)
class Retype(Edit):
    """Write one type for another throughout the module."""

    old: str
    new: str


@dataclass(frozen=True)
class Narrow(Edit):
    """Take members, by index, out of a type and its constants throughout the module."""

    type: str
    members: Sequence[int] = field(compare=False)
    """Of an array or a vector, a range."""


@dataclass(frozen=True)
class Inline(Edit):
    """Put a function's body in place of every call to it."""

    key: str


@dataclass(frozen=True)
class Local(Edit):
    """An edit inside one entity."""

    key: str


@dataclass(frozen=True)
class Rewrite(Local):
    """Replace a span of an instruction, or else of the entity's own line."""

    instruction: int | None
    span: Span = field(compare=False)
    new: str


@dataclass(frozen=True)
class MakeVoid(Rewrite):
    """A rewrite after which the instruction has no result."""


@dataclass(frozen=True)
class Promote(Local):
    """Make an operand a new parameter, or the callee a new declaration."""

    instruction: int
    span: Span = field(compare=False)
    type: str


@dataclass(frozen=True)
class Delete(Local):
    """Remove an instruction. Its users get `value`, or else a parameter or a constant."""

    instruction: int
    value: str | None = None


@dataclass(frozen=True)
class ToParameter(Local):
    """Replace an instruction with a parameter of this type, whatever its users take it for."""

    instruction: int
    type: str


@dataclass(frozen=True)
class DeleteAll(Local):
    instructions: tuple[int, ...] = field(compare=False)
    with_blocks: bool
    """Also bypass the blocks that are left with only a branch."""


@dataclass(frozen=True)
class Purge(Local):
    """Remove an instruction, its users, the stack slots that they write, and so on."""

    instruction: int


@dataclass(frozen=True)
class Bypass(Local):
    """Remove a block, and send the edges into it on to the blocks that are left."""

    block: int


@dataclass(frozen=True)
class Cut(Local):
    """Remove some of a terminator's edges, by index."""

    block: int
    edges: tuple[int, ...]
    plain: bool = False
    """Leave a `br` or a `ret`, whatever the terminator was."""


@dataclass(frozen=True)
class Chain(Local):
    """Run both successors of a conditional branch, one after the other."""

    block: int
    first: int
    """The index of an edge."""


@dataclass(frozen=True)
class Merge(Local):
    """Append a block to its only predecessor."""

    block: int


@dataclass(frozen=True)
class Return(Local):
    """Return `value` right after an instruction, or at once; the function's type follows."""

    instruction: int | None
    type: str
    value: str


@dataclass(frozen=True)
class Sink(Local):
    """Move an instruction to just before its only user."""

    instruction: int


@dataclass(frozen=True)
class ToRegister(Local):
    """Replace an `alloca`, its loads and its stores with values and phis."""

    instruction: int


@dataclass(frozen=True)
class DropParameter(Local):
    index: int = field(compare=False)


@dataclass(frozen=True)
class ReturnVoid(Local):
    pass


@dataclass(frozen=True)
class RenameLocals(Local):
    everything: bool = False
    """Also the names that are readable."""
