"""Operations, regions, blocks and values, each with its place in the text."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from irreduce.languages.mlir.model.lexer import LABEL, SYMBOL, Code, Range, outline

TERMINATOR = re.compile(
    r"(?i)(?:.*[._])?(?:return(?:value)?|yield|terminator|condition|output|unreachable|in_parallel"
    r"|end|merge|continue|break|finish|result)|scf\.reduce"
)
# As in `func.func private @f(`, after the name.
SIGNATURE = re.compile(rf"(?:\s+\w+(?:\(_*\))?)*\s+{SYMBOL}\s*(?:<_*>)?(?=\()")
REGION_FILL = "`"
CAST = "builtin.unrealized_conversion_cast"


@dataclass(eq=False)
class Value:
    name: str
    """Shared by the results of a group such as `%r:2`."""
    at: int
    owner: "Operation"
    """It is a result of this operation, or an argument of one of its regions."""
    is_result: bool = False
    spelling: str = ""
    """As a use has it: `%r#1`."""
    declared: str | None = None
    """An argument's type, where that is written beside it."""
    initial: "Value | None" = None
    """What a binding such as `iter_args(%a = %zero)` begins with."""
    uses: list["Use"] = field(default_factory=list)


@dataclass(eq=False)
class Use:
    span: Range
    user: "Operation"
    value: Value | None
    """None if nothing defines it."""


@dataclass(eq=False)
class Block:
    header: Range
    """`^name(arguments):`. Empty for an entry block that has none."""
    label: str = ""
    arguments: list[Value] = field(default_factory=list)
    operations: list["Operation"] = field(default_factory=list)

    @property
    def span(self) -> Range:
        return Range(self.header.start, (self.operations[-1].span if self else self.header).end)

    def __bool__(self) -> bool:
        return bool(self.operations)

    @property
    def terminator(self) -> "Operation | None":
        return self.operations[-1] if self and self.operations[-1].is_terminator else None


@dataclass(eq=False)
class Region:
    span: Range
    """With its braces."""
    blocks: list[Block]


@dataclass(eq=False)
class Operation:
    tree: "Tree"
    parent: "Operation | None"
    block: Block
    span: Range
    name_span: Range
    regions: list[Region] = field(default_factory=list)
    results: list[Value] = field(default_factory=list)
    bindings: list[Value] = field(default_factory=list)
    """The arguments of its regions that custom syntax names outside them."""
    uses: list[Use] = field(default_factory=list)

    @cached_property
    def name(self) -> str:
        return self.name_span.of(self.tree.text).strip('"')

    @property
    def is_generic(self) -> bool:
        return self.tree.text.startswith('"', self.name_span.start)

    @property
    def start(self) -> int:
        """Of `head` and `outline`."""
        return self.name_span.end

    @cached_property
    def head(self) -> str:
        """Its code after the name, without what is in its regions."""
        code, pieces, at = self.tree.code, list[str](), self.start
        for start, end in (region.span for region in self.regions):
            pieces += code[at : start + 1], REGION_FILL * (end - start - 2)
            at = max(end - 1, start + 1)
        return "".join([*pieces, code[at : self.span.end]])

    @cached_property
    def outline(self) -> str:
        return outline(self.head)

    def place(self, found: re.Match[str], group: int = 0) -> Range:
        """Of a match in `head` or `outline`."""
        return Range(self.start + found.start(group), self.start + found.end(group))

    @property
    def lines(self) -> Range:
        return self.tree.lines_of(self.span)

    @property
    def blocks(self) -> list[Block]:
        return [block for region in self.regions for block in region.blocks]

    def walk(self) -> Iterator["Operation"]:
        yield self
        for block in self.blocks:
            for inner in block.operations:
                yield from inner.walk()

    def ancestors(self) -> Iterator["Operation"]:
        parent = self.parent
        while parent:
            yield parent
            parent = parent.parent

    @property
    def depth(self) -> int:
        """How many operations are around it, other than modules."""
        return sum(not outer.is_module for outer in self.ancestors())

    @cached_property
    def function(self) -> "Operation | None":
        return next((outer for outer in self.ancestors() if outer.is_function), None)

    @cached_property
    def is_function(self) -> bool:
        if self.is_generic:
            return "function_type" in self.head and bool(self.symbol)
        return bool(self.symbol and SIGNATURE.match(self.outline))

    @cached_property
    def symbol(self) -> str:
        """The one that it defines."""
        if self.results or self.function or "call" in self.name:
            return ""
        if self.is_generic:
            found = re.search(r'\bsym_name\s*=\s*"(_*)"', self.head)
        else:
            found = re.match(rf"[^%@]*({SYMBOL})", self.outline)
        return self.place(found, 1).of(self.tree.text).strip('@"') if found else ""

    @cached_property
    def mentions(self) -> list[str]:
        """The symbols that it refers to."""
        found = (self.place(symbol) for symbol in re.finditer(SYMBOL, self.head))
        names = [span.of(self.tree.text).strip('@"') for span in found]
        return [name for name in names if name != self.symbol]

    @cached_property
    def successors(self) -> list[Range]:
        return [self.place(label) for label in re.finditer(LABEL, self.head)]

    @cached_property
    def is_terminator(self) -> bool:
        if self is not self.block.operations[-1] or not self.parent:
            return False
        # Custom syntax may leave a terminator out, but not that of a function.
        must_be = self.parent.is_generic and bool(self.function) and not self.results
        return must_be or bool(self.successors or TERMINATOR.fullmatch(self.name))

    @property
    def is_module(self) -> bool:
        return self.name in ("module", "builtin.module")

    @property
    def is_cast(self) -> bool:
        """It makes a value from nothing."""
        return self.name == CAST and "%" not in self.head


class Tree:
    """`reader.read` fills it."""

    def __init__(self, text: str, code: Code) -> None:
        self.text, (self.code, self.comments, self.locations) = text, code
        self.top = Block(Range(0, 0))
        self.operations: list[Operation] = []
        """Each before those in its regions."""
        self.aliases: list[tuple[str, Range]] = []
        self.metadata: list[Range] = []
        """The `{-# ... #-}` that hold resources and reproducers."""

    def lines_of(self, span: Range) -> Range:
        """With its indent and its line's end, if it has those lines to itself."""
        code = self.code
        start = code.rfind("\n", 0, span.start) + 1
        end = code.find("\n", span.end) + 1 or len(code)
        is_alone = not (code[start : span.start].strip() or code[span.end : end].strip())
        return Range(start, end) if is_alone else span

    @cached_property
    def users(self) -> dict[str, list[Operation]]:
        """Of each symbol."""
        found: dict[str, list[Operation]] = {}
        for operation in self.operations:
            for name in dict.fromkeys(operation.mentions):
                found.setdefault(name, []).append(operation)
        return found

    @property
    def is_balanced(self) -> bool:
        return all(self.code.count(pair[0]) == self.code.count(pair[1]) for pair in ("()", "{}"))

    @property
    def functions(self) -> list[Operation]:
        return [operation for operation in self.operations if operation.is_function]
