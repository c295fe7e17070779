"""Declares the functions, globals and types that a fragment only uses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from irreduce.languages.llvm.model.instruction import Instruction, split_function_type
from irreduce.languages.llvm.model.syntax import CLOSERS, Tokens

# No real structure has more, and a garbled index must not fill the memory.
MOST_FIELDS = 10_000
_ADDRESS_SPACE = re.compile(r" ?addrspace\(\d+\)$")
_ELEMENT = re.compile(r"\[\d+ x (.*)\]")


def callee_type(call: Instruction) -> str:
    assert call.call
    returned, parameters = split_function_type(call.call.callee.type)
    if parameters is None:
        tokens = call.tokens
        starts = (tokens.index_at(argument.start) for argument in call.call.arguments)
        parameters = [tokens.slice(i, tokens.type_end(i) or i) for i in starts]
    return f"{returned} ({', '.join(parameters)})"


def declaration(name: str, users: Sequence[Instruction]) -> str:
    """Of a global, from the instructions or other lines that name it."""
    if call := next((user for user in users if user.callee == name), None):
        convention = re.search(r"\b(?:\w+cc|ptx_device|spir_func) ", call.text.partition("(")[0])
        return _function(name, callee_type(call), convention[0] if convention else "")
    pointer = next(filter(None, (_type_before(name, user) for user in users)), "ptr")
    pointee = pointer.removesuffix("*")
    space = found[0] if (found := _ADDRESS_SPACE.search(pointee)) else ""
    pointee = pointee.removesuffix(space) if pointer.endswith("*") else "i8"
    if split_function_type(pointee)[1] is not None:
        return _function(name, pointee, "")
    is_local = any("@llvm.threadlocal.address" in user.text for user in users)
    return f"{name} = external{' thread_local' * is_local}{space} global {pointee}"


def _function(name: str, function_type: str, convention: str) -> str:
    returned, parameters = split_function_type(function_type)
    return f"declare {convention}{returned} {name}({', '.join(parameters or ())})"


def _type_before(name: str, user: Instruction) -> str | None:
    """The first type in the list item that holds the name."""
    if typed := next((operand.type for operand in user.operands if operand.value == name), None):
        return typed
    tokens, depth = user.tokens, 0
    start = at = tokens.words.index(name) if name in tokens.words else 0
    while start and (depth or tokens.words[start - 1] not in (",", "personality", *CLOSERS)):
        start -= 1
        depth += (tokens.words[start] in CLOSERS.values()) - (tokens.words[start] in CLOSERS)
    ends = ((i, tokens.type_end(i)) for i in range(start, at))
    return next((tokens.slice(i, end) for i, end in ends if end and end <= at), None)


@dataclass
class _Shape:
    """What the indices into an aggregate show of it."""

    type: str = "i8"
    fields: dict[int, "_Shape"] = field(default_factory=dict)
    element: "_Shape | None" = None

    def at(self, index: str, is_field: bool) -> "_Shape":
        if is_field and index.isdecimal() and int(index) < MOST_FIELDS and not self.element:
            return self.fields.setdefault(int(index), _Shape())
        self.element = self.element or _Shape()
        return self.element

    def __str__(self) -> str:
        if self.element:
            return f"[1 x {self.element}]"
        fields = (str(self.fields.get(i, "i8")) for i in range(max(self.fields, default=-1) + 1))
        return f"{{ {', '.join(fields)} }}" if self.fields else self.type


def structure(name: str, users: Sequence[Instruction], results: dict[int, str]) -> str:
    """A body for a named type that fits its uses. `results` has their types, by line."""
    shape = _Shape()
    for user in users:
        tokens = user.tokens
        for at in (i for i, word in enumerate(tokens.words) if word == name):
            if constant := _constant(tokens, at + 1):
                return f"{name} = type {constant}"
        for indices, leaf in _paths(name, user, results.get(user.line)):
            part = shape
            for index, is_field in indices:
                part = part.at(index, is_field)
            part.type = leaf if leaf and leaf != name else part.type
    return f"{name} = type {shape if shape.fields or shape.element else '{ i8 }'}"


def _constant(tokens: Tokens, at: int) -> str | None:
    is_packed = tokens.words[at : at + 2] == ["<", "{"]
    if tokens.words[at + is_packed] != "{" or tokens.after(at + is_packed) == at + is_packed + 1:
        return None
    members = (tokens.slice(i, tokens.type_end(i) or i) for i, _ in tokens.inside(at + is_packed))
    return "<" * is_packed + f"{{ {', '.join(members)} }}" + ">" * is_packed


def _paths(
    name: str, user: Instruction, result: str | None
) -> Iterator[tuple[list[tuple[str, bool]], str | None]]:
    """Each chain of indices into the type, with the type that it leads to, where that matters."""
    tokens = user.tokens
    if user.opcode in ("extractvalue", "insertvalue") and user.first_type == name:
        items = (tokens.slice(*item) for item in tokens.items(0, tokens.count))
        leaf = user.operands[1].type if len(user.operands) > 1 else result
        yield [(index, True) for index in items if index.isdecimal()], leaf
    for at in (i for i, word in enumerate(tokens.words) if word == "getelementptr"):
        while at < tokens.count and tokens.words[at] != "(" and not tokens.type_end(at):
            at = tokens.after(at + 1) if tokens.words[at] == "inrange" else at + 1
        is_expression = tokens.words[at] == "("
        parts = tokens.inside(at) if is_expression else tokens.items(at, tokens.count)
        source, indices = tokens.slice(*parts[0]) if parts else "", parts[3:]
        while array := _ELEMENT.fullmatch(source):
            source, indices = array[1], indices[1:]
        words = (tokens.words[start:end] for start, end in indices if tokens.words[start][0] != "!")
        if source == name:
            is_typed = result and result.endswith("*") and not is_expression
            leaf = _ADDRESS_SPACE.sub("", result[:-1]) if result and is_typed else None
            yield [(index[-1], index[0] == "i32") for index in words], leaf
