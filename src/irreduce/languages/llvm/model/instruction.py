"""One instruction. Its operands are found only when someone asks."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from irreduce.languages.llvm.model.lexer import BLOCK_ADDRESS, NAME, STRING, symbols
from irreduce.languages.llvm.model.syntax import (
    ARITHMETIC,
    CASTS,
    EXPRESSIONS,
    Operand,
    Span,
    Tokens,
)

CALLS = frozenset({"call", "invoke", "callbr"})
TERMINATORS = frozenset(
    "ret br switch indirectbr invoke callbr resume catchswitch catchret cleanupret "
    "unreachable".split()
)
PADS = frozenset({"landingpad", "catchpad", "cleanuppad", "catchswitch"})
VOID = (TERMINATORS - CALLS - PADS) | {"store", "fence"}
OPCODES = (
    (EXPRESSIONS - {"blockaddress", "splat", "ptrauth"})
    | (CALLS | TERMINATORS | PADS | VOID)
    | {"alloca", "load", "cmpxchg", "atomicrmw", "phi", "va_arg", "freeze"}
)
COMPARISONS = frozenset({"icmp", "fcmp"})
# Which operand is the address that the instruction reads or writes.
ADDRESS = {"load": 0, "store": 1, "cmpxchg": 0, "atomicrmw": 0}

_OPCODE = re.compile(r"(?:(?:must|no)?tail )?([#\w]*)")
_LABEL = re.compile(rf"\blabel (%{NAME})|{STRING}", re.ASCII)


class Call(NamedTuple):
    callee: Operand
    """Its `type` is the return type, or the whole function type where that is written out."""
    arguments: list[Span]
    """Each with its type and attributes."""
    parentheses: Span

    @property
    def return_type(self) -> str:
        return split_function_type(self.callee.type)[0]


class Incoming(NamedTuple):
    value: Operand
    label: str
    span: Span


def split_function_type(type_text: str) -> tuple[str, list[str] | None]:
    """The return type, and the parameters if it is a function type."""
    if not type_text.endswith(")"):
        return type_text, None
    tokens = Tokens(type_text)
    opener = [*tokens.level(0, tokens.count)][-1]
    if tokens.words[opener - 1] in ("addrspace", "target"):
        return type_text, None
    return tokens.slice(0, opener), [tokens.slice(*item) for item in tokens.inside(opener)]


@dataclass(eq=False)
class Instruction:
    """Never changed once made, so that programs can share it with all that it has cached."""

    id: int
    """Unique in its function, and kept through edits."""
    line: int
    """In the input. Zero for an instruction that an edit made up."""
    name: str | None
    text: str
    """After the `=`, on one line."""

    def __post_init__(self) -> None:
        found = _OPCODE.match(self.text)
        self.opcode = found[1] if found else ""

    def __str__(self) -> str:
        return f"{self.name} = {self.text}" if self.name else self.text

    def rewritten(self, text: str) -> "Instruction":
        return self if text == self.text else Instruction(self.id, self.line, self.name, text)

    @property
    def is_terminator(self) -> bool:
        return self.opcode in TERMINATORS

    @property
    def is_debug(self) -> bool:
        return self.opcode.startswith("#") or "@llvm.dbg." in self.text

    @cached_property
    def symbols(self) -> frozenset[str]:
        """Every name in it, except the labels of block addresses, which may be another's."""
        if "blockaddress" not in self.text:
            return symbols(self.text)
        globals_named = {name for name in symbols(self.text) if name[:1] == "@"}
        return symbols(BLOCK_ADDRESS.sub("null", self.text)) | globals_named

    @cached_property
    def successors(self) -> tuple[str, ...]:
        return tuple(filter(None, _LABEL.findall(self.text))) if self.is_terminator else ()

    @cached_property
    def tokens(self) -> Tokens:
        return Tokens(self.text)

    @cached_property
    def call(self) -> Call | None:
        if self.opcode not in CALLS:
            return None
        tokens, i = self.tokens, 0
        while i < tokens.count and not tokens.type_end(i):
            i = tokens.word_end(i)
        callee = tokens.operand(i)
        opener = tokens.index_at(callee.span.end) if callee else 0
        if not callee or tokens.words[opener] != "(":
            return None
        arguments = [tokens.span(*item) for item in tokens.inside(opener)]
        return Call(callee, arguments, tokens.span(opener, tokens.after(opener)))

    @property
    def callee(self) -> str | None:
        return self.call.callee.value if self.call else None

    @cached_property
    def incoming(self) -> list[Incoming]:
        if self.opcode != "phi":
            return []
        tokens, entries = self.tokens, []
        start, end = self._first_type()
        for i in tokens.level(end, tokens.count):
            value = tokens.words[i] == "[" and tokens.implied(tokens.slice(start, end), i + 1)
            if value:
                label = tokens.words[tokens.after(i) - 2]
                entries.append(Incoming(value, label, tokens.span(i, tokens.after(i))))
        return entries

    @cached_property
    def operands(self) -> list[Operand]:
        """The values that it uses, labels included, in order; not a phi's labels or the callee."""
        if self.opcode == "phi":
            return [entry.value for entry in self.incoming]
        tokens, i = self.tokens, 0
        found: list[Operand] = []
        if self.call:
            for span in self.call.arguments:
                start, end = tokens.index_at(span.start), tokens.index_at(span.end)
                operand = tokens.operand(start, end)
                is_list = operand and operand.value.startswith("!DIArgList")
                found += self._scan(start + 1, end) if is_list else filter(None, [operand])
            i = tokens.index_at(self.call.parentheses.end)
        found += self._scan(i, tokens.count)
        if found and (self.opcode in ARITHMETIC or self.opcode in COMPARISONS):
            # LLVM prints a second type only for a malformed operator, whose two types differ.
            second = tokens.implied(found[0].type, tokens.index_at(found[0].span.end) + 1)
            found[1:] = [second] if second else found[1:2]
        return found

    def _scan(self, i: int, end: int) -> list[Operand]:
        tokens, found = self.tokens, []
        while i < end:
            is_pad = tokens.words[i] in ("within", "from")
            operand = tokens.implied("token", i + 1) if is_pad else tokens.operand(i)
            if operand:
                found.append(operand)
                i = tokens.index_at(operand.span.end)
            else:
                i = tokens.type_end(i) or i + 1
        return found

    @property
    def address(self) -> Operand | None:
        index = ADDRESS.get(self.opcode)
        return self.operands[index] if index is not None and index < len(self.operands) else None

    @property
    def condition(self) -> Operand | None:
        decides = self.opcode in ("br", "switch") and len(self.operands) > 1
        return self.operands[0] if decides else None

    @property
    def type(self) -> str | None:
        """Of its result, where the instruction itself spells that out."""
        if self.call:
            return self.call.return_type
        if self.opcode in VOID or self.opcode not in OPCODES:
            return "void"
        tokens = self.tokens
        if self.opcode in CASTS and self.operands:
            start = tokens.index_at(self.operands[0].span.end) + 1
            return tokens.slice(start, tokens.type_end(start) or start)
        if self.opcode in ("select", "atomicrmw") and len(self.operands) > 1:
            return self.operands[1].type
        first = self.first_type
        if self.opcode in COMPARISONS:
            return re.sub(r"^(<(?:vscale x )?\d+ x ).*", r"\1i1>", first) if "<" in first else "i1"
        same = ("load", "phi", "landingpad", "freeze", "fneg", "insertvalue", "insertelement")
        return first if self.opcode in ARITHMETIC or self.opcode in same else None

    @property
    def first_type(self) -> str:
        return self.tokens.slice(*self._first_type())

    def _first_type(self) -> tuple[int, int]:
        tokens = self.tokens
        ends = ((i, tokens.type_end(i)) for i in range(tokens.count))
        return next(((i, end) for i, end in ends if end), (tokens.count, tokens.count))
