"""A function's blocks and instructions.

Reading a body gives every value and block a name of its own. Numbered ones must have no gaps, and
old LLVMs cannot read numbered labels or parameters; names need no care in any dialect.
"""

import re
from collections.abc import Collection, Container, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import count

from irreduce.languages.llvm.model.header import Header
from irreduce.languages.llvm.model.instruction import OPCODES, VOID, Instruction
from irreduce.languages.llvm.model.lexer import (
    BLOCK_ADDRESS,
    NAME,
    STRING,
    SYMBOL,
    TOKEN,
    canonical,
    fresh_names,
    on_one_line,
    outside_strings,
    substituted,
)
from irreduce.languages.llvm.model.syntax import spliced

_OPCODE = "|".join(sorted(OPCODES | {"tail", "musttail", "notail", "uselistorder"}))
# A constant expression at the start of a line is told from an instruction by its parenthesis.
_START = (
    rf"%{NAME}\s*=|{NAME}:(?!\ *[!\d])|#dbg_"
    rf"|(?:{_OPCODE})(?![-\w.$])(?!(?:\ (?:inbounds|nuw|nusw|nsw))*\ ?\()"
)
_STATEMENT = re.compile(
    rf"""\s*(?:({NAME}):|(?:(%{NAME})\s*=\s*)?((?:[^"\n]+|{STRING}|\n\s*+(?!{_START}|\Z)|")+))""",
    re.ASCII,
)
_ADDRESS_OR_SYMBOL = re.compile(f"{BLOCK_ADDRESS.pattern}|{SYMBOL.pattern}", re.ASCII)
_NUMBERED = outside_strings(r"%(?=\d)")
_MADE_UP = re.compile(r"%v\d|\nv\d")
_VOID_CALL = re.compile(r"(?:tail )?call (?:\w+cc )?void [@%]")


@dataclass(eq=False)
class Block:
    id: int
    line: int
    label: str
    """With its `%`."""
    instructions: tuple[Instruction, ...]

    @property
    def terminator(self) -> Instruction | None:
        last = self.instructions[-1] if self.instructions else None
        return last if last and last.is_terminator else None

    @property
    def successors(self) -> tuple[str, ...]:
        return self.instructions[-1].successors if self.instructions else ()

    def holding(self, instructions: tuple[Instruction, ...]) -> "Block":
        if instructions == self.instructions:
            return self
        return Block(self.id, self.line, self.label, instructions)

    @cached_property
    def text(self) -> str:
        return "".join([f"  {instruction}\n" for instruction in self.instructions])


