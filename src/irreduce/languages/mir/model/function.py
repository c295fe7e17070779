"""A machine function: one document of a .mir file."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

from irreduce.languages.llvm.model.lexer import canonical, spelled
from irreduce.languages.mir.model.block import Block
from irreduce.languages.mir.model.fields import Field
from irreduce.languages.mir.model.instruction import NAME, Instruction, Register

# The fields that list numbered objects, and how an operand names one.
TABLES = {
    "registers": "%",
    "stack": "%stack.",
    "fixedStack": "%fixed-stack.",
    "constants": "%const.",
    "jumpTable": "%jump-table.",
}
OBJECT = re.compile(r"%(?:stack|fixed-stack|const|jump-table)\.\d+")
# An intrinsic needs no declaration.
GLOBAL = re.compile(rf"(?<!intrinsic\()@{NAME}")
SYMBOL = re.compile(rf"{GLOBAL.pattern}|!\d+")


@dataclass(frozen=True, eq=False)
class Function:
    line: int
    """In the input. It identifies the function, whose name may change."""
    original_name: str
    fields: Field
    blocks: tuple[Block, ...]
    kinds: Mapping[str, str]
    """Each virtual register's class or bank, and its type."""
    exit: Instruction | None = None
    """How the input returned, for an edit that needs a return."""

    @property
    def name(self) -> str:
        return self.fields["name"].value

    @property
    def key(self) -> str:
        """That of its IR function."""
        return "@" + spelled(self.name)

    @cached_property
    def instructions(self) -> list[Instruction]:
        return [instruction for block in self.blocks for instruction in block.instructions]

    @cached_property
    def definitions(self) -> Counter[str]:
        """How often each virtual register is written."""
        return Counter(r.name for i in self.instructions for r in i.defs if r.is_virtual)

    @cached_property
    def users(self) -> dict[str, list[Instruction]]:
        users: dict[str, list[Instruction]] = {}
        for instruction in self.instructions:
            for name in instruction.reads:
                users.setdefault(name, []).append(instruction)
        return users

    @cached_property
    def physical_reads(self) -> list[str]:
        return [name for name in self.users if name[0] == "$"]

    @cached_property
    def registers(self) -> dict[str, None]:
        """The virtual ones, in the order of their first mention."""
        return {r.name: None for i in self.instructions for r in i.registers if r.is_virtual}

    @cached_property
    def predecessors(self) -> dict[int, list[int]]:
        found: dict[int, list[int]] = {block.number: [] for block in self.blocks}
        for block in self.blocks:
            for successor in block.successors:
                found.setdefault(successor, []).append(block.number)
        return found

    @cached_property
    def symbols(self) -> frozenset[str]:
        """The globals and metadata nodes that it needs from the IR."""
        return frozenset([self.key, *map(canonical, SYMBOL.findall(self.text))])

    @cached_property
    def objects(self) -> dict[str, None]:
        """The stack objects, constants and jump tables that are in use."""
        return dict.fromkeys(OBJECT.findall(self.text))

    def table(self, key: str) -> dict[str, Field]:
        """Its items, by the operand that names each."""
        items = (item for item in self.fields[key].walk() if item["id"].scalar)
        return {TABLES[key] + item["id"].scalar: item for item in items}

    def layout(self) -> Iterator[tuple[Block, int | None]]:
        """Each block, and the number of the one after it."""
        numbers = [block.number for block in self.blocks[1:]]
        return zip(self.blocks, [*numbers, None], strict=False)

    def holding(self, blocks: Iterable[Block]) -> "Function":
        return replace(self, blocks=tuple(blocks))

    def with_instructions(self, change: Callable[[Instruction], Instruction]) -> "Function":
        return self.holding(
            replace(block, instructions=tuple(map(change, block.instructions)))
            for block in self.blocks
        )

    def with_text(self, change: Callable[[str], str]) -> "Function":
        """With each instruction, attribute of a block and field changed. Empty ones go."""

        def changed(field: Field) -> Field | None:
            scalar = field.scalar and change(field.scalar)
            return None if field.scalar and not scalar else replace(field, scalar=scalar)

        function = self.with_instructions(lambda i: i.rewritten(change(i.text)))
        blocks = tuple(
            replace(block, attributes=tuple(filter(None, map(change, block.attributes))))
            for block in function.blocks
        )
        return replace(self, fields=self.fields.mapped(changed), blocks=blocks)

    @cached_property
    def text(self) -> str:
        body = ["body: |", *(line and f"  {line}" for line in self._body())] if self.blocks else []
        return "\n".join(["---", *self.fields.lines(), *body, ""])

    @cached_property
    def size(self) -> int:
        """Each number counts as one character, so that new numbers never make it larger."""
        return len(re.sub(r"\d+", "0", self.text))

    def _body(self) -> Iterator[str]:
        told = set(self.definitions)

        def with_kind(register: Register) -> Register:
            if not register.is_def and register.name in told:
                return register
            told.add(register.name)
            return register._replace(kind=self.kinds.get(register.name, ""))

        for block, following in self.layout():
            yield from block.heading(following)
            for this, after in zip_longest(block.instructions, block.instructions[1:]):
                goes_on = bool(after and after.is_bundled)
                text = this.with_registers(with_kind).text + " {" * (goes_on > this.is_bundled)
                yield "  " * (1 + this.is_bundled) + text
                yield from ["  }"] * (this.is_bundled > goes_on)
            yield from [""] * (following is not None)