@dataclass(eq=False)
class Body:
    header: Header
    blocks: tuple[Block, ...]
    next_id: int
    renamed: Mapping[str, str] = field(default_factory=dict)
    """What became of the names that the text had before."""
    tail: str = ""
    """Whatever followed the closing brace."""
    implied: frozenset[int] = frozenset()
    """The ids of the blocks and values that took a number without writing it."""
    skews: Mapping[int, int] = field(default_factory=dict)
    """By id, how far a number that was written lay above the one that LLVM counts to."""

    def instructions(self) -> Iterator[Instruction]:
        for block in self.blocks:
            yield from block.instructions

    @cached_property
    def definitions(self) -> dict[str, Instruction]:
        return {i.name: i for i in self.instructions() if i.name}

    @cached_property
    def names(self) -> frozenset[str]:
        """Of its parameters, blocks and values."""
        parameters = (p.name for p in self.header.parameters if p.name)
        return frozenset([*parameters, *(b.label for b in self.blocks), *self.definitions])

    @property
    def numbered(self) -> set[str]:
        """The names that stand for the text's numbers."""
        return {new for old, new in self.renamed.items() if old[1:].isdigit()}

    @cached_property
    def users(self) -> dict[str, list[Instruction]]:
        users: dict[str, list[Instruction]] = {}
        for instruction in self.instructions():
            for name in filter(None, instruction.symbols):  # A string is the empty symbol.
                users.setdefault(name, []).append(instruction)
        return users

    @cached_property
    def predecessors(self) -> dict[str, list[str]]:
        """One for each edge."""
        found: dict[str, list[str]] = {block.label: [] for block in self.blocks}
        for block in self.blocks:
            for successor in block.successors:
                found.setdefault(successor, []).append(block.label)
        return found

    def paths(self, turning: Mapping[str, tuple[str, ...]]) -> dict[str, str]:
        """Each block that the entry leads to, with the one before it on a shortest path.

        `turning` gives some blocks other successors. With none, `{"%a": ()}`, the blocks that are
        no longer reached are those that `%a` dominates.
        """
        successors = {block.label: block.successors for block in self.blocks} | dict(turning)
        before, waiting = {self.blocks[0].label: ""}, [self.blocks[0].label]
        for label in waiting:
            for successor in successors.get(label, ()):
                if successor not in before:
                    before[successor] = label
                    waiting.append(successor)
        return before

    def type_of(self, instruction: Instruction) -> str | None:
        users = self.users.get(instruction.name or "", ())
        used_as = (o.type for user in users for o in user.operands if o.value == instruction.name)
        return next(used_as, None) or instruction.type

    @cached_property
    def text(self) -> str:
        parts = [f"{block.label[1:]}:\n{block.text}" for block in self.blocks]
        for at, block in enumerate(self.blocks[1:], 1):
            # Code after a terminator is a front end's mistake, which a label would hide.
            if block.id in self.implied and not (block.terminator or block.label in self.users):
                parts[at] = block.text or parts[at]
        if self.blocks and not any(self.blocks[0].label in part for part in parts):
            parts[0] = self.blocks[0].text
        return f"{self.header} {{\n{''.join(parts)}}}{self.tail}"

    def with_names(self, names: Mapping[str, str], clashing: Container[str] = ()) -> "Body":
        """Rename locals. `clashing` are those that a type has too, so only their position tells."""

        def rename(i: Instruction) -> Instruction:
            name = names.get(i.name or "", i.name)
            return Instruction(i.id, i.line, name, renamed_text(i, names, clashing))

        blocks = tuple(
            Block(b.id, b.line, names.get(b.label, b.label), tuple(map(rename, b.instructions)))
            for b in self.blocks
        )
        parameters = (
            p._replace(name=names.get(p.name or "", p.name)) for p in self.header.parameters
        )
        header = self.header._replace(parameters=tuple(parameters))
        earlier = {old: names.get(new, new) for old, new in self.renamed.items()}
        return replace(self, header=header, blocks=blocks, renamed={**names, **earlier})


def renamed_text(
    instruction: Instruction, names: Mapping[str, str], clashing: Container[str] = ()
) -> str:
    text = instruction.text
    if clashing and any(name in clashing for name in instruction.symbols):
        operands = [*instruction.operands, *([instruction.call.callee] if instruction.call else [])]
        changes = [(o.span, names[o.value]) for o in operands if o.value in names]
        for value, label, span in instruction.incoming:
            entry = f"[ {names.get(value.value, value.value)}, {names.get(label, label)} ]"
            changes.append((span, entry))
        return spliced(text, changes)
    if "blockaddress" not in text:
        return substituted(text, names) if "%" in text else text
    # A block address may name another function's block; the module mends those.
    return _ADDRESS_OR_SYMBOL.sub(lambda found: names.get(found[0], found[0]), text)


def opening_brace(text: str) -> int | None:
    """Where the body of a definition begins."""
    first_line = text[: text.find("\n")].rstrip()
    if first_line.endswith("{") and "@" in first_line and first_line.count('"') % 2 == 0:
        return len(first_line) - 1
    depth, named, previous = 0, False, ""
    for token in TOKEN.finditer(text):
        word = token[0]
        if word == "{" and named and not depth and previous not in ("!", "prefix", "prologue", "}"):
            return token.start()
        depth += (word in ("(", "[", "{")) - (word in (")", "]", "}"))
        named, previous = named or word[0] == "@", word
    return None


def parse(text: str, first_line: int, types: Collection[str]) -> Body | None:
    """Read a definition that has no comments. None if it has no recognisable shape."""
    # Naming every number at once is much quicker, where a number can only be a local of ours.
    in_bulk = not ("blockaddress" in text or _MADE_UP.search(text) or _has_numbered(text, types))
    if in_bulk:
        text = "".join(["%v" if part is None else part for part in _NUMBERED.split(text)])
    start, end = opening_brace(text), text.rfind("}")
    header = start and Header.parse(on_one_line(text[:start]))
    if not start or not header or end < start:
        return None
    numbers = _Numbering("%v" if in_bulk else "%")
    parameters = tuple(p._replace(name=numbers.name(p.name)) for p in header.parameters)
    blocks: list[Block] = []
    current: list[Instruction] = []
    ids, is_open = count(), False
    line, at = first_line, 0

    def close() -> None:
        if blocks:
            blocks[-1].instructions = tuple(current)
            current.clear()

    for found in _STATEMENT.finditer(text[: len(text[:end].rstrip())], start + 1):
        label, name, words = found.groups()
        begins = found.start(1 if label else 2 if name else 3)
        line, at = line + text.count("\n", at, begins), begins
        if words and words.startswith("uselistorder"):  # It stops parsing as soon as a use goes.
            continue
        if label or not is_open:
            close()
            id_ = next(ids)
            blocks.append(Block(id_, line, numbers.name(label and canonical(f"%{label}"), id_), ()))
            is_open = True
        if not label:
            instruction = Instruction(next(ids), line, name, on_one_line(words.rstrip()))
            if name or _has_result(instruction):
                instruction.name = numbers.name(name, instruction.id)
            current.append(instruction)
            is_open = not instruction.is_terminator
    close()
    tail = text[end + 1 :].rstrip()
    header, implied = header._replace(parameters=parameters), frozenset(numbers.implied)
    body = Body(header, tuple(blocks), next(ids), numbers.names, tail, implied, numbers.skews)
    return _with_own_names(body, types)


def first_words(text: str) -> list[str]:
    """Of each instruction in a definition, as `parse` would split it."""
    start, end = opening_brace(text), len(text[: text.rfind("}")].rstrip())
    statements = _STATEMENT.findall(text, start + 1, end) if start else []
    return [words.split(None, 1)[0] for _, _, words in statements if words.strip()]


def _has_result(instruction: Instruction) -> bool:
    if instruction.opcode in VOID or _VOID_CALL.match(instruction.text):
        return False
    return instruction.type != "void"


class _Numbering:
    """LLVM's numbers for the values and blocks that have no name."""

    def __init__(self, prefix: str) -> None:
        self.names: dict[str, str] = {}
        self.implied: set[int] = set()
        self.skews: dict[int, int] = {}
        self._prefix, self._next = prefix, 0

    def name(self, given: str | None, id_: int | None = None) -> str:
        digits = given.removeprefix(self._prefix).removeprefix("%") if given else str(self._next)
        if given and not (digits.isdecimal() and len(digits) < 20):
            return given
        if id_ is not None and not given:
            self.implied.add(id_)
        elif id_ is not None and int(digits) != self._next:
            self.skews[id_] = int(digits) - self._next
        self._next = int(digits) + 1
        self.names[f"%{digits}"] = name = self._prefix + digits
        return name


def _has_numbered(text: str, types: Collection[str]) -> bool:
    return any(name[1:2].isdigit() and name in text for name in types)


def _with_own_names(body: Body, types: Container[str]) -> Body:
    taken = set(body.names)
    clashing = {name for name in taken if name in types}
    fresh = fresh_names(taken)
    names = {
        name: fresh(f"%v{name[1:]}" if name[1:2].isdigit() else name)
        for name in sorted(taken)
        if name[1:2].isdigit() or name in clashing
    }
    return body.with_names(names, clashing) if names else body
